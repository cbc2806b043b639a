"""Everything that a set of files says about a shop."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from reach_agents.formats import InputFile
from reach_fulfillment.planning import Rate, Warehouse
from reach_fulfillment.wording import listed

from .kinds import Kind, read_tables
from .network import read_rates, read_warehouses
from .products import ProductRow, read_products, read_stock
from .sheets import refusal
from .stock import Count, Movement
from .tables import Table

_MOST_UNUSED = 8


@dataclass
class ShopFiles:
    products: list[ProductRow] = field(default_factory=list)
    stock: list[Count] = field(default_factory=list)
    movements: list[list[Movement]] = field(default_factory=list)  # by table
    warehouses: list[tuple[str, Warehouse]] = field(default_factory=list)  # each with its line
    rates: list[tuple[str, Rate]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def add(self, kind: Kind, table: Table) -> None:
        if kind == "orders":
            raise refusal(
                f"{table.name} holds order lines; send them with `reach submit --file`, "
                "or say what to take from it with --kind"
            )
        if not table:
            raise refusal(f"{table.name} has headings but no rows")
        if kind == "products":
            products, entries = read_products(table, self.notes)
            self.products += products
            self._add_stock(entries)
        elif kind == "stock":
            self._add_stock(read_stock(table, self.notes))
        elif kind == "warehouses":
            self.warehouses += read_warehouses(table, self.notes)
        else:
            self.rates += read_rates(table, self.notes)
        # A misspelt heading would otherwise be dropped in silence. Shopify's are not misspelt.
        if table.unused and not table.has("handle"):
            unused = listed(table.unused, _MOST_UNUSED)
            self.notes.append(f"Columns not used in {table.name}: {unused}. See --map.")

    def _add_stock(self, entries: list[Count | Movement]) -> None:
        self.stock += [entry for entry in entries if isinstance(entry, Count)]
        if movements := [entry for entry in entries if isinstance(entry, Movement)]:
            self.movements.append(movements)


def read_shop(
    files: Iterable[InputFile],
    kind: Kind | None = None,
    progress: Callable[[str], None] = lambda _: None,
) -> ShopFiles:
    shop = ShopFiles()
    for file in files:
        for found, table in read_tables(file, kind, shop.notes):
            progress(f"Reading {len(table):,} rows of {found} from {table.name}")
            shop.add(found, table)
    return shop
