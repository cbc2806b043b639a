"""How two calls' arguments differ: for a person to read, and to tell like conflicts by."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

_MOST_WORDS = 10_000  # comparing takes time by the square of this
_LONGEST_SHOWN = 2000


class Difference(NamedTuple):
    path: str
    earlier: object
    now: object
    edits: list[tuple[object, object]]  # in text, only the words that were changed

    def shown(self) -> dict[str, object]:
        whole = {"path": self.path, "earlier": brief(self.earlier), "now": brief(self.now)}
        is_text = isinstance(self.earlier, str) and isinstance(self.now, str)
        return whole | ({"edits": brief(self.edits)} if is_text else {})


def differences(earlier: Any, now: Any, path: str = "") -> Iterator[Difference]:
    if isinstance(earlier, list) and isinstance(now, list):
        earlier, now = dict(enumerate(earlier)), dict(enumerate(now))
    if isinstance(earlier, dict) and isinstance(now, dict):
        for key in sorted(earlier.keys() | now.keys()):
            yield from differences(earlier.get(key), now.get(key), f"{path}.{key}".lstrip("."))
    elif earlier != now:
        yield Difference(path, earlier, now, _edits(earlier, now))


def brief(value: object) -> object:
    text = str(value)
    return value if len(text) < _LONGEST_SHOWN else f"{text[:_LONGEST_SHOWN]}... (cut short)"


def _edits(earlier: object, now: object) -> list[tuple[object, object]]:
    if not (isinstance(earlier, str) and isinstance(now, str)):
        return [(earlier, now)]
    old, new = (re.findall(r"\w+|\W", text) for text in (earlier, now))
    if max(len(old), len(new)) > _MOST_WORDS:
        return [(earlier, now)]
    from rapidfuzz.distance import Levenshtein

    return [
        ("".join(old[edit.src_start : edit.src_end]), "".join(new[edit.dest_start : edit.dest_end]))
        for edit in Levenshtein.opcodes(old, new)
        if edit.tag != "equal"
    ]
