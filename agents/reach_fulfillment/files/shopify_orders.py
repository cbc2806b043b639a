"""An order as Shopify's REST API and webhooks give it."""

from collections import Counter
from datetime import datetime
from decimal import Decimal
from functools import cached_property

from reach_fulfillment.orders import Address

from .baskets import NO_SHIPPING, Basket
from .recipients import recipient, with_contact
from .statuses import DRAFT, ON_HOLD
from .store_orders import Count, Item, Part, StoreOrder


class _Property(Part):
    name: str = ""
    value: object = None


class _Item(Item):
    id: str | None = None
    fulfillable_quantity: int | None = None
    current_quantity: Count | None = None
    fulfillment_status: str = ""
    requires_shipping: bool = True
    gift_card: bool = False
    properties: list[_Property] = []

    @property
    def note(self) -> str:
        """What the customer entered. Apps hide their own properties behind an underscore."""
        shown = [each for each in self.properties if each.value and each.name[:1] != "_"]
        return "; ".join(f"{each.name}: {each.value}" for each in shown)


class _SentItem(Part):
    id: str
    quantity: Count


class _Fulfillment(Part):
    status: str = ""
    line_items: list[_SentItem] = []


class _RefundedItem(Part):
    line_item_id: str
    quantity: Count


class _Transaction(Part):
    status: str = ""
    amount: Decimal = Decimal(0)


class _Refund(Part):
    transactions: list[_Transaction] = []
    refund_line_items: list[_RefundedItem] = []


class _ShippingLine(Part):
    title: str = ""
    is_removed: bool = False


class _Address(Part):
    name: str = ""
    first_name: str = ""
    last_name: str = ""
    company: str = ""
    address1: str = ""
    address2: str = ""
    city: str = ""
    province: str = ""
    province_code: str = ""
    zip: str = ""
    country: str = ""
    country_code: str = ""
    phone: str = ""

    def parts(self) -> Address:
        return recipient(
            [self.address1, self.address2],
            name=self.name or f"{self.first_name} {self.last_name}",
            company=self.company,
            town=self.city,
            region=self.province_code or self.province,
            postcode=self.zip,
            country=self.country_code or self.country,
            phone=self.phone,
        )


class ShopifyOrder(StoreOrder):
    store = "shopify"
    numbered_by = ("name", "order_number", "id")

    test: bool = False
    updated_at: datetime | None = None
    cancelled_at: str = ""
    closed_at: str = ""
    financial_status: str | None = None
    fulfillment_status: str = ""
    payment_gateway_names: list[str] = []
    gateway: str = ""
    line_items: list[_Item] = []
    fulfillments: list[_Fulfillment] | None = None
    refunds: list[_Refund] = []
    shipping_lines: list[_ShippingLine] | None = None
    shipping_address: _Address = _Address()
    billing_address: _Address = _Address()
    email: str = ""
    contact_email: str = ""
    phone: str = ""
    note: str = ""
    # Draft orders, checkouts and fulfillments have line items too, and one of these.
    status: str = ""
    abandoned_checkout_url: str = ""

    def fill(self, basket: Basket) -> None:
        basket.test, basket.note = self.test, self.note
        if self.updated_at and self.updated_at.tzinfo:
            basket.sale.updated_at = self.updated_at
        basket.payment_method = " ".join(self.payment_gateway_names[-1:]) or self.gateway
        buyer = recipient(email=self.email or self.contact_email, phone=self.phone)
        basket.destination = with_contact(
            self.shipping_address.parts(), buyer, self.billing_address.parts()
        )
        if self.shipping_lines is not None:
            basket.service = next((e.title for e in self.shipping_lines if not e.is_removed), "")
        effects = {basket.hear("fulfillment", self.fulfillment_status)}
        if self.financial_status is not None:
            effects.add(basket.hear("payment", self.financial_status))
        elif self.status or self.abandoned_checkout_url:
            basket.hold(*DRAFT)
        if self.cancelled_at or "cancelled" in effects:
            basket.sale.standing = "cancelled"
        elif self.closed_at or "fulfilled" in effects:
            basket.sale.standing = "fulfilled"
        basket.speak_of("lines")
        repaid = (t for each in self.refunds for t in each.transactions)
        amounts = (t.amount for t in repaid if t.status not in ("failure", "error"))
        basket.sale.refunded = sum(amounts, Decimal(0))
        for item in self.line_items:
            self._add(item, basket)
        if all(item.fulfillable_quantity is None for item in self.line_items):
            if "part_refunded" in effects and not self._lists_refunds:
                basket.doubt_lines("part_refunded")
            if "part_sent" in effects and not (self._sent or basket.gone):
                basket.doubt_lines("part_sent")

    def _add(self, item: _Item, basket: Basket) -> None:
        if item.gift_card or not item.requires_shipping:
            basket.left_out.append(NO_SHIPPING)
            return
        sent = item.quantity if item.fulfillment_status == "fulfilled" else self._sent[item.id]
        kept = item.current_quantity
        kept = item.quantity - self._refunded[item.id] if kept is None else kept
        owed = kept - sent
        unlisted = item.fulfillment_status == "partial" and not sent
        if (free := item.fulfillable_quantity) is None:
            if unlisted:
                basket.doubt_lines("part_sent")
        elif free < owed and not unlisted and self._accounts_for_all(free):
            # Units that are on hold or scheduled are owed, but are not fulfillable.
            basket.hold(*ON_HOLD)
        else:
            # Only Shopify knows whether the units that it refunded were the ones that had left.
            owed = min(free, kept, item.quantity - sent)
        if owed > 0:
            basket.add(item.sku, item.name, owed, item.note)
        if owed < item.quantity or owed <= 0:
            basket.remove("fulfilled" if sent or unlisted else "cancelled")

    def _accounts_for_all(self, fulfillable: int) -> bool:
        """Whether this copy would show it, had the missing units been sent or refunded."""
        if self.financial_status == "partially_refunded" and not self._lists_refunds:
            return False
        return self.fulfillments is not None or not fulfillable

    @cached_property
    def _lists_refunds(self) -> bool:
        return bool(self.refunds) or any(i.current_quantity is not None for i in self.line_items)

    @cached_property
    def _sent(self) -> Counter[str | None]:
        units = Counter[str | None]()
        for fulfillment in self.fulfillments or ():
            if fulfillment.status not in ("cancelled", "error", "failure"):
                for item in fulfillment.line_items:
                    units[item.id] += item.quantity
        return units

    @cached_property
    def _refunded(self) -> Counter[str | None]:
        units = Counter[str | None]()
        for refund in self.refunds:
            for item in refund.refund_line_items:
                units[item.line_item_id] += item.quantity
        return units
