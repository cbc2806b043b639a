"""A shop's products, indexed by the ways a customer may write them."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from decimal import Decimal
from functools import lru_cache
from sys import intern
from typing import NamedTuple

from rapidfuzz import process
from rapidfuzz.distance import OSA

from .lexicon import DISHES, GROCERIES, LINKS, MEASURES, STYLES
from .options import kind_of, pack_size, with_options
from .tokens import Token, clean, fold, stem, tokenize

MOST_CANDIDATES = 5
# A word in more names than this says too little to be worth counting for a suggestion.
COMMON_WORD = 5000
LABELS = frozenset({"in", "size", "sized", "colour", "色", "码"})
_VARIANT = re.compile(r" [-/|] | \(|, ")
_HAN_SHADE = re.compile(r"\w{1,2}色")


@dataclass(frozen=True, slots=True)
class Product:
    sku: str
    name: str
    aliases: list[str] = field(default_factory=list)
    price: Decimal | None = None

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys([self.name, *self.aliases]))

    @property
    def words(self) -> list[Token]:
        return [word for name in self.names for word in words_of(name)]

    @property
    def keys(self) -> set[str]:
        """The words of all its names, with one spelling for each option."""
        return {key for name in self.names for key in _keys_of(name)}

    @property
    def pack(self) -> int | None:
        """How many single items there are in one of it, if it is sold in packs."""
        return max(filter(None, map(pack_size, self.keys)), default=None)

    @property
    def nouns(self) -> set[str]:
        return {_name(self, text).noun for text in self.names}


class Name(NamedTuple):
    """A product's name or alias. `options` are the keys that tell it from others of its kind."""

    product: Product
    text: str
    keys: tuple[str, ...] = ()
    options: tuple[str, ...] = ()
    noun: str = ""


def name_words(tokens: Iterable[Token]) -> list[Token]:
    return [token for token in tokens if not token.is_mark and token.word not in LINKS]


def words_of(text: str) -> list[Token]:
    return name_words(tokenize(fold(clean(text))))


@lru_cache(maxsize=20_000)
def _keys_of(text: str) -> tuple[str, ...]:
    return tuple(term.key for term in with_options(fold(clean(text))))


def terms_of(tokens: Iterable[Token]) -> list[Token]:
    """The words that choose a product: in "mug in colour blue", two of them."""
    return [token for token in name_words(tokens) if token.key not in LABELS]


def _name(product: Product, text: str) -> Name:
    folded = fold(clean(text))
    terms = terms_of(with_options(folded))
    variant = _VARIANT.search(folded)
    shade = _HAN_SHADE.match(folded)
    first, last = shade.end() if shade else 0, variant.start() if variant else len(folded)
    options = [t for t in terms if kind_of(t.key) or not first <= t.start < last]
    keys = tuple(intern(term.key) for term in terms)
    base = [term for term in terms if term not in options] or terms
    return Name(product, text, keys, tuple(t.key for t in options), _noun_of(base, folded))


def _noun_of(base: list[Token], folded: str) -> str:
    """The key of the word that says what a thing is: "knife" in "Chef's knife 8 inch"."""
    noun = None
    for word in base:
        if noun and re.search(r"\b(?:with|in|for)\b", folded[noun.end : word.end]):
            break
        if not (word.is_number or word.word in STYLES or word.word in MEASURES):
            noun = word
    return noun.key if noun else ""


def run_together(spelled: str, key: str) -> str:
    """Spaces do not count ("tea pot" is "teapot"), except between numbers."""
    return f"{spelled} {key}" if spelled[-1:].isdecimal() and key[0].isdecimal() else spelled + key


def _begins_one(beginning: str, ordered: list[str]) -> bool:
    position = bisect_left(ordered, beginning)
    return position < len(ordered) and ordered[position].startswith(beginning)


