"""The general vocabulary of orders, loaded from lexicon.toml."""

import re
import tomllib
from collections.abc import Mapping, Sequence
from enum import StrEnum, auto
from functools import cache
from importlib.resources import files
from typing import Any

from .tokens import Token, stem


class Role(StrEnum):
    """What a stretch of the message does."""

    ITEM = auto()
    COUNT = auto()
    WORD = auto()
    DETAIL = auto()
    COMMA = auto()
    STOP = auto()
    # The rest are listed in lexicon.toml.
    REQUEST = auto()
    MORE = auto()
    AND = auto()
    BUT = auto()
    WITH = auto()
    ONTO = auto()
    NOT = auto()
    REMOVE = auto()
    CORRECT = auto()
    CHANGE = auto()
    INSTEAD = auto()
    RECAP = auto()
    UNSURE = auto()
    OTHER = auto()
    SEQUEL = auto()
    SAME = auto()
    PACK = auto()
    THE = auto()
    EACH = auto()
    EVERY = auto()
    TIMES = auto()
    FILLER = auto()
    VAGUE = auto()


@cache
def load(name: str) -> dict[str, Any]:
    return tomllib.loads((files(__package__) / name).read_text(encoding="utf-8"))


def expand(rows: str, parts: Mapping[str, str]) -> str:
    """One expression for any of the rows, with each <name> replaced by its part."""
    either = "|".join(rows.strip().splitlines())
    return re.sub(r"(?<!P)<([a-z]+)>", lambda name: f"(?:{expand(parts[name[1]], parts)})", either)


_SOURCE = load("lexicon.toml")
_REQUESTS = [
    (
        Role.SEQUEL if name == "sequels" else Role.REQUEST,
        re.compile(rf"(?:{expand(row, _SOURCE['parts'])})(?:(?![a-z'])|(?<![a-z]))"),
    )
    for name, rows in _SOURCE["requests"].items()
    for row in rows.strip().splitlines()
]
UNITS, PACKS, MEASURES, PORTIONS, ALONG_WITH, _STYLES = (
    frozenset(_SOURCE["words"][name].split())
    for name in ("units", "packs", "measures", "portions", "along_with", "styles")
)
EXTRAS, SHORTHANDS, PLAIN, GROCERIES, DISHES, INGREDIENTS = (
    frozenset(map(stem, _SOURCE["nouns"][name].split()))
    for name in ("extras", "shorthands", "plain", "groceries", "dishes", "ingredients")
)
ATTRIBUTES: dict[str, str] = {
    word: name for name, words in _SOURCE["attributes"].items() for word in words.split()
}
STYLES = _STYLES | ATTRIBUTES.keys()
ROLES = {
    entry: Role(role) for role, entries in _SOURCE["roles"].items() for entry in entries.split()
}
# Names match with or without these.
LINKS = frozenset({"of", "the", "的"})
ARTICLES = frozenset({"a", "an", "another"})
_VERBS = {
    "send", "ship", "deliver", "dispatch", "need", "want", "order", "get", "give", "buy", "take",
    "like",
}  # fmt: skip
_ENTRIES = ROLES.keys() | UNITS | PACKS | MEASURES | STYLES
_BEGINNINGS = {entry[:length] for entry in _ENTRIES for length in range(1, len(entry) + 1)}


def longest_entry(tokens: Sequence[Token], start: int) -> tuple[str, int]:
    """The longest entry at `start`, or else that one word, and the position after it."""
    found, spelled = (tokens[start].word, start + 1), ""
    for end in range(start, len(tokens)):
        spelled += tokens[end].word if tokens[end].is_han or not spelled else f"_{tokens[end].word}"
        if spelled not in _BEGINNINGS:
            break
        if spelled in _ENTRIES:
            found = spelled, end + 1
    return found


def request_at(folded: str, start: int, end: int) -> tuple[Role, int]:
    """The longest wording of a request that begins at `start`, and where it ends."""
    found = ((role, pattern.match(folded, start, end)) for role, pattern in _REQUESTS)
    ends = [(role, match.end()) for role, match in found if match]
    return max(ends, key=lambda pair: pair[1], default=(Role.REQUEST, start))


def is_grammar(word: str) -> bool:
    return word in _VERBS or word in ROLES or word in ARTICLES or word in LINKS
