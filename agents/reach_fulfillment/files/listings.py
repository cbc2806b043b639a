"""Which product a row stands for, and whether it is ever shipped, in each kind of list."""

import re

from reach_fulfillment.wording import listed

from .tables import Row, Table
from .values import is_no

_NOT_ON_SALE = {"archived", "draft", "trash", "deleted", "inactive", "pending", "草稿", "已归档"}
_ONLY_A_PARENT = {"variable", "grouped", "configurable"}
_UNSOLD = "are archived, drafts or switched off"
_UNSHIPPED = "need no shipping"


class Listings:
    """A plain list, with a SKU on each row."""

    storefront = False

    def __init__(self) -> None:
        self._made_up: list[str] = []

    def is_filler(self, row: Row) -> bool:
        return False

    def why_not_shipped(self, row: Row) -> str | None:
        if self._status(row).casefold() in _NOT_ON_SALE:
            return _UNSOLD
        virtual = row["virtual"] and not is_no(row["virtual"])
        if virtual or is_no(row["requires_shipping"]) or "virtual" in _types(row):
            return _UNSHIPPED
        return None

    def sku(self, row: Row) -> str:
        if not (row["sku"] or (words := self._stand_in(row))):
            row.require("sku")
        if sku := row.code("sku"):
            return sku
        self._made_up.append(re.sub(r"( -)? ", "-", words.lower())[:200])
        return self._made_up[-1]

    def name(self, row: Row) -> str:
        return row.text("name")

    def parent(self, row: Row) -> Row | None:
        """The row whose weight this one has, if it gives none."""
        return None

    def notes(self) -> list[str]:
        if not self._made_up:
            return []
        made_up = f"{len(self._made_up):,} products have no SKU, and got one from their names"
        return [f"{made_up}, such as {self._made_up[-1]!r}."]

    def _status(self, row: Row) -> str:
        return row["product_status"]

    def _stand_in(self, row: Row) -> str:
        """What to make a missing SKU from."""
        return ""


class _Shopify(Listings):
    """A product's first row has its title and status. Further rows are variants, or images."""

    storefront = True

    def __init__(self, table: Table) -> None:
        super().__init__()
        self._first = {row["handle"]: row for row in reversed([*table.rows()]) if row["name"]}

    def is_filler(self, row: Row) -> bool:
        row.require("handle")
        return not any(row[field] for field in ("name", "sku", "price", "option1"))

    def name(self, row: Row) -> str:
        """As Shopify writes it on an order."""
        title, options = self._product(row).text("name"), _options(row)
        return f"{title} - {' / '.join(options)}" if title and options else title

    def _status(self, row: Row) -> str:
        return self._product(row)["product_status"]

    def _stand_in(self, row: Row) -> str:
        return row["handle"] and "-".join([row.code("handle"), *_options(row)]).replace(" ", "-")

    def _product(self, row: Row) -> Row:
        return self._first.get(row["handle"], row)


class _WooCommerce(Listings):
    """A variation names its parent by SKU or as `id:12`, and leaves blank what it inherits."""

    storefront = True

    def __init__(self, table: Table) -> None:
        super().__init__()
        parents = [row for row in table.rows() if "variable" in _types(row)]
        self._parents = {row["sku"]: row for row in parents}
        self._parents |= {f"id:{row['post'].removesuffix('.0')}": row for row in parents}
        self._sharing: dict[int, str] = {}

    def why_not_shipped(self, row: Row) -> str | None:
        types, parent = _types(row), self.parent(row)
        if types & _ONLY_A_PARENT:
            return "only stand for their variations or members"
        # A downloadable product ships unless it is also virtual, as a record with its files does.
        if "external" in types:
            return _UNSHIPPED
        # -1 is a draft and 2 awaits review. 0 is a private product, or a disabled variation.
        published = [_published(each) for each in (row, parent) if each]
        if {-1, 2} & set(published) or ("variation" in types and published[0] == 0):
            return _UNSOLD
        if parent and parent["available"] and row["available"] in ("", "parent"):
            self._sharing[parent.line] = parent.text("name")
        return super().why_not_shipped(row)

    def name(self, row: Row) -> str:
        name, parent, options = row.text("name"), self.parent(row), _options(row)
        if not parent or name not in ("", title := parent.text("name")):
            return name
        return f"{title} - {', '.join(options)}" if options else title

    def parent(self, row: Row) -> Row | None:
        return self._parents.get(row["parent"]) if row["parent"] else None

    def notes(self) -> list[str]:
        shared = f"The stock of {listed([*self._sharing.values()])} is shared by its variations"
        return super().notes() + [f"{shared}, and was not loaded. Count each."] * bool(
            self._sharing
        )

    def _stand_in(self, row: Row) -> str:
        return self.name(row).replace(",", "")


def listings_in(table: Table) -> Listings:
    if table.has("handle"):
        return _Shopify(table)
    types = {re.split(r"\W", cell.casefold())[0] for cell in table.cells("product_type")}
    woocommerce = types & {"simple", "variable", "variation"} or (types and table.has("published"))
    return _WooCommerce(table) if woocommerce else Listings()


def _types(row: Row) -> set[str]:
    """Shopify's Type is only a category."""
    cell = "" if row.table.has("handle") else row["product_type"].casefold()
    return set(re.split(r"\s*[,_-]\s*", cell))


def _published(row: Row) -> int | None:
    cell = row["published"]
    return int(not is_no(cell)) if cell.isalpha() else row.count("published")


def _options(row: Row) -> list[str]:
    options = (row.text(f"option{n}") for n in (1, 2, 3))
    return [option for option in options if option not in ("", "Default Title")]
