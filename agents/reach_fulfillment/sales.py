"""What the seller's own system says of an order, apart from its goods and its address."""

from typing import Literal

from pydantic import AwareDatetime, BaseModel

Hold = Literal[
    "awaiting_payment",  # never paid yet: a paid order does not go back to this
    "payment",  # any other trouble with it, such as a part payment
    "cash_on_delivery",  # the policy says whether this holds
    "risk",
    "status",  # on hold, a draft, or a status that is not known to mean "ship"
    "lines",  # some were refunded or sent, and this copy does not say which
    "fault",  # this copy could not be read whole
    "person",
]


class Sale(BaseModel):
    """Copies of one order come by webhook, file and API, and not each of them knows everything."""

    number: str
    store: Literal["shopify", "woocommerce"] | None = None
    id: str | None = None  # in the store's API
    updated_at: AwareDatetime | None = None
    standing: Literal["open", "cancelled", "fulfilled"] = "open"
    # The reason for each, or None if this copy clears it. A missing kind is not known here.
    holds: dict[Hold, str | None] = {}
    reduced: bool = False  # some units were refunded or sent, and the lines are what is left
