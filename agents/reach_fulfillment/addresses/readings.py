"""Split a written address into its parts: try each way, and keep the one that explains most."""

import re
import unicodedata
from collections.abc import Collection, Iterator
from typing import NamedTuple

from reach_fulfillment.orders import CONTACT, Address

from .chinese import chinese_parts
from .countries import countries_with, country_code
from .evidence import weigh
from .gazetteer import LARGE_CITY, towns_named
from .names import HAN, spelling
from .places import LONGEST_ADDRESS, LONGEST_NAME
from .recipients import take_leading, take_marked
from .regions import regions_named
from .words import LEADING_WORDS, ROAD, STREET_WORDS, is_name, is_prose, is_street

Parts = dict[str, str]
Lines = list[list[str]]

_BREAK = re.compile(r"[,;，；。\r\n]")
_ACROSS_A_CITY = 0.5  # degrees
_COMPASS = {"n", "s", "e", "w", "ne", "nw", "se", "sw"}


class Reading(NamedTuple):
    address: Address
    postcode_first: bool = False
    stray: str | None = None  # words that are no part of an address


def readings(text: str) -> list[Reading]:
    """Every way to read the text. There is none if its end is not a place."""
    if len(text) > LONGEST_ADDRESS:
        return []
    recipient, text = take_marked(unicodedata.normalize("NFC", text))
    lines = lines_of(text)
    if HAN.search(text) and (parts := chinese_parts(lines)):
        return [Reading(Address(**parts | recipient))]
    found = (_reading(lines, rest, tail, recipient) for rest, tail in _tails(_words(lines), {}))
    return [each for each in found if each]


def merit(reading: Reading, home: Collection[str] = ()) -> tuple[bool, float]:
    """How much is recognised. Parts that disagree still count, so that they are asked about."""
    address = reading.address
    facts = weigh(address, home, postcode_first=reading.postcode_first)
    # A state outweighs a town: "Forks, Washington" is not in the capital.
    points: float = 2 * bool(facts.named) + bool(facts.country)
    points += (2.5 if facts.has_state else 1.1) * bool(address.region and facts.regions)
    if address.postcode:
        agrees = facts.postcode_fits and (facts.towns or not facts.named)
        points += 2 if agrees else -0.5 if reading.postcode_first else 0
        points += 0.2 * (len(countries_with(address.postcode)) == 1)
    return bool(address.town), points


def recipient_in(text: str) -> set[str]:
    """Which parts of a recipient a written address gives."""
    best = max(readings(text), key=merit, default=Reading(Address()))
    return {part for part in CONTACT if getattr(best.address, part)}


def lines_of(text: str) -> list[str]:
    visible = re.sub(r"[\x00-\x09\x0b\x0c\x0e-\x1f\x7f\u200b-\u200f\ufeff]", " ", text)
    lines = (" ".join(line.split()) for line in _BREAK.split(visible.strip().rstrip(".!")))
    return [line for line in lines if spelling(line)]


def _words(lines: list[str]) -> Lines:
    return [line.split() for line in lines]


def _tails(lines: Lines, tail: Parts) -> Iterator[tuple[Lines, Parts]]:
    """Take parts off the end. Only a postcode stands before the town."""
    yield lines, tail
    if not lines:
        return
    *above, line = lines
    for size in range(min(len(line), LONGEST_NAME), 0, -1):
        head, words = line[:-size], " ".join(line[-size:])
        for part in _kinds(words, head, tail, last=not (above or head)):
            yield from _tails([*above, head] if head else above, {part: words.strip("()- ")} | tail)


def _kinds(words: str, head: list[str], tail: Parts, *, last: bool) -> Iterator[str]:
    after_unit = head and spelling(head[-1]) in LEADING_WORDS
    if "postcode" not in tail and not after_unit and _is_postcode(words.split()):
        yield "postcode"
    if "town" in tail or not spelling(words):
        return
    if _may_be_town(words, head) and (tail or not is_prose(words)):
        yield "town"
    if "region" in tail or (last and not tail and len(words) > 3 and _is_only_town(words)):
        return
    if regions_named(words, None):
        yield "region"
    # "and", "can" and "per" are three-letter codes too.
    if "country" not in tail and country_code(words) and (words.isupper() or not _is_word(words)):
        yield "country"


