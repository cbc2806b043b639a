"""Subjects, verbs and the words that bind, found without a dictionary.

English has few words of grammar and very many others, so only the first are listed.
"""

import re
from itertools import pairwise

from .lexicon import load
from .tokens import stem

SOURCE = load("grammar.toml")
LISTS = {name: frozenset(words.split()) for name, words in SOURCE["words"].items()}
_AUXILIARIES, _DETERMINERS = LISTS["auxiliaries"], LISTS["determiners"]
_PRONOUNS, _LINKS = LISTS["pronouns"], LISTS["links"]
_OBJECTS = _DETERMINERS | {"us", "me", "you"}
_ENDING = re.compile(r"(?:(?<=(.))\1)?(?:ing|ed)$|e?s$|e$")
_COUNTED_GOODS = re.compile(
    r"\b(?:NUMBER|one|dozen|another|an?) (?:(?!(?:of|have|has|is|are) )\w+ ){0,3}GOODS\b(?! left)"
)


def root(word: str) -> str:
    """One spelling for ship, ships, shipped and shipping."""
    stripped = _ENDING.sub("", word)
    return stripped if len(stripped) > 2 else word


_BINDING = LISTS["binding"] | LISTS["negations"] | {root(word) for word in LISTS["dealings"]}
_INSTRUCTIONS = {root(word) for word in LISTS["handling"] | LISTS["imperatives"]}


def binds(words: list[str]) -> bool:
    """Whether the words could wish for, count or set a condition on anything."""
    if any(word in _BINDING or root(word) in _BINDING for word in words):
        return True
    if _COUNTED_GOODS.search(" ".join(words)):
        return True
    # "We've run out of spoons" asks for spoons, whether or not the shop sells them.
    lacks = any(pair in {("out", "of"), ("short", "of"), ("low", "on")} for pair in pairwise(words))
    return lacks and not {"GOODS", "everything", "them", "stock"}.intersection(words)


def is_a_time(word: str) -> bool:
    return word in LISTS["times"]


def is_a_verb(word: str) -> bool:
    """Whether a line that opens with this word is an instruction or a status, and no name."""
    return (root(word) in _INSTRUCTIONS) and word not in LISTS["names"]


def states(words: list[str]) -> bool:
    """A subject, and then a finite verb."""
    words = _unlinked(words)
    if len(words) > 1 and words[0] in _PRONOUNS:
        return True
    if (
        len(words) < 2
        or words[0] in _AUXILIARIES
        or words[0] in LISTS["joiners"] - _DETERMINERS
        or words[0] in LISTS["pointers"]
    ):
        return False
    # "Saw you at the fair" has dropped its "I".
    if words[0] in LISTS["verbs"] and words[1] in {"you", "your"}:
        return True
    verb = next((at for at in range(1, min(len(words), 9)) if _is_finite(words, at)), 0)
    subject = words[:verb]
    # In "keep the boxes sealed" the first word is no part of a subject.
    governs = any(
        word in _DETERMINERS | _PRONOUNS | LISTS["pointers"] and before not in LISTS["joiners"]
        for before, word in pairwise(subject)
    )
    # "Toaster boxed separately" is a label, and "Christmas cleaned us out" is not.
    is_label = (
        words[0] not in _DETERMINERS
        and words[verb].endswith("ed")
        and (_OBJECTS.isdisjoint(words[verb + 1 : verb + 2]))
    )
    return bool(verb) and not governs and not is_label


def goes_on(part: list[str]) -> bool:
    """A further clause has its own subject, or shares the first one's."""
    words = _unlinked(part)
    if not words or {"for", "with", "who", "which", "since"} & {*part[:1]} or states(words):
        return True
    return (
        words in (["ever"], ["always"], ["thank", "you"], ["thanks"])
        or words[0] in _AUXILIARIES | LISTS["verbs"]
        or words[0].endswith(("ed", "ing"))
    )


def _unlinked(words: list[str]) -> list[str]:
    start = next((at for at, word in enumerate(words) if word not in _LINKS), len(words))
    return words[start:]


def _is_finite(words: list[str], at: int) -> bool:
    word = words[at]
    if word in _AUXILIARIES or {word, stem(word)} & LISTS["verbs"]:
        return words[at - 1] not in _DETERMINERS and words[at - 1] not in LISTS["joiners"]
    inflected = word.endswith("ed") or (word.endswith("s") and words[0] in _DETERMINERS)
    return inflected and words[at - 1] not in _DETERMINERS and at + 1 < len(words) + (at > 1)
