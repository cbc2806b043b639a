"""A phrase that names no product: a dish's topping, a new quantity or an unknown item."""

from .counts import Count
from .cues import Stance
from .lexicon import ALONG_WITH, EXTRAS, INGREDIENTS, PACKS, PORTIONS, Role
from .options import kind_of
from .phrases import Phrase
from .progress import NOTE_OPENERS, Progress


def read_words(progress: Progress, phrase: Phrase) -> None:
    stance, focus = progress.stance, progress.basket.focus
    if (
        focus
        and stance.negation is Role.NOT
        and _rules_out_an_option(phrase, focus.mention.product.keys)
        and not progress.takes_notes
    ):
        return
    if stance.negation is Role.REMOVE or (
        stance.negation and Role.THE in phrase.roles and progress.ordered_names(phrase)
    ):
        progress.doubt(phrase, "unclear_change")
    elif progress.takes_notes and not stance.edit and _qualifies(progress, phrase):
        progress.note(phrase)
    elif (
        phrase.counted
        or phrase.roles & {Role.REQUEST, Role.AND, Role.MORE, Role.WITH}
        or any(progress.catalog.knows(word.key) for word in phrase.words)
    ):
        progress.doubt_product(phrase)
    else:
        progress.doubt(phrase, "unread")


def _rules_out_an_option(phrase: Phrase, ordered: set[str]) -> bool:
    """ "2 blue mugs (not red)" says nothing new."""
    kinds = set(map(kind_of, ordered)) - {None}
    return not phrase.counted and all(
        (kind_of(w.key) in kinds or w.word in PACKS) and w.key not in ordered for w in phrase.words
    )


def _qualifies(progress: Progress, phrase: Phrase) -> bool:
    roles, noting = phrase.roles, progress.stance.noting
    if progress.stance.negation:
        return True
    is_topping = phrase.words[-1].key in INGREDIENTS | EXTRAS
    if (noting or is_topping) and any(symbol.word in PORTIONS for symbol in phrase.before):
        return True
    if roles & NOTE_OPENERS and Role.REQUEST not in roles:
        # In "with a lemonade" the customer orders something; in "with a lid", not.
        along = any(cue.word in ALONG_WITH for cue in phrase.cues)
        return not (along and phrase.count and phrase.count.value) or is_topping
    if phrase.count:
        return is_topping and phrase.words[-1].key in EXTRAS
    adds_to_a_note = (
        progress.note_is_open and bool(roles & {Role.MORE, Role.REQUEST}) and is_topping
    )
    return (
        noting
        or phrase.only_describes
        or adds_to_a_note
        or (is_topping and not progress.catalog.sells(phrase.words[-1].key))
    )


def _only_repeats(phrase: Phrase, count: Count) -> bool:
    """ "Just the one pair" adds none."""
    return {Role.BUT, Role.THE} <= phrase.roles <= {
        Role.BUT,
        Role.THE,
        Role.COMMA,
        Role.FILLER,
        Role.DETAIL,
    } and not (count.pack or phrase.pack or phrase.each)


def read_bare_count(progress: Progress, phrase: Phrase, count: Count) -> None:
    focus, stance = progress.basket.focus, progress.stance
    if stance.negation is Role.NOT and all(cue.word != "no" for cue in phrase.cues):
        wrong = focus and count.value == focus.quantity  # "not 2 but 3", or "3, not 2"
        progress.stance = Stance(edit=Role.CHANGE if wrong else None)
    elif (
        stance.edit
        and focus
        and count.value
        and not (
            count.pack
            or count.pairs
            or count.article
            or phrase.pack
            or phrase.each
            or Role.MORE in progress.sentence_roles
        )
    ):
        focus.quantity, progress.stance = count.value, Stance()
    elif focus and count.value == focus.quantity and _only_repeats(phrase, count):
        return
    elif not (Role.RECAP in progress.sentence_roles and count.value == progress.basket.size):
        progress.doubt(phrase, "unclear_quantity")
