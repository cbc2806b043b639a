"""What an installation has counted since its database was made."""

from typing import Literal

from pydantic import BaseModel

# The upper bounds of a histogram's buckets, in seconds. Counts are stored by their place here.
BOUNDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300)

Measure = Literal["transitions", "calls", "test_calls", "tokens", "call_duration", "limit_wait"]


class Series(BaseModel):
    measure: Measure
    labels: list[str]
    buckets: dict[int, int]  # observations, by their place among BOUNDS
    total: float


class InboxLoad(BaseModel):
    kind: str
    items: int
    oldest: float  # seconds


class Metrics(BaseModel):
    series: list[Series]
    inbox: list[InboxLoad]
