"""A quantity that is given twice, in pieces and in packs: "96 ramekins (2 cases)"."""

from dataclasses import replace
from itertools import pairwise

from .catalog import Catalog
from .lexicon import Role
from .phrases import Phrase
from .quantities import in_its_packing


def merge_restatements(sentence: list[Phrase], catalog: Catalog) -> list[Phrase]:
    """Where the two agree, keep the count of packs. Where they do not, both are asked about."""
    for line, again in pairwise(sentence):
        if not (line.mention and line.count and again.count) or again.words or again.pack:
            continue
        if not _restates(again) or bool(line.count.pack) == bool(again.count.pack):
            continue
        packs, pieces = (line, again) if line.count.pack else (again, line)
        packed = in_its_packing(replace(line, counted=packs.counted), line.mention, catalog)
        size = packed.product.pack if len(packed.skus) == 1 else None
        if size and _value(packs) * size == _value(pieces) > 0:
            line.counted, again.counted = packs.counted, None
    return sentence


def _restates(phrase: Phrase) -> bool:
    """In brackets, or after "so". After a bare comma, or as "12 loose", it may be more goods."""
    words = {cue.word for cue in phrase.cues if cue.role is not Role.RECAP}
    return words <= {",", "so"} and (words != {","} or Role.RECAP in phrase.roles)


def _value(phrase: Phrase) -> int:
    return (phrase.count and phrase.count.value) or 0
