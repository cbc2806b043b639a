"""Remarks that are harmless only beside the order that they lead up to."""

import re
from collections.abc import Iterator

from .basket import Item
from .catalog import Catalog
from .lexicon import is_grammar
from .page import Mark, Page, Span
from .remarks import EVERYDAY, WORDS, Remark
from .tokens import Token, tokenize

_TOLD = frozenset({"background", "shortage"})
_ASKS = re.compile(
    r"\b(?:please|pls|plz|kindly|send|ship|deliver|dispatch|need|want|like|order|take|so"
    r"|can|could|may)\b|[请要订买发寄来补]|麻烦"
)
_OWN = frozenset({"i", "ive", "we", "weve", "our", "my", "我"})
_NEAR = 200
_BARE_COUNT = re.compile(r"[^\d]{0,40}\d")


def out_of_place(
    page: Page, remarks: list[Remark], items: list[Item], catalog: Catalog
) -> Iterator[Span]:
    """What comes before a request cannot take it back. What comes after one can.

    Goods that it speaks of must be ordered too, or they may be wanted and not asked for.
    """
    is_told = any(remark.kind in _TOLD for remark in remarks)
    ordered = {key for item in items if is_told for key in item.mention.product.keys}
    for remark in remarks:
        # Beside a bare list, thanks may be for goods that have come.
        if (
            remark.kind == "wish"
            and {"thanks", "thank", "cheers"} & {*remark.words}
            and not _ASKS.search(page.unread)
        ):
            yield remark.start, remark.end
        # In "we went to Leeds on Thursday" the place and the day are the story's.
        if remark.kind in {"talk", "background"} and page.unread.startswith(
            (Mark.PLACE, Mark.DUE), remark.end
        ):
            yield remark.start, remark.end
        if remark.kind not in _TOLD:
            continue
        is_praise = not WORDS["praise"].isdisjoint(remark.words) and "out" not in remark.words
        goods = {word.key for word in _goods(page, remark, catalog)}
        # "Our kettle died" is a reason, and "the kettles leak" a complaint.
        is_own = remark.kind == "shortage" or not goods or not _OWN.isdisjoint(remark.words)
        is_met = is_praise or (is_own and goods <= ordered)
        leads = (
            bool(items)
            and remark.start < items[0].mention.start
            and _ASKS.search(page.folded, remark.end, items[0].mention.end + _NEAR)
        )
        if not (is_met and (leads or remark.kind == "shortage")):
            yield remark.start, remark.end


def restore_topic(page: Page, remarks: list[Remark], catalog: Catalog) -> bool:
    """In "we are out of kettles, send 20", put back the goods that the count is of."""
    shortages = [remark for remark in remarks if remark.kind == "shortage"]
    if len(shortages) != 1 or not _BARE_COUNT.match(page.unread, shortages[0].end):
        return False
    [remark] = shortages
    words = [t for t in _words(page, remark) if catalog.knows(t.key) and not is_grammar(t.word)]
    if not words:
        return False
    stop = re.compile(r"[\W\0]*").match(page.unread, remark.end)
    page.cover([(remark.start, stop.end() if stop else remark.end)], " ")
    page.uncover(words[0].start, words[-1].end)
    return True


def _words(page: Page, remark: Remark) -> list[Token]:
    return tokenize(page.folded[remark.start : remark.end], remark.start)


def _goods(page: Page, remark: Remark, catalog: Catalog) -> list[Token]:
    if "GOODS" not in remark.words:
        return []
    return [
        word
        for word in _words(page, remark)
        if catalog.sells(word.key) and word.word not in EVERYDAY
    ]
