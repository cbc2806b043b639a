"""The parts of ShipEngine's answers that the shop reads."""

from datetime import datetime
from decimal import Decimal

from pydantic import BaseModel

from .api import Problem


class Money(BaseModel):
    currency: str
    amount: Decimal


def total(*charges: Money | None) -> Money | None:
    """None if they are in several currencies. A charge of nothing is often in dollars."""
    known = [charge for charge in charges if charge]
    paid = [charge for charge in known if charge.amount] or known[:1]
    if len(currencies := {charge.currency.upper() for charge in paid}) != 1:
        return None
    return Money(currency=currencies.pop(), amount=sum((c.amount for c in paid), Decimal(0)))


class CarrierService(BaseModel):
    service_code: str
    name: str


class Carrier(BaseModel):
    carrier_id: str
    friendly_name: str
    services: list[CarrierService] = []


class Carriers(BaseModel):
    carriers: list[Carrier]
    errors: list[Problem] = []


class CarrierRate(BaseModel):
    carrier_id: str
    service_code: str | None = None
    package_type: str | None = None
    shipping_amount: Money | None = None
    insurance_amount: Money | None = None
    confirmation_amount: Money | None = None
    other_amount: Money | None = None
    delivery_days: int | None = None
    estimated_delivery_date: datetime | None = None
    validation_status: str | None = None
    error_messages: list[str] = []

    @property
    def price(self) -> Money | None:
        extras = (self.insurance_amount, self.confirmation_amount, self.other_amount)
        return self.shipping_amount and total(self.shipping_amount, *extras)


class Rates(BaseModel):
    status: str
    rates: list[CarrierRate] = []
    invalid_rates: list[CarrierRate] = []
    errors: list[Problem] = []


class RatedShipment(BaseModel):
    rate_response: Rates


class Download(BaseModel):
    href: str | None = None


class CarrierLabel(BaseModel):
    label_id: str
    status: str
    voided: bool = False
    tracking_number: str | None = None
    tracking_url: str | None = None
    shipment_cost: Money | None = None
    insurance_cost: Money | None = None
    label_download: Download | None = None

    @property
    def is_void(self) -> bool:
        return self.voided or self.status == "voided"


class Labels(BaseModel):
    labels: list[CarrierLabel]


class Verdict(BaseModel):
    approved: bool
    message: str | None = None


class TrackEvent(BaseModel):
    occurred_at: datetime


class Track(BaseModel):
    status_code: str
    events: list[TrackEvent] = []
