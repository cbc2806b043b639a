"""What calls use up: limits, tokens and money."""

from datetime import datetime
from decimal import Decimal
from typing import Literal, NamedTuple

from pydantic import BaseModel

from reach_contracts.tasks import Priority


class Usage(NamedTuple):
    tokens: int = 0
    money: Decimal = Decimal(0)


class UsageRow(BaseModel):
    name: str | None
    calls: int
    failed: int
    tokens: int
    cost: Decimal


class Waiting(BaseModel):
    """One priority at one limit: now, and over the last minute."""

    priority: Priority
    waiting: int = 0  # a call that needs several limits counts at the one that holds it back
    oldest: float = 0  # seconds
    granted: int = 0
    mean_wait: float = 0
    max_wait: float = 0


class LimitSample(BaseModel):
    """What one priority was granted in ten seconds."""

    at: datetime
    priority: Priority
    granted: int
    mean_wait: float


class Allowance(BaseModel):
    """A limit's `rate` or `tokens`, in its own unit."""

    of: Literal["calls", "tokens"]
    written: str  # such as `100/h`
    period: float  # seconds
    used: float = 0  # in the last period, or day; under a minute, the mean of the last minute


class LimitStatus(BaseModel):
    name: str
    rate: float | None
    tokens: float | None
    concurrency: int | None
    per: str | None = None  # if it is split, the figures below are over all its parts
    fair_by: str | None = None
    allowances: list[Allowance] = []
    tools: list[str] = []  # that use it
    holding: bool = False  # calls wait, and it is this limit that they wait for
    running: int = 0
    calls_per_second: float = 0
    tokens_per_second: float = 0
    paused_for: float = 0
    allowed_share: float = 1  # below 1 while it recovers from repeated 429s
    priorities: list[Waiting]
    history: list[LimitSample] = []
