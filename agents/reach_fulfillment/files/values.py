"""Cells as people type them. A ValueError says what is wrong and how to mend it."""

import re
import unicodedata
from contextlib import suppress
from datetime import date, time
from decimal import Decimal
from functools import lru_cache
from time import strptime

from reach_fulfillment.planning.rates import WEEK

KILOGRAMS = {
    name: Decimal(size)
    for size, names in {
        "1": "kg kgs kilo kilos kilogram kilograms 千克 公斤",
        "0.001": "g gr gram grams 克",
        "0.45359237": "lb lbs pound pounds 磅",
        "0.028349523125": "oz ounce ounces 盎司",
        "0.5": "斤",
    }.items()
    for name in names.split()
}
_NUMBER = re.compile(
    r"(?P<sign>[-(]?)(?P<before>[^\d.,()+-]{0,4})(?P<minus>[-+]?)"
    r"(?P<digits>[\d.,]{0,30}\d)(?P<after>[^\d.,()-]{0,12})(?P<last>[-)]?)"
)
_GROUPED = {
    ".": re.compile(r"(\d*|[1-9]\d{0,2}(,\d\d)*(,\d{3})+)(\.\d+)?"),
    ",": re.compile(r"(\d*|[1-9]\d{0,2}(\.\d{3})+)(,\d+)?"),
}
_DAY_NAMES = {day.lower(): n for n, day in enumerate(WEEK)} | {
    name: min(n, 6) for n, name in enumerate("一二三四五六日天")
}


def split_number(cell: str) -> tuple[str, str, str]:
    """The sign, the digits with their marks, and any currency or unit."""
    text = unicodedata.normalize("NFKC", cell).replace("−", "-").lstrip("'")
    text = re.sub(r"(?<=\d)[ '’](?=\d{3}(?!\d))|(?<!\d) | (?!\d)", "", text)
    if not (found := _NUMBER.fullmatch(text)):
        raise ValueError("it is not a number")
    negative = found["sign"] or found["minus"] == "-" or found["last"] == "-"
    return "-" if negative else "", found["digits"], (found["before"] + found["after"]).casefold()


def readings(digits: str) -> dict[str, Decimal]:
    """The value under each decimal mark that makes sense of these digits."""
    return {
        mark: Decimal(digits.replace("," if mark == "." else ".", "").replace(",", "."))
        for mark, pattern in _GROUPED.items()
        if pattern.fullmatch(digits)
    }


def is_currency(label: str) -> bool:
    signs = any(unicodedata.category(character) == "Sc" for character in label)
    return signs or bool(re.fullmatch(r"[a-z]{3}|元|円|kr|zł|kč", label))


def is_no(cell: str) -> bool:
    return cell.casefold() in ("false", "no", "n", "0", "否")


def code(cell: str) -> str:
    if re.fullmatch(r"\d[.,]\d+E\+\d+", cell, re.IGNORECASE):
        raise ValueError("a spreadsheet has rounded it; format the column as text and export again")
    cell = unicodedata.normalize("NFC", cell).replace("\xa0", " ")
    # Exports put an apostrophe before what a spreadsheet would take for a number or a formula.
    cell = re.sub(r"^'(?=\d)|(?:^|(?<=;))'(?=[=+\-@＝＋－＠])", "", cell)
    if len(cell) > 200 or not cell.isprintable():
        raise ValueError("a code is one line of at most 200 visible characters")
    return cell


@lru_cache(maxsize=4096)
def calendar_dates(cell: str) -> dict[str, date]:
    """The date under each order of day and month that makes sense of the cell."""
    for shape in ("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y"):
        with suppress(ValueError):
            return {"ymd": date(*strptime(" ".join(re.findall(r"\w+", cell)), shape)[:3])}
    found = re.match(r"(\d{1,4})([-/.年])(\d{1,2})[-/.月](\d{1,4})(?!\d)", cell)
    if not found:
        raise ValueError("it is not a date; write it as 2030-01-31")
    first, second, third = int(found[1]), int(found[3]), int(found[4])
    year = third + 2000 * (third < 100)
    orders = {"dmy": (year, second, first), "mdy": (year, first, second)}
    if len(found[1]) == 4:
        orders = {"ymd": (first, second, third)}
    elif found[2] == ".":
        del orders["mdy"]
    dates = {}
    for order, parts in orders.items():
        with suppress(ValueError):
            dates[order] = date(*parts)
    if not dates:
        raise ValueError("there is no such day")
    return dates


def time_of_day(cell: str) -> time:
    found = re.fullmatch(
        r"(\d\d?)(?:[:.：h点](\d\d)?(?::\d\d)?)?\s*(?:([ap])\.?m\.?)?", cell.lower()
    )
    if not found:
        raise ValueError("it is not a time; write it as 17:00")
    hour = int(found[1]) % 12 + 12 * (found[3] == "p") if found[3] else int(found[1])
    return time(hour, int(found[2] or 0))


def weekdays(cell: str) -> list[str]:
    """From "Mon Tue", "Monday to Friday", "Sun-Thu", "daily" or 周一至周五."""
    text = re.sub(r"周|星期", " ", cell.casefold())
    text = {"daily": "mon-sun", "every day": "mon-sun", "每天": "mon-sun"}.get(text, text)
    text = re.sub(r"\s*(?:[-–~至到]|\bto\b)\s*", "-", text.replace("weekdays", "mon-fri"))
    days: set[int] = set()
    for span in re.findall(r"[\w-]+", text):
        ends = [_DAY_NAMES.get(name[:3], -1) for name in span.split("-")]
        if -1 in ends or len(ends) > 2:
            raise ValueError("write days as Mon-Fri, or as Mon Wed Sat")
        days |= {(ends[0] + n) % 7 for n in range((ends[-1] - ends[0]) % 7 + 1)}
    return [WEEK[day] for day in sorted(days)]
