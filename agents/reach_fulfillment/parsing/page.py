"""A message from which details are struck out as they are understood."""

import re
from bisect import bisect_left
from collections.abc import Iterable
from enum import StrEnum

from .tokens import fold

Span = tuple[int, int]


class Mark(StrEnum):
    """What stands in for each character of something found. `clean` leaves none in a message."""

    STRUCK = "\0"
    GOODS = "\1"
    PLACE = "\2"
    NEARBY = "\3"  # a place after "in" or "at", which small talk may have too
    DATE = "\4"
    DUE = "\x11"  # a date after "by"
    WEEK = "\5"
    TIME = "\6"
    PRICE = "\7"
    REF = "\x0e"
    URGENT = "\x0f"
    CALM = "\x10"


STRUCK, NAMED = Mark.STRUCK.value, Mark.GOODS.value
MARKS = "".join(Mark)
DETAILS = MARKS.replace(NAMED, "")
_DETAIL = re.compile(f"[{DETAILS}]+")
_NAME = re.compile(f"{NAMED}+")
_BREAK = re.compile(r"[,;!?\n()]|\.(?!\w)| - ")
_REACH = 60
# Most of a long order is lines like "12 x NAME", in which there is nothing to look for.
_LIST_LINE = rf"[-* \t]*+\d{{0,4}}[ x\t]*+{NAMED}++[ x:,\t]*+\d{{0,4}}[ ,.;)\t]*+$"
_PROSE = re.compile(rf"(?:^(?!{_LIST_LINE}).*\n?)+", re.M)


class Page:
    """`text` is as written and `folded` is for matching; their positions agree."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.folded = self.unread = self._named = fold(text)
        self._prose = [(0, len(text))]

    def cover(self, spans: Iterable[Span], mark: str = STRUCK) -> None:
        if spans := list(spans):
            self.unread = _covered(self.unread, spans, mark)

    def cover_names(self, spans: Iterable[Span]) -> None:
        self.cover(spans, NAMED)
        self._named = self.unread
        self._prose = [found.span() for found in _PROSE.finditer(self.unread)]

    def uncover(self, start: int, end: int) -> None:
        self.unread = self.unread[:start] + self._named[start:end] + self.unread[end:]

    def find(self, pattern: re.Pattern[str]) -> list[re.Match[str]]:
        return [found for span in self._prose for found in pattern.finditer(self.unread, *span)]

    def strike(self, pattern: re.Pattern[str], mark: str = STRUCK) -> list[re.Match[str]]:
        found = self.find(pattern)
        self.cover((match.span() for match in found), mark)
        return found

    def stands(self, position: int) -> bool:
        """Whether what was found here is still part of the order, and not of a remark."""
        return self.unread[position] not in (STRUCK, " ")

    def quote(self, start: int, end: int) -> str:
        return " ".join(self.text[start:end].split()).strip(" ,;:-，")

    def whole_clauses(self, spans: Iterable[Span], understood: list[int]) -> list[Span]:
        """Each span grown to the marks around it, but over nothing `understood`, and merged."""
        clauses: list[Span] = []
        for start, end in sorted(spans):
            reach = max(start - _REACH, 0)
            first = start - len(_BREAK.split(self.folded[reach:start])[-1])
            last = end + len(_BREAK.split(self.folded[end : end + _REACH])[0])
            if bisect_left(understood, first) == bisect_left(understood, start) and (
                first > reach or not reach
            ):
                start = first
            if bisect_left(understood, end) == bisect_left(understood, last):
                end = last
            if clauses and not self.folded[clauses[-1][1] : start].strip(" ,"):
                start, end = clauses[-1][0], max(clauses.pop()[1], end)
            clauses.append((start, end))
        return clauses

    def remainder(self, but: Iterable[Span]) -> str:
        """The products and whatever is still unread; each detail is left as one mark."""
        kept = _covered(self.unread, but, " ")
        kept = _DETAIL.sub(lambda found: STRUCK.ljust(len(found[0])), kept)
        return _NAME.sub(lambda found: self.folded[found.start() : found.end()], kept) + "\n"


def _covered(text: str, spans: Iterable[Span], mark: str) -> str:
    parts: list[str] = []
    reached = 0
    for start, end in sorted(spans):
        if (start := max(start, reached)) < end:
            parts += text[reached:start], mark * (end - start)
            reached = end
    return "".join(parts) + text[reached:]
