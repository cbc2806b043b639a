"""Clauses whose grammar shows them harmless, though their words are in no list.

Each function takes the words of neighbouring clauses, with capitals for what was found in them.
"""

import re

from .grammar import LISTS, SOURCE, binds, goes_on, states
from .lexicon import ATTRIBUTES, expand, load

_PATTERNS = {
    name: re.compile(rf"\b(?:{expand(rows, {})})\b") for name, rows in SOURCE["patterns"].items()
}
_PRAISE, _TRADE = (
    frozenset(load("remarks.toml")["words"][name].split()) for name in ("praise", "trade")
)
_POINTS_AT_THE_ORDER = LISTS["pointers"] - {"you", "youre", "youve"} | {
    "it",
    "its",
    "GOODS",
    "NUMBER",
}
_NOT_IN_A_NOTE = LISTS["times"] | {"GOODS", "NEARBY", "your"}
_SOMETHING_MORE = re.compile(r"(?<!in )\b(?:an?|some)\b")
_HAN_COUNTED = re.compile(r"(?:NUMBER|[一二两三四五六七八九十几]).{0,8}GOODS|GOODS.{0,3}NUMBER")

Parts = list[list[str]]


def is_background(parts: Parts, *, is_whole: bool = False) -> bool:
    """A statement about the writer's own world: it has a subject and a verb, and nothing binds.

    `is_whole` says that the parts are a whole sentence, so that none can begin the order.
    """
    text = _PATTERNS["idioms"].sub("", _text(parts))
    if any(character >= "\u3400" for character in text):
        return all(map(_is_chinese_background, parts))
    # "She can't sleep" denies nothing about the order, but "it isn't final" may.
    words = [
        w for w in text.split() if w not in LISTS["negations"] and w not in LISTS["harmless_ahead"]
    ]
    if not words or binds(words) or _PATTERNS["denies_it"].search(text):
        return False
    # Unless it is praise, what is said of the shop or of what it sent is for a person to read.
    if _PATTERNS["of_the_shop"].search(text) and (_PRAISE | LISTS["encounters"]).isdisjoint(words):
        return False
    # The subject may run over a joint: "the staff and parents have ...".
    if len(parts) > 1 and parts[1][0] in {"and", "for", "with"} and not states(parts[0]):
        parts = [parts[0] + parts[1], *parts[2:]]
    return states(parts[0]) and (is_whole or all(map(goes_on, parts[1:])))


def is_reason(parts: Parts) -> bool:
    """Background that says it is the reason: "because ...", "they are for my ..."."""
    words = _text(parts).split()
    if purpose := _PATTERNS["purpose"].match(text := _text(parts)):
        words = text[purpose.end() :].split()
        own = max(len(words) - sum(map(len, parts[1:])), 0)
        parts = [["we", "have", *words[:own]], *parts[1:]]
    elif words[0] not in {"because", "as", "since", "cos"}:
        return False
    is_specific = "GOODS" in words or words[-1] in ATTRIBUTES
    turns = (LISTS["times"] - {"DATE", "WEEK"} | {"but", "though"}).intersection(words)
    return not (is_specific or turns or binds(words)) and is_background(parts)


def is_a_wish(parts: Parts) -> bool:
    """Good wishes and thanks, on any subject but the order: "hope the move went well"."""
    words = _PATTERNS["idioms"].sub("", text := _text(parts)).split()
    is_plain = _is_one_clause(parts) and not binds(words) and _POINTS_AT_THE_ORDER.isdisjoint(words)
    return is_plain and bool(_PATTERNS["wish"].match(text))


def is_a_note(parts: Parts) -> bool:
    """How to pack the parcel or get it through the door. It is kept for whoever does that."""
    words = (text := _PATTERNS["asking"].sub("", _text(parts))).split()
    if not words or binds([word for word in words if word not in LISTS["at_the_door"]]):
        return False
    if not _is_one_clause(parts) or _NOT_IN_A_NOTE & {*words} or _SOMETHING_MORE.search(text):
        return False
    if words[0] in LISTS["handling"]:
        return len(words) > 1 and "NUMBER" not in words and not ATTRIBUTES.keys() & {*words}
    if words[0] in LISTS["calling"]:
        return bool(LISTS["access"] & {*words})
    return bool(LISTS["access"] & {*words[:4]}) and words[0] not in {"i", "we"} and states(words)


def is_a_heading(parts: Parts) -> bool:
    """Words before a colon that call a list an order: "our January top-up", "we need some bits"."""
    rest, anchors = _PATTERNS["ordering"].subn("", _text(parts))
    words = rest.split()
    barred = LISTS["not_in_a_heading"] | _TRADE | ATTRIBUTES.keys()
    return bool(anchors) and not (
        binds(words) or any(w in barred or w.endswith("ed") for w in words)
    )


def _text(parts: Parts) -> str:
    return " ".join(word for part in parts for word in part)


def _is_one_clause(parts: Parts) -> bool:
    """Whether nothing is tacked on, as the toaster is in "wrap them, and a toaster"."""
    return all(
        part[0] in {"for", "with", "if", "please", "as", "because"}
        or (part[0] == "and" and not {"a", "an", "some", "NUMBER"} & {*part[1:2]} and goes_on(part))
        for part in parts[1:]
    )


def _is_chinese_background(characters: list[str]) -> bool:
    import rjieba

    text = "".join(characters)
    if LISTS["binding"].intersection(characters) or _HAN_COUNTED.search(text):
        return False
    tagged: list[tuple[str, str]] = rjieba.tag(re.sub("[A-Z]+", "东西", text))
    if any(w in LISTS["chinese_binding"] or LISTS["chinese_dealings"] & {*w} for w, _ in tagged):
        return False
    # It opens with a pronoun, noun, time or place, where an instruction opens with its verb.
    tags = [tag[0] for _, tag in tagged]
    return len(tags) > 1 and tags[0] in "rntsf" and any(tag in "vailzud" for tag in tags[1:])
