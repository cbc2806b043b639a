"""Where a postcode lies, in the countries for which the data says so."""

import math
import re
from functools import cache, lru_cache
from importlib.resources import files
from itertools import repeat
from typing import NamedTuple

import ijson  # type: ignore[import-untyped]

from reach_fulfillment.kept import kept

from .countries import tidy_postcode
from .gazetteer import Town
from .names import spelling
from .regions import may_have, region_of

# How much of a postcode is listed: in Britain, only its letters. Germany has states, not points.
_LISTED = {"GB": "[A-Z]+", "CA": "..."} | dict.fromkeys(("US", "AU", "NZ", "BE", "DE"), r"\d+")
_EARTH_KM = 6371
_NEAR_KM = 30
_FAR_KM = 400


class District(NamedTuple):
    latitude: float | None
    longitude: float | None
    regions: tuple[str, ...]


def district_of(postcode: str | None, country: str) -> District | None:
    if not postcode or country not in _LISTED:
        return None
    listed = re.match(_LISTED[country], tidy_postcode(postcode, country) or "")
    return _districts(country).get(listed[0]) if listed else None


def serves(postcode: str, town: Town) -> bool:
    """Whether the postcode may be one of the town's, as far as is known."""
    if not may_have(town, postcode):
        return False
    if not (district := district_of(postcode, town.country)):
        return True
    if district.latitude is None or district.longitude is None:
        return town.country != "DE" or region_of(town) in district.regions
    apart = math.dist(_point(town), _point(district))
    reach = _NEAR_KM + math.sqrt(town.population) / 60  # a city of a million adds 17 km
    # Districts are wide where few people live.
    return apart < reach or (apart < _FAR_KM and apart < reach + 2 * _to_nearest_district(town))


def is_zip_of(postcode: str, town: str) -> bool:
    """Whether the US post knows the town by this code, as it does hamlets and parts of cities."""
    if not (code := tidy_postcode(postcode, "US")):
        return False
    import zipcodes  # 40 MB, so only for a town that the gazetteer could not place

    rows = zipcodes.matching(code[:5])  # type: ignore[no-untyped-call]
    names = (name for row in rows for name in (row["city"], *row["acceptable_cities"]))
    return spelling(town) in map(spelling, names)


def nearest(towns: list[Town], district: District) -> Town:
    return min(towns, key=lambda town: math.dist(_point(town), _point(district)))


def _point(place: Town | District) -> tuple[float, float, float]:
    north, east = math.radians(place.latitude or 0), math.radians(place.longitude or 0)
    radius = _EARTH_KM * math.cos(north)
    return radius * math.cos(east), radius * math.sin(east), _EARTH_KM * math.sin(north)


@lru_cache(maxsize=1_000)
def _to_nearest_district(town: Town) -> float:
    districts = _districts(town.country).values()
    close = (each for each in districts if abs((each.latitude or 0) - town.latitude) < 1)
    return min(map(math.dist, map(_point, close), repeat(_point(town))), default=_FAR_KM)


@cache
@kept
def _districts(country: str) -> dict[str, District]:
    districts: dict[str, District] = {}
    data = files("countrystatecity_postal_codes") / "data" / "by-country"
    # Streamed, because the package's own loader keeps every field of every row.
    with (data / country / "postcodes.json").open("rb") as file:
        for row in ijson.items(file, "item", use_float=True):
            known = districts.get(row["code"])
            regions = (
                () if row["latitude"] else (*(known.regions if known else ()), row["stateCode"])
            )
            districts[row["code"]] = District(row["latitude"], row["longitude"], regions)
    return districts
