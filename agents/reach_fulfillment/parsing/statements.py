"""Whether a clause only tells of the writer's own world, judged by its grammar.

English has few words of grammar and very many others, so only the first are listed. A statement
has a subject and a finite verb, which an instruction or a label lacks, and none of the words that
could make it a wish, a condition or a remark on the trade in hand.
"""

import re
from itertools import pairwise

from .lexicon import ATTRIBUTES, load
from .tokens import stem

_LISTS = {name: frozenset(words.split()) for name, words in load("statements.toml").items()}
_AUXILIARIES, _DETERMINERS = _LISTS["auxiliaries"], _LISTS["determiners"]
_PRONOUNS, _LINKS = _LISTS["pronouns"], _LISTS["links"]
_OBJECTS = _DETERMINERS | {"us", "me", "you", "your"}
_ENDING = re.compile(r"(?:(?<=(.))\1)?(?:ing|ed)$|e?s$|e$")
_COUNTED_GOODS = re.compile(
    r"\b(?:NUMBER|one|dozen|another|an?) (?:(?!(?:of|have|has|is|are) )\w+ ){0,3}GOODS\b(?! left)"
)
_WISH = re.compile(
    r"(?:(?:and|i|we|im|do|really|many) )*(?:(?:hop(?:e|ing)|trust)(?! you (?!had|are|were|all|both|got|have an? |\w+ed))"
    r"|wishing|good luck|best of luck|happy(?! to| with| for)|congrat\w+|(?:thanks|thank you|cheers)(?: \w+){0,2} for"
    r"|enjoy|have an? (?:good|great|lovely|nice|wonderful)|lov(?:e|ed|ing) (?:the|your)"
    r"|(?:good|great|nice|lovely) (?:to (?:meet|see|talk|chat|speak|hear|catch)|\w+ing))\b"
)
_PRAISE = frozenset(load("remarks.toml")["words"]["praise"].split()) | {
    "recommended",
    "saw",
    "found",
    "met",
}
# Unless it is praise, what is said of the shop or of what it sent is for a person to read.
_OF_THE_SHOP = re.compile(
    r"\b(?:you|your|this|these|those|(?:the|last) (?:lot|batch|ones?|box|boxes))\b"
)
_ASKING = re.compile(r"^(?:(?:and|please|pls|kindly|just|do|(?:can|could|would) you|you can) )+")
_IF_OUT = re.compile(
    r"\bif (?:possible|you can|(?:we are|were|im|i am|its|it is) (?:out|not in|closed|shut|locked|raining)"
    r"|(?:no ?one|nobody)(?: is|s)? \w+|(?:there is |theres )?no answer)\b"
)
_IN_A_NOTE = frozenset(
    {
        "please",
        "rather",
        "can",
        "will",
        "REF",
        "TIME",
        "QUOTE",
        "parcel",
        "driver",
        "courier",
        "delivery",
        "deliveries",
        "each",
    }
)
_NOT_IN_A_NOTE = _LISTS["times"] | {"GOODS", "NEARBY", "your"}
# In these, a word that would bind says nothing.
_IDIOMS = re.compile(
    r"\b(?:(?:am|im|was) (?:writing|emailing)|(?:first|last) (?=time|year|week|month|term)"
    r"|(?:taken over|in charge of|look after|do) (?:the )?(?:ordering|orders|buying|purchasing)"
    r"|post (?=room|office)|tax (?=season|year)|as (?:ever|always|usual)|(?<=everyone )wants|this (?=finds|email finds)"
    r"|cant (?:wait|get enough)|(?:a lot|lots) of|(?<=looks )like|(?<=feels )like"
    r"|this (?=time|year|month|term|season|morning|afternoon|winter|spring|summer|autumn))"
)


def root(word: str) -> str:
    """One spelling for ship, ships, shipped and shipping."""
    stripped = _ENDING.sub("", word)
    return stripped if len(stripped) > 2 else word


