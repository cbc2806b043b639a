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
# How one unit of a thing comes, though its name may not say so. Any other container is an outer.
_LOOSE = "tea coffee bean rice flour sugar salt oat pasta paper tissue 茶 啡 豆 米 粉 糖 盐 纸"
_COMES_IN = {
    unit: set(nouns.split())
    for units, nouns in {
        "roll 卷": "tape film foil ribbon wrap wallpaper twine paper 带 膜 箔 纸 绳",
        "ream": "paper",
        "box 盒": "tea teabag chocolate cereal tissue jigsaw puzzle 茶 糕 饼 图",
        "pack packet pk pks pkt bag sack 包 袋": _LOOSE,
        "桶": "油 漆",
    }.items()
    for unit in units.split()
}


def in_its_packing(phrase: Phrase, mention: Mention, catalog: Catalog) -> Mention:
    """The product that the unit picks: "2 cases of candles", "2kg of beans"."""
    unit = stem(phrase.count.pack) if phrase.count and phrase.count.pack else None
    if phrase.counted and len(phrase.counted.tokens) > 1 and mention.partial:
        # "5 rolls of cling film" says all of "Cling film roll".
        said = mention.keys | {phrase.counted.tokens[-1].key}
        if names := [name for name in catalog.containing(said) if said >= set(name.keys)]:
            return replace(mention, names=names, keys=said)
    if unit and unit not in UNIT_SIZES and len(mention.skus) > 1:
        names = [name for name in mention.names if _packing(name.text) == unit]
        return replace(mention, names=names or mention.names)
    if unit in UNIT_SIZES:
        names = [name for name in mention.names if _is_sold_by(name.text, unit)]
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
        if phrase.pack and packed:  # "a case of 24", where cases hold 12
            return replace(mention, names=[*packed, *mention.names], guessed=True)
    return mention


def _packing(name: str) -> str | None:
    """The outermost: "box" in "Paper, box of 5 reams"."""
    return next((word.key for word in words_of(name) if word.word in PACKS), None)


def _is_sold_by(name: str, unit: str) -> bool:
    """A kilo is a kg."""
    return UNIT_SIZES[unit] in map(UNIT_SIZES.get, _units(name))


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
    is_whole = not mention.partial and not _hides_its_pack(mention)
    if is_whole and not (count.pack or count.pairs or phrase.pack):
        return 1
    keys, own_pack = mention.product.keys, mention.product.pack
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


def _hides_its_pack(mention: Mention) -> bool:
    """Whether it is an alias for what is in the pack, as 餐巾 is for "Napkins 12 pack"."""
    name = mention.names[0]
    if mention.by_code or name.text == name.product.name:
        return False
    says_so = any(key in PACKS or kind_of(key) == "pack" for key in name.keys)
    return not says_so and bool(name.product.pack)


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
            if len(sizes) == 1 and sizes[0] and mention.partial and not mention.keys & {*measures}
            else 0
        )
    written = {word.key for word in mention.product.words}
    if unit in written:
        return 1
    is_single = "pack" not in map(kind_of, keys) and written.isdisjoint(_PACKETS | _CASES)
    if is_single and mention.product.nouns & _COMES_IN.get(unit, set()):
        return 1
    if unit in _CASES:
        return float(bool(written & _CASES))
    # "Alphabet blocks" are sold as a set, and "wipes" as a pack, whether the name says so or not.
    if (
        unit in {"set", "套", "pack", "packet", "包"}
        and words_of(mention.product.name)[-1].is_plural
    ):
        return float(not written & _CASES)
    is_packet = measures or written & _PACKETS or "pack" in map(kind_of, keys)
    return float(unit in _PACKETS and bool(is_packet) and not (measures and unit == "box"))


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
