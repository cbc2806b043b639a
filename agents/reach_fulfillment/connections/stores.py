"""What the storefronts' agents share."""

import os
import unicodedata

from reach_agents import Context, Event
from reach_fulfillment.sales import Sale


def sale_in(store: str, event: Event, ctx: Context) -> Sale | None:
    """The sale that a parcel or an order belongs to, if it is a real one of this store."""
    sale = event.data.get("sale")
    return (
        Sale.model_validate(sale)
        if sale and sale.get("store") == store and not ctx.task.test
        else None
    )


def store_mails_customer() -> bool:
    return os.environ.get("STORE_MAILS_CUSTOMER") == "yes"


def plain(name: str) -> str:
    """An order's number or a product's code, as it is compared."""
    return unicodedata.normalize("NFKC", name).strip().lstrip("#").casefold()
