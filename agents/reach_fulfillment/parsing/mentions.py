"""Find where a message names products: in full, by SKU or misspelt."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from rapidfuzz.distance import OSA, Indel

from .catalog import Catalog, Name, Product, name_words, run_together, words_of
from .lexicon import LINKS, STYLES, is_grammar
from .tokens import Token

LONGEST_NAME = 40
LONGEST_SKU = 12
SEPARATORS = frozenset(",.;!?:")
BARRIERS = frozenset("\n\0")


@dataclass(frozen=True, slots=True)
class Mention:
    """Tokens that name one product, or several if the customer must choose."""

    tokens: list[Token]
    names: list[Name]
    partial: bool = False
    by_code: bool = False
    guessed: bool = False
    keys: frozenset[str] = frozenset()  # what the customer said, if that is no whole name

    @property
    def start(self) -> int:
        return self.tokens[0].start

    @property
    def end(self) -> int:
        return self.tokens[-1].end

    @property
    def product(self) -> Product:
        return self.names[0].product

    @property
    def skus(self) -> list[str]:
        if len(self.names) == 1:
            return [self.names[0].product.sku]
        return list(dict.fromkeys(name.product.sku for name in self.names))


# One way to spell the tokens so far, its slips, and how many words they need as evidence.
_Reading = tuple[str, int, int]


def full_mentions(text: str, folded: str, tokens: list[Token], catalog: Catalog) -> list[Mention]:
    """Whole names and SKUs. Where they overlap, the longest wins."""

    @cache
    def spellings(word: str, key: str) -> list[tuple[str, int]]:
        """As written, then each correction. None for what names pass over."""
        if word in LINKS or not key[0].isalnum():
            return []
        if catalog.knows(key) or is_grammar(word) or word in STYLES or not word.isalpha():
            return [(key, 0)]
        found = catalog.respellings(Token(word, key, 0, 0)) if len(word) > 1 else {}
        return [(key, 0)] + [
            (other, min(_words_needed(word, meant), _words_needed(key, other)))
            for other, meant in found.items()
        ]

    named, begins_a_code = cache(catalog.spelled), cache(catalog.begins_a_code)

    def named_at(start: int) -> Iterator[Mention]:
        readings: list[_Reading] = [("", 0, 0)]
        words, marks = 0, ""
        for end in range(start + 1, min(start + LONGEST_NAME, len(tokens)) + 1):
            word, key, _, _ = tokens[end - 1]
            if word in BARRIERS:
                return
            if not (options := spellings(word, key)):
                marks += word if word in SEPARATORS else ""
                continue
            words += 1
            earlier, readings, found = readings, [], []
            for spelled, slips, needed in earlier:
                for key, needs in options:
                    longer = run_together(spelled, key)
                    if (whole := named(longer)) is None:
                        continue
                    reading = longer, slips + (needs > 0), needs if needs > needed else needed
                    readings.append(reading)
                    if whole and reading[2] <= words:
                        found += [(reading[1], n) for n in whole if all(m in n.text for m in marks)]
            if not readings:
                return
            if found:
                yield _mention(tokens, start, end, found)

    mentions: list[Mention] = []
    reached = settled = 0
    for start, (word, key, at, after) in enumerate(tokens):
        if at < settled or not spellings(word, key):
            continue
        here = list(named_at(start))
        if begins_a_code(folded[at:after]):
            here += _coded_at(text, folded, tokens, start, catalog)
        if here:
            end = max([mention.end for mention in here])
            # Nothing that starts inside a name can be longer, if that name runs to the line's end.
            if reached <= at and folded.startswith("\n", end):
                settled = end
            mentions += here
            reached = max(reached, end)
    taken = bytearray(len(text))
    kept = []
    for mention in sorted(mentions, key=lambda mention: mention.start - mention.end):
        start, end = mention.start, mention.end
        if taken.find(1, start, end) < 0:
            taken[start:end] = b"\1" * (end - start)
            kept.append(mention)
    return sorted(kept, key=lambda mention: mention.start)


def _mention(tokens: list[Token], start: int, end: int, found: list[tuple[int, Name]]) -> Mention:
    """Of the names that these tokens spell, those that take the fewest slips."""
    names = [found[0][1]]
    if len(found) > 1:
        fewest = min(slips for slips, _ in found)
        names = _closest([name for slips, name in found if slips == fewest], tokens[start:end])
    # The mark that ends "Ping!" belongs to the name and ends no sentence.
    mark = tokens[end].word if end < len(tokens) else "\n"
    owns_mark = mark in ".!?" and names[0].text.endswith(mark)
    return Mention(tokens[start : end + owns_mark], names)


def _words_needed(typed: str, meant: str) -> int:
    """How long a name must be to trust this correction: "jug" is no typo for "mug"."""
    if sorted(typed) == sorted(meant) or (set(typed) == set(meant) and len(typed) > 3):
        return 1
    shorter = min(len(typed), len(meant))
    if Indel.distance(typed, meant) == 1:
        return 1 if shorter >= 5 else 2 if shorter == 4 and typed[0] == meant[0] else 3
    if OSA.distance(typed, meant) == 1 and typed[0] == meant[0] and shorter >= 5:
        return 1 if shorter >= 7 else 2
    return 1 if shorter >= 9 else 3 if shorter >= 4 else 4


def _closest(names: list[Name], tokens: list[Token]) -> list[Name]:
    """Of names that differ only in plurals or spaces, those written as the customer wrote."""
    if len(names) == 1:
        return names
    written = [token.word for token in name_words(tokens)]
    return [n for n in names if [word.word for word in words_of(n.text)] == written] or names


def _coded_at(
    text: str, folded: str, tokens: list[Token], start: int, catalog: Catalog
) -> Iterator[Mention]:
    first = tokens[start].start
    for end, token in enumerate(tokens[start : start + LONGEST_SKU], start + 1):
        code = folded[first : token.end]
        if not catalog.begins_a_code(code):
            return
        products = catalog.coded(code)
        if not products or code.isdecimal():
            continue
        # A SKU that is a plain word (POST) counts only in its own capitals.
        if code.isalpha() and (len(code) < 2 or text[first : token.end] != products[0].sku):
            continue
        if products[0].sku.islower() and catalog.knows(token.key) and code.isalpha():
            continue
        around = folded[max(first - 1, 0) : first] + folded[token.end : token.end + 1]
        if not is_grammar(code) and not any(c.isascii() and c.isalnum() for c in around.strip("x")):
            yield Mention(tokens[start:end], [Name(p, p.sku) for p in products], by_code=True)
