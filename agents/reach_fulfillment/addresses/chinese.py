"""Split a Chinese address, which runs from the largest unit to the smallest with no gaps."""

import re
from collections.abc import Callable

from .countries import country_code
from .gazetteer import towns_named
from .names import HAN
from .places import HAN_STREET
from .regions import regions_named
from .words import is_prose

_POSTCODE = re.compile(r"(?:邮编|邮政编码)[:： ]*(\d{6})|(?<![^ ])(\d{6})(?![^ ])")
_UNKNOWN_TOWN = re.compile(r"\w{2,8}?(?:[市县縣旗盟]|自治州)")
_STREET = re.compile(r"[区區县縣镇鎮乡村路街道巷弄号號室楼樓栋座园厦苑\d]|广场|中心|大学|公司|仓库")


def chinese_parts(lines: list[str]) -> dict[str, str] | None:
    """None unless all of it is a place, with at most a short name before or after."""
    text, parts = " ".join(lines), {}
    if is_prose(text):
        return None
    if postcode := _POSTCODE.search(text):
        parts["postcode"] = postcode[1] or postcode[2]
    words = _POSTCODE.sub(" ", text).split()
    if len(words) > 1 and _STREET.search("".join(words)):
        for end in (0, -1):
            if 2 <= len(words[end]) <= 4 and _is_person(words[end]) and "name" not in parts:
                parts["name"] = words.pop(end)
    rest = " ".join(words)
    parts["address"] = f"{rest} {parts.get('postcode', '')}".strip()

    country, rest = _take(rest, country_code)
    start = rest
    region, rest = _take(rest, lambda name: regions_named(name, None))
    town, rest = _take(rest, towns_named)
    if not town and towns_named(region) and not region.endswith("省"):
        # 上海市 is a region and its town, and a district of it is part of the street.
        town, region = region, ""
    elif town and region.endswith("市") and towns_named(region):
        town, region, rest = region, "", start.removeprefix(region).strip()
    elif not town and towns_named(country) and not region:
        town, country = country, ""
    elif not town and (unknown := _UNKNOWN_TOWN.match(rest)):
        town, rest = unknown[0], rest[unknown.end() :].strip()
    if not (country or region or town) or (rest and not _STREET.search(rest)):
        return None
    found = {"country": country, "region": region, "town": town, "street": rest}
    return parts | {part: value for part, value in found.items() if value}


def _take(text: str, known: Callable[[str], object]) -> tuple[str, str]:
    """The longest known name that the text starts with, unless it names a road: 南京东路."""
    for size in range(min(len(text), 9), 1, -1):
        name, rest = text[:size], text[size:]
        road = name[-1] not in "省市" and (HAN_STREET.match(rest) or rest.startswith(("区", "區")))
        if HAN.fullmatch(name) and known(name) and not road:
            return name, rest.strip()
    return "", text


def _is_person(word: str) -> bool:
    place = towns_named(word) or regions_named(word, None) or country_code(word)
    return bool(HAN.fullmatch(word)) and not (place or _STREET.search(word) or word[-1] == "市")
