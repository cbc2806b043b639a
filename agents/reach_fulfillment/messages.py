"""What the shop's tools return. Another system that takes a tool's place returns the same."""

from pydantic import AwareDatetime, BaseModel

from reach_fulfillment.orders import Amount, Code, Items
from reach_fulfillment.planning import Offer, Stocked
from reach_fulfillment.sales import Store

BY_SENDER = "the same sender"


class Listing(BaseModel):
    sku: str
    name: str
    aliases: list[str] = []
    price: Amount | None = None  # a price that a customer states must be this, unless it is 0
    learned: dict[str, AwareDatetime] = {}  # the aliases that people have kept, and when


class CatalogPage(BaseModel):
    """`version` changes whenever a listing does. `next` is the following page's `after`."""

    version: str
    products: list[Listing] = []
    next: str | None = None
    home: list[str] = []  # the countries of the warehouses, which decide a bare town name
    currency: str = ""


class Alias(BaseModel):
    word: Code
    sku: Code


class EarlierOrder(BaseModel):
    task_id: str
    order: str  # its key, or else its id
    state: str
    found_by: str
    store: Store | None = None

    @property
    def is_waiting(self) -> bool:
        """Whether some of it has yet to leave."""
        return self.state not in {"shipped", "closed", "failed", "cancelled"}


class EarlierOrders(BaseModel):
    orders: list[EarlierOrder]


class StockLevels(BaseModel):
    """By SKU: the known products among those asked for, and their substitutes."""

    products: dict[str, Stocked]

    def spelling_of(self, sku: str) -> str:
        """The catalog's, for a SKU that was typed in another case and can mean only one."""
        if sku in self.products:
            return sku
        alike = [each for each in self.products if each.upper() == sku.upper()]
        return alike[0] if len(alike) == 1 else sku


class Quotes(BaseModel):
    offers: list[Offer]


class Reservation(BaseModel):
    """Null if too few units are left, in which case none was taken."""

    reservation: str | None


class Released(BaseModel):
    units: int


class Leaving(BaseModel):
    """What one parcel takes from the shelf."""

    reservation: Code
    warehouse: Code
    items: Items


class Dispatch(BaseModel):
    dispatch: str


class Label(BaseModel):
    """`cost` is what the carrier charged, if it says."""

    tracking: str
    cost: Amount | None = None
    label_url: str | None = None
    tracking_url: str | None = None


class Slips(BaseModel):
    slips: list[str]


class Removed(BaseModel):
    """False if it was already gone."""

    removed: bool


class LowProduct(BaseModel):
    sku: str
    name: str
    available: int


class LowProducts(BaseModel):
    products: list[LowProduct]


class Backorder(BaseModel):
    backorder: str


class ReadyBackorder(Backorder):
    task_id: str


class ReadyBackorders(BaseModel):
    backorders: list[ReadyBackorder]
