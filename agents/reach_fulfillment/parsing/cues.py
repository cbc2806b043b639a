"""What the cues before a phrase ask for, given what came before in the sentence."""

from dataclasses import dataclass, replace

from .lexicon import Role
from .phrases import Phrase

CLAUSE_ENDS = frozenset({Role.COMMA, Role.AND, Role.BUT, Role.DETAIL})


@dataclass(frozen=True, slots=True)
class Stance:
    """`edit` is a correction that still waits for its new quantity or product."""

    noting: bool = False  # after "with" or "no", words qualify the last line
    negation: Role | None = None
    edit: Role | None = None
    unsure: bool = False


NEUTRAL = Stance()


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
            case Role.COMMA | Role.BUT if not negated_here:
                stance = replace(stance, negation=None)
            case Role.REQUEST | Role.MORE if not negated_here:
                if Role.WITH not in phrase.roles or phrase.counted:
                    stance = replace(stance, noting=False, negation=None)
                if cue.role is Role.MORE or cue.word == "add":
                    stance = replace(stance, edit=None)
            case Role.CHANGE:
                stance = Stance(edit=Role.CHANGE)
            case Role.CORRECT:
                stance = Stance(edit=stance.edit or Role.CORRECT)
            case Role.DETAIL if not negated_here:
                stance = replace(stance, negation=None)
            case Role.WITH if not stance.edit:
                stance = replace(stance, noting=True)
            case Role.UNSURE:
                stance = replace(stance, unsure=True)
    if stance.noting and phrase.counted and not negated_here:
        return replace(stance, negation=None)  # "no olives and a latte"
    return stance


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
