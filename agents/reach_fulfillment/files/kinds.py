"""Tell from its columns what a table holds."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import partial
from typing import Literal, NamedTuple

from reach_agents.formats import InputFile

from .headings import find_columns
from .sheet_choice import lacks, usable_sheets
from .sheets import Sheet, refusal
from .tables import Table

Kind = Literal["products", "stock", "warehouses", "rates", "orders"]


class Layout(NamedTuple):
    fields: str
    needs: str  # `a|b` is either

    def missing(self, table: Table) -> list[str]:
        return [need for need in self.needs.split() if not table.has(*need.split("|"))]


_STOCK = (
    "sku warehouse new_on_hand on_hand available committed unavailable change "
    "handle option1 option2 option3"
)
_FIGURES = ("new_on_hand", "on_hand", "available", "change")

# The first that fits is taken.
LAYOUTS: dict[Kind, Layout] = {
    "orders": Layout("order sku quantity name text price", "order sku|name|text quantity|text"),
    "rates": Layout(
        "carrier service origin zone max_km per_kg max_weight base_price working_days days",
        "carrier base_price days",
    ),
    "products": Layout(
        f"{_STOCK} name aliases price weight weight_unit substitute requires_shipping virtual "
        "post parent product_type product_status published",
        "sku|handle name|price|weight|aliases|substitute",
    ),
    "stock": Layout(_STOCK, "sku|handle available|on_hand|new_on_hand|change"),
    "warehouses": Layout(
        "code country city address state postcode latitude longitude timezone cutoff working_days "
        "phone",
        "code latitude|city|address",
    ),
}


def known_headings(cells: list[str], file: InputFile, kinds: Collection[Kind] = LAYOUTS) -> int:
    return max(len(find_columns(cells, LAYOUTS[k].fields.split(), file.columns)) for k in kinds)


def read_tables(
    file: InputFile, kind: Kind | None, notes: list[str]
) -> Iterator[tuple[Kind, Table]]:
    """Each sheet that is of `kind`, or of any. One that is not is noted; if none is, refused."""
    kinds = [kind] if kind else list(LAYOUTS)
    fields = dict.fromkeys(name for each in kinds for name in LAYOUTS[each].fields.split())

    def read(sheet: Sheet) -> tuple[Kind, Table] | str:
        tables = {each: _table(sheet, each, file) for each in kinds}
        fitting = [each for each in kinds if not LAYOUTS[each].missing(tables[each])]
        if not fitting:
            return _what_is_missing(tables)
        found = "stock" if _is_stock_with_names(fitting, tables) else fitting[0]
        for field, heading in file.columns.items():
            if heading and field in LAYOUTS[found].fields.split() and not tables[found].has(field):
                raise refusal(f"--map {field}: {sheet.name} has no column {heading!r}")
        return found, tables[found]

    score = partial(known_headings, file=file, kinds=kinds)
    return usable_sheets(file, fields, score, read, notes)


def _table(sheet: Sheet, kind: Kind, file: InputFile) -> Table:
    fields = LAYOUTS[kind].fields.split()
    # A column of stock that is named by hand is the only one, and `available=` ignores any level.
    named = any(map(file.columns.get, _FIGURES))
    if named or "available" in file.columns:
        ignored = dict.fromkeys(_FIGURES if named else _FIGURES[:-1], "")
        file = replace(file, columns={**ignored, **file.columns})
    table = Table(sheet, fields, file.columns)
    # Shopify's export of orders calls the order's number its Name.
    if kind == "orders" and "lineitem quantity" in map(str.lower, table.headings):
        return Table(sheet, fields, {"order": "Name", **file.columns})
    return table


def _is_stock_with_names(fitting: list[Kind], tables: dict[Kind, Table]) -> bool:
    """A count by warehouse often has names beside it, which should not rename anything."""
    return (
        fitting[:2] == ["products", "stock"]
        and tables["stock"].has("warehouse", "change", "new_on_hand")
        and not tables["products"].has("price", "weight", "aliases")
    )


def _what_is_missing(tables: dict[Kind, Table]) -> str:
    kind = min(tables, key=lambda k: (len(LAYOUTS[k].missing(tables[k])), -len(tables[k].columns)))
    table = tables[kind]
    missing = [need.split("|")[0] for need in LAYOUTS[kind].missing(table)]
    return lacks(table.name, table.headings, missing, kind)
