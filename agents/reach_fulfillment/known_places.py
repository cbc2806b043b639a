"""The place that a copy of an order means. A file may give less of it than is known already."""

import re
import unicodedata
from typing import Any

from reach_fulfillment.addresses.countries import country_code
from reach_fulfillment.addresses.regions import Region, regions_named
from reach_fulfillment.orders import CONTACT, PLACE
from reach_fulfillment.submissions import Details, Submission, parts_of

Place = dict[str, Any]

_SPELT_MANY_WAYS = ("region", "country")


def place_of(copy: Details) -> Place:
    place = {k: v for k, v in parts_of(copy.destination).items() if k not in CONTACT}
    return place if place.keys() & {"town", "address"} else {}


def completed(copy: Submission, present: Place, past: list[Place]) -> Place:
    """With the parts that it leaves out, if it agrees with a known place in all that it gives."""
    place, one_line = place_of(copy), bool(copy.sale and copy.sale.one_street_line)
    if not (place and present):
        return place
    stated = _stated(place)
    if _agrees(stated, present, one_line):
        return present if "address" in stated else stated | present
    if "town" in place and "town" not in present and _is_respelt(written(present), place):
        return present
    firm = {k: v for k, v in stated.items() if k not in _SPELT_MANY_WAYS}
    if firm and not _agrees(firm, present, one_line):
        place = next((each for each in reversed(past) if _agrees(firm, each, one_line)), place)
    if one_line and "street" in present and _same("street", place, present, one_line):
        return place | {"street": present["street"]}
    return place


def is_thinner(place: Place, known: Place, *, dated: bool) -> bool:
    """Whether it lacks what a label needs. A storefront's own copy may truly have no postcode."""
    if has_street(known) and not has_street(place):
        return True
    lacks_postcode = "postcode" in known and "town" in place and "postcode" not in place
    return lacks_postcode and not dated and place.get("country") in (None, known.get("country"))


def written(place: Place) -> str:
    parts = [place.get(part) for part in PLACE] if "town" in place else [place.get("address")]
    return ", ".join(filter(None, parts)).replace("\n", ", ")


def plain(value: object) -> str:
    return " ".join(re.findall(r"\w+", unicodedata.normalize("NFKC", str(value)).casefold()))


def _stated(place: Place) -> Place:
    if "town" not in place:
        return {"address": place["address"]}
    # A table with only a country is given that country's largest city.
    guessed = "latitude" in place and not place.keys() & {"street", "postcode"}
    return {part: place[part] for part in (["country"] if guessed else PLACE) if part in place}


def _agrees(stated: Place, known: Place, one_line: bool) -> bool:
    if "address" not in stated:
        shared = stated.keys() & known.keys()
        return "town" in known and all(_same(part, stated, known, one_line) for part in shared)
    given, whole = (set(map(plain, written(each).split(","))) for each in (stated, known))
    drops_a_number = has_street(stated) and re.search(r"\d", "".join(whole - given))
    return given <= whole and (one_line or not drops_a_number)


def _is_respelt(line: str, place: Place) -> bool:
    """Whether the line is this place, with another name for its region or its country."""
    country = country_code(place.get("country"))
    if not country or plain(line) == plain(written(place)):
        return False

    def meanings(piece: str) -> set[Region | str | None]:
        named = regions_named(piece, frozenset([country]))
        return {plain(piece), country_code(piece), *named} - {None}

    given, known = ([each.strip() for each in text.split(",")] for text in (written(place), line))
    return len(given) == len(known) and all(
        meanings(one) & meanings(other) for one, other in zip(given, known, strict=True)
    )


def _same(part: str, place: Place, known: Place, one_line: bool) -> bool:
    given, whole = place.get(part, ""), known[part]
    if part == "postcode":  # a spreadsheet drops the noughts at its start
        given, whole = (plain(each).replace(" ", "").lstrip("0") for each in (given, whole))
    first_line = whole.partition("\n")[0] if one_line else whole
    return plain(given) in (plain(whole), plain(first_line))


def has_street(place: Place) -> bool:
    return "street" in place or bool(re.search(r"\d", place.get("address", "")))
