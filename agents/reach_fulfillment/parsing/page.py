"""A message from which details are struck out as they are understood."""

import re
from collections.abc import Iterable

from .tokens import clean, fold

STRUCK = "\0"
NAMED = "\1"
Span = tuple[int, int]


class Page:
    """`text` is as written and `folded` is for matching; their positions agree."""

    def __init__(self, message: str) -> None:
        self.text = clean(message)
        self.folded = fold(self.text)
        self._unread = list(self.folded)

    @property
    def unread(self) -> str:
        return "".join(self._unread)

    def cover(self, spans: Iterable[Span], mark: str = STRUCK) -> None:
        for start, end in spans:
            self._unread[start:end] = mark * (end - start)

    def strike(self, pattern: re.Pattern[str]) -> list[re.Match[str]]:
        found = list(pattern.finditer(self.unread))
        self.cover(match.span() for match in found)
        return found

    def remainder(self) -> str:
        """The products and whatever is still unread; each struck detail is left as one mark."""
        pairs = zip(self._unread, self.folded, strict=True)
        kept = "".join(written if mark == NAMED else mark for mark, written in pairs)
        return re.sub(f"(?<={STRUCK}){STRUCK}", " ", kept) + "\n"
