"""What the seller's own system says of an order, apart from its goods and its address."""

from decimal import Decimal
from typing import Literal

from pydantic import AwareDatetime, BaseModel

Store = Literal["shopify", "woocommerce"]
Standing = Literal["open", "cancelled", "fulfilled"]
Hold = Literal[
    "awaiting_payment",  # never paid yet: a paid order does not go back to this
    "payment",  # any other trouble with it, such as a part payment
    "cash_on_delivery",  # the policy says whether this holds
    "risk",
    "status",  # on hold, a draft, or a status that is not known to mean "ship"
    "lines",  # some were refunded or sent, and this copy does not say which
    "fault",  # this copy could not be read whole
    "copies",  # two copies disagree, and nothing says which is right
    "edits",  # the storefront has changed what was amended here
    "carrier",  # rates or a label cannot be had until the address or a setting is put right
    "person",
]


class Sale(BaseModel):
    """Copies of one order come by webhook, file and API, and not each of them knows everything."""

    number: str
    store: Store | None = None
    id: str | None = None  # in the store's API
    updated_at: AwareDatetime | None = None
    standing: Standing = "open"
    # The reason for each, or None if this copy clears it. A missing kind is not known here.
    holds: dict[Hold, str | None] = {}
    reduced: bool = False  # some units were refunded or sent, and the lines are what is left
    refunded: Decimal = Decimal(0)  # the money, in all
    refunds: int = 0  # how many, if this copy lists them
    one_street_line: bool = False  # its table has no column for a second
    exported: bool = False  # from Shopify's CSV, which shows neither a test payment nor a hold

    def updated_by(self, later: "Sale") -> "Sale":
        said = later.model_dump(exclude={"number"}, exclude_none=True, exclude_unset=True)
        return self.model_copy(update=said | {"holds": self.holds | later.holds})

    def alias(self, key: str | None) -> str | None:
        """For the store's events that name an order by its id. It has the scope of the key."""
        if self.store and self.id and key and key.endswith(self.number):
            return f"{key.removesuffix(self.number)}{self.store}:{self.id}"
        return None


def is_another_order(known: Sale | None, sale: Sale | None) -> bool:
    """Two stores can use one number."""
    pairs = [(known.store, sale.store), (known.id, sale.id)] if known and sale else []
    return any(ours and theirs and ours != theirs for ours, theirs in pairs)
