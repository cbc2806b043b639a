"""Keep the clauses that are requests. Any other is quoted back, unread."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby, pairwise

from .lexicon import Role
from .page import Span
from .phrases import extent, tokens_of
from .symbols import Symbol

_ENDS = frozenset({Role.COMMA, Role.DETAIL})
_PARTICIPLES = frozenset({"sent", "delivered", "shipped", "posted", "dispatched"})
_POLITE = frozenset(
    {"can", "could", "would", "will", "may", "is", "do", "please", "pls", "chance", "能", "可"}
)


def requests_in(symbols: list[Symbol]) -> tuple[list[list[Symbol]], list[Span]]:
    """The sentences without their other clauses, and where those are."""
    sentences, unread = [], []
    for sentence, is_question in _sentences(symbols):
        sentence = list(_in_context(sentence))
        polite = any(token.word in _POLITE for token in tokens_of(sentence))
        if (
            is_question
            and not polite
            and any(symbol.role is not Role.DETAIL for symbol in sentence)
        ):
            unread.append(extent(tokens_of(sentence)))
            continue
        kept: list[Symbol] = []
        for _, group in groupby(sentence, lambda symbol: symbol.role in _ENDS):
            clause = list(group)
            cut = _start_of_other(clause)
            kept += clause[:cut]
            if clause[cut:]:
                unread.append(extent(tokens_of(clause[cut:])))
        sentences.append(kept)
    return sentences, unread


def _sentences(symbols: list[Symbol]) -> Iterator[tuple[list[Symbol], bool]]:
    sentence: list[Symbol] = []
    for symbol in symbols:
        if symbol.role is not Role.STOP and symbol.word != "吗":
            sentence.append(symbol)
        elif sentence:
            yield sentence, symbol.word in "?吗"
            sentence = []


def _in_context(sentence: list[Symbol]) -> Iterator[Symbol]:
    """Some words belong to a request only after another: "change it | to 4", "get 2 | sent"."""
    asked = changed = corrected = False
    for before, symbol in pairwise([sentence[0], *sentence]):
        asked |= symbol.role is Role.REQUEST
        changed |= symbol.role is Role.CHANGE
        corrected |= symbol.role is Role.CORRECT
        if (
            symbol.role is Role.SEQUEL
            or (asked and symbol.word in _PARTICIPLES)
            or (asked and before.word in _PARTICIPLES and symbol.word in {"over", "out"})
            or (changed and symbol.word in {"to", "for"})
            or (corrected and symbol.word == "是" and before.role is Role.COMMA)
        ):
            yield replace(symbol, role=Role.FILLER)
        else:
            yield symbol


def _start_of_other(clause: list[Symbol]) -> int:
    """In "2 kettles if in stock" the kettles are understood; in "I have 2 kettles", nothing is."""
    other = next((at for at, s in enumerate(clause) if _is_other(s)), len(clause))
    has_goods = any(symbol.mention for symbol in clause[:other])
    return other if has_goods or other == len(clause) else 0


def _is_other(symbol: Symbol) -> bool:
    return symbol.role is Role.OTHER or (symbol.role is Role.WORD and symbol.word in _PARTICIPLES)
