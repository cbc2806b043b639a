"""Products that are described and not named: reordered, in part, or with options ("large grey")."""

from collections.abc import Collection, Iterator
from itertools import pairwise

from .catalog import LABELS, Catalog, Name, terms_of
from .counts import leads_to_of
from .lexicon import (
    ARTICLES,
    EXTRAS,
    INGREDIENTS,
    LINKS,
    PACKS,
    PLAIN,
    ROLES,
    SHORTHANDS,
    STYLES,
    UNITS,
    Role,
    is_grammar,
    longest_entry,
)
from .mentions import LONGEST_NAME, Mention
from .options import kind_of
from .tokens import Token, stem

MOST_VARIANTS = 200
_LONGEST_COMPOUND = 20
CONTAINERS = frozenset({"bag", "bottle", "jar", "tin", "tub", "tube", "can", "pack", "box", "装"})
_FASTENINGS = frozenset({"zip", "lace", "button"})
_HOLDERS = UNITS | PACKS
_GLUE = LINKS | LABELS | frozenset("-/()\"':")


def with_descriptions(tokens: list[Token], full: list[Mention], catalog: Catalog) -> list[Mention]:
    """`full`, each grown by the options around it, and the products that are only described."""
    whole = {mention.start: mention for mention in full}
    tokens = [part for token in tokens for part in _as_the_catalog_has_it(token, catalog)]
    found = []
    start = 0
    while start < len(tokens):
        mention = whole.get(tokens[start].start)
        if not (mention and _ends_its_line(tokens, start, mention)):
            mention = _described_at(tokens, start, whole, catalog) or mention
        if mention:
            found.append(mention)
        start = _after(tokens, start, mention) if mention else start + 1
    return found


def _as_the_catalog_has_it(token: Token, catalog: Catalog) -> list[Token]:
    if catalog.knows(token.key) or len(token.word) < 6:
        return [token]
    return [_respelt(part, catalog) for part in _parted(token, catalog)]


def _parted(token: Token, catalog: Catalog) -> list[Token]:
    """ "Stockpots" as two words, where some name has them side by side."""
    if not token.word.isalpha() or len(token.word) > _LONGEST_COMPOUND:
        return [token]
    for at in range(3, len(token.word) - 2):
        first, second = token.word[:at], token.word[at:]
        pair = (first, stem(second))
        if any(pair in pairwise(name.keys) for name in catalog.containing(pair)):
            middle = token.start + at
            return [
                Token(first, first, token.start, middle),
                Token(second, pair[1], middle, token.end),
            ]
    return [token]


def _respelt(token: Token, catalog: Catalog) -> Token:
    """Only a long word with letters swapped, doubled or dropped is safely a slip."""
    if (
        len(token.word) < 6
        or catalog.knows(token.key)
        or token.word in STYLES
        or is_grammar(token.word)
    ):
        return token
    # "Gardening gloves" are garden gloves, but "boxing" and "wrapping" say something else.
    root = token.word.removesuffix("ing")
    if (
        len(root) > 5
        and catalog.knows(root)
        and not (catalog.sells(root) or catalog.is_option(root))
    ):
        return token._replace(key=root)
    meant = [
        key
        for key, word in catalog.respellings(token).items()
        if set(word) | {"s"} == set(token.word) | {"s"}
    ]
    return token._replace(key=meant[0]) if len(meant) == 1 else token


def _after(tokens: list[Token], position: int, mention: Mention) -> int:
    while position < len(tokens) and tokens[position].start < mention.end:
        position += 1
    return position


def _ends_its_line(tokens: list[Token], start: int, mention: Mention) -> bool:
    after = _after(tokens, start, mention)
    return after == len(tokens) or tokens[after].word == "\n"


def _described_at(
    tokens: list[Token], start: int, whole: dict[int, Mention], catalog: Catalog
) -> Mention | None:
    if (
        tokens[start].word in _HOLDERS
        and leads_to_of(tokens, start + 1)
        and tokens[start].start not in whole
        and (
            tokens[start].key != "set"
            or any(t.start in whole for t in tokens[start + 2 : start + 3])
        )
    ):
        return None  # "3 bags of beans" are no tote bags
    best = None
    for end, keys, inner in _stretches(tokens, start, whole, catalog):
        said = tokens[start:end]
        if (
            inner
            and (said[0].start, said[-1].end) >= (inner.start, 0)
            and said[-1].end <= inner.end
        ):
            continue
        if not (names := catalog.containing(keys)):
            break
        if complete := [name for name in names if keys >= set(name.keys)]:
            best = Mention(said, complete)
        elif inner and inner.skus[0] in {name.product.sku for name in names}:
            best = Mention(said, inner.names)
        elif inner:
            best = Mention(said, [*names[:20], *inner.names], guessed=True)
        else:
            best = described(said, keys, names, catalog)
    return best


def described(
    tokens: list[Token], keys: Collection[str], names: list[Name], catalog: Catalog
) -> Mention | None:
    """Those of `names` that the keys say enough about. Several may be narrowed down later."""
    said = frozenset(keys)
    if len(names) > MOST_VARIANTS:
        return None
    if all(map(catalog.is_option, said)) and not any(name.noun in said for name in names):
        return None
    if not (fitting := [name for name in names if _identifies(said, name, catalog)]):
        return None
    if catalog.makes_to_order(fitting[0].product):
        fitting = [name for name in fitting if set(name.keys) <= said | PLAIN] or fitting
    # "Candles" are single candles, where a case of them is sold too.
    singles = {frozenset(name.keys) for name in fitting}
    fitting = [
        name
        for name in fitting
        if (single := {key for key in name.keys if kind_of(key) != "pack" or key in said})
        == set(name.keys)
        or single not in singles
    ]
    return Mention(tokens, fitting, partial=True, keys=said)