def _is_postcode(words: list[str]) -> bool:
    code = " ".join(words)
    return bool(len(code) <= 12 and re.search(r"\d", code) and countries_with(code))


def _is_word(words: str) -> bool:
    return len(words) <= 3 and words.lower() not in {"uk", "gb", "us", "usa", "nz", "uae"}


def _is_only_town(words: str) -> bool:
    return bool(towns_named(words)) and not (_is_state(words) or country_code(words))


def _is_state(words: str) -> bool:
    return weigh(Address(region=words)).has_state


def _may_be_town(words: str, head: list[str]) -> bool:
    name = spelling(words)
    first, known = name.split()[0], towns_named(words)
    if not known:
        if re.search(r"\d", name) or ROAD.search(name) or first in LEADING_WORDS or is_prose(words):
            return False
        if len(name) < 2 + name.isascii() or country_code(words) or _is_state(words):
            return False
    if not head:
        return True
    # With no comma before it, the street must plainly have ended.
    before = [spelling(word) for word in head]
    worded = before[-1] in STREET_WORDS or (before[-1] in _COMPASS and len(before) > 2)
    numbered = re.search(r"\d(?!st|nd|rd|th)\w?$", before[-1]) or _is_postcode(head[-2:])
    if numbered or (worded and len(before) > 1 and not before[-2].isdecimal()):
        return bool(known) or first not in _COMPASS | STREET_WORDS - {"st"}
    open_ended = len(before) > 1 and before[0].isdecimal() and STREET_WORDS.isdisjoint(before[2:])
    return bool(known and open_ended and head[-1].istitle() and before[-1] not in LEADING_WORDS)


def _reading(written: list[str], rest: Lines, tail: Parts, recipient: Parts) -> Reading | None:
    front = [" ".join(words) for words in rest]
    cut = bool(front) and front[-1] != written[len(front) - 1]
    if cut and (front[-1].isdecimal() or not is_street(front[-1]) or not _ends_street(tail)):
        return None
    if front and "town" not in tail and (not is_street(front[-1]) or towns_named(front[-1])):
        return None
    if "region" in tail and not _is_region(tail):
        return None
    parts = dict(recipient)
    street = take_leading(front, parts)
    address = Address(
        address=", ".join(written[len(front) - len(street) :]),
        street="\n".join(street) or None,
        **parts | tail,
    )
    first = list(tail)[:2] == ["postcode", "town"]
    return Reading(address, first, _stray(street) or _other_city(street, address))


def _ends_street(tail: Parts) -> bool:
    """Only a town or a postcode can: "12 Albert Ct" is not in Connecticut."""
    return "town" in tail or list(tail)[:1] == ["postcode"]


def _is_region(tail: Parts) -> bool:
    """Many districts bear a town's name: in "Headingley, Leeds", Leeds is the town."""
    facts = weigh(
        Address(town=tail.get("town"), region=tail["region"], country=tail.get("country"))
    )
    if not facts.regions:
        return _is_state(tail["region"])  # of another country than the one named, so ask
    towns = {town.country for town in towns_named(tail["region"])}
    repeated = spelling(tail["region"]) == spelling(tail.get("town", ""))
    return facts.has_state or repeated or any(r.country not in towns for r in facts.regions)


def _stray(lines: list[str]) -> str | None:
    """Beside a street, any name is a locality. With none, it must be written as a name."""
    has_street = any(map(is_street, lines))
    for line in lines:
        if is_prose(line) or not (has_street or (is_name(line) and not towns_named(line))):
            return line
    return None


def _other_city(lines: list[str], address: Address) -> str | None:
    """A large city may stand before the town only as a part of it: "Islington, London"."""
    towns = towns_named(address.town)
    for line in lines if not (towns and address.postcode) else ():
        cities = [city for city in towns_named(line) if city.population >= LARGE_CITY]
        apart = (
            abs(city.latitude - town.latitude) + abs(city.longitude - town.longitude)
            for city in cities
            for town in towns
        )
        if cities and not any(degrees < _ACROSS_A_CITY for degrees in apart):
            return line
    return None
