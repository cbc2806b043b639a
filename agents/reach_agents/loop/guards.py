"""Telling when a model goes in circles, or reports what it has not done."""

import re
from collections import Counter
from collections.abc import Sequence

from reach_agents.loop.outcome import Action
from reach_agents.toolbox import legal_name

MOST_ALIKE = 3
_WORD = re.compile(r"[\u3400-\u9fff]|-?\d+(?:\.\d+)?|[^\W\d_\u3400-\u9fff]+")
_SHARED_WORDS = 0.75


def repeats(action: Action, earlier: Sequence[Action]) -> int:
    """How often nearly this call was made before. A write makes it fair to read again."""
    count = 0
    for other in reversed(earlier):
        if other.tool == action.tool and alike(other.args, action.args):
            count += 1
        elif other.wrote and action.effect == "read":
            break
    return count


def alike(one: object, other: object) -> bool:
    """Equal but for case, punctuation, empty values or a word in four. Numbers must agree."""
    if isinstance(one, dict) and isinstance(other, dict):
        return all(alike(one.get(key), other.get(key)) for key in one.keys() | other.keys())
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(alike, one, other))
    first, second = _words(one), _words(other)
    if _numbers(first) != _numbers(second):
        return False
    # One word in place of another asks for something else; a word more or less does not.
    fewer, more = sorted((set(first), set(second)), key=len)
    return fewer <= more and len(fewer) >= _SHARED_WORDS * len(more)


def unmade(reported: Sequence[str], trace: Sequence[Action]) -> list[str]:
    """The reported writes that the journal does not hold. Each needs a write of its own."""
    made = Counter(legal_name(action.tool) for action in trace if action.wrote)
    missing = []
    for name in reported:
        known = name if name in made else legal_name(name)
        made[known] -= 1
        if made[known] < 0:
            missing.append(name)
    return missing


def _words(value: object) -> list[str]:
    return [] if value is None else _WORD.findall(str(value).casefold())


def _numbers(words: list[str]) -> list[str]:
    return [word for word in words if word[-1].isdigit()]
