"""One phrase that orders a product in all its sizes or colours: "2 of each size"."""

from dataclasses import replace

from .catalog import Catalog
from .lexicon import Role
from .options import kind_of
from .phrases import Phrase

_EXCEPTIONS = frozenset({Role.NOT, Role.REMOVE, Role.CHANGE, Role.CORRECT, Role.INSTEAD, Role.BUT})


def spread_assortments(sentences: list[list[Phrase]], catalog: Catalog) -> list[list[Phrase]]:
    """Any loose word or change in the message may be an exception ("no XL"), and stops this."""
    phrases = [phrase for sentence in sentences for phrase in sentence]
    if not any(Role.EVERY in phrase.roles for phrase in phrases) or any(
        phrase.roles & _EXCEPTIONS or not (phrase.mention or phrase.is_empty) for phrase in phrases
    ):
        return sentences
    return [
        [line for each in sentence for line in _spread(each, catalog)] for sentence in sentences
    ]


def _spread(phrase: Phrase, catalog: Catalog) -> list[Phrase]:
    cue = next((cue for cue in phrase.cues if cue.role is Role.EVERY), None)
    if not (cue and phrase.count and (mention := phrase.mention)) or len(mention.skus) < 2:
        return [phrase]
    names = list({name.product.sku: name for name in reversed(mention.names)}.values())[::-1]
    keys = [set(name.keys) for name in names]
    differing = set.union(*keys) - set.intersection(*keys)
    if not all(
        catalog.is_option(key) and (kind_of(key) or "colour") == cue.tokens[-1].key
        for key in differing
    ):
        return [phrase]
    cues = [each for each in phrase.cues if each is not cue]
    return [
        replace(phrase, cues=[] if at else cues, mention=replace(mention, names=[name]))
        for at, name in enumerate(names)
    ]
