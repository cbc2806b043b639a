"""How two calls' arguments differ: for a person to read, and to tell like conflicts by."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from reach_contracts.payloads import Data, fingerprint

# A rerun's calls may arrive in any order, so those that match the earlier ones get a moment.
GRACE_SECONDS = 0.5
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


def likeness_of(
    agent: str, event: str | None, earlier: str, now: str, found: Iterable[Difference]
) -> str:
    """Equal for conflicts between these two tools in which the same words or values changed."""
    return fingerprint(agent, event, earlier, now, [(each.path, each.edits) for each in found])


def distance(earlier: str, now: str) -> tuple[bool, int]:
    """Between two calls' arguments as JSON. The nearest stored call is the one that was edited."""
    from rapidfuzz.distance import Indel

    return earlier != now, Indel.distance(earlier[:4000], now[:4000])


def changed_words(shown: Data) -> str:
    """The edits of a `Difference.shown`, as a phrase: a full stop is easily missed in a text."""
    edits, phrases = shown.get("edits"), []
    for edit in edits if isinstance(edits, list) else ():
        old, new = (json.dumps(words, ensure_ascii=False) for words in edit)
        phrases.append(
            f"{old} became {new}" if all(edit) else f"removed {old}" if edit[0] else f"added {new}"
        )
    return ", ".join(phrases)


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
