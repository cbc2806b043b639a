"""Date phrases in English and Chinese. Each pattern comes with the function that resolves it."""

import re
from calendar import monthrange
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import date, timedelta

from .numerals import SMALL_NUMBERS, chinese_number, english_number

Resolver = Callable[[re.Match[str], date], date | None]

_MONTHS = "january february march april may june july august september october november december"
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday"
_ORDINALS = (
    "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth "
    "fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth"
)
_ORDINAL_VALUES = {word: n for n, word in enumerate(_ORDINALS.split(), 1)} | {"thirtieth": 30}
_NEAR_DAYS = {
    "day after tomorrow": 2, "tomorrow": 1, "tmrw": 1, "next day": 1, "next-day": 1, "today": 0,
    "tonight": 0, "same day": 0, "same-day": 0, "end of day": 0, "end of the day": 0, "eod": 0,
    "大后天": 3, "后天": 2, "明天": 1, "明日": 1, "明早": 1, "明晚": 1, "次日": 1,
    "今天": 0, "今日": 0, "今晚": 0, "当天": 0,
}  # fmt: skip
_HOLIDAYS = {
    "christmas eve": (12, 24), "christmas": (12, 25), "xmas": (12, 25), "new year": (1, 1),
    "圣诞节": (12, 25), "元旦": (1, 1), "国庆节": (10, 1), "国庆": (10, 1),
}  # fmt: skip
_JUST_PAST, _FAR_OFF = timedelta(60), timedelta(90)
_UNIT_DAYS = {"day": 1, "天": 1, "日": 1, "week": 7, "周": 7, "星期": 7, "礼拜": 7, "fortnight": 14}

_SPELLED = rf"(?:(?:twenty|thirty)[ -])?(?:{'|'.join([*_ORDINAL_VALUES, *SMALL_NUMBERS])})\b"
_NTH = rf"(?:\d\d?(?:st|nd|rd|th)|(?:(?:twenty|thirty)[ -])?(?:{'|'.join(_ORDINAL_VALUES)}))\b"
# A number that runs straight into a product is its quantity.
_NO_COUNT = r"(?!\d| ?[x*]? ?\x01)"
_DAY = rf"(?P<day>{_NTH}|(?:\d\d?|{_SPELLED}){_NO_COUNT})"
_MONTH = rf"(?P<month>{'|'.join(f'{m}|{m[:3]}' for m in _MONTHS.split())}|sept)(?![a-z])"
_YEAR = rf"(?:[ ,/-]{{1,2}}(?P<year>(?:19|20)\d\d){_NO_COUNT})?"
_WEEKDAY = rf"(?P<weekday>{'|'.join(_WEEKDAYS.split())}|mon|tues?|wed|thu|thurs?|fri|sat|sun)\b"
_ON_WEEKDAY = rf"(?:(?:next |this )?{_WEEKDAY},? )?"
_HAN_NUMBER = r"[\d一二两三四五六七八九十]{1,3}"
_HAN_WEEK = r"(?:周|星期|礼拜)"


def _number(text: str) -> int:
    if found := re.match(r"\d+", text):
        return int(found[0])
    if not text.isascii():
        return (chinese_number(text) or 0) if not re.search(r"\d", text) else 0
    words = re.split("[ -]", text)
    return sum(_ORDINAL_VALUES.get(word) or english_number([word])[0] for word in words) or 1


def _soonest(options: Iterable[tuple[int, int, int]], today: date) -> date | None:
    """The first of these days still to come; arriving by it meets every reading.

    But one just past is likelier a slip than a wish for a day that is months off.
    """
    days = []
    for option in options:
        with suppress(ValueError):
            days.append(date(*option))
    past = max((day for day in days if day < today), default=None)
    coming = min((day for day in days if day >= today), default=None)
    if past and coming and today - past <= _JUST_PAST and coming - today > _FAR_OFF:
        return past
    return coming or past


def _weekday_index(written: str) -> int:
    if written.isascii() and written.isalpha():
        return [name[:3] for name in _WEEKDAYS.split()].index(written[:3])
    return 6 if written in "日天" else _number(written) - 1