_BINDING = _LISTS["binding"] | _LISTS["negations"] | {root(word) for word in _LISTS["dealings"]}
_INSTRUCTIONS = {root(word) for word in _LISTS["handling"] | _LISTS["imperatives"]}


def is_background(parts: list[list[str]]) -> bool:
    """`parts` are the words of neighbouring clauses, with capitals for what was found in them."""
    words = _IDIOMS.sub("", " ".join(word for part in parts for word in part)).split()
    if any(word >= "\u3400" for word in words):
        return all(map(_is_chinese_background, parts))
    if (
        not words
        or binds(words)
        or (_OF_THE_SHOP.search(" ".join(words)) and _PRAISE.isdisjoint(words))
    ):
        return False
    # The subject may run over a joint: "the staff and parents have ...".
    if len(parts) > 1 and parts[1][0] in {"and", "for", "with"} and not _states(parts[0]):
        parts = [parts[0] + parts[1], *parts[2:]]
    return _states(parts[0]) and all(map(_goes_on, parts[1:]))


def is_reason(parts: list[list[str]]) -> bool:
    """Background that says it is the reason: "because ...", "they are for my ..."."""
    words = [word for part in parts for word in part]
    text = " ".join(words)
    if purpose := re.match(
        r"(?:(?:(?:they|these) are|theyre|(?:it|this) is|its|all) )?(?:an? \w+ )?"
        r"for (?=(?:our|my|the) \w)",
        text,
    ):
        words = text[purpose.end() :].split()
        parts = [
            ["we", "have", *words[: max(len(words) - sum(map(len, parts[1:])), 0)]],
            *parts[1:],
        ]
    elif words[0] not in {"because", "as", "since", "cos"}:
        return False
    is_specific = "GOODS" in words or any(word in ATTRIBUTES for word in words[-1:])
    turns = (_LISTS["times"] - {"DATE", "WEEK"} | {"but", "though"}).intersection(words)
    return not (is_specific or turns or binds(words)) and is_background(parts)


def is_a_wish(parts: list[list[str]]) -> bool:
    """Good wishes and thanks, on any subject but the order: "hope the move went well"."""
    words = [word for part in parts for word in part]
    said = _IDIOMS.sub("", " ".join(words)).split()
    points = (_LISTS["pointers"] - {"you", "your", "youre", "youve"}) | {"it", "its", "GOODS"}
    return (
        bool(_WISH.match(" ".join(words)))
        and _is_one_clause(parts)
        and not (binds(said) or points.intersection(said) or "NUMBER" in said)
    )


def is_a_note(parts: list[list[str]]) -> bool:
    """How to pack the parcel or get it through the door. It is kept for whoever does that."""
    text = _ASKING.sub("", " ".join(word for part in parts for word in part))
    words = _IF_OUT.sub("", text).split()
    if not words or binds([word for word in words if word not in _IN_A_NOTE]):
        return False
    if (
        not _is_one_clause(parts)
        or _NOT_IN_A_NOTE & {*words}
        or re.search(r"(?<!in )\b(?:an?|some)\b", text)
    ):
        return False
    if words[0] in _LISTS["handling"]:
        return len(words) > 1 and "NUMBER" not in words and not ATTRIBUTES.keys() & {*words}
    at_the_door = _LISTS["access"].intersection
    if words[0] in _LISTS["calling"]:
        return bool(at_the_door(words))
    return bool(at_the_door(words[:4])) and words[0] not in {"i", "we"} and _states(words)


def _is_one_clause(parts: list[list[str]]) -> bool:
    """Whether nothing is tacked on, as the toaster is in "wrap them, and a toaster"."""
    return all(
        part[0] in {"for", "with", "if", "please", "as", "because"}
        or (
            part[0] == "and" and not {"a", "an", "some", "NUMBER"} & {*part[1:2]} and _goes_on(part)
        )
        for part in parts[1:]
    )


