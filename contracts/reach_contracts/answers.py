"""What a person's typed answer means, which depends on what was asked."""

import contextlib
from typing import Any

from reach_contracts.payloads import Data, decode
from reach_contracts.schemas import Schema

_YES_OR_NO = {"true": True, "yes": True, "y": True, "false": False, "no": False, "n": False}


def read_typed(text: str, schema: Data) -> Any:
    """The first reading that fits: as it is, as JSON, as yes or no, or as a number like `03`.

    If none does, the one of which the schema's complaint will be the most useful.
    """
    readings: list[Any] = [text]
    with contextlib.suppress(ValueError):
        readings.append(decode(text))
    nearest, word = readings[-1], text.strip().casefold()
    if word in _YES_OR_NO:
        readings.append(_YES_OR_NO[word])
    if word.isdecimal() and len(word) < 20:
        readings.append(int(word))
    fits = Schema(schema)
    return next((each for each in readings if not fits.problems(each)), nearest)
