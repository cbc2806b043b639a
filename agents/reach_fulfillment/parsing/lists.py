"""A short cut through long lists. Between its like, "12 x NAME" can mean only one thing."""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from .catalog import Catalog
from .counts import Count
from .lexicon import Role
from .mentions import Mention
from .page import NAMED, Page, Span
from .phrases import Phrase
from .symbols import Symbol
from .tokens import Token

_PLAIN_LINE = re.compile(rf"^(?:- )?([1-9][0-9]{{0,3}})(?: ?x)? +({NAMED}+) *\n", re.M)


class PlainLine(NamedTuple):
    span: Span
    quantity: Token
    mention: Mention

    def phrase(self) -> Phrase:
        counted = Symbol(Role.COUNT, [self.quantity], Count(int(self.quantity.word)), style=True)
        return Phrase(counted=counted, mention=self.mention)


def plain_lines(page: Page, named: list[Mention], catalog: Catalog) -> list[PlainLine]:
    """Never the first or last of a list, which the words around it may change."""
    by_span = {(mention.start, mention.end): mention for mention in named}
    lines = [
        PlainLine(found.span(), Token(found[1], found[1], *found.span(1)), mention)
        for found in _PLAIN_LINE.finditer(page.unread)
        if (mention := by_span.get(found.span(2))) and not catalog.coded(found[1])
    ]
    return [
        line
        for above, line, below in zip(lines, lines[1:], lines[2:], strict=False)
        if above.span[1] == line.span[0] and line.span[1] == below.span[0]
    ]


def in_order(
    lines: list[PlainLine], sentences: Iterable[tuple[list[Symbol], list[Phrase]]]
) -> Iterator[list[Phrase]]:
    """The phrases of each sentence, with those of the plain lines in their places."""
    waiting = deque(lines)
    for symbols, phrases in sentences:
        while waiting and symbols and waiting[0].span[0] < symbols[0].tokens[0].start:
            yield [waiting.popleft().phrase()]
        yield phrases
    yield from ([line.phrase()] for line in waiting)
