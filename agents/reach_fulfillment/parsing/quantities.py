"""How many of a product a phrase asks for, once its packs, pairs and weights are worked out."""

from dataclasses import replace

from .catalog import Catalog, words_of
from .counts import LARGEST_QUANTITY, Count
from .lexicon import PACKS
from .mentions import Mention
from .options import UNIT_SIZES, kind_of, pack_size
from .phrases import Phrase
from .results import Reason
from .tokens import stem

# What one of a product may be called, if it is sold by weight or in a pack of its own.
_PACKETS = frozenset(
    {"pack", "packet", "pk", "pks", "pkt", "set", "box", "bag", "sack", "包", "套", "盒", "袋"}
)
_CASES = frozenset({"case", "cs", "carton", "ctn", "箱"})
# What is sold one of these at a time, though its name may not say so.
_SOLD_BY = {
    "roll": {"tape", "film", "foil", "ribbon", "wrap", "wallpaper", "twine"},
    "ream": {"paper"},
}


def in_its_packing(phrase: Phrase, mention: Mention, catalog: Catalog) -> Mention:
    """The product that the unit picks: "2 cases of candles", "2kg of beans"."""
    unit = stem(phrase.count.pack) if phrase.count and phrase.count.pack else None
    if unit and unit not in UNIT_SIZES and len(mention.skus) > 1:
        names = [name for name in mention.names if _packing(name.text) == unit]
        return replace(mention, names=names or mention.names)
    if unit in UNIT_SIZES:
        names = [name for name in mention.names if unit in _units(name.text)]
        return replace(mention, names=names or mention.names)
    if (unit or phrase.pack) and len(mention.skus) == 1 and mention.names[0].keys:
        single = set(mention.names[0].keys)
        for name in (
            packed := [
                n
                for n in catalog.containing(single)
                if [kind_of(k) for k in set(n.keys) - single] == ["pack"]
            ]
        ):
            if (
                phrase.pack.word in name.keys
                if phrase.pack
                else len(packed) == 1 and unit in _units(name.text)
            ):
                return replace(mention, names=[name])
    return mention


def _packing(name: str) -> str | None:
    """The outermost: "box" in "Paper, box of 5 reams"."""
    return next((word.key for word in words_of(name) if word.word in PACKS), None)


def _units(name: str) -> set[str]:
    return {word.key for word in words_of(name)}


def quantity_of(phrase: Phrase, mention: Mention, people: int | None) -> int | Reason:
    if not phrase.count and not phrase.pack and not phrase.each:
        return "missing_quantity" if _counts_itself(mention) or is_inflected(mention) else 1
    if people and phrase.count and phrase.count.article and not phrase.each:
        return "unclear_quantity"  # "an apron for our 12 staff"
    count = phrase.count or Count(1)
    quantity = (count.value or 0) * _per_count(phrase, count, mention)
    quantity *= (people or 0) if phrase.each else 1
    return (
        int(quantity)
        if quantity % 1 == 0 and 0 < quantity <= LARGEST_QUANTITY
        else "unclear_quantity"
    )


def _per_count(phrase: Phrase, count: Count, mention: Mention) -> float:
    """How many of the product each thing counted is, or 0 if that is not known."""
    if not (count.pack or count.pairs or phrase.pack or mention.partial):
        return 1
    keys = mention.product.keys
    own_pack = next(filter(None, map(pack_size, keys)), None)
    if phrase.pack:
        size = pack_size(phrase.pack.word) or 0
        return float(size == own_pack) if own_pack else size * _counts_packs(phrase, count, size)
    if count.pack:
        return _per_pack(stem(count.pack), keys, mention)
    # Of pencils sold by the dozen, "24 pencils" may be 24 packs or two.
    if own_pack and (count.pairs or f"pack{own_pack}" not in mention.keys):
        return float(not count.pairs and count.value is not None and count.value < min(own_pack, 2))
    if not count.pairs:
        return 1
    in_pairs = keys & {"pair", "双", "对"} or any(
        w.is_plural for w in words_of(mention.product.name)
    )
    return 1 if in_pairs or (phrase.counted and phrase.counted.tokens[-1].word == "双") else 2


def _counts_packs(phrase: Phrase, count: Count, size: int) -> bool:
    """ "5 x mug (case of 24)" counts cases, but "48 mugs in cases of 24" counts mugs."""
    if count.pack or not (phrase.counted and phrase.pack and phrase.mention):
        return not count.pairs
    counted, pack = phrase.counted.tokens[-1], phrase.pack.tokens[0]
    if 0 <= pack.start - counted.end <= len(" x ") and not counted.is_han:
        return True
    return (
        not (count.pairs or counted.is_han or is_inflected(phrase.mention))
        and (count.value or 0) < size
    )


def _per_pack(unit: str, keys: set[str], mention: Mention) -> float:
    measures = [key for key in keys if kind_of(key) == "measure"]
    if unit in UNIT_SIZES:
        base, scale = UNIT_SIZES[unit]
        sizes = [float(key[len(base) :]) for key in measures if key.startswith(base)]
        # In "2kg beans 1kg", two weights are one too many to be sure of.
        return (
            scale / sizes[0]
            if len(sizes) == 1 and mention.partial and not mention.keys & {*measures}
            else 0
        )
    written = {word.key for word in mention.product.words}
    if unit in written:
        return 1
    if written & _SOLD_BY.get(unit, set()) and "pack" not in map(kind_of, keys):
        return float(written.isdisjoint(_PACKETS | _CASES))
    if unit in _CASES:
        return float(bool(written & _CASES))
    # "Alphabet blocks" are sold as a set, and "wipes" as a pack, whether the name says so or not.
    if (
        unit in {"set", "套", "pack", "packet", "包"}
        and words_of(mention.product.name)[-1].is_plural
    ):
        return float(not written & _CASES)
    is_packet = measures or written & _PACKETS or "pack" in map(kind_of, keys)
    is_loose = (
        not is_inflected(mention) and not mention.tokens[-1].is_han and unit not in {"box", "set"}
    )
    by_the_packet = (
        mention.tokens[-1].is_han and unit in {"包", "袋"} and written & set("纸茶米豆糖")
    )
    return float(
        unit in _PACKETS
        and bool(is_packet or by_the_packet or (is_loose and written & {"tea", "coffee", "paper"}))
        and not (measures and unit == "box")
    )


def _counts_itself(mention: Mention) -> bool:
    """In "6 ribbons" the 6 may be the pack's size or the number of packs."""
    numbered = mention.tokens[0].is_number and len(mention.tokens) > 2 and not mention.by_code
    return numbered and any(token.is_plural for token in mention.tokens)


def is_inflected(mention: Mention) -> bool:
    """Whether the customer made the name plural, as in "mugs" but not in "scissors"."""
    if mention.by_code:
        return False
    written = sum(token.is_plural for token in mention.tokens)
    return written > sum(word.is_plural for word in words_of(mention.product.name))
