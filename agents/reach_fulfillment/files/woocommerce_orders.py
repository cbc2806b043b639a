"""An order as WooCommerce's REST API and webhooks give it."""

from datetime import UTC, datetime
from decimal import Decimal
from html import unescape

from reach_fulfillment.orders import Address

from .baskets import Basket
from .recipients import is_somewhere, recipient, with_contact
from .statuses import PICK_UP, is_pick_up
from .store_orders import Item, Part, StoreOrder


class _Meta(Part):
    key: str = ""
    value: object = None
    display_key: str = ""
    display_value: object = None


class _Item(Item):
    meta_data: list[_Meta] = []

    @property
    def note(self) -> str:
        """What the customer entered: not a plug-in's `_` keys, nor a variation's `pa_` ones."""
        return "; ".join(
            unescape(f"{each.display_key or each.key}: {each.display_value or each.value}")
            for each in self.meta_data
            if each.value and isinstance(each.value, str) and not each.key.startswith(("_", "pa_"))
        )


class _ShippingLine(Part):
    method_id: str = ""
    method_title: str = ""


class _Refund(Part):
    total: Decimal = Decimal(0)  # it has no lines


class _Address(Part):
    first_name: str = ""
    last_name: str = ""
    company: str = ""
    address_1: str = ""
    address_2: str = ""
    city: str = ""
    state: str = ""
    postcode: str = ""
    country: str = ""
    phone: str = ""
    email: str = ""

    def parts(self) -> Address:
        return recipient(
            [self.address_1, self.address_2],
            name=f"{self.first_name} {self.last_name}",
            town=self.city,
            region=self.state,
            **self.model_dump(include={"company", "postcode", "country", "phone", "email"}),
        )


class WooCommerceOrder(StoreOrder):
    store = "woocommerce"
    numbered_by = ("number", "order_number", "id")

    status: str = ""
    date_modified_gmt: datetime | None = None
    payment_method: str = ""
    customer_note: str | None = None
    billing: _Address = _Address()
    shipping: _Address = _Address()
    line_items: list[_Item] = []
    shipping_lines: list[_ShippingLine] | None = None
    refunds: list[_Refund] = []

    def fill(self, basket: Basket) -> None:
        if changed := self.date_modified_gmt:
            basket.sale.updated_at = changed.replace(tzinfo=changed.tzinfo or UTC)
        basket.note, basket.payment_method = self.customer_note, self.payment_method
        shipping, billing = self.shipping.parts(), self.billing.parts()
        basket.destination = with_contact(shipping if is_somewhere(shipping) else billing, billing)
        basket.speak_of("lines")
        match effect := basket.hear("order", self.status):
            case "cancelled" | "fulfilled":
                basket.sale.standing = effect
            case "part_refunded" | "part_sent":
                basket.doubt_lines(effect)
        if self.refunds:
            basket.sale.refunded = sum((abs(each.total) for each in self.refunds), Decimal(0))
            basket.sale.refunds = len(self.refunds)
            basket.doubt_lines("part_refunded")
        if self.shipping_lines is not None:
            basket.service = next((unescape(e.method_title) for e in self.shipping_lines), "")
            if any(is_pick_up(each.method_id) for each in self.shipping_lines):
                basket.hold(*PICK_UP)
        for item in self.line_items:
            if item.quantity:
                basket.add(item.sku, unescape(item.name), item.quantity, item.note)
            else:
                basket.remove("cancelled")
