"""What a carrier needs to know that the shop's tables do not hold."""

import tomllib
from decimal import Decimal

from pydantic import BaseModel, Field, ValidationError

from reach_agents import ToolError
from reach_fulfillment.tools.database import SHOP_FOLDER
from reach_fulfillment.wording import first_fault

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
    try:
        return Settings.model_validate(tomllib.loads(FILE.read_text(encoding="utf-8-sig")))
    except FileNotFoundError:
        return Settings()
    except ValidationError as error:
        problem = first_fault(error)
    except (OSError, ValueError) as error:
        problem = str(error)
    raise ToolError(
        "invalid_shop", f"{FILE.absolute()}: {problem}; fix it, then `reach shop release`"
    )
