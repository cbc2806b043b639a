"""A parcel as ShipEngine wants it described: both addresses, its weight and its customs form."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Any, Self

import pycountry
from i18naddress import get_validation_rules  # type: ignore[import-untyped]
from pydantic import TypeAdapter

from reach_agents import ToolError, statements_beside
from reach_fulfillment.orders import Address, Destination
from reach_fulfillment.planning import Stocked, Warehouse
from reach_fulfillment.tools import stock
from reach_fulfillment.tools.database import pool
from reach_fulfillment.wording import listed

from .settings import FILE, Settings, read_settings

SQL = statements_beside(__file__)

_EU = "AT BE BG CY CZ DE DK EE ES FI FR GR HR HU IE IT LT LU LV MT NL PL PT RO SE SI SK"
_ABBREVIATE_REGIONS = ("US", "CA", "AU")
_LONGEST_DESCRIPTION = 100
_warehouses = TypeAdapter(list[Warehouse])


@dataclass(frozen=True)
class Consignment:
    """Goods for one destination, from whichever warehouse."""

    destination: Destination
    items: Mapping[str, int]
    products: Mapping[str, Stocked]  # with their substitutes
    warehouses: Mapping[str, Warehouse]
    settings: Settings

    @classmethod
    async def of(cls, items: Mapping[str, int], destination: Destination) -> Self:
        products = (await stock.levels(await pool(), list(items))).products
        rows = await (await pool()).fetchval(SQL["warehouses"])
        warehouses = {each.code: each for each in _warehouses.validate_json(rows)}
        if unknown := [sku for sku in items if sku not in products]:
            message = f"the shop has no product {listed(unknown)}; import it, then release"
            raise ToolError("invalid_shop", message)
        return cls(destination, items, products, warehouses, read_settings())

    def describe(self, warehouse: Warehouse, weight_kg: Decimal, leaves: date) -> dict[str, Any]:
        if not weight_kg:
            raise ToolError(
                "invalid_shop",
                f"a carrier needs the weight of {listed([*self.items])}; import it, then release",
            )
        sender = Address(
            name=self.settings.sender or warehouse.code,
            **warehouse.model_dump(include=set(Address.model_fields)),
        )
        ship_from = _address(sender, f"warehouse {warehouse.code}", "import its full address")
        # ShipEngine requires a phone, and many customers give none.
        recipient = self.destination.model_copy(
            update={"phone": self.destination.phone or warehouse.phone}
        )
        return {
            "ship_date": f"{leaves}T00:00:00Z",
            "ship_from": ship_from,
            "ship_to": _address(recipient, "the order's destination", "amend the order"),
            "packages": [{"weight": {"value": float(weight_kg), "unit": "kilogram"}}],
            "customs": self._customs() if self._crosses_border(warehouse) else None,
        }

    def can_clear_customs(self, warehouse: Warehouse) -> bool:
        return not (self._crosses_border(warehouse) and self._customs_gaps())

    def _crosses_border(self, warehouse: Warehouse) -> bool:
        countries = {warehouse.country, self.destination.country}
        return len(countries) > 1 and not countries <= set(_EU.split())

    def _customs_gaps(self) -> list[str]:
        gaps = [] if self.settings.currency else ["currency"]
        return gaps + [f'customs."{sku}"' for sku in self.items if sku not in self.settings.customs]

    def _customs(self) -> dict[str, Any]:
        if gaps := self._customs_gaps():
            raise ToolError(
                "customs_unknown",
                f"a parcel to {self.destination.country} needs a customs form, with each product's "
                f"tariff_code and origin; add {listed(gaps)} to {FILE}, "
                "then `reach shop release` the order",
            )
        currency = (self.settings.currency or "").lower()
        declared = [
            {
                "sku": sku,
                "description": self.products[sku].name[:_LONGEST_DESCRIPTION],
                "quantity": units,
                "value": {"currency": currency, "amount": float(self.products[sku].price)},
                "harmonized_tariff_code": self.settings.customs[sku].tariff_code,
                "country_of_origin": self.settings.customs[sku].origin,
            }
            for sku, units in self.items.items()
        ]
        terms = {"contents": "merchandise", "non_delivery": "return_to_sender"}
        return terms | {"customs_items": declared}


def _address(address: Address, whose: str, remedy: str) -> dict[str, str]:
    country = address.country or ""
    needed = get_validation_rules({"country_code": country}).required_fields
    lines = [line.strip() for line in (address.street or "").splitlines() if line.strip()]
    # ShipEngine requires a region and a postcode even in countries that use none.
    parts = {
        "name": address.name or address.company,
        "street": lines and lines[0],
        "town": address.town,
        "region": address.region or ("country_area" not in needed and address.town),
        "postcode": address.postcode or ("postal_code" not in needed and "00000"),
        "phone": address.phone,
    }
    if missing := [part for part, value in parts.items() if not value]:
        raise ToolError(
            "incomplete_address",
            f"{whose} has no {', '.join(missing)}, which a carrier needs; {remedy}",
        )
    fields = {
        "name": parts["name"],
        "company_name": address.name and address.company,
        "phone": address.phone,
        "address_line1": lines[0],
        "address_line2": "".join(lines[1:2]),
        "address_line3": ", ".join(lines[2:]),
        "city_locality": address.town,
        "state_province": _abbreviated(str(parts["region"]), country),
        "postal_code": parts["postcode"],
        "country_code": country,
        "address_residential_indicator": "unknown",
    }
    return {field: str(value) for field, value in fields.items() if value}


def _abbreviated(region: str, country: str) -> str:
    if country in _ABBREVIATE_REGIONS:
        for each in pycountry.subdivisions.get(country_code=country):  # type: ignore[no-untyped-call]
            code: str = each.code.partition("-")[2]
            if region.casefold() in (each.name.casefold(), code.casefold()):
                return code
    return region
