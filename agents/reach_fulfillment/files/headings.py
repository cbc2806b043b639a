"""Which column holds which field."""

import re
import tomllib
import unicodedata
from collections.abc import Collection, Mapping
from functools import cache
from importlib.resources import files

from .values import KILOGRAMS

_BRACKETED = re.compile(r"\(.*?\)|\[.*?\]")
_UNIT = re.compile(rf"(?:[\W_](?:in )?|(?<=[重量])|^)({'|'.join(KILOGRAMS)})\W*$")
_CURRENCY = re.compile(r"[\W_](usd|eur|gbp|cny|rmb|cad|aud)$")


def squeeze(text: str) -> str:
    return re.sub(r"[\W_]", "", _folded(text))


def unit_in(heading: str) -> str | None:
    """The unit of weight that a heading ends with."""
    found = _UNIT.search(_words(heading))
    return found[1] if found else None


def find_columns(
    headings: list[str], fields: Collection[str], chosen: Mapping[str, str]
) -> dict[str, int]:
    """The position of each field that is there. `chosen` headings overrule the usual ones."""
    positions: dict[str, int] = {}
    for spell in (squeeze, _without_unit):
        for position, heading in enumerate(headings):
            positions.setdefault(spell(heading), position)
    positions.pop("", None)
    found = {
        field: positions[squeeze(heading)]
        for field, heading in chosen.items()
        if field in fields and squeeze(heading) in positions
    }
    for field in fields:
        if field not in chosen:
            matches = (positions[name] for name in _names()[field] if name in positions)
            if (free := next((p for p in matches if p not in found.values()), None)) is not None:
                found[field] = free
    return found


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def _words(heading: str) -> str:
    return _folded(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading[:200]))


def _without_unit(heading: str) -> str:
    return squeeze(_CURRENCY.sub("", _UNIT.sub("", _BRACKETED.sub("", _words(heading)).strip())))


@cache
def _names() -> dict[str, list[str]]:
    written = tomllib.loads((files(__package__) / "columns.toml").read_text(encoding="utf-8"))
    return {
        field: [squeeze(name) for name in (field, *names.split("|"))]
        for field, names in written.items()
    }