def day_of(found: re.Match[str], resolve: Resolver, today: date) -> date | None:
    """None if there is no such day, as with a Thursday that is the 13th and a Friday."""
    day, weekday = resolve(found, today), found.groupdict().get("weekday")
    return None if day and weekday and day.weekday() != _weekday_index(weekday) else day


def _month_ahead(today: date, months: int) -> tuple[int, int]:
    year, month = divmod(today.year * 12 + today.month - 1 + months, 12)
    return year, month + 1


def _years(written: str | None, today: date) -> list[int]:
    if not written:
        return list(range(today.year - 1, today.year + 5))
    if not written.isdecimal():
        return [today.year + (written == "明")]
    return [int(written) + (2000 if len(written) == 2 else 0)]


def _calendar(found: re.Match[str], today: date) -> date | None:
    written = found["month"]
    names = [name[:3] for name in _MONTHS.split()]
    month = names.index(written[:3]) + 1 if written[:3] in names else _number(written)
    return _soonest(
        ((y, month, _number(found["day"])) for y in _years(found["year"], today)), today
    )


def _either_order(found: re.Match[str], today: date) -> date | None:
    a, b = int(found["a"]), int(found["b"])
    years = _years(found["year"], today)
    return _soonest(((year, *pair) for year in years for pair in ((a, b), (b, a))), today)


def _steps_ahead(text: str) -> int:
    """How many weeks or months on: "next" and each 下 add one."""
    return text.count("下") + ("next" in text) + ("after next" in text)


def _day_of_month(found: re.Match[str], today: date) -> date | None:
    ahead = _steps_ahead(found[0])
    months = [ahead] if ahead else [0] if re.search("this|本|这", found[0]) else range(3)
    return _soonest(((*_month_ahead(today, n), _number(found["day"])) for n in months), today)


def _weekday(found: re.Match[str], today: date) -> date:
    written = found.groupdict().get("weekday") or (
        "sun" if re.search("weekend|末", found[0]) else "fri"
    )
    ahead = _steps_ahead(found[0])
    days = _weekday_index(written) - today.weekday()
    return today + timedelta(days + 7 * ahead if ahead else days % 7)


def _month_end(found: re.Match[str], today: date) -> date:
    year, month = _month_ahead(today, _steps_ahead(found[0]))
    return date(year, month, monthrange(year, month)[1])


