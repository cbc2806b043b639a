from typing import Self

from pydantic import Field, model_validator

from reach_contracts.config.section import Section
from reach_contracts.units import PerSecond


class LimitConfig(Section):
    """A rate and a concurrency that tools share, across all agents and cores."""

    rate: PerSecond | None = None
    burst: int = Field(default=1, ge=1)
    concurrency: int | None = Field(default=None, ge=1)

    @model_validator(mode="after")
    def _check_that_it_limits(self) -> Self:
        if self.rate is None and self.concurrency is None:
            raise ValueError("a limit needs a rate, a concurrency or both")
        return self
