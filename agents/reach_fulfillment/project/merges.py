"""One TOML text merged into another, whose comments and layout stay."""

import re
import tomllib
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

import tomlkit
from tomlkit.items import InlineTable

Keys = tuple[str, ...]
Table = dict[str, Any]

# A table's heading, with the comments above it.
_HEADING = re.compile(r"^(?:#.*\n+(?=[#\[]))*\[([a-z][\w.\"-]*)\] *(?:#.*)?$", re.MULTILINE)


class Merged(NamedTuple):
    text: str
    changes: list[str]


def merge(text: str, addition: str, base: Table | None = None) -> Merged:
    """Append the new tables. In the others, unite lists and overwrite other values.

    Given the `base` from which both grew, take only what `addition` has changed since, and leave
    whatever `text` has changed or removed.
    """
    changes = []
    for heading, section in _sections(addition):
        edits = list(_edits((), tomllib.loads(text), tomllib.loads(section), base))
        is_new = len(edits) == 1 and heading[: len(edits[0][0])] == edits[0][0]
        if is_new and _is_toml(longer := f"{text.rstrip()}\n\n{section.strip()}\n"):
            text = longer
            changes.append(f"[{_dotted(heading)}]")
            continue
        for keys, value in edits:
            text = _with(text, keys, value)
            changes.append(f"{_dotted(keys)} = {_inline(value).as_string()}")
    return Merged(text, changes)


def _sections(text: str) -> Iterator[tuple[Keys, str]]:
    headings = list(_HEADING.finditer(text))
    for heading, following in zip(headings, [*headings[1:], None], strict=True):
        keys = tuple(key.strip('"') for key in re.findall(r'"[^"]*"|[^."]+', heading[1]))
        yield keys, text[heading.start() : following.start() if following else None]


def _edits(at: Keys, ours: Table, theirs: Table, base: Table | None) -> Iterator[tuple[Keys, Any]]:
    for key, new in theirs.items():
        keys, own, old = (*at, key), ours.get(key), (base or {}).get(key)
        if own is None:
            if old is None:
                yield keys, new
            elif len(keys) == 1:  # all of a section's tables were removed, but this may be new
                yield from _edits(keys, {}, new, old)
        elif isinstance(own, dict) and isinstance(new, dict):
            yield from _edits(keys, own, new, None if base is None else old or {})
        elif isinstance(own, list) or isinstance(new, list) or at[-1:] == ("waits",):
            lacking = [each for each in _listed(new) if each not in _listed(own)]
            if more := [each for each in lacking if not _is_covered(each, _listed(old))]:
                yield keys, _listed(own) + more
        elif own != new and (base is None or own == old):
            yield keys, new


def _is_covered(entry: Any, entries: list[Any]) -> bool:
    """A grant that a pattern already gave is not new, and its owner may have taken it back."""
    patterns = [each for each in entries if isinstance(each, str) and each.endswith(".*")]
    return entry in entries or any(fnmatchcase(str(entry), each) for each in patterns)


def _with(text: str, keys: Keys, value: Any) -> str:
    document = tomlkit.parse(text)
    table: Any = document
    for key in keys[:-1]:
        table = table[key]
    if isinstance(own := table.get(keys[-1]), list):
        own.extend(map(_inline, value[len(own) :]))
    elif isinstance(table, InlineTable) and own is None:
        # tomlkit would put the new key after the space that closes the table.
        return _with(text, keys[:-1], table.unwrap() | {keys[-1]: value})
    else:
        table[keys[-1]] = _inline(value)
    return _above_comments(text, document.as_string()) if own is None else document.as_string()


def _above_comments(before: str, after: str) -> str:
    """tomlkit adds a key below the comments that lead to the next table. Move it above them."""
    old, new = before.splitlines(keepends=True), after.splitlines(keepends=True)
    at = next((n for n, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), len(old))
    added = [line for line in new[at : at + len(new) - len(old)] if line.strip()]
    while at and old[at - 1].strip()[:1] in ("", "#"):
        at -= 1
    moved = "".join(old[:at] + added + old[at:])
    return moved if _is_toml(moved) and tomllib.loads(moved) == tomllib.loads(after) else after


def _inline(value: Any) -> Any:
    return tomlkit.value(_written(value))


def _written(value: Any) -> str:
    if isinstance(value, dict):
        pairs = ", ".join(f"{_dotted((key,))} = {_written(each)}" for key, each in value.items())
        return f"{{ {pairs} }}"
    if isinstance(value, list):
        return f"[{', '.join(map(_written, value))}]"
    return str(tomlkit.item(value).as_string())


def _dotted(keys: Keys) -> str:
    return ".".join(tomlkit.key(key).as_string() for key in keys)


def _listed(value: Any) -> list[Any]:
    if value is None:
        return []
    return value if isinstance(value, list) else [value]


def _is_toml(text: str) -> bool:
    """A table that was written inline cannot be added to from elsewhere."""
    try:
        tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        return False
    return True
