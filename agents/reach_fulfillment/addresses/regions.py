"""States, provinces and counties: their names, their postcodes and their towns."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import zip_longest
from typing import NamedTuple

from reach_fulfillment.kept import kept

from .counties import may_lie_in
from .countries import countries, post
from .gazetteer import Town
from .names import AREAS, spelling

# Their codes are known abroad. Italy's "MI" is read only beside something else Italian.
_KNOWN_CODES = ("US", "CA", "AU")
# google-i18n-address lists no regions where the post needs none, but people write them.
_FROM_ISO = ("AT", "BE", "DE", "FR", "GB", "NL", "NZ", "ZA")
# Carriers reach Taiwan, Hong Kong and Macao by their own codes.
_OWN_POST = {("CN", "71"), ("CN", "91"), ("CN", "92")}
_NUMBERS = {country: codes.split() for country, codes in AREAS["numbers"].items()}
_TITLE = re.compile(r"^(?:co|county) | (?:sheng|shi)$|(?<=..)[省市]$")


class Region(NamedTuple):
    country: str
    code: str  # for a British county, its nation's
    postcodes: str = ""  # a pattern for how they start
    units: tuple[str, ...] = ()  # the ISO 3166-2 codes of a British county

    @property
    def is_county(self) -> bool:
        return bool(self.units)

    def holds(self, town: Town) -> bool | None:
        """None where the gazetteer cannot tell."""
        if town.country != self.country:
            return False
        if not (code := region_of(town)):
            return None
        if self.is_county:
            return None if code == self.code and may_lie_in(town, self.units) else False
        return code == self.code

    def has(self, postcode: str) -> bool:
        return bool(re.match(self.postcodes, postcode.upper()))


def regions_named(name: str | None, among: frozenset[str] | None) -> list[Region]:
    """`among` are the countries that the rest of the address points to; None is any."""
    if not name:
        return []
    key = spelling(name)
    if is_code := len(short := key.replace(" ", "")) <= 3 and key.isascii():
        key = short
    found = _index().get(key) or _index().get(_TITLE.sub("", key), [])
    if is_code and among is not None:
        return [each for each in found if each.country in (*_KNOWN_CODES, *among)]
    return found


def may_have(town: Town, postcode: str) -> bool:
    """Whether the postcode is one of the town's region, as far as is known."""
    code = region_of(town)
    return all(each.has(postcode) for each in _postal(town.country) if each.code == code)


def region_of(town: Town) -> str | None:
    """Its code, in the countries where that is known."""
    if town.country in _NUMBERS and town.region.isdecimal():
        return dict(enumerate(_NUMBERS[town.country], 1)).get(int(town.region))
    return town.region if town.country in ("US", "GB") else None


@cache
def _postal(country: str) -> dict[Region, list[str]]:
    columns = (
        post(country).regions.get(c, []) for c in ("keys", "isoids", "zips", "names", "lnames")
    )
    return {
        Region(country, iso or key, zips): [key, *names, *[iso] * iso.isalpha()]
        for key, iso, zips, *names in zip_longest(*columns, fillvalue="")
        if (country, iso) not in _OWN_POST
    }


def _regions() -> Iterator[tuple[Region, list[str]]]:
    import pycountry

    for country in countries():
        yield from _postal(country).items()
    for unit in pycountry.subdivisions:
        country, code = unit.code.split("-")
        if country in _FROM_ISO:
            name = re.split(r" \[|, ", unit.name)[0]
            nation = unit.parent_code[3:] if country == "GB" and unit.parent_code else None
            yield (
                Region(country, nation or code, "", (code,) if nation else ()),
                [name, *[code] * code.isalpha()],
            )
    for nation, counties in AREAS["counties"].items():
        for names, units in counties.items():
            yield Region("GB", nation, units=tuple(units.split())), names.split("|")


@cache
@kept
def _index() -> dict[str, list[Region]]:
    index = defaultdict(list)
    for region, names in _regions():
        keys = {spelling(name) for name in names if name}
        for key in keys | {_TITLE.sub("", key) for key in keys}:
            index[key].append(region)
    return dict(index)
