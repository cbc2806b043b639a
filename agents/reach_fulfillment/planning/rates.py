"""Turn a rate card into dated offers, by zone, distance, cut-off time and calendar."""

import math
from collections.abc import Collection, Iterable
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import lru_cache
from typing import Annotated, Literal
from zoneinfo import ZoneInfo

from pydantic import BaseModel, BeforeValidator, Field

from reach_fulfillment.orders import Amount, Code, Destination

from .calendars import WEEK as WEEK
from .calendars import Area, Calendar, Weekday
from .market import Offer

ANYWHERE = "*"
_EARTH_DIAMETER_KM = 12_742

_spaced = BeforeValidator(lambda words: words.split() if isinstance(words, str) else words)
WorkingDays = Annotated[list[Weekday], Field(min_length=1), _spaced]
Country = Annotated[str, Field(pattern=r"^[A-Z]{2}$")]


class Warehouse(BaseModel):
    code: Code
    country: Country
    latitude: float = Field(ge=-90, le=90)
    longitude: float = Field(ge=-180, le=180)
    timezone: ZoneInfo
    cutoff: time
    working_days: WorkingDays = list(WEEK[:5])
    # A real carrier needs these to collect from it.
    street: str | None = None
    town: str | None = None
    region: str | None = None
    postcode: str | None = None
    phone: str | None = None


class Rate(BaseModel):
    """A row of a rate card. `origin` is a warehouse or a country; weight bands are further rows."""

    carrier: Code
    service: Code
    origin: Code = ANYWHERE
    zone: Annotated[list[Country | Literal["*"]], _spaced]
    max_km: float | None = None
    max_kg: Amount | None = None
    price: Amount
    per_kg: Amount = Decimal(0)
    days: int = Field(ge=0, le=365)
    working_days: WorkingDays = list(WEEK[:5])


def quote(
    warehouses: Iterable[Warehouse],
    rates: list[Rate],
    destination: Destination,
    at: datetime,
    open_on_holidays: Collection[str] = (),
) -> list[Offer]:
    """Every way to reach `destination` with an order placed `at` that time."""
    offers = []
    there = Area(destination.country, destination.region)
    for warehouse in warehouses:
        here = Area(warehouse.country, warehouse.region)
        distance = _distance_km(warehouse, destination)
        local = at.astimezone(warehouse.timezone)
        packed = local.date() + timedelta(days=local.time() >= warehouse.cutoff)
        for rate in rates:
            if not _covers(rate, warehouse, destination, distance):
                continue
            if collections := [day for day in rate.working_days if day in warehouse.working_days]:
                rests = rate.carrier not in open_on_holidays
                closed = [here] if rests or warehouse.code not in open_on_holidays else []
                if rests and not rate.days:
                    closed.append(there)
                carrying = Calendar(tuple(rate.working_days), (here, there) if rests else ())
                collecting = Calendar(tuple(collections), tuple(closed))
                leaves, arrives = _journey(packed, collecting, carrying, rate.days)
                offers.append(
                    Offer(
                        warehouse=warehouse.code,
                        carrier=rate.carrier,
                        service=rate.service,
                        price=rate.price,
                        per_kg=rate.per_kg,
                        max_kg=rate.max_kg,
                        leaves=leaves,
                        arrives=arrives,
                        days=rate.days,
                    )
                )
    return offers


def _covers(rate: Rate, warehouse: Warehouse, destination: Destination, distance: float) -> bool:
    return (
        rate.origin in (ANYWHERE, warehouse.code, warehouse.country)
        and (destination.country in rate.zone or ANYWHERE in rate.zone)
        and (rate.max_km is None or distance <= rate.max_km)
    )


@lru_cache(maxsize=4096)
def _journey(
    packed: date, collecting: Calendar, carrying: Calendar, days: int
) -> tuple[date, date]:
    """The first half of the way has the origin's holidays, and the rest the destination's."""
    leaves = day = collecting.first_from(packed)
    for step in range(days):
        areas = carrying.areas[:1] if step < days // 2 else carrying.areas[1:]
        day = Calendar(carrying.weekdays, areas).first_from(day + timedelta(days=1))
    return leaves, day


def _distance_km(start: Warehouse, end: Destination) -> float:
    if end.latitude is None or end.longitude is None:
        return math.inf
    a, b = math.radians(start.latitude), math.radians(end.latitude)
    across = math.radians(end.longitude - start.longitude)
    haversine = math.sin((b - a) / 2) ** 2 + math.cos(a) * math.cos(b) * math.sin(across / 2) ** 2
    return _EARTH_DIAMETER_KM * math.asin(min(1, math.sqrt(haversine)))
