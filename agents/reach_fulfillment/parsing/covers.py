"""Words that go with an order whose items are given apart, as in an attachment."""

import re
from collections.abc import Collection
from datetime import datetime
from functools import cache

from reach_fulfillment.orders import Line

from .catalog import Catalog, Product
from .orders import parse_order
from .results import Doubt, ParsedOrder
from .tokens import clean, fold

_STAND_IN, _ITS_WORDS = Line(sku="WIDGET", quantity=2), "2 widgets"
_SUBJECT = re.compile(r"\A(Subject:.*\n\n)?")
# A whole sentence, between any two marks or tags.
_SENTENCE = re.compile(r"[^.!?:。！？：<>\n]+[.!。！]?")
_ATTACHED = re.compile(r"attached|attachment|enclosed|attaching|附件")
_AROUND_IT = (
    "please|kindly|find|see|here|is|are|i|we|am|have|our|my|the|a|an|this|new|latest|in|as|per|for"
    "|week|month|today|purchase|order|form|file|spreadsheet|sheet|list|csv|excel|s|ve|hi|hello"
)
_POINTS_AT_IT = re.compile(
    rf"(?:[\s,'.!]|\b(?:{_AROUND_IT})\b|{_ATTACHED.pattern}|请|查收|详?见|是|订单|我们?|的)*+"
)


def without_pointers(text: str) -> str:
    """Less each "Please find our order attached", which is harmless once that has been read."""

    def kept(sentence: re.Match[str]) -> str:
        words = fold(clean(sentence[0]))
        return "" if _ATTACHED.search(words) and _POINTS_AT_IT.fullmatch(words) else sentence[0]

    return _SENTENCE.sub(kept, text)


def beside_an_order(
    text: str, now: datetime, home: Collection[str] = (), joint: str = "\n\n"
) -> ParsedOrder:
    """How a text with no items would read after one. By itself it is only "not an order"."""
    whole = _SUBJECT.sub(rf"\g<0>{_ITS_WORDS}{joint}", text)
    parsed = parse_order(whole, _stand_in_catalog(), now=now, home=home)
    if parsed.lines != [_STAND_IN] and not parsed.doubts:
        parsed.doubts = [Doubt(text=text, reason="unread")]
    for doubt in parsed.doubts:
        doubt.text, doubt.candidates = doubt.text.replace(_ITS_WORDS, "", 1).strip() or text, []
    return parsed.model_copy(update={"lines": []})


@cache
def _stand_in_catalog() -> Catalog:
    return Catalog([Product(_STAND_IN.sku, "Widget")])
