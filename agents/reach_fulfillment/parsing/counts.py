"""Read a quantity: "12", "a", "half a dozen", "two orders of", "三箱"."""

from dataclasses import dataclass

from .lexicon import ARTICLES, MEASURES, PACKS, UNITS, longest_entry
from .numerals import (
    HAN_DIGITS,
    HAN_SCALES,
    LONGEST_NUMBER,
    chinese_number,
    digits,
    english_number,
)
from .tokens import Token

LARGEST_QUANTITY = 100_000
_GROUPS = {"dozen": 12, "dozens": 12, "doz": 12, "dz": 12, "dzn": 12, "打": 12, "gross": 144}
_PAIRS = frozenset({"pair", "pairs", "pr", "prs", "双", "对"})
_BULK = frozenset({"litre", "litres", "liter", "liters", "升"})
_COUNTED_IN = UNITS | PACKS | _PAIRS | _BULK
_HOLDERS = PACKS | _BULK
_SIZES = MEASURES - _BULK
_LOOKAHEAD = 20


@dataclass(frozen=True, slots=True)
class Count:
    """`value` is none when the words give no usable quantity: "a few", "2-3", "0", "1.5"."""

    value: int | None
    article: bool = False
    pairs: bool = False
    pack: str | None = None


def read_count(tokens: list[Token], start: int) -> tuple[Count | None, int]:
    """The quantity at `start` and the position after it. A size ("12 oz") is no quantity."""
    window = tokens[start : start + _LOOKAHEAD]
    value, used = _number(window)
    if not used:
        return None, start
    article = used == 1 and window[0].word in ARTICLES

    def following() -> tuple[str, int]:
        return longest_entry(window, used) if used < len(window) else ("", used)

    entry, after = following()
    if entry == "-" and after < len(window) and window[after].word in MEASURES:
        return None, start + after + 1
    if entry in _SIZES and not article:
        return None, start + after
    if entry in {"-", "~", "to", "or", "/", "到", "至"} and (other := _number(window[after:])[1]):
        value, used = None, after + other
    elif entry in {"多", "几", "来", "余", "k", "e"}:
        value, used = None, after
    if (entry := following()[0]) in _GROUPS:
        value, used, article = value and value * _GROUPS[entry], used + 1, False
        if [token.word for token in window[used : used + 3]] == ["and", "a", "half"]:
            value, used = value and value + _GROUPS[entry] / 2, used + 3
    if (
        following()[0] in {"single", "loose", "full", "whole"}
        and window[used + 1 : used + 2]
        and window[used + 1].word in PACKS
    ):
        used += 1
    entry, after = following()
    if entry in _COUNTED_IN and _is_unit(window, used, after):
        used = after
    else:
        entry = ""
        if window[0].is_han and used == 1 and not _stands_alone(window):
            return None, start
    whole = int(value) if value and value % 1 == 0 and value <= LARGEST_QUANTITY else None
    return Count(
        whole, article, entry in _PAIRS, entry if entry in _HOLDERS else None
    ), start + used


def leads_to_of(tokens: list[Token], position: int) -> bool:
    rest = [token.word for token in tokens[position : position + 2]]
    return rest[:1] == ["of"] or rest == ["order", "of"]


def _is_unit(window: list[Token], position: int, after: int) -> bool:
    """In "2 cups of tea" cups are a unit; in "2 cups" they are what is wanted."""
    return (
        window[position].is_han
        or leads_to_of(window, after)
        or (window[position].is_plural and after == len(window))  # a product's name follows
        or window[position].key in {"piece", "pc", "pcs", "unit", "ea", "off"}
        or window[position].word in _HOLDERS | _PAIRS
    )


def _stands_alone(window: list[Token]) -> bool:
    """A bare numeral counts before a product or a mark (两马克杯), not inside a word (一直)."""
    return len(window) == 1 or not window[1].is_han or window[0].word in "俩仨"


def _number(window: list[Token]) -> tuple[float | None, int]:
    if not window or window[0].is_mark:
        return None, 0
    words = [token.word for token in window]
    if words[0][0].isdecimal():
        value = digits(words[0])
        scale, used = english_number(words[1:2])
        scale = HAN_SCALES.get("".join(words[1:2]), scale if used and scale >= 100 else 0)
        return (value and value * scale, 2) if scale else (value, 1)
    if words[0][0].isnumeric() and not window[0].is_han:
        return None, 1
    numeral = ""
    for word in words[:LONGEST_NUMBER]:
        if word not in HAN_DIGITS and word not in HAN_SCALES:
            break
        numeral += word
    if numeral:
        return chinese_number(numeral), len(numeral)
    for half in (["half", "a"], ["a", "half"], ["half"], ["半"]):
        if words[: len(half)] == half and _GROUPS.keys() & words[len(half) : len(half) + 2]:
            return 0.5, len(half) + (words[len(half)] == "-")
    if words[0] == "another" and words[1:] and words[1].isdecimal():
        return digits(words[1]), 2
    skip = int(words[0] in ARTICLES)
    if words[skip : skip + 1] == ["couple"]:
        return 2, skip + 1
    value, used = english_number(words[skip:])
    if used and (not skip or words[0] == "another" or value >= 100):
        return value, skip + used
    if words[0] == "dozen":
        return 12, 1
    return 1, skip
