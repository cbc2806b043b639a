"""Long text: its beginning, or the sentences that bear on the query."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from reach_agents.views.focus import CUT, Focus, folded, rarity
from reach_contracts.sizes import fits, most_that_fit, size

_SENTENCE_END = re.compile(r"[.!?]\s+|[。！？；\n]\s*")
_REACH = 160  # characters either side of a match, where no sentence ends sooner
_MATCHES_OF_A_TERM = 100
_ROOM_FOR_EXCERPTS = 60


def beginning(text: str, room: int) -> str:
    def first(count: int) -> str:
        return f"{text[:count]}{CUT}+{len(text) - count} chars"

    return text if fits(text, room) else first(most_that_fit(first, len(text), room))


def excerpts(text: str, room: int, path: str, focus: Focus) -> Any:
    """Sentences by their offset, which is where to read on from."""
    if room < _ROOM_FOR_EXCERPTS:
        return beginning(text, room)
    note = {CUT: f"excerpts by offset, of {len(text)} chars{at(path)}"}
    room -= size(note, room)
    chosen: dict[int, int] = {}
    for start, end in _best_sentences(text, focus):
        if any(start < until and since < end for since, until in chosen.items()):
            continue
        cost = size({str(start): text[start:end]}, room)
        if cost <= room:
            chosen[start], room = end, room - cost
    if not chosen:
        return beginning(text, room + size(note, room))
    return {str(start): text[start : chosen[start]].strip() for start in sorted(chosen)} | note


def at(path: str) -> str:
    return f" at {path}" if path else ""


def _best_sentences(text: str, focus: Focus) -> list[tuple[int, int]]:
    lower = folded(text) if focus.terms else ""
    weights = {
        term: rarity(count, len(text) // _REACH + 1)
        for term in focus.terms
        if (count := lower.count(term))
    }
    spans = {
        _sentence_around(text, offset)
        for term in weights
        for offset in islice(_offsets(lower, term), _MATCHES_OF_A_TERM)
    }
    distinct = {lower[start:end]: (start, end) for start, end in sorted(spans, reverse=True)}
    scores = {
        span: sum(weight for term, weight in weights.items() if term in sentence)
        for sentence, span in distinct.items()
    }
    return sorted(scores, key=lambda span: (-scores[span], span))


def _offsets(text: str, term: str) -> Iterator[int]:
    offset = -1
    while (offset := text.find(term, offset + 1)) >= 0:
        yield offset


def _sentence_around(text: str, offset: int) -> tuple[int, int]:
    earliest, latest = max(offset - _REACH, 0), min(offset + _REACH, len(text))
    starts = [end.end() for end in _SENTENCE_END.finditer(text, earliest, offset)]
    end = _SENTENCE_END.search(text, offset, latest)
    return starts[-1] if starts else earliest, end.end() if end else latest
