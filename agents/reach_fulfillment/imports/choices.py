"""The options of an import."""

from dataclasses import dataclass
from decimal import Decimal

USUAL_WEIGHT_KG = Decimal("0.5")


@dataclass(frozen=True)
class Choices:
    replace: bool = False
    warehouse: str | None = None
    default_weight_kg: Decimal = USUAL_WEIGHT_KG
    again: bool = False  # movements that were imported before have happened once more
