"""PostgreSQL's intervals as ISO 8601 durations. Months, days and time are kept apart."""

import re
from datetime import timedelta
from decimal import Decimal

from pydantic import TypeAdapter

Parts = tuple[int, int, int]  # months, days and microseconds

_SECOND = 1_000_000
_DAY = 86_400 * _SECOND
_DURATION = re.compile(
    "([-+]?)P(?=.)(?:{0}Y)?(?:{0}M)?(?:{0}W)?(?:{0}D)?(?:T(?=.)(?:{0}H)?(?:{0}M)?(?:{0}S)?)?".format(
        r"(-?[0-9]{1,20}(?:[.,][0-9]{1,20})?)"
    )
)
_MOST = (2**31 - 1, 2**31 - 1, 2**63 - 1)
_INFINITE = {"Infinity": _MOST, "-Infinity": (-(2**31), -(2**31), -(2**63))}
_SPAN = TypeAdapter(timedelta)


def parts_of(value: object) -> Parts:
    """From a duration, a number of seconds or a text such as `1 day, 10:00:00`."""
    if isinstance(value, str) and value in _INFINITE:
        return _INFINITE[value]
    if not (isinstance(value, str) and "P" in value):
        span = _SPAN.validate_python(value)
        sign = -1 if span < timedelta() else 1
        whole, rest = divmod(abs(span) // timedelta(microseconds=1), _DAY)
        return 0, sign * whole, sign * rest
    if not (found := _DURATION.fullmatch(value)):
        raise ValueError("give an ISO 8601 duration, such as P1M2DT3H")
    years, months, weeks, days, hours, minutes, seconds = (
        Decimal(each.replace(",", ".")) * int(f"{found[1]}1") for each in found.groups("0")[1:]
    )
    # As in PostgreSQL, only a fraction spills into the next part.
    months += 12 * years
    days += 7 * weeks + months % 1 * 30
    time = days % 1 * _DAY + (3600 * hours + 60 * minutes + seconds) * _SECOND
    parts = int(months), int(days), round(time)
    if any(abs(part) > most for part, most in zip(parts, _MOST, strict=True)):
        raise ValueError("it is longer than an interval can be")
    return parts


def duration_of(parts: Parts) -> str:
    for word, infinite in _INFINITE.items():
        if parts == infinite:
            return word
    sign = -1 if min(parts) < 0 and max(parts) <= 0 else 1
    # Decimals divide towards zero, so each field has its part's sign.
    months, days, micros = (Decimal(sign * part) for part in parts)
    hours, seconds = divmod(micros / _SECOND, 3600)
    date = _fields((*divmod(months, 12), days), "YMD")
    time = _fields((hours, *divmod(seconds, 60)), "HMS") or ("" if date else "0S")
    return f"{'-' * (sign < 0)}P{date}{time and 'T'}{time}"


def _fields(amounts: tuple[Decimal, ...], units: str) -> str:
    return "".join(f"{n.normalize():f}{unit}" for n, unit in zip(amounts, units, strict=True) if n)
