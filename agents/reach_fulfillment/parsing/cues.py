"""What the cues before a phrase ask for, given what came before in the sentence."""

from dataclasses import dataclass, replace
from enum import Enum, auto

from .lexicon import Role
from .phrases import Phrase

CLAUSE_ENDS = frozenset({Role.COMMA, Role.AND, Role.BUT, Role.DETAIL})


class Mode(Enum):
    ORDERING = auto()
    NOTING = auto()  # after "with" or "no": words qualify the last line
    EXPLAINING = auto()  # after "for" or "because"
    TALKING = auto()
    RECALLING = auto()  # about an earlier order


@dataclass(frozen=True, slots=True)
class Stance:
    """`edit` is a correction that still waits for its new quantity or product."""

    mode: Mode = Mode.ORDERING
    negation: Role | None = None
    edit: Role | None = None
    unsure: bool = False


def follow(stance: Stance, phrase: Phrase) -> Stance:
    """The stance once this phrase's cues have been read."""
    negated_here = recalled_here = False
    for cue in phrase.cues:
        # The verb in "上次买的" (bought last time) asks for nothing.
        recalled_here = cue.role is Role.PAST or (recalled_here and cue.role not in CLAUSE_ENDS)
        match cue.role:
            case Role.NOT | Role.REMOVE:
                stance, negated_here = replace(stance, negation=cue.role), True
            case Role.COMMA if negated_here and stance.negation is Role.NOT:  # "no, three"
                stance = replace(stance, negation=None, edit=Role.CORRECT)
                negated_here = False
            case Role.COMMA | Role.BUT:
                stance = replace(stance, negation=None)
            case Role.REQUEST | Role.MORE if not negated_here and not recalled_here:
                if Role.WITH not in phrase.roles or phrase.counted:
                    stance = replace(stance, mode=Mode.ORDERING, negation=None)
                if cue.role is Role.MORE:
                    stance = replace(stance, edit=None)
            case Role.CHANGE:
                stance = Stance(edit=Role.CHANGE)
            case Role.CORRECT:
                stance = Stance(edit=stance.edit or Role.CORRECT)
            case Role.DETAIL:
                stance = replace(stance, edit=None, negation=None)
            case Role.WITH if stance.mode in {Mode.ORDERING, Mode.EXPLAINING} and not stance.edit:
                stance = replace(stance, mode=Mode.NOTING)
            case Role.FOR if stance.mode in {Mode.ORDERING, Mode.NOTING}:
                if stance.edit is not Role.CHANGE:
                    stance = replace(stance, mode=Mode.EXPLAINING, edit=None)
            case Role.TALK | Role.INQUIRY if not stance.edit and stance.mode is not Mode.RECALLING:
                stance = replace(stance, mode=Mode.TALKING)
            case Role.PAST:
                stance = replace(stance, mode=Mode.RECALLING)
            case Role.UNSURE:
                stance = replace(stance, unsure=True)
    if stance.mode is Mode.NOTING and phrase.counted and not negated_here:
        return replace(stance, negation=None)  # "no olives and a latte"
    if _opens_with_a_verb(phrase) and not stance.negation and not stance.edit:
        return replace(stance, mode=Mode.TALKING)
    return stance


def _opens_with_a_verb(phrase: Phrase) -> bool:
    """In "we spoke", the unknown word after the subject is no product."""
    if phrase.counted or phrase.mention or not (phrase.before and phrase.cues):
        return False
    after_subject = phrase.cues[-1].word in {"i", "we", "you", "they"}
    return after_subject and phrase.roles <= CLAUSE_ENDS | {Role.FILLER}


def clause_cues(phrase: Phrase | None) -> set[Role]:
    """The cues of `phrase` that still belong to the clause before it: "the mugs | were"."""
    roles: set[Role] = set()
    for cue in phrase.cues if phrase else []:
        if cue.role in CLAUSE_ENDS:
            return roles
        roles.add(cue.role)
    if phrase and not phrase.is_empty:
        roles -= {Role.NOT, Role.REMOVE}
    return roles
