"""Give every stretch of the message a role: product, quantity, cue or plain word."""

import unicodedata
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import dropwhile

from .catalog import LABELS, Catalog, Name
from .counts import Count, leads_to_of, read_count
from .lexicon import ARTICLES, LINKS, PACKS, ROLES, STYLES, UNITS, Role, longest_entry, request_at
from .mentions import Mention
from .options import kind_of, pack_size
from .tokens import Token

_MARKS = dict.fromkeys(".!?\n", Role.STOP) | dict.fromkeys(",;|", Role.COMMA) | {"\0": Role.DETAIL}
_SKU_LABELS = frozenset({"sku", "item", "code", "#", "号"})
_SIZE_LABELS = frozenset({"size", "model", "age", "码"})
_HARMLESS = frozenset("=®™")
SHORTEST_BARE_SKU = 4


@dataclass(frozen=True, slots=True)
class Symbol:
    role: Role
    tokens: list[Token]
    count: Count | None = None
    mention: Mention | None = None
    style: bool = False

    @property
    def word(self) -> str:
        return self.tokens[0].word


def read_symbols(
    folded: str, tokens: list[Token], mentions: list[Mention], catalog: Catalog
) -> list[Symbol]:
    by_start = {mention.start: mention for mention in mentions}
    symbols: list[Symbol] = []
    between: list[Token] = []
    reached = 0
    for position, token in enumerate(tokens):
        if token.start < reached:
            continue
        if mention := by_start.get(token.start) or _numeric_sku(
            tokens, position, by_start, catalog
        ):
            symbols += [
                *_read(folded, between, catalog),
                Symbol(Role.ITEM, mention.tokens, mention=mention),
            ]
            between, reached = [], mention.end
        else:
            between.append(token)
    return [*symbols, *_read(folded, between, catalog)]


def _numeric_sku(
    tokens: list[Token], position: int, named: dict[int, Mention], catalog: Catalog
) -> Mention | None:
    token = tokens[position]
    if not token.word.isdecimal() or not (products := catalog.coded(token.word)):
        return None
    before = {other.word for other in tokens[max(position - 2, 0) : position]}
    if not before & _SKU_LABELS:
        following = [
            named[t.start] for t in tokens[position + 1 : position + 3] if t.start in named
        ]
        counts_another = any(products[0].sku not in mention.skus for mention in following)
        if len(token.word) < SHORTEST_BARE_SKU or counts_another or before & {"qty", "quantity"}:
            return None
    return Mention([token], [Name(p, p.sku) for p in products], by_code=True)


def _read(folded: str, tokens: list[Token], catalog: Catalog) -> Iterator[Symbol]:
    position = 0
    while position < len(tokens):
        token = tokens[position]
        entry, end = longest_entry(tokens, position)
        if ROLES.get(entry) is Role.TIMES:
            yield Symbol(Role.TIMES, tokens[position:end])
            position = end
            continue
        count, after = read_count(tokens, position)
        asked, reach = (
            (Role.REQUEST, 0)
            if token.is_mark or count
            else request_at(folded, token.start, tokens[-1].end)
        )
        if reach > tokens[end - 1].end or (
            reach == tokens[end - 1].end
            and ROLES.get(entry) in {None, Role.OTHER}
            and not (entry in UNITS and leads_to_of(tokens, end))
        ):
            end = bisect_left(tokens, reach, position, key=lambda each: each.start)
            yield Symbol(asked, tokens[position:end])
        elif pack_size(token.key):
            yield Symbol(Role.PACK, [token])
        elif entry == "one" and _stands_for_goods(tokens, position, catalog):
            pass
        elif entry == "in" or (entry in LABELS and entry not in ROLES and entry != "size"):
            yield Symbol(Role.FILLER, [token])
        elif after > position and (after >= end or entry not in ROLES):
            before = tokens[position - 1] if position else token
            if count and before.word in _SIZE_LABELS:
                count = None
            elif count and _is_signed(tokens, position):
                count = replace(count, value=None)
            end = after
            yield Symbol(
                Role.COUNT if count else Role.WORD, tokens[position:end], count, style=True
            )
        elif entry in UNITS and leads_to_of(tokens, end):
            pass  # "two large cups of"
        elif ROLES.get(entry) is Role.VAGUE or (entry in PACKS and leads_to_of(tokens, end)):
            yield Symbol(Role.COUNT, tokens[position:end], Count(None))
        elif _MARKS.get(entry) is Role.STOP and _runs_on(tokens, end):
            yield Symbol(Role.COMMA, [token])
        elif role := ROLES.get(entry) or _MARKS.get(entry):
            yield Symbol(role, tokens[position:end])
        elif token.is_han and entry in UNITS and _follows_a_request(tokens, position):
            yield Symbol(Role.COUNT, tokens[position:end], Count(1, article=True))  # 来个, 要杯
        elif (
            entry == "的"
            and position
            and not catalog.is_option(tokens[position - 1].key)
            and tokens[position - 1].word != "色"
        ):
            yield Symbol(Role.OTHER, [token])  # 我订的: "that I ordered"
        elif (
            token.is_mark
            and unicodedata.category(entry[0]) in {"So", "Sm"}
            and entry not in _HARMLESS
        ):
            yield Symbol(Role.OTHER, [token])  # ❌, ~ and < say something
        elif not token.is_mark and entry not in LINKS:
            style = entry in STYLES or bool(kind_of(token.key)) or catalog.is_option(token.key)
            yield Symbol(Role.WORD, tokens[position:end], style=style)
        position = end


def _stands_for_goods(tokens: list[Token], position: int, catalog: Catalog) -> bool:
    """The "one" of "and a large one" counts nothing."""
    before = list(
        dropwhile(
            lambda t: catalog.is_option(t.key), reversed(tokens[max(position - 4, 0) : position])
        )
    )
    ends = all(t.is_mark or t.word in ROLES for t in tokens[position + 1 : position + 2])
    return (
        ends
        and bool(before)
        and (before[0].word in ARTICLES or before[0].word == "1")
        and before[0] is not tokens[position - 1]
    )


def _runs_on(tokens: list[Token], position: int) -> bool:
    """A dot or line end that ends nothing: "6 in., qty 2", or "Quantity: 2" on its own line."""
    rest = [token.word for token in tokens[position : position + 2]]
    lone_number = rest[1:] == ["\n"] and rest[0].isdecimal()
    return lone_number or rest[:1] in ([","], ["qty"], ["quantity"], ["数"])


def _follows_a_request(tokens: list[Token], position: int) -> bool:
    return position > 0 and tokens[position - 1].word in "来要买订发寄拿点加送我"


def _is_signed(tokens: list[Token], position: int) -> bool:
    """A minus sign or a decimal point touches the number: "-2", ".5"."""
    if not position or not tokens[position].word[0].isdecimal():
        return False
    sign = tokens[position - 1]
    free = position < 2 or tokens[position - 2].end < sign.start
    touches = sign.end == tokens[position].start
    return touches and (sign.word == "-" or (sign.word == "." and free and position > 1))
