"""The shop's rules: what may be done without asking, and what its shipping methods mean."""

from decimal import Decimal
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from reach_fulfillment.orders import Amount, Code


class ServiceRule(BaseModel):
    """The offers that honour one of the storefront's shipping methods. Empty, it allows any."""

    model_config = ConfigDict(extra="forbid")

    use: list[Code] = []  # each a carrier, a service, or "carrier service"
    max_days: int | None = Field(default=None, ge=0)  # in transit


FindingKind = Literal["products", "items", "address", "deadline", "harmless"]


class ModelRule(BaseModel):
    """What the parser's model may let through alone, once its quotes have been checked."""

    model_config = ConfigDict(extra="forbid")

    may_decide: list[FindingKind] = ["products", "address", "deadline"]
    max_value: Amount = Decimal(100)  # of the whole order's goods
    max_units: int = Field(default=20, ge=0)


class Policy(BaseModel):
    """The defaults allow nothing that a customer would notice."""

    model_config = ConfigDict(extra="forbid")

    currency: str = Field(default="", pattern=r"^([A-Z]{3})?$")  # of prices and rates
    dispatch_at_once: bool = False
    ship_cash_on_delivery: bool = False
    open_on_holidays: list[Code] = []  # warehouses and carriers
    max_days_late: int = Field(default=0, ge=0)
    min_share_shipped: Decimal = Field(default=Decimal(1), ge=0, le=1)
    max_extra_cost: Amount = Decimal(0)
    wait_for_restock: bool = False
    restock_days: int = Field(default=7, ge=0, le=365)
    resend_below: Amount = Decimal(0)
    model: ModelRule = ModelRule()
    services: dict[str, ServiceRule] = {}
