"""The days on which a warehouse or a carrier works."""

from datetime import date, timedelta
from functools import lru_cache
from typing import Literal, NamedTuple, get_args

from reach_fulfillment.kept import kept

Weekday = Literal["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]
WEEK: tuple[Weekday, ...] = get_args(Weekday)
# The whole of the United Kingdom shares too few holidays to stand for any part of it.
_USUAL_REGION = {"GB": "ENG"}


class Area(NamedTuple):
    country: str
    region: str | None = None


class Calendar(NamedTuple):
    """Open on `weekdays`, but for the public holidays of each of `areas`."""

    weekdays: tuple[Weekday, ...]
    areas: tuple[Area, ...]

    def first_from(self, day: date) -> date:
        while WEEK[day.weekday()] not in self.weekdays or any(
            day in _holidays(area, day.year) for area in self.areas
        ):
            day += timedelta(days=1)
        return day


@lru_cache(maxsize=1024)
def _holidays(area: Area, year: int) -> frozenset[date]:
    """An unknown region has its country's, and an unknown country has none."""
    given = (area.region or "").strip().upper().removeprefix(f"{area.country}-")
    if (regions := _regions(area.country)) is None:
        return frozenset()
    return _days_off(area.country, regions.get(given) or _USUAL_REGION.get(area.country), year)


@lru_cache(maxsize=256)
@kept
def _regions(country: str) -> dict[str, str] | None:
    """The code of each, by its names."""
    from holidays import country_holidays

    try:
        regions = country_holidays(country).get_subdivision_aliases()
    except NotImplementedError:
        return None
    return {name.upper(): code for code, names in regions.items() for name in (code, *names)}


@kept
def _days_off(country: str, region: str | None, year: int) -> frozenset[date]:
    from holidays import country_holidays

    return frozenset(country_holidays(country, region, year))
