"""What a carrier needs to know that the shop's tables do not hold."""

from decimal import Decimal

from pydantic import BaseModel, Field

from reach_fulfillment.tools.database import SHOP_FOLDER
from reach_fulfillment.tools.shop_files import read_file

FILE = SHOP_FOLDER / "shipengine.toml"


class Declaration(BaseModel, extra="forbid"):
    tariff_code: str = Field(min_length=6)
    origin: str = Field(pattern=r"^[A-Z]{2}$")


class Settings(BaseModel, extra="forbid"):
    sender: str | None = None
    currency: str | None = Field(default=None, pattern=r"^[A-Z]{3}$")
    max_parcel_kg: Decimal = Field(default=Decimal(30), gt=0)
    customs: dict[str, Declaration] = {}  # by SKU


def read_settings() -> Settings:
    return read_file(FILE, Settings, "fix it, then `reach shop release`")
