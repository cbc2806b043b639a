"""The days on which a warehouse or a carrier works."""

from dataclasses import dataclass
from datetime import date, timedelta
from functools import lru_cache
from typing import Literal, NamedTuple, get_args

Weekday = Literal["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]
WEEK: tuple[Weekday, ...] = get_args(Weekday)
# The whole of the United Kingdom shares too few holidays to stand for any part of it.
_USUAL_REGION = {"GB": "ENG"}


class Area(NamedTuple):
    country: str
    region: str | None = None


@dataclass(frozen=True)
class Calendar:
    """Open on `weekdays`, but for the public holidays of each of `areas`."""

    weekdays: list[Weekday]
    areas: list[Area]

    def first_from(self, day: date) -> date:
        while WEEK[day.weekday()] not in self.weekdays or any(
            day in _holidays(area, day.year) for area in self.areas
        ):
            day += timedelta(days=1)
        return day


@lru_cache(maxsize=1024)
def _holidays(area: Area, year: int) -> frozenset[date]:
    """An unknown region has its country's, and an unknown country has none."""
    from holidays import country_holidays

    try:
        regions = country_holidays(area.country).get_subdivision_aliases()
    except NotImplementedError:
        return frozenset()
    codes = {name.upper(): code for code, names in regions.items() for name in (code, *names)}
    given = (area.region or "").strip().upper().removeprefix(f"{area.country}-")
    region = codes.get(given) or _USUAL_REGION.get(area.country)
    return frozenset(country_holidays(area.country, region, year))
