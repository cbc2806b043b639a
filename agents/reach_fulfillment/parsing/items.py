"""Decide whether one phrase names one product beyond doubt."""

from .catalog import MOST_CANDIDATES, Catalog, Product, terms_of
from .lexicon import ATTRIBUTES, DISHES, EXTRAS, INGREDIENTS
from .mentions import Mention
from .numerals import HAN_DIGITS, HAN_SCALES
from .options import kind_of
from .phrases import Phrase, plain_words, tokens_of
from .results import Reason
from .tokens import Token

MOST_QUALIFIERS = 6
_NUMERALS = HAN_DIGITS.keys() | HAN_SCALES.keys()
# These choose nothing: "some nice new mugs".
_IDLE = frozenset(
    {"some", "single", "new", "nice", "lovely", "standard", "normal", "ordinary", "size"}
)


def candidates(phrase: Phrase, catalog: Catalog) -> tuple[Reason, list[str]]:
    """What a phrase that names no single product may mean."""
    is_qualified = phrase.before and not catalog.containing([w.key for w in terms_of(phrase.words)])
    if phrase.mention and is_qualified and not catalog.makes_to_order(phrase.mention.product):
        return "unknown_item", phrase.mention.skus[:MOST_CANDIDATES]
    if phrase.mention and (len(phrase.mention.skus) > 1 or phrase.mention.guessed):
        return "ambiguous_item", phrase.mention.skus[:MOST_CANDIDATES]
    names = catalog.containing([word.key for word in terms_of(phrase.words)])
    skus = list(dict.fromkeys(n.product.sku for n in sorted(names, key=lambda n: len(n.keys))))
    if skus:
        return "ambiguous_item", skus[:MOST_CANDIDATES]
    named = phrase.mention.skus if phrase.mention else []
    skus = list(dict.fromkeys(named + catalog.suggestions(phrase.words)))
    return "unknown_item", skus[:MOST_CANDIDATES]


def is_certain(phrase: Phrase, mention: Mention, catalog: Catalog, *, listing: bool) -> bool:
    """Whether the words around a name leave it the same product. `listing`: more words follow."""
    if len(mention.skus) > 1 or mention.guessed or len(phrase.before) > MOST_QUALIFIERS:
        return False
    if not phrase.before and not phrase.after:
        return True
    if not catalog.makes_to_order(mention.product):
        own = mention.product.keys
        words = tokens_of(phrase.before + phrase.after)
        return all(word.word in _IDLE or word.key in own for word in words)
    if any(symbol.word in _NUMERALS and not symbol.style for symbol in phrase.before):
        return False  # a count with a measure word that we do not know
    if names_other_goods(plain_words(phrase.before + phrase.after), mention.product, catalog):
        return False
    adjacent = phrase.before + [symbol for symbol in phrase.after[:1] if symbol.style]
    if contradicts(tokens_of(adjacent), mention):
        return False
    unknown = [word for word in plain_words(phrase.before) if word.key not in INGREDIENTS | EXTRAS]
    if (unknown and mention.partial) or (
        plain_words(phrase.before) and not mention.partial and _has_kinds(mention, catalog)
    ):
        return False
    if not phrase.after or phrase.after[0].style:
        return True
    # A noun after a name makes another thing ("pizza cutter"), unless it starts a list.
    following = tokens_of(phrase.after)
    if any(word.key in DISHES for word in following[:1]):
        return False
    is_list = not mention.tokens[-1].is_han and len(phrase.after) + listing >= 3
    return is_list or any(word.key in INGREDIENTS | EXTRAS for word in following[:2])


def contradicts(words: list[Token], mention: Mention) -> bool:
    """Whether the words give another colour, size or number than the product's name does."""
    own = mention.product.keys
    fixed = {_attribute(key) for key in own} - {None}
    return any(word.key not in own and _attribute(word.key) in fixed for word in words)


def names_other_goods(words: list[Token], product: Product | None, catalog: Catalog) -> bool:
    """Whether the words have the noun of another product, and that is no ingredient."""
    nouns = {word.key for word in words if not word.is_han}
    # One character says too little: 箱子 (box) and 杯子 (mug) end alike.
    if words and words[-1].is_han and catalog.containing([word.key for word in words[-2:]]):
        nouns.add(words[-1].key)
    nouns = set(filter(catalog.sells, nouns)) - INGREDIENTS - EXTRAS
    return bool(nouns and nouns - (product.keys if product else set()))


def _attribute(key: str) -> str | None:
    return "number" if key[0].isdecimal() else kind_of(key) or ATTRIBUTES.get(key)


def _has_kinds(mention: Mention, catalog: Catalog) -> bool:
    """Whether longer names end this way: beside "curly fries", "cheese fries" are no "fries"."""
    keys = mention.names[0].keys
    longer = (name for name in catalog.containing(keys) if len(name.keys) > len(keys))
    return any(name.keys[-len(keys) :] == keys for name in longer)
