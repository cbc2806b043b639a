"""Durations and rates as people write them."""

import math
import re
from datetime import timedelta
from typing import Annotated, Self

from pydantic import (
    BeforeValidator,
    Field,
    PlainSerializer,
    ValidatorFunctionWrapHandler,
    WrapValidator,
)

_SECONDS_IN = {
    spelling: seconds
    for seconds, spellings in {
        0.001: "ms",
        1: "s sec secs second seconds",
        60: "m min mins minute minutes",
        3600: "h hr hour hours",
        86400: "d day days",
        604800: "w week weeks",
    }.items()
    for spelling in spellings.split()
}
_AMOUNT = r"(\d+(?:\.\d+)?)\s*([a-z]+)\s*"
_TEN_YEARS = 3650 * 86400


Duration = str | float | timedelta


def seconds(duration: Duration) -> float:
    """Read `"250ms"`, `"1h30m"`, a timedelta or a number of seconds."""
    if isinstance(duration, timedelta):
        return duration.total_seconds()
    if not isinstance(duration, str):
        return duration
    text = duration.strip().lower()
    parts = re.findall(_AMOUNT, text) if re.fullmatch(f"(?:{_AMOUNT})+", text) else []
    if not parts or any(unit not in _SECONDS_IN for _, unit in parts):
        raise ValueError(f"{duration!r} is not a duration; write it like '500ms', '5s' or '1h30m'")
    return sum(float(amount) * _SECONDS_IN[unit] for amount, unit in parts)


class Rate(float):
    """So many a second. It remembers how it was written, such as `100/h`, to be shown that way."""

    written: str
    period: float

    def __new__(cls, written: str) -> Self:
        count, _, unit = (part.strip() for part in written.partition("/"))
        try:
            period = seconds(unit if unit[:1].isdigit() else f"1{unit}")
            rate = super().__new__(cls, float(count) / period)
        except (ValueError, ZeroDivisionError):
            hint = "write it like '200/s' or '30/min'"
            raise ValueError(f"{written!r} is not a rate; {hint}") from None
        rate.written, rate.period = f"{count}/{unit}", period
        return rate

    def __reduce__(self) -> tuple[type[Self], tuple[str]]:
        return type(self), (self.written,)

    @classmethod
    def of(cls, rate: float) -> Self:
        """A bare number gets the shortest period in which it is whole."""
        if isinstance(rate, cls):
            return rate
        counts = {unit: rate * _SECONDS_IN[unit] for unit in ("s", "min", "h", "d")}
        whole = (unit for unit, n in counts.items() if rate >= 1 or math.isclose(n, round(n)))
        unit = next(whole, "s")
        return cls(f"{counts[unit]:.12g}/{unit}")


def _per_second(rate: object) -> object:
    return Rate(rate) if isinstance(rate, str) else rate


def _keep_unit(given: object, check: ValidatorFunctionWrapHandler) -> object:
    """Pydantic's own check gives back a bare float."""
    number, rate = check(given), _per_second(given)
    return rate if isinstance(rate, Rate) else number


def _write_rate(rate: object) -> object:
    return rate.written if isinstance(rate, Rate) else rate


Seconds = Annotated[float, BeforeValidator(seconds), Field(ge=0, le=_TEN_YEARS)]
PerSecond = Annotated[
    float,
    BeforeValidator(_per_second),
    Field(gt=0, allow_inf_nan=False),
    WrapValidator(_keep_unit),
    PlainSerializer(_write_rate, when_used="json"),
]