def binds(words: list[str]) -> bool:
    """Whether the words could wish for, count or set a condition on anything."""
    if any(word in _BINDING or root(word) in _BINDING for word in words):
        return True
    if _COUNTED_GOODS.search(" ".join(words)):
        return True
    # "We've run out of spoons" asks for spoons, whether or not the shop sells them.
    lacks = any(pair in {("out", "of"), ("short", "of"), ("low", "on")} for pair in pairwise(words))
    return lacks and not {"GOODS", "everything", "them", "stock"}.intersection(words)


def is_a_verb(word: str) -> bool:
    """Whether a line that opens with this word is an instruction or a status, and no name."""
    return (root(word) in _INSTRUCTIONS) and word not in _LISTS["names"]


def _unlinked(words: list[str]) -> list[str]:
    start = next((at for at, word in enumerate(words) if word not in _LINKS), len(words))
    return words[start:]


def _states(words: list[str]) -> bool:
    """A subject, and then a finite verb."""
    words = _unlinked(words)
    if (
        len(words) < 2
        or words[0] in _AUXILIARIES
        or words[0] in _LISTS["joiners"] - _DETERMINERS
        or words[0] in _LISTS["pointers"]
    ):
        return False
    # "Saw you at the fair" has dropped its "I".
    if words[0] in _PRONOUNS or (words[0] in _LISTS["verbs"] and words[1] in {"you", "your"}):
        return True
    verb = next((at for at in range(1, min(len(words), 9)) if _is_finite(words, at)), 0)
    subject = words[:verb]
    # In "keep the boxes sealed" the first word is no part of a subject.
    governs = any(
        word in _DETERMINERS | _PRONOUNS | _LISTS["pointers"] and before not in _LISTS["joiners"]
        for before, word in pairwise(subject)
    )
    # "Toaster boxed separately" is a label, and "Christmas cleaned us out" is not.
    is_label = (
        words[0] not in _DETERMINERS
        and words[verb].endswith("ed")
        and (_OBJECTS.isdisjoint(words[verb + 1 : verb + 2]))
    )
    return bool(verb) and not governs and not is_label


def _is_finite(words: list[str], at: int) -> bool:
    word = words[at]
    if word in _AUXILIARIES or {word, stem(word)} & _LISTS["verbs"]:
        return words[at - 1] not in _DETERMINERS and words[at - 1] not in _LISTS["joiners"]
    inflected = word.endswith("ed") or (word.endswith("s") and words[0] in _DETERMINERS)
    return inflected and words[at - 1] not in _DETERMINERS and at + 1 < len(words) + (at > 1)


def _goes_on(part: list[str]) -> bool:
    """A further clause has its own subject, or shares the first one's."""
    words = _unlinked(part)
    if not words or {"for", "with", "who", "which", "since"} & {*part[:1]} or _states(words):
        return True
    return (
        words in (["ever"], ["always"], ["thank", "you"], ["thanks"])
        or words[0] in _AUXILIARIES | _LISTS["verbs"]
        or words[0].endswith(("ed", "ing"))
    )


def _is_chinese_background(characters: list[str]) -> bool:
    import rjieba

    text = "".join(characters)
    marks = re.findall("|".join(sorted(_LISTS["binding"] & {*characters})) or "$^", text)
    if marks or re.search(
        r"(?:NUMBER|[一二两三四五六七八九十几]).{0,8}GOODS|GOODS.{0,3}NUMBER", text
    ):
        return False
    tagged: list[tuple[str, str]] = rjieba.tag(re.sub("[A-Z]+", "东西", text))
    for word, _ in tagged:
        if word in _LISTS["chinese_binding"] or _LISTS["chinese_dealings"].intersection(word):
            return False
    # A clause that opens with its verb is an instruction.
    tags = [tag[0] for _, tag in tagged]
    return len(tags) > 1 and tags[0] in "rntsf" and any(tag in "vailz" for tag in tags[1:])