def _period(found: re.Match[str], today: date) -> date | None:
    count, unit = _number(found["count"]), found["unit"]
    day = today + timedelta(found[0].endswith("tomorrow"))
    if unit in {"month", "月"}:
        year, month = _month_ahead(day, count)
        return date(year, month, min(day.day, monthrange(year, month)[1]))
    if unit in {"hour", "小时"}:
        return day + timedelta(count // 24)
    if not re.search("working|business|工作", found[0]):
        return day + timedelta(count * _UNIT_DAYS[unit])
    while count:
        day += timedelta(1)
        count -= day.weekday() < 5
    return day


def _near_day(found: re.Match[str], today: date) -> date:
    return today + timedelta(_NEAR_DAYS[found["name"]])


def _holiday(found: re.Match[str], today: date) -> date | None:
    return _soonest(((year, *_HOLIDAYS[found["name"]]) for year in _years(None, today)), today)


_PERIOD = (
    rf"(?P<count>\d{{1,3}}|an?|{_SPELLED}) (?:working |business )?"
    r"(?P<unit>day|week|fortnight|month|hour)s?'?"
)
_AFTER_CUE = (
    r"(?:(?<=\bby )|(?<=\bon )|(?<=before )|(?<=\bdue )|(?<=\bfor )|(?<=than )|(?<=ne: )|(?<=by: )"
    r"|(?<=date )|(?<=date: )|(?<=hands )|(?<=deadline ))"
)
_HAN_UNIT = "天|日|周|星期|礼拜|月|小时"
_RULES: list[tuple[str, Resolver]] = [
    (r"(?<!\d)(?P<year>20\d\d)[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)(?!\d)", _calendar),
    (
        rf"(?:(?P<year>\d{{4}}|今|明)年)?(?P<month>{_HAN_NUMBER})月(?P<day>{_HAN_NUMBER})[日号]?"
        rf"(?:[,( ]?{_HAN_WEEK}(?P<weekday>[一二三四五六日天])\)?)?",
        _calendar,
    ),
    (rf"\b{_ON_WEEKDAY}(?:the )?(?<![a-z\d]){_DAY}(?: of |[ /-])?{_MONTH}{_YEAR}", _calendar),
    (rf"\b{_ON_WEEKDAY}{_MONTH}[ ./-]{{0,2}}(?:the )?{_DAY}{_YEAR}", _calendar),
    (r"(?<![\d./-])(?P<a>\d\d?)[-/.](?P<b>\d\d?)[-/.](?P<year>\d{4}|\d\d)(?!\d)", _either_order),
    (
        rf"{_AFTER_CUE}{_ON_WEEKDAY}(?P<a>\d\d?)[-/.](?P<b>\d\d?){_NO_COUNT}(?P<year>)",
        _either_order,
    ),
    (r"(?<!\d)(?P<month>\d\d?)[-/.](?P<day>\d\d?)(?=[日号]|之?前)[日号]?(?P<year>)", _calendar),
    (rf"\b{_WEEKDAY},? (?:the )?(?P<day>{_NTH})", _day_of_month),
    (
        rf"{_AFTER_CUE}(?:the |(?=\d))(?P<day>{_NTH})"
        r"(?: of (?:this|next|the) month|(?! ?floor| ?\x01| one| time))",
        _day_of_month,
    ),
    (rf"{_AFTER_CUE}the (?P<day>\d\d?){_NO_COUNT}(?! [a-z])", _day_of_month),
    (rf"(?:本|这个?|下个?)月(?P<day>{_HAN_NUMBER})[日号]", _day_of_month),
    (rf"(?<![\d路街道巷弄])(?P<day>{_HAN_NUMBER})[日号](?=[之以]?前|[送到发])", _day_of_month),
    (rf"\b(?:with)?in (?:the next )?{_PERIOD}(?: time)?", _period),
    (rf"\b{_PERIOD} (?:from (?:now|today|tomorrow)|later)", _period),
    (rf"(?P<count>{_HAN_NUMBER})个?(?:工作)?(?P<unit>{_HAN_UNIT})[之以]?[内后]", _period),
    (rf"(?:\b(?:the )?|(?<![a-z]))(?P<name>{'|'.join(_NEAR_DAYS)})(?![a-z])", _near_day),
    (
        rf"\b(?:(?:this|next|coming|this coming)(?: week)?(?: on)? )?"
        rf"(?!(?:sat|sun|wed)\b){_WEEKDAY}"
        r"(?:(?: of)? (?:this|next) week| after next)?",
        _weekday,
    ),
    (rf"{_AFTER_CUE}(?:(?:this|next) )?{_WEEKDAY}", _weekday),
    (rf"(?:本|这|下{{1,2}})?个?{_HAN_WEEK}(?P<weekday>[一二三四五六日天1-7])", _weekday),
    (
        r"\b(?:(?:the )?end of (?:the |this |next )?|this |next |(?<=by )the )week(?:end)?\b",
        _weekday,
    ),
    (rf"(?:本|这|下{{1,2}})个?{_HAN_WEEK}[末内]?|周末", _weekday),
    (r"\b(?:the )?end of (?:the |this |next )?month|\bmonth[ -]end", _month_end),
    (r"(?:本|这个?|下个?)?月[底末]", _month_end),
    (rf"{_AFTER_CUE}(?P<name>{'|'.join(_HOLIDAYS)})\b(?!'| ?[a-z\x01])", _holiday),
    (rf"(?P<name>{'|'.join(_HOLIDAYS)})(?=[之以]?前)", _holiday),
]
RULES = [(re.compile(pattern), resolver) for pattern, resolver in _RULES]
