"""Keeps each secret that has been read out of results, errors and logs."""

import json
from collections.abc import Iterable, KeysView
from typing import Any
from urllib.parse import quote, quote_plus

# Anything shorter would blank out ordinary words, and protects nothing anyway.
_SHORTEST = 6
_MOST_REMEMBERED = 4096
_spellings: dict[str, None] = {}


def guard(value: str) -> str:
    """Treat a value as secret from now on, such as a token got with one."""
    if len(value) >= _SHORTEST:
        in_json = [_escaped(value), _escaped(value).replace("/", r"\/")]
        # Twice, for JSON that a result holds as text, as a model's answer does.
        in_json += [_escaped(each) for each in in_json]
        for spelling in (value, *in_json, quote(value, safe=""), quote_plus(value)):
            _spellings.pop(spelling, None)
            _spellings[spelling] = None
        while len(_spellings) > _MOST_REMEMBERED:
            del _spellings[next(iter(_spellings))]
    return value


def guarded() -> KeysView[str]:
    """Each spelling that is blanked out here, for another process to `adopt`."""
    return _spellings.keys()


def adopt(spellings: Iterable[str]) -> None:
    global _spellings
    _spellings = dict.fromkeys(spellings)  # in one stroke, since other threads may be logging


def _escaped(text: str) -> str:
    return json.dumps(text)[1:-1]


def scrub(text: str) -> str:
    if len(text) >= _SHORTEST and (found := [each for each in list(_spellings) if each in text]):
        # Longest first: blanking a secret that is part of another would leave the rest of that one.
        for spelling in sorted(found, key=len)[::-1]:
            text = text.replace(spelling, "[secret]")
    return text


def scrub_values(value: Any) -> Any:
    """For JSON's values."""
    if isinstance(value, dict):
        return {scrub(key): scrub_values(each) for key, each in value.items()}
    if isinstance(value, list):
        return [scrub_values(each) for each in value]
    return scrub(value) if isinstance(value, str) else value


class Scrubber:
    """Scrubs text that comes in pieces. What may be the start of a secret waits for the next."""

    def __init__(self) -> None:
        self._held = ""

    def feed(self, piece: str) -> str:
        text = self._held + piece
        cut = len(text)
        while (earlier := _secret_across(text, cut)) is not None:
            cut = earlier
        self._held = text[cut:]
        return scrub(text[:cut])

    def rest(self) -> str:
        text, self._held = self._held, ""
        return scrub(text)


def _secret_across(text: str, cut: int) -> int | None:
    """Where a secret begins before `cut` that goes, or may yet go, past it."""
    for spelling in list(_spellings):
        start = max(cut - len(spelling), -1)
        while (start := text.find(spelling[0], start + 1, cut)) >= 0:
            if spelling.startswith(text[start : start + len(spelling)]):
                return start
    return None
