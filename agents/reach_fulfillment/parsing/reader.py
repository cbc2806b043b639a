"""Walk the phrases in order, filling the basket. Whatever cannot be placed becomes a doubt."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import zip_longest

from .basket import Basket
from .catalog import Catalog
from .cues import NEUTRAL, Stance, clause_cues, follow
from .lexicon import Role
from .mentions import Mention
from .phrases import Phrase, tokens_of
from .product_phrases import read_product
from .progress import Progress
from .word_phrases import read_bare_count, read_words

_EDITS = frozenset({Role.CHANGE, Role.NOT, Role.REMOVE})
# Each of these says something of a product, so it cannot be left without one.
_NEEDS_A_PRODUCT = frozenset({Role.NOT, Role.REMOVE, Role.SAME, Role.UNSURE})


def fill_basket(
    sentences: Iterable[list[Phrase]], text: str, catalog: Catalog, people: int | None
) -> Basket:
    progress = Progress(text, catalog, people)
    for sentence in sentences:
        _read_sentence(progress, sentence)
    if progress.stance.edit and progress.basket.by_sku:  # "..., scratch that"
        progress.basket.doubt(text[-60:], "unclear_change")
    return progress.basket


def _read_sentence(progress: Progress, sentence: list[Phrase]) -> None:
    if progress.stance is not NEUTRAL:
        progress.stance = Stance(edit=progress.stance.edit)
    progress.sentence_roles = {role for phrase in sentence for role in phrase.roles}
    progress.note_is_open = False
    # In "2 aprons and a cap each", the "each" may or may not reach the aprons.
    if progress.people and Role.EACH in progress.sentence_roles:
        for phrase in sentence:
            if phrase.mention and not phrase.each:
                progress.doubt(phrase, "unclear_quantity")
    # Bare words that lead up to "on it" qualify a line: "I'd like olives and basil on that".
    garnished = 0
    if Role.ONTO in progress.sentence_roles:
        garnished = max(at for at, phrase in enumerate(sentence) if Role.ONTO in phrase.roles)
    for position, (phrase, following) in enumerate(zip_longest(sentence, sentence[1:])):
        progress.stance = follow(progress.stance, phrase)
        if (
            position < garnished
            and progress.basket.focus
            and not (phrase.counted or phrase.mention)
        ):
            progress.stance = replace(progress.stance, noting=True)
        _read_phrase(progress, _resolved(progress, phrase, following), following)


def _read_phrase(progress: Progress, phrase: Phrase, following: Phrase | None) -> None:
    if phrase.cues and phrase.roles & {Role.SAME, Role.EVERY}:
        progress.doubt(Phrase(phrase.cues), "unread")
    if phrase.mention:
        read_product(progress, phrase, phrase.mention, following)
    elif phrase.before:
        read_words(progress, phrase)
    elif phrase.count:
        read_bare_count(progress, phrase, phrase.count)
    elif phrase.pack:
        progress.doubt(phrase, "unclear_quantity")
    elif phrase.roles & _NEEDS_A_PRODUCT or _replaces_nothing(progress, phrase):
        progress.doubt(phrase, "unclear_change")
    elif _dangles(progress, phrase):
        progress.doubt(phrase, "unread")


def _replaces_nothing(progress: Progress, phrase: Phrase) -> bool:
    """In "to York instead", with no other place given, the rest lies in some earlier message."""
    is_loose = Role.DETAIL in phrase.roles or not progress.basket.by_sku
    return Role.INSTEAD in phrase.roles and is_loose


def _dangles(progress: Progress, phrase: Phrase) -> bool:
    """ "Send more" and "add those" ask for something, and do not say what."""
    words = {token.word for token in tokens_of(phrase.cues)}
    asks = bool(phrase.roles & {Role.REQUEST, Role.AND}) or "add" in words
    return asks and (
        bool(words & {"more", "everything", "all", "again", "those", "these", "that", "add"})
        and Role.DETAIL not in phrase.roles
        and not progress.takes_notes
    )


def _resolved(progress: Progress, phrase: Phrase, following: Phrase | None) -> Phrase:
    """Give "the mugs" its product, if only one that is already ordered fits."""
    if phrase.mention and len(phrase.mention.skus) == 1:
        return phrase
    edited = progress.stance.negation is Role.REMOVE or clause_cues(following) & _EDITS
    if (phrase.counted and not progress.stance.edit) or not (
        edited or progress.stance.edit or Role.THE in phrase.roles
    ):
        return phrase
    names = progress.ordered_names(phrase)
    if len({name.product.sku for name in names}) != 1:
        return phrase
    return Phrase(phrase.cues, phrase.counted, mention=Mention(phrase.words, names))
