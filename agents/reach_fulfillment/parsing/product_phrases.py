"""A phrase that names a product: it orders it, changes it, or takes it back."""

from dataclasses import replace

from .basket import Item
from .catalog import Catalog
from .cues import NEUTRAL, Stance, clause_cues
from .items import is_certain
from .lexicon import EXTRAS, INGREDIENTS, PORTIONS, Role
from .mentions import Mention
from .phrases import Phrase, extent
from .progress import Progress
from .quantities import in_its_packing, quantity_of

_NEGATIONS = frozenset({Role.NOT, Role.REMOVE})


def read_product(
    progress: Progress, phrase: Phrase, mention: Mention, following: Phrase | None
) -> None:
    stance, after = progress.stance, clause_cues(following)
    if following and after & _NEGATIONS:  # "水壶不要了"
        following.cues = [cue for cue in following.cues if cue.role not in _NEGATIONS]
        _take_back(progress, phrase, mention, Role.REMOVE)
    elif stance.negation:
        _take_back(progress, phrase, mention, stance.negation)
    elif line := _referent(progress, phrase, mention):
        progress.basket.focus = line
    elif _is_aside(progress, phrase, mention):
        progress.note(phrase)
    elif stance.unsure or (Role.UNSURE in after and following and not following.mention):
        progress.doubt(phrase, "ambiguous_item")
    else:
        order(progress, phrase, mention, following)


def order(progress: Progress, phrase: Phrase, mention: Mention, following: Phrase | None) -> None:
    basket = progress.basket
    if progress.stance.noting and not phrase.counted and basket.focus:
        _finish_note(progress, phrase)
        one_word = len(mention.tokens) == 1 or mention.tokens[0].is_han
        if not progress.takes_notes or (
            one_word and not phrase.before and not mention.tokens[-1].is_plural
        ):
            progress.doubt(phrase, "ambiguous_item")  # "coffee with milk": one line or two?
            return
    mention = in_its_packing(phrase, mention, progress.catalog)
    listing = bool(following and following.before and not following.counted)
    if _runs_into(phrase, mention, following, progress.catalog) or not is_certain(
        phrase, mention, progress.catalog, listing=listing
    ):
        progress.doubt_product(phrase)
        return

    edit, replaced = progress.stance.edit, basket.focus
    if Role.INSTEAD in phrase.roles | clause_cues(following):
        edit, replaced = Role.CHANGE, replaced if len(basket.by_sku) == 1 else None
    if edit and not basket.by_sku:  # it changes something that this message did not order
        progress.doubt(phrase, "unclear_change")
        return
    ordered = basket.lines_for(mention)
    if not ordered and following and following.mention and Role.NOT in following.roles:
        edit = None  # "instead of the kettle" will say what goes
    if edit is not Role.CHANGE or ordered:
        replaced = None
    quantity = (
        replaced.quantity
        if replaced and not phrase.count
        else quantity_of(phrase, mention, progress.people)
    )

    if isinstance(quantity, str):
        progress.doubt(phrase, quantity)
        progress.qualify(None, phrase)
        return
    if edit and len(ordered) == 1:
        line = basket.focus = ordered[0]
        line.quantity = quantity
    elif (edit and basket.by_sku and not replaced) or (
        ordered and Role.RECAP in progress.sentence_roles
    ):
        progress.doubt(phrase, "unclear_change")
        return
    else:
        if replaced:
            basket.remove(replaced)
        basket.add(line := Item(mention, quantity, extent(phrase.tokens)))
    progress.qualify(line, phrase)
    progress.stance = Stance(noting=True) if phrase.after else NEUTRAL


def _runs_into(
    phrase: Phrase, mention: Mention, following: Phrase | None, catalog: Catalog
) -> bool:
    """Whether this name and the next may be one thing: "a sweet tea", "a kettle lamp"."""
    if not (following and following.mention) or phrase.after:
        return False
    touches = not (following.cues or following.counted or following.before)
    return touches and (mention.partial or not catalog.makes_to_order(mention.product))


def _finish_note(progress: Progress, phrase: Phrase) -> None:
    """In "with olives large latte", the first word still belongs to the last line."""
    split = max((at + 1 for at, symbol in enumerate(phrase.before) if not symbol.style), default=0)
    if split:
        progress.note(Phrase(phrase.cues, before=phrase.before[:split]))
    phrase.before = phrase.before[split:]


def _referent(progress: Progress, phrase: Phrase, mention: Mention) -> Item | None:
    """The line that a phrase only points back to: "wrap the mugs"."""
    if phrase.before or phrase.after or phrase.pack or phrase.each:
        return None
    ordered, definite = progress.basket.lines_for(mention), Role.THE in phrase.roles
    if Role.MORE in phrase.roles and Role.WITH not in phrase.roles:
        return None
    if phrase.count:
        repeats = definite or Role.RECAP in progress.sentence_roles
        same = ordered and ordered[-1].quantity == phrase.count.value
        return ordered[-1] if repeats and same else None
    return ordered[-1] if ordered else None


def _is_aside(progress: Progress, phrase: Phrase, mention: Mention) -> bool:
    """A product's words used of what goes in a dish: "with a shot of espresso"."""
    if not (progress.basket.focus and progress.stance.noting and progress.takes_notes):
        return False
    if phrase.before and phrase.before[-1].word in PORTIONS:
        return True
    last = phrase.words[-1].key
    return not phrase.counted and mention.partial and last in INGREDIENTS | EXTRAS


def _take_back(progress: Progress, phrase: Phrase, mention: Mention, negation: Role) -> None:
    ordered, count = progress.basket.lines_for(mention), phrase.count
    # In "no olives and nachos", the "no" may or may not reach the nachos.
    inherited = progress.stance.negation and not phrase.roles & {*_NEGATIONS, Role.UNSURE}
    if (inherited and (count or not ordered)) or len(ordered) > 1 or len(mention.skus) > 1:
        progress.doubt(phrase, "unclear_change")
    elif not ordered:
        if negation is Role.REMOVE or (count and any(cue.word == "no" for cue in phrase.cues)):
            progress.doubt(phrase, "unclear_change")
        elif not count and progress.takes_notes:
            progress.note(phrase)
    elif phrase.before or phrase.after or Role.WITH in phrase.roles:  # "don't wrap the mugs"
        progress.doubt(phrase, "unclear_change")
    elif progress.basket.focus is not ordered[0] and phrase.roles <= {Role.NOT}:
        progress.doubt(phrase, "unclear_change")  # "a milk and a latte no milk"
    elif not count or count.value == ordered[0].quantity:
        progress.basket.remove(ordered[0])
    elif negation is Role.REMOVE and count.value and count.value < ordered[0].quantity:
        ordered[0].quantity -= count.value
    else:
        progress.doubt(phrase, "unclear_change")
    progress.stance = replace(progress.stance, edit=None)
