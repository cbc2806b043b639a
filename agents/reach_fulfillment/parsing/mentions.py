"""Find where a message names products: in full, by SKU or misspelt."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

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
        return list(dict.fromkeys(name.product.sku for name in self.names))


class _Reading(NamedTuple):
    """One way to spell the tokens so far, and the evidence that its corrections need."""

    spelled: str
    slips: int
    words_needed: int


def full_mentions(text: str, folded: str, tokens: list[Token], catalog: Catalog) -> list[Mention]:
    """Whole names and SKUs. Where they overlap, the longest wins."""

    @cache
    def respellings(word: str, key: str) -> list[tuple[str, int]]:
        if catalog.knows(key) or is_grammar(word) or word in STYLES or not word.isalpha():
            return []
        found = catalog.respellings(Token(word, key, 0, 0)) if len(word) > 1 else {}
        return [
            (other, min(_words_needed(word, meant), _words_needed(key, other)))
            for other, meant in found.items()
        ]

    def named_at(start: int) -> Iterator[Mention]:
        readings, words = [_Reading("", 0, 0)], 0
        marks: set[str] = set()
        for end, token in enumerate(tokens[start : start + LONGEST_NAME], start + 1):
            if token.word in BARRIERS:
                return
            if token.is_mark or token.word in LINKS:
                marks |= SEPARATORS & {token.word}
                continue
            words += 1
            options = [(token.key, 0), *respellings(token.word, token.key)]
            readings = [
                _Reading(longer, slips + bool(needs), max(needed, needs))
                for spelled, slips, needed in readings
                for key, needs in options
                if catalog.begins_a_name(longer := run_together(spelled, key))
            ]
            if not readings:
                return
            found = [
                (reading.slips, name)
                for reading in readings
                if reading.words_needed <= words
                for name in catalog.spelled(reading.spelled)
                if all(mark in name.text for mark in marks)
            ]
            if found:
                fewest = min(slips for slips, _ in found)
                names = [name for slips, name in found if slips == fewest]
                names = _closest(names, tokens[start:end])
                # The mark that ends "Ping!" belongs to the name and ends no sentence.
                owns_mark = any(
                    mark.word in ".!?" and names[0].text.endswith(mark.word)
                    for mark in tokens[end : end + 1]
                )
                yield Mention(tokens[start : end + owns_mark], names)

    mentions: list[Mention] = []
    reached = settled = 0
    for start, token in enumerate(tokens):
        if token.start < settled or token.is_mark or token.word in LINKS:
            continue
        here = [*named_at(start), *_coded_at(text, folded, tokens, start, catalog)]
        end = max((mention.end for mention in here), default=0)
        # Nothing that starts inside a name can be longer, if that name runs to the line's end.
        if reached <= token.start and folded.startswith("\n", end):
            settled = end
        mentions += here
        reached = max(reached, end)
    taken = bytearray(len(text))
    kept = []
    for mention in sorted(mentions, key=lambda mention: mention.start - mention.end):
        if not any(taken[mention.start : mention.end]):
            taken[mention.start : mention.end] = b"\1" * (mention.end - mention.start)
            kept.append(mention)
    return sorted(kept, key=lambda mention: mention.start)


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
