"""Partial descriptions of JSON values, as stubs and scenarios give them."""

ANY = "<any>"


def fits(pattern: object, value: object, *, exact: bool = False) -> bool:
    """Objects may have further keys unless `exact`. In text, `<any>` stands for anything."""
    match pattern, value:
        case dict(wanted), dict(found):
            keys_fit = wanted.keys() == found.keys() if exact else wanted.keys() <= found.keys()
            return keys_fit and all(fits(wanted[key], found[key], exact=exact) for key in wanted)
        case list(wanted_items), list(items):
            return len(wanted_items) == len(items) and all(
                fits(*pair, exact=exact) for pair in zip(wanted_items, items, strict=True)
            )
        case str(text), str(found_text) if ANY in text:
            return _text_fits(text, found_text)
    same_kind = isinstance(pattern, bool) == isinstance(value, bool)
    return pattern == ANY or (same_kind and pattern == value)


def _text_fits(pattern: str, text: str) -> bool:
    """One pass, where a regular expression could backtrack for long inside a transaction."""
    first, *middle, last = pattern.split(ANY)
    position = len(first)
    for part in middle:
        if (position := text.find(part, position)) < 0:
            return False
        position += len(part)
    return text.startswith(first) and text[position:].endswith(last)
