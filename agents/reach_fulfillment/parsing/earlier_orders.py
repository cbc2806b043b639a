"""Signs that a message is about an earlier order. They choose who reads it, never what ships."""

import re
from itertools import islice

from .tokens import stem

_REVISES = (
    r"\b(?:updat|revis|amend|correct(?=ed|ion)|chang(?=e)|modif|supersed)\w+"
    r"|修改|更改|更正|变更|更新"
)
_REVISED_ORDER = re.compile(
    rf"(?:{_REVISES})(?: purchase|后的)? ?(?:order|po\b|订单)|\border \W?(?:{_REVISES})"
)
_INSTEAD_OF = re.compile(
    r"\b(?:instead|in place) of (?:the |my |our |to |by |an? )*((?:\w+ ?){1,3})"
)
_EARLIER = re.compile(
    r"\b(?:(?:my|our|last|previous|earlier|recent|existing|that|yesterday'?s) "
    r"(?:order|parcel|delivery|package|shipment)"
    r"|order ?(?:#|no\b|number|\d)|cancel|refund|return(?:ing|ed)?|exchange|replacement"
    r"|arrived|damaged|broken|faulty"
    r"|cracked|missing|wrong|complain\w*|tracking|(?:i|we) (?:ordered|bought|received|placed)"
    r"|you (?:sent|shipped|delivered)"
    r"|did you (?:send|ship|get)|(?:shipped|dispatched|sent) yet|been "
    r"(?:shipped|dispatched|sent)|still waiting|where(?:'s| is| are)"
    r"|(?:n't|not) (?:received|come|turned up)|change the (?:delivery )?address)\b"
    r"|[订买寄发]的|到哪|了吗|了没|退[货款]|换货|取消|坏|破了|碎了|[没未]收到|还没到|发错|少发"
    r"|投诉|物流|改地址|我的订单"
)
_NUMBER = re.compile(
    r"(?:\b(?:order|ref|reference|tracking|parcel|shipment|invoice)(?: number| no\.?| id)?"
    r"(?: is| was)?|单号|订单|#)"
    r"[ :#]{0,3}(?P<cued>[a-z-]{0,8}\d[a-z\d/-]{2,40})|(?<![a-z\d-])"
    r"(?P<bare>[a-z]{1,6}-?\d{3}[a-z\d-]{0,40}|\d{5,30}|1z[a-z\d]{16})(?![a-z\d])"
)
MOST_REFERENCES = 10
_MOST_REPLACEMENTS = 10


def is_about_an_order(folded: str) -> bool:
    return bool(_EARLIER.search(folded))


def titles_a_revision(subject: str, body: str) -> bool:
    """Both are folded."""
    return bool(re.search(_REVISES, subject) or _REVISED_ORDER.search(body))


def replaces_something_else(folded: str) -> bool:
    """Whether "instead of" points at what this message has not asked for."""
    for found in islice(_INSTEAD_OF.finditer(folded), _MOST_REPLACEMENTS):
        replaced = re.split(r" (?:to|by|for|and|please|send|we|i)\b", found[1])[0].split()
        if not set(map(stem, re.findall(r"\w+", folded[: found.start()]))) >= {
            *map(stem, replaced)
        }:
            return True
    return False


def opens_with_an_addition(folded: str) -> bool:
    """In a reply, "also add 2 mugs" goes with the order that is replied to."""
    return bool(
        re.match(
            r"\D*?(?:\b(?:also|add|in addition|actually|instead|plus|(?:toss|throw) in|at it)\b"
            r"|再加|追加|另外|顺便)",
            re.split(r"\b(?:an?|one|two|three)\b", folded)[0],
        )
    )


def references_in(text: str, folded: str) -> list[str]:
    """What may be the number of an order or a parcel, those with a label first."""
    found = sorted(_NUMBER.finditer(folded), key=lambda number: number.lastgroup != "cued")
    written = (text[slice(*number.span(number.lastgroup or 0))] for number in found)
    return list(dict.fromkeys(written))[:MOST_REFERENCES]
