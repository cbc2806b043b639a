"""Storefronts' order JSON: a workflow's `reader`, and a format for `reach submit --file`."""

import json
import re
from collections.abc import Iterator
from typing import Any

from reach_agents.formats import Batch, InputFile, Record

from .baskets import batch_of
from .mail_marks import is_mail
from .sheets import is_workbook, refusal
from .shopify_orders import ShopifyOrder
from .store_orders import StoreOrder
from .woocommerce_orders import WooCommerceOrder

_SPACE = re.compile(r"\s*")
_ONLY_WOOCOMMERCE = {"order_key", "billing", "shipping", "date_modified_gmt", "customer_note"}
_ONLY_SHOPIFY = {"financial_status", "fulfillment_status", "admin_graphql_api_id", "name"}


def read_order(data: dict[str, Any]) -> Record | None:
    """A storefront's order as a `Submission`, keyed by its number. None for anything else."""
    order = data if "line_items" in data else data.get("order", data)
    if not (store := _store_of(order)):
        return None
    return store.read(order, "the order").record()


def read(file: InputFile) -> Batch | None:
    if is_workbook(file) or is_mail(file):
        return None
    if not re.search(r'"line_items"|^\s*\{\s*"orders"', text := file.text()):
        return None
    try:
        orders = [order for document in _documents(text) for order in _unwrapped(document)]
    except (ValueError, RecursionError):
        return None  # The plain reader says where the JSON is broken.
    if orders and not any(map(_store_of, orders)):
        return None
    baskets = []
    for position, order in enumerate(orders, 1):
        where = f"{file.name} order {position}"
        if not (isinstance(order, dict) and (store := _store_of(order))):
            raise refusal(f"{where} has no line_items, as the others do; export it again with them")
        baskets.append(store.read(order, where))
    return batch_of(baskets)


def _store_of(order: object) -> type[StoreOrder] | None:
    if not isinstance(order, dict) or "line_items" not in order:
        return None
    if "financial_status" in order:
        return ShopifyOrder
    if order.keys() & _ONLY_WOOCOMMERCE or ("status" in order and not order.keys() & _ONLY_SHOPIFY):
        return WooCommerceOrder
    return ShopifyOrder


def _documents(text: str) -> Iterator[object]:
    """One JSON value, or several one after another."""
    decoder, position = json.JSONDecoder(), 0
    while (space := _SPACE.match(text, position)) and space.end() < len(text):
        document, position = decoder.raw_decode(text, space.end())
        yield document


def _unwrapped(document: object) -> list[object]:
    if isinstance(document, list):
        return [order for each in document for order in _unwrapped(each)]
    if isinstance(document, dict) and "line_items" not in document:
        for wrapper in document.keys() & {"order", "orders"}:
            return _unwrapped(document[wrapper])
    return [document]
