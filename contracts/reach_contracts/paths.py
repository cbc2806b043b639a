"""Names for the parts of a JSON value: `items.3.name`, `hosts."example.org"`, `#2`.

A key that is not plain is written as a JSON string. `#N` is an object's Nth field, from 0, for
a key that is too long to repeat.
"""

import json
import re
from itertools import islice
from typing import Any

from reach_contracts.errors import ToolError, suggest

_STEP = re.compile(r'"(?:[^"\\]|\\.)*"(?=\.|\Z)|[^.]+')
_PLAIN = re.compile(r"[\w-]+")
_INDEX = re.compile(r"#?([0-9]{1,9})")
LONGEST_KEY = 60
_KEYS_TO_SUGGEST_FROM = 1000


def below(path: str, key: str | int, position: int) -> str:
    """The path to a list's item or an object's field."""
    step = str(key)
    if len(step) > LONGEST_KEY:
        step = f"#{position}"
    elif not _PLAIN.fullmatch(step):
        step = json.dumps(step, ensure_ascii=False)
    return f"{path}.{step}" if path else step


def at_path(value: Any, path: str) -> Any:
    for step in _STEP.findall(path):
        key, index = _unquoted(step), _INDEX.fullmatch(step)
        position = int(index[1]) if index else -1
        if isinstance(value, dict) and key in value and not (index and step[0] == "#"):
            value = value[key]
        elif isinstance(value, list) and 0 <= position < len(value):
            value = value[position]
        elif isinstance(value, dict) and step[0] == "#" and 0 <= position < len(value):
            value = next(islice(value.values(), position, None))
        else:
            raise ToolError(
                "not_found",
                f"the result has no {key!r} on the way to {path!r}; {_hint(key, value)}",
            )
    return value


def _unquoted(step: str) -> str:
    try:
        return str(json.loads(step)) if step.startswith('"') else step
    except ValueError:
        return step


def _hint(key: str, value: Any) -> str:
    if isinstance(value, list):
        return f"that is a list of {len(value)}, numbered from 0"
    if not isinstance(value, dict):
        return "it ends before that"
    keys = list(islice(value, _KEYS_TO_SUGGEST_FROM))
    if dotted := next((each for each in keys if each.startswith(f"{key}.")), None):
        return f"put a key with dots in double quotes: {below('', dotted, keys.index(dotted))}"
    return suggest(key, keys)
