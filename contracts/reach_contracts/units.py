"""Durations and rates as people write them."""

import re
from datetime import timedelta
from typing import Annotated

from pydantic import BeforeValidator, Field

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


def _per_second(rate: object) -> object:
    if not isinstance(rate, str):
        return rate
    count, _, period = (part.strip() for part in rate.partition("/"))
    try:
        return float(count) / seconds(period if period[:1].isdigit() else f"1{period}")
    except (ValueError, ZeroDivisionError):
        raise ValueError(f"{rate!r} is not a rate; write it like '200/s' or '30/min'") from None


Seconds = Annotated[float, BeforeValidator(seconds), Field(ge=0, le=_TEN_YEARS)]
PerSecond = Annotated[float, BeforeValidator(_per_second), Field(gt=0, allow_inf_nan=False)]
