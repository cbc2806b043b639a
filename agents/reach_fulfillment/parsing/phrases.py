"""Group symbols into sentences of phrases: cues, a quantity, a product and its qualifiers."""

from dataclasses import dataclass, field, replace
from itertools import groupby

from .counts import Count
from .lexicon import Role
from .mentions import Mention
from .symbols import Symbol
from .tokens import Token

_BREAKS = frozenset({Role.COMMA, Role.AND, Role.DETAIL})
_CARRIED = frozenset({Role.MORE, Role.REQUEST, Role.EVERY})
_SILENT = frozenset({Role.FILLER, Role.THE, Role.MORE, Role.TIMES, Role.EACH, Role.EVERY})


@dataclass(slots=True)
class Phrase:
    """`cues` lead up to it. Without a product, all its words are in `before`."""

    cues: list[Symbol] = field(default_factory=list)
    counted: Symbol | None = None
    before: list[Symbol] = field(default_factory=list)
    mention: Mention | None = None
    after: list[Symbol] = field(default_factory=list)
    pack: Symbol | None = None  # "case of 24", where no product is sold so
    each: bool = False  # the count is for each person

    @property
    def count(self) -> Count | None:
        return self.counted.count if self.counted else None

    @property
    def roles(self) -> set[Role]:
        return {cue.role for cue in self.cues} if self.cues else set()

    @property
    def words(self) -> list[Token]:
        named = self.mention.tokens if self.mention else []
        return [*tokens_of(self.before), *named, *tokens_of(self.after)]

    @property
    def is_empty(self) -> bool:
        return not (self.counted or self.before or self.mention or self.pack)

    @property
    def tokens(self) -> list[Token]:
        return self.words + tokens_of([each for each in (self.counted, self.pack) if each])

    @property
    def only_describes(self) -> bool:
        return all(symbol.style for symbol in self.before)


def extent(tokens: list[Token]) -> tuple[int, int]:
    _, _, starts, ends = zip(*tokens, strict=True)
    return min(starts), max(ends)


def tokens_of(symbols: list[Symbol]) -> list[Token]:
    return [token for symbol in symbols for token in symbol.tokens] if symbols else []


def plain_words(symbols: list[Symbol]) -> list[Token]:
    """Without those that only describe."""
    return tokens_of([symbol for symbol in symbols if not symbol.style])


def phrases_of(sentence: list[Symbol]) -> list[Phrase]:
    return _join_trailing_counts(_phrases(sentence))


def _phrases(symbols: list[Symbol]) -> list[Phrase]:
    """The last phrase is empty if the sentence ends with cues."""
    trailing = _trailing_counts(symbols)
    phrases = [Phrase()]
    for position, symbol in enumerate(symbols):
        last = phrases[-1]
        awaiting_name = last.counted and not last.mention and not last.before
        if symbol.role is Role.COUNT:
            if position in trailing and not last.counted and not last.is_empty:
                last.counted = symbol
            elif (
                awaiting_name and last.count and symbol.count and _is_one_count(last.count, symbol)
            ):
                last.counted = replace(symbol, count=Count(None))
            elif last.is_empty:
                last.counted = symbol
            else:
                phrases.append(Phrase(counted=symbol))
        elif symbol.role is Role.PACK:
            _add_pack(phrases, symbol)
        elif (
            symbol.role is Role.WORD
            and position - 1 in trailing
            and symbol.style
            and position + 1 < len(symbols)
            and symbols[position + 1].role in {Role.COUNT, Role.TIMES}
        ):
            phrases.append(Phrase(before=[symbol]))  # "S x2 M x4"
        elif symbol.mention:
            _add_mention(phrases, symbol.mention, symbols[position - 1].role is Role.ITEM)
        elif symbol.role is Role.WORD:
            (last.after if last.mention else last.before).append(symbol)
        elif symbol.role is Role.TIMES and not last.is_empty:
            continue
        elif last.is_empty or (awaiting_name and symbol.role in _SILENT):
            last.cues.append(symbol)
        else:
            phrases.append(Phrase([symbol]))
    return phrases


def _add_pack(phrases: list[Phrase], pack: Symbol) -> None:
    """In "3 boxes, 12 per box" the size belongs to the phrase before the comma."""
    if phrases[-1].is_empty and phrases[-1].roles == {Role.COMMA} and len(phrases) > 1:
        phrases.pop()
    if phrases[-1].pack:
        phrases.append(Phrase())
    phrases[-1].pack = pack


def _is_one_count(first: Count, second: Symbol) -> bool:
    """ "About 20" is one vague quantity."""
    return first.value is None or (second.count is not None and second.count.value is None)


def _add_mention(phrases: list[Phrase], mention: Mention, touches_last: bool) -> None:
    last = phrases[-1]
    if not last.mention:
        last.mention = mention
    elif mention.by_code != last.mention.by_code and touches_last:
        # A name beside a SKU is one line, and a question if the two disagree.
        agreed = [name for name in mention.names if name.product.sku in last.mention.skus]
        names = agreed or last.mention.names + mention.names
        last.mention = Mention(last.mention.tokens + mention.tokens, names, by_code=True)
    else:
        styles: list[Symbol] = []
        while last.after and last.after[-1].style:
            styles.append(last.after.pop())
        phrases.append(Phrase(before=styles[::-1], mention=mention))


def _trailing_counts(symbols: list[Symbol]) -> set[int]:
    """Counts that follow their product: in "mug 2 kettle 3" both do, in "mug 2 kettles" none."""
    found: set[int] = set()
    for _, group in groupby(enumerate(symbols), lambda pair: pair[1].role in _BREAKS):
        run = [(at, s) for at, s in group if s.role in {Role.ITEM, Role.COUNT, Role.WORD}]
        if not run or run[0][1].count:
            continue
        counts = [at for at, symbol in run if symbol.count and not symbol.count.article]
        last = next((s for _, s in reversed(run) if s.role is not Role.WORD), run[-1][1])
        if last is run[-1][1] and last.count:
            found.update(counts)
        for at in counts:
            marked = symbols[at - 1].role is Role.TIMES
            if marked or (last.count and symbols[at - 1].mention and symbols[at].tokens[-1].is_han):
                found.add(at)
    return found


def _join_trailing_counts(phrases: list[Phrase]) -> list[Phrase]:
    """Join "mug, qty 4" and "马克杯要两个", where a cue parts the product from its count."""
    joined: list[Phrase] = []
    for phrase in phrases:
        bare = phrase.count and not phrase.count.article and not phrase.words
        plain = phrase.roles <= {Role.COMMA, Role.TIMES, Role.FILLER, *_CARRIED}
        last = joined[-1] if joined else Phrase()
        if (
            bare
            and plain
            and (last.mention or last.before)
            and not last.counted
            and Role.NOT not in last.roles
        ):
            last.counted, last.pack = phrase.counted, phrase.pack or last.pack
            last.cues += [cue for cue in phrase.cues if cue.role in _CARRIED]
        else:
            joined.append(phrase)
    return joined
