"""A message from which details are struck out as they are understood."""

import re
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
_DETAIL = re.compile(f"[{MARKS.replace(NAMED, '')}]+")
_TRAILING = re.compile(f"(?: ?[{MARKS[2:]}]+)+")
# Most of a long order is lines like "12 x NAME", in which there is nothing to look for.
_LIST_LINE = rf"[-* \t]*+\d{{0,4}}[ x\t]*+{NAMED}++[ x:,\t]*+\d{{0,4}}[ ,.;)\t]*+$"
_PROSE = re.compile(rf"(?:^(?!{_LIST_LINE}).*\n?)+", re.M)


class Page:
    """`text` is as written and `folded` is for matching; their positions agree."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.folded = self.unread = fold(text)
        self._prose = [(0, len(text))]

    def cover(self, spans: Iterable[Span], mark: str = STRUCK) -> None:
        if spans := list(spans):
            characters = list(self.unread)
            for start, end in spans:
                characters[start:end] = mark * (end - start)
            self.unread = "".join(characters)

    def cover_names(self, spans: Iterable[Span]) -> None:
        self.cover(spans, NAMED)
        self._prose = [found.span() for found in _PROSE.finditer(self.unread)]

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

    def clause_from(self, start: int, end: int) -> Span:
        """These words with the dates and such that follow them: "hold until | Friday"."""
        rest = _TRAILING.match(self.unread, end)
        return start, rest.end() if rest else end

    def remainder(self) -> str:
        """The products and whatever is still unread; each detail is left as one mark."""
        kept = _DETAIL.sub(lambda found: STRUCK.ljust(len(found[0])), self.unread)
        pairs = zip(kept, self.folded, strict=True)
        return "".join(written if mark == NAMED else mark for mark, written in pairs) + "\n"
