"""Find the town that an address or a place name means."""

import re
from collections.abc import Iterator

from .countries import post
from .gazetteer import LARGE_CITY, Town, gazetteer
from .names import HAN, spelling
from .namesakes import SIZEABLE, best_known

LONGEST_ADDRESS = 500
LONGEST_NAME = 7
STREET = (
    "street|st|road|rd|avenue|ave|lane|ln|drive|dr|way|close|court|ct|place|square|sq|terrace|"
    "crescent|boulevard|blvd|row|gardens|grove|hill|park|house|parade|highway|walk|mews|estate"
)
_STREET_WORDS = frozenset(STREET.split("|"))
HAN_STREET = re.compile(r"[东南西北中]?(?:路|街|大道|大街|大厦|省)")
BRITISH_POSTCODE = r"\b[a-z]{1,2}\d[a-z\d]? ?\d[a-z]{2}\b"


def find_place(text: str) -> Town | None:
    """The town named in `text`: of namesakes, the largest that fits any country or state given."""
    text = text[:LONGEST_ADDRESS]
    known = gazetteer()
    names = [*_chinese_names(text), *_latin_names(text)]
    towns = [name for name in names if name in known.towns]
    # "Washington" and "Mexico" say where a town is only when a town is named beside them.
    proper = [name for name in towns if name not in known.us_states and name not in known.countries]
    towns = proper or towns[-1:]
    areas = [name for name in names if name not in towns]
    states = {known.us_states[name] for name in areas if name in known.us_states}
    states |= set(re.findall(r"(?<=[a-z,] )[A-Z]{2}\b", text)) & set(known.us_states.values())
    countries = {known.countries[name] for name in areas if name in known.countries}
    if re.search(BRITISH_POSTCODE, text, re.IGNORECASE):
        countries.add("GB")

    def fits(town: Town) -> bool:
        if states and town.country == "US":
            return town.region in states
        return town.country in countries | states or not (countries or states)

    for name in towns:
        if fitting := [town for town in known.towns[name] if fits(town)]:
            return best_known(fitting, name)
    return None


def is_place_name(text: str) -> bool:
    """Whether the whole text is the name of a town, a country or a US state."""
    return _is_known(spelling(text))


def is_country_or_state(text: str) -> bool:
    known, name = gazetteer(), spelling(text)
    return name in known.countries or name in known.us_states


def is_large_city(text: str) -> bool:
    return any(town.population >= LARGE_CITY for town in gazetteer().towns.get(spelling(text), ()))


def is_town_and_state(text: str) -> bool:
    """Whether the whole text is a US town and the code of its own state, in either case."""
    name, _, state = spelling(text).rpartition(" ")
    towns = gazetteer().towns.get(name, ())
    return any(town.country == "US" and town.region == state.upper() for town in towns)


def is_sizeable_town(text: str) -> bool:
    """In a country where a town is written without its state."""
    return any(
        town.population >= SIZEABLE and not post(town.country).needs_region
        for town in gazetteer().towns.get(spelling(text), ())
    )


def _is_known(name: str) -> bool:
    known = gazetteer()
    return name in known.towns or name in known.countries or name in known.us_states


def _longest_names(parts: list[str], joiner: str) -> Iterator[tuple[str, int]]:
    """Known names from left to right, each with the position after it."""
    start = 0
    while start < len(parts):
        ends = range(min(len(parts), start + LONGEST_NAME), start, -1)
        end = next((end for end in ends if _is_known(joiner.join(parts[start:end]))), None)
        if end:
            yield joiner.join(parts[start:end]), end
        start = end or start + 1


def _chinese_names(text: str) -> list[str]:
    """Likeliest first: a Chinese address runs from the largest unit to the smallest."""
    found = [
        (not run.startswith("市", end), name)
        for run in HAN.findall(text)
        for name, end in _longest_names(list(run), "")
        if not HAN_STREET.match(run, end)
    ]
    return [name for _, name in sorted(found, key=lambda pair: pair[0])]


def _latin_names(text: str) -> list[str]:
    """Likeliest first: a Western address ends with its town."""
    found = []
    for part in re.split(r"[,\n;]", HAN.sub(",", text)):
        words = spelling(part).split()
        found += [
            name
            for name, end in _longest_names(words, " ")
            if not _STREET_WORDS.intersection(words[end : end + 1])
        ]
    return found[::-1]
