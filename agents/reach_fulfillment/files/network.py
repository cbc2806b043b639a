"""Tables of warehouses and of carriers' rates."""

import re
from datetime import time
from functools import cache
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from reach_fulfillment.addresses.gazetteer import Town, gazetteer
from reach_fulfillment.addresses.names import spelling
from reach_fulfillment.orders import Destination
from reach_fulfillment.parsing import find_place
from reach_fulfillment.planning import Rate, Warehouse
from reach_fulfillment.wording import first_fault

from . import values
from .tables import Row, Table

Model = TypeVar("Model", bound=BaseModel)

USUAL_CUTOFF = time(15)
_EVERYWHERE = {"*", "all", "any", "world", "worldwide", "全球"}


def read_warehouses(table: Table, notes: list[str]) -> list[tuple[str, Warehouse]]:
    def read(row: Row) -> tuple[str, Warehouse]:
        row.require("code")
        country = row.get("country", _country)
        latitude, longitude = row.number("latitude"), row.number("longitude")
        if latitude is None or longitude is None or not country:
            if not (place := find_place(address_in(row))):
                raise row.fault("its town is unknown; give its country, latitude and longitude")
            country, point = place.country, (place.latitude, place.longitude)
            notes.append(f"{row['code']!r} is taken to be in {place.name}, {country}.")
        else:
            point = (float(latitude), float(longitude))
        if not row["cutoff"]:
            notes.append(f"{row['code']!r} has no cut-off time, so {USUAL_CUTOFF:%H:%M} is used.")
        return row.where, _validated(
            Warehouse,
            row,
            code=row.code("code"),
            country=country,
            latitude=point[0],
            longitude=point[1],
            timezone=row["timezone"] or _timezone_near(country, *point),
            cutoff=row.get("cutoff", values.time_of_day) or USUAL_CUTOFF,
            working_days=row.get("working_days", values.weekdays),
            street=row.text("address") or None,
            town=row.text("city") or None,
            region=row.text("state") or None,
            postcode=row.text("postcode").lstrip("'") or None,
            phone=row.text("phone").lstrip("'") or None,
        )

    return table.read(read)


def read_rates(table: Table, notes: list[str]) -> list[tuple[str, Rate]]:
    def read(row: Row) -> tuple[str, Rate]:
        row.require("carrier", "base_price", "days", *["zone"] * table.has("zone"))
        return row.where, _validated(
            Rate,
            row,
            carrier=row.code("carrier"),
            service=row.code("service") or "Standard",
            origin=row.code("origin") or None,
            zone=row.get("zone", _zone) or ["*"],
            max_km=row.number("max_km"),
            max_kg=row.kilograms("max_weight"),
            price=row.money("base_price"),
            per_kg=row.money("per_kg"),
            days=row.get("days", _transit_days),
            working_days=row.get("working_days", values.weekdays),
        )

    if not table.has("zone"):
        notes.append(f"{table.name} has no zone column, so its rates apply to every country.")
    return table.read(read)


def address_in(row: Row) -> str:
    parts = (row.text(field) for field in ("address", "city", "state", "postcode", "country"))
    return ", ".join(filter(None, parts))


def country_code(name: str) -> str | None:
    countries = gazetteer().countries
    return name.upper() if name.upper() in countries.values() else countries.get(spelling(name))


@cache
def whole_country(name: str) -> Destination | None:
    """A country as a destination. Distances are taken to its largest city."""
    if not (towns := _towns_in(country_code(name))):
        return None
    city = max(towns, key=lambda town: town.population)
    return city._replace(name=name).destination(name)


def _towns_in(country: str | None) -> list[Town]:
    return [town for each in gazetteer().towns.values() for town in each if town.country == country]


def _country(cell: str) -> str:
    # Codes are the usual case, and need no gazetteer. Britain's is not the one that people write.
    if re.fullmatch("[A-Z]{2}", cell) and cell not in ("UK", "EU"):
        return cell
    if not (code := country_code(cell)):
        raise ValueError(f"{cell[:60]!r} is not a country; use two-letter codes, such as GB FR")
    return code


def _zone(cell: str) -> list[str]:
    parts = [part.strip() for part in re.split(r"[,;|/、，]", cell) if part.strip()]
    codes = re.compile(r"\w\w( +\w\w)+")
    names = [name for part in parts for name in (part.split() if codes.fullmatch(part) else [part])]
    return ["*" if name.lower() in _EVERYWHERE else _country(name) for name in names]


def _transit_days(cell: str) -> int:
    """Of "2-3 days", the slower end: a deadline must be met."""
    pattern = r"(?:\d+ ?(?:[-–~]|to) ?)?(\d{1,3})(?:[.,]0+)? ?((working |business )?days?|天)?"
    if not (found := re.fullmatch(pattern, cell.lower())):
        raise ValueError("write the days in transit as 3, or as 2-3")
    return int(found[1])


def _timezone_near(country: str, latitude: float, longitude: float) -> str | None:
    def distance(town: Town) -> float:
        return abs(town.latitude - latitude) + abs(town.longitude - longitude)

    towns = _towns_in(country)
    return min(towns, key=distance).timezone if towns else None


def _validated(model: type[Model], row: Row, **fields: object) -> Model:
    try:
        return model.model_validate({k: v for k, v in fields.items() if v is not None})
    except ValidationError as error:
        raise row.fault(first_fault(error)) from None