def _identifies(keys: frozenset[str], name: Name, catalog: Catalog) -> bool:
    """Part of a name must say what the thing is: "apron" for a linen apron, but not "linen"."""
    base = [key for key in name.keys if key not in name.options]
    left_out = [key for key in base if key not in keys]
    if name.noun >= "\u3400":
        return set(base[-2:]) <= keys and (len(base) > 1 or not left_out)
    # Without its pack size, "24 pencils" may be 24 packs or two.
    if any(key[0].isdecimal() and len(key) < 4 for key in left_out[:1] if key == name.keys[0]):
        return False
    if {"set", "pack", "box"} & set(left_out):
        return False
    if not catalog.makes_to_order(name.product):
        # "Earl Grey 125g" and "matcha" leave out only what they cannot help being.
        is_weighed = "measure" in map(kind_of, keys) and len(base) > 2 and keys >= {*name.keys[:2]}
        is_evident = is_weighed or (
            "measure" in map(kind_of, name.keys) and {*left_out} <= CONTAINERS
        )
        return name.noun in keys or is_evident or bool(keys & SHORTHANDS & set(base[-2:-1]))
    telling = keys - STYLES - INGREDIENTS
    return bool(telling - EXTRAS) or (
        len(keys) > 1 and (name.noun in keys or len(keys) > len(left_out))
    )


def _stretches(
    tokens: list[Token], start: int, whole: dict[int, Mention], catalog: Catalog
) -> Iterator[tuple[int, set[str], Mention | None]]:
    """Where a run of the catalog's words could end, its keys, and the one whole name inside it."""
    inner, position, keys = None, start, set[str]()
    while position < min(len(tokens), start + LONGEST_NAME):
        token = tokens[position]
        if mention := whole.get(token.start):
            if inner or mention.by_code:
                return
            inner, position = mention, _after(tokens, position, mention)
            keys = keys | set(mention.names[0].keys)
            yield position, keys, inner
            continue
        entry, _ = longest_entry(tokens, position)
        if position > start and (
            _is_glue(tokens, position, catalog) or _is_container(tokens, position)
        ):
            pass
        elif not catalog.knows(token.key) or not terms_of([token]):
            return
        elif token.is_number and not (position == start and _follows_a_count(tokens, start)):
            if not _continues(tokens, position, start):
                return
            keys = keys | {token.key}
        elif (entry in ROLES or is_grammar(token.word)) and not token.is_han:
            if position == start:
                return
            keys = keys | {token.key}
        else:
            keys = keys | {token.key}
            # "W30 L34" is two keys in one stretch of text, and neither may be left behind.
            if all(other.start > token.start for other in tokens[position + 1 : position + 2]):
                yield position + 1, keys, inner
        position += 1


def _continues(tokens: list[Token], position: int, start: int) -> bool:
    """A number inside a description is part of the name, unless it counts an option: "2 S"."""
    return position > start and not any(kind_of(t.key) for t in tokens[position + 1 : position + 2])


def _is_glue(tokens: list[Token], position: int, catalog: Catalog) -> bool:
    if tokens[position].word == "a":  # "in a size 8"
        return tokens[position - 1].word == "in"
    if tokens[position].word == "for":  # "a raincoat for age 6"
        return any(
            token.key.startswith(("age", "months")) and catalog.is_option(token.key)
            for token in tokens[position + 1 : position + 2]
        )
    if tokens[position].word == "and":  # "34 waist and 32 leg"
        around = tokens[position - 1 : position + 2 : 2]
        return [kind_of(token.key) for token in around] == ["waist", "leg"]
    if tokens[position].word == "up":  # "a zip-up hoodie"
        return not _FASTENINGS.isdisjoint(t.key for t in tokens[max(position - 2, 0) : position])
    if tokens[position].word == "on":  # "the album on vinyl"
        return any(catalog.knows(token.key) for token in tokens[position + 1 : position + 2])
    if tokens[position].word != ",":
        return tokens[position].key in _GLUE
    # "Mug, blue" is one thing, and "mug, blue teapot" two.
    following = terms_of(tokens[position + 1 : position + 4])[:1]
    rest = [
        t for t in tokens[position + 1 : position + 5] if following and t.start > following[0].start
    ]
    goes_on = (
        rest
        and not rest[0].is_mark
        and catalog.knows(rest[0].key)
        and not catalog.is_option(rest[0].key)
        and not is_grammar(rest[0].word)
    )
    return bool(following) and catalog.is_option(following[0].key) and not goes_on


def _is_container(tokens: list[Token], position: int) -> bool:
    """The "bags" of "2kg bags of oats" are the product itself."""
    is_measured = kind_of(tokens[position - 1].key) in {"measure", "pack"}
    return is_measured and tokens[position].key in CONTAINERS


def _follows_a_count(tokens: list[Token], position: int) -> bool:
    before = tokens[position - 1].word if position else ""
    return before in ARTICLES or ROLES.get(before) is Role.TIMES
