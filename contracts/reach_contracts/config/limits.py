from decimal import Decimal
from typing import Self

from pydantic import Field, model_validator

from reach_contracts.config.section import Section
from reach_contracts.expressions import Expression
from reach_contracts.units import PerSecond, Seconds

EVERY_USER = "*"


class LimitConfig(Section):
    """What tools share, across all agents and cores."""

    rate: PerSecond | None = None
    burst: int = Field(default=1, ge=1)
    tokens: PerSecond | None = None  # counts each call's cost
    token_burst: int | None = Field(default=None, ge=1)  # by default, one second's worth
    concurrency: int | None = Field(default=None, ge=1)
    per: Expression | None = None  # each of its values gets a limit of its own
    fair_by: Expression | None = None  # within a priority, its values take turns
    queue: int = Field(default=100_000, ge=0)
    max_wait: Seconds | None = None

    @model_validator(mode="after")
    def _check_that_it_limits(self) -> Self:
        if not (self.rate or self.tokens or self.concurrency):
            raise ValueError("a limit needs a rate, tokens or a concurrency")
        return self


class Budget(Section):
    tokens: int | None = Field(default=None, ge=0)
    cost: Decimal | None = Field(default=None, ge=0)


class RenewedBudget(Budget):
    per: Seconds = Field(default=86400, gt=0)


class UserConfig(Section):
    """For the user with this id. `users."*"` is for each user who has no table of their own."""

    budget: RenewedBudget | None = None
