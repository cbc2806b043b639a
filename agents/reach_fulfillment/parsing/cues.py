"""What the cues before a phrase ask for, given what came before in the sentence."""

from dataclasses import dataclass, replace
from enum import Enum, auto

from .lexicon import Role
from .phrases import Phrase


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
    negated_here = False
    for cue in phrase.cues:
        match cue.role:
            case Role.NOT | Role.REMOVE:
                stance, negated_here = replace(stance, negation=cue.role), True
            case Role.COMMA if negated_here and stance.negation is Role.NOT:  # "no, three"
                stance = replace(stance, negation=None, edit=Role.CORRECT)
                negated_here = False
            case Role.COMMA | Role.BUT:
                stance = replace(stance, negation=None)
            case Role.REQUEST | Role.MORE if not negated_here:
                recalled = stance.mode is Mode.RECALLING and cue.word in {"order", "also", "也"}
                if not recalled:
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
    return stance


def clause_cues(phrase: Phrase | None) -> set[Role]:
    """The cues of `phrase` that still belong to the clause before it: "the mugs | were"."""
    roles: set[Role] = set()
    for cue in phrase.cues if phrase else []:
        if cue.role in {Role.COMMA, Role.AND, Role.BUT, Role.DETAIL}:
            return roles
        roles.add(cue.role)
    if phrase and not phrase.is_empty:
        roles -= {Role.NOT, Role.REMOVE}
    return roles
