"""How a package teaches `reach submit --file` a format.

It names a `Format` in the entry point group `reach.formats`.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from reach_contracts.errors import ReachError
from reach_contracts.payloads import Data

# Left to choose among all encodings, detection reads "£" as "Ł" and short Chinese as Big5.
_LIKELY_ENCODINGS = ["utf_8", "utf_16", "cp1252", "gb18030"]


@dataclass(frozen=True)
class InputFile:
    """A user's file. `columns` maps a field to its heading. `ignored` headings are not read."""

    name: str
    content: bytes
    encoding: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    ignored: Sequence[str] = ()

    def text(self) -> str:
        from charset_normalizer import from_bytes

        encodings = [self.encoding] if self.encoding else _LIKELY_ENCODINGS
        # Codes and markup are full of odd punctuation, so no amount of it rules an encoding out.
        matches = from_bytes(self.content, cp_isolation=encodings, threshold=float("inf"))
        # What is valid as UTF-8 is hardly ever anything else, however it scores.
        best = max(matches, key=lambda match: "utf_8" in match.could_be_from_charset, default=None)
        if best is None:
            raise ReachError(
                "invalid_input", f"{self.name} is not text in a known encoding; save it as UTF-8"
            )
        return str(best)


class Record(NamedTuple):
    """A task to be. Without a `key` of its own, it gets one from its data."""

    where: str  # for messages: `orders.txt line 3`
    data: Data
    key: str | None = None
    test: bool = False
    universal: bool = False  # in a file: its key takes no scope, and a later copy changes nothing


class Batch(NamedTuple):
    """`notes` tell the user what was left out, and why."""

    records: Sequence[Record]
    notes: Sequence[str] = ()


# Returns None for a file of another format, and raises ReachError for a bad one of its own.
Format = Callable[[InputFile], Batch | None]


def read_column_map(pairs: Sequence[str] | None) -> dict[str, str]:
    """The values of a repeated `--map FIELD=HEADING` option."""
    parts = [pair.partition("=") for pair in pairs or ()]
    for name, equals, _ in parts:
        if not equals:
            raise ReachError("invalid_input", f"--map {name}: write it as FIELD=HEADING")
    return {name.strip().lower(): heading.strip() for name, _, heading in parts}