class Catalog:
    """Build it once and share it: it is never changed afterwards.

    `currency` is that of the prices, such as GBP.
    """

    def __init__(self, products: Iterable[Product], currency: str = "") -> None:
        self.currency = currency
        self.products = {product.sku: product for product in products}
        self._by_code: dict[str, list[Product]] = defaultdict(list)
        self._by_spelling: dict[str, list[Name]] = defaultdict(list)
        self._by_word: dict[str, list[Name]] = defaultdict(list)
        self._nouns: set[str] = set()
        self._options: set[str] = set()
        self._words: set[str] = set()
        vocabulary: set[str] = set()
        dishes = set()
        for product in self.products.values():
            self._by_code[fold(product.sku).strip()].append(product)
            for text in product.names:
                words, name = words_of(text), _name(product, text)
                self._add(name, words)
                vocabulary.update(form for word in words for form in (word.word, word.key))
                if name.noun in DISHES and "measure" not in map(kind_of, name.keys):
                    is_mixed = name.keys[-2:] == ("奶", "茶")
                    dishes.add((product.sku, name.noun in GROCERIES and not is_mixed))
        self._is_menu = 3 * len(dict(dishes)) >= len(self.products) > 0
        self._dishes = {sku for sku, is_grocery in dishes if not is_grocery}
        self._codes, self._spellings = sorted(self._by_code), sorted(self._by_spelling)
        self._vocabulary: dict[int, list[str]] = defaultdict(list)
        for word in sorted(filter(str.isalpha, vocabulary)):
            self._vocabulary[len(word)].append(word)

    def _add(self, name: Name, words: list[Token]) -> None:
        spelled = ""
        for word in words:
            spelled = run_together(spelled, word.key)
            self._words.add(word.key)
        if spelled:
            self._by_spelling[spelled].append(name)
        for key in set(name.keys):
            self._by_word[key].append(name)
        self._nouns.add(name.noun)
        self._options.update(name.options)

    def knows(self, key: str) -> bool:
        return key in self._by_word or key in self._words

    def is_option(self, key: str) -> bool:
        return key in self._options

    def makes_to_order(self, product: Product) -> bool:
        """Whether a customer may say how it should be: a dish, or anything on a menu."""
        return self._is_menu or product.sku in self._dishes

    def sells(self, noun: str) -> bool:
        return noun in self._nouns

    def coded(self, code: str) -> list[Product]:
        return self._by_code.get(code, [])

    def spelled(self, spelling: str) -> list[Name] | None:
        """None if no name so much as begins this way."""
        names = self._by_spelling.get(spelling)
        return names or ([] if _begins_one(spelling, self._spellings) else None)

    def begins_a_code(self, code: str) -> bool:
        return _begins_one(code, self._codes)

    def containing(self, keys: Collection[str]) -> list[Name]:
        """The names that have every one of these words."""
        rarest_first = sorted(set(keys), key=lambda key: len(self._by_word.get(key, ())))
        names = self._by_word.get(rarest_first[0], []) if rarest_first else []
        for key in rarest_first[1:]:
            names = [name for name in names if key in name.keys]
        return names

    def respellings(self, token: Token) -> dict[str, str]:
        """The catalog's words within a slip or two of this one, by key."""
        slips = 2 if len(token.word) >= 9 else 1
        return {
            stem(word): word
            for typed in dict.fromkeys((token.key, token.word))
            for length in range(max(3, len(typed) - slips), len(typed) + slips + 1)
            for word, _, _ in process.extract(
                typed, self._vocabulary.get(length, []), scorer=OSA.distance, score_cutoff=slips
            )
        }

    def suggestions(self, words: list[Token]) -> list[str]:
        """The SKUs whose names share the most, and the rarest, of these words."""
        scores: dict[str, float] = defaultdict(float)
        for word in name_words(words)[:12]:
            for key in [word.key] if self.knows(word.key) else self.respellings(word):
                names = self._by_word.get(key, [])[:COMMON_WORD]
                for sku, length in {name.product.sku: len(name.keys) for name in names}.items():
                    scores[sku] += 1 + 1 / len(names) + 0.1 / length
        return sorted(scores, key=scores.__getitem__, reverse=True)[:MOST_CANDIDATES]
