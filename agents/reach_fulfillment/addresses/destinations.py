"""Decide whether an address can be shipped to as it is. A look-up never changes its words."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

from reach_fulfillment.orders import CONTACT, PLACE, Address, Destination

from .countries import country_code, country_name, post, tidy_postcode
from .evidence import Evidence, weigh
from .gazetteer import LARGE_CITY, Town, towns_named
from .names import spelling
from .namesakes import best_known, obvious, with_villages
from .postcodes import district_of, is_zip_of
from .readings import Reading, lines_of, merit, readings
from .regions import region_of
from .words import STREET_WORDS, is_name, is_street

MOST_CANDIDATES = 6


@dataclass(frozen=True)
class Candidate:
    label: str  # what tells it from the others: "Perth, WA, Australia"
    destination: Destination


@dataclass(frozen=True)
class Unclear:
    reason: str  # a sentence about the address
    address: Address  # as far as it was understood
    candidates: tuple[Candidate, ...] = ()


def locate(given: str | Address, home: Collection[str] = ()) -> Destination | Unclear:
    """`home` holds the countries of the shop's warehouses, if they are known."""
    if isinstance(given, str):
        return _written(given, Address(), home)
    address = Address(**{part: value for part, value in given if _is_given(part, value)})
    line = address.address or one_line(address)
    country = country_code(address.country)
    if country and not address.town and address.street and not post(country).needs_town:
        address.town = address.region or country_name(country)
    if not address.town:
        # The whole address is in one field, with perhaps a postcode or a country in their own.
        words = f" {spelling(line)} "
        more = (getattr(address, part) for part in PLACE[1:])
        more = (part for part in more if part and f" {spelling(part)} " not in words)
        return _written(", ".join([line, *more]), address, home)
    address.address = line
    if not country:
        return judge(Reading(address), home, guess=False)
    found = _placed(address, country, weigh(address).town_in(country, address.postcode))
    postcode = address.postcode
    if postcode and post(country).needs_postcode and not tidy_postcode(postcode, country):
        reason = f'"{postcode}" is not a postcode of {country_name(country)}.'
        return Unclear(reason, address, (offer(found),))
    return found


def one_line(address: Address) -> str:
    parts = (getattr(address, part) or "" for part in PLACE)
    return ", ".join(line.strip() for part in parts for line in part.splitlines() if line.strip())


def judge(reading: Reading, home: Collection[str], *, guess: bool = True) -> Destination | Unclear:
    """With `guess` and no `home`, a town's name alone means its best-known bearer."""
    address = reading.address
    if not address.town:
        return Unclear("It names no town.", address)
    if address.country and not country_code(address.country):
        return Unclear(f'"{address.country}" is not a country.', address)
    facts = weigh(address, home, postcode_first=reading.postcode_first)
    if _is_us_hamlet(reading, facts):
        return _placed(address, "US", None)
    if reason := _objection(reading, facts, home):
        return Unclear(reason, address, _candidates(reading, facts, home))
    places = {town.country for town in facts.towns} or _by_postcode(reading, facts, home)
    if len(places) > 1 and not reading.postcode_first:
        # A town at home that is known to have the postcode outweighs one that only might.
        places = [c for c in places if c in home and district_of(address.postcode, c)] or places
    if facts.countries and len(places) == 1:
        [country] = places
        town = facts.town_in(country, address.postcode)
        bare = not (address.street or address.postcode)
        if town or not bare or any(each.is_county or facts.has_state for each in facts.regions):
            return _placed(address, country, town, named=bare)
    elif not address.postcode:
        if not facts.countries:
            facts = replace(facts, towns=with_villages(facts.towns, address.town, home))
        guessing = guess and facts.towns and not (home or address.street or facts.countries)
        town = best_known(facts.towns, spelling(address.town)) if guessing else None
        if town := town or obvious(facts.towns, home, has_street=bool(address.street)):
            return _placed(address, town.country, town, named=guess and not address.street)
    if len(facts.towns) > 1:
        reason = f"There is more than one {address.town}."
    else:
        reason = f"It does not say which country {address.town} is in."
    return Unclear(reason, address, _candidates(reading, facts, home))


def _is_us_hamlet(reading: Reading, facts: Evidence) -> bool:
    town, postcode = reading.address.town, reading.address.postcode
    if reading.stray or reading.postcode_first or any(t.country == "US" for t in facts.towns):
        return False
    if reading.address.region and not facts.regions:
        return False
    fits = facts.postcode_fits and "US" in facts.countries
    return bool(fits and town and postcode and is_zip_of(postcode, town))


def _by_postcode(reading: Reading, facts: Evidence, home: Collection[str]) -> Collection[str]:
    """Where an unknown town may be. The mere form of a postcode does not send a parcel abroad."""
    address = reading.address
    if facts.regions or facts.country:
        return facts.countries
    if len(facts.countries) == 1:
        return [c for c in facts.countries if c in home or district_of(address.postcode, c)]
    # Many countries have such numbers, so all of it must be written as it is at home.
    if reading.postcode_first or STREET_WORDS.isdisjoint(spelling(address.street or "").split()):
        return []
    likely = (each for each in facts.countries if each in home and not post(each).postcode_first)
    return [each for each in likely if district_of(address.postcode, each)]


def _written(text: str, given: Address, home: Collection[str]) -> Destination | Unclear:
    if not (found := readings(text)):
        line = ", ".join(lines_of(text)) or None
        return Unclear(
            "It does not read as an address.", given.model_copy(update={"address": line})
        )
    best, *others = sorted(found, key=lambda each: merit(each, home), reverse=True)
    outcome = judge(_beside(best, given), home)
    # "Lenham, Kent" is a village in England, or a part of a town in America.
    rivals = (
        judge(_beside(each, given), home)
        for each in others
        if each.address.town not in (None, best.address.town)
        and merit(each, home)[1] > merit(best, home)[1] - 1
    )
    rival = next((each for each in rivals if isinstance(each, Destination)), None)
    if not rival or (isinstance(outcome, Destination) and outcome.country == rival.country):
        return outcome
    facts = weigh(best.address)
    if (
        rival.country in home
        and not facts.countries
        and all(t.country not in home for t in facts.towns)
    ):
        return rival
    if isinstance(outcome, Unclear):
        return replace(outcome, candidates=(*outcome.candidates, offer(rival)))
    return Unclear(
        "It reads in two ways.", _beside(best, given).address, (offer(outcome), offer(rival))
    )


def _beside(reading: Reading, given: Address) -> Reading:
    """The reading, with what was given in fields of its own."""
    kept = {part: value for part, value in given if value and part in CONTACT}
    if any(getattr(reading.address, part) not in (None, value) for part, value in kept.items()):
        # Someone else is named in the street lines, so they stay there.
        others = [reading.address.name, reading.address.company]
        for part, gap in (("street", "\n"), ("address", ", ")):
            kept[part] = gap.join(filter(None, [*others, getattr(reading.address, part)]))
    if given.country and country_code(given.country):
        kept["country"] = given.country  # "CA" in its own field is not California
        if reading.address.region == given.country:
            kept["region"] = given.region
    return reading._replace(address=reading.address.model_copy(update=kept))


def _objection(reading: Reading, facts: Evidence, home: Collection[str]) -> str | None:
    address = reading.address
    town, region, postcode = address.town or "", address.region, address.postcode
    if reading.stray:
        return f'"{reading.stray}" does not fit the rest of it.'
    if address.country and not facts.regions and weigh(Address(region=region)).has_state:
        return f"{region} is not in {address.country}."
    if postcode and not facts.postcode_fits:
        return f'"{postcode}" is not a postcode of {region or address.country or town}.'
    if facts.towns:
        return _doubt_of_known(reading, facts, home)

    famous = any(each.population >= LARGE_CITY for each in towns_named(town))
    area = facts.regions or facts.country
    elsewhere = any(each.country in facts.countries for each in facts.named)
    vague = famous or (facts.named and len(facts.countries) > 1)
    if postcode and (elsewhere or (vague and not area)):
        return f'"{postcode}" does not seem to be a postcode of {town}.'
    if area and famous:
        return f"{town} does not seem to be in {region or address.country}."
    if area and not (address.street or postcode):
        return f'"{town}" is not a known town.'
    twofold = not (postcode or facts.country) and country_code(region) not in {
        None,
        *facts.countries,
    }
    if twofold and facts.countries.isdisjoint(home):
        return f"{region} may be a state or a country."
    return None


def _doubt_of_known(reading: Reading, facts: Evidence, home: Collection[str]) -> str | None:
    address, town = reading.address, facts.towns[0]
    if facts.regions or facts.country:
        return None
    if address.region and not address.postcode and len(facts.towns) > 1:
        return f'"{address.region}" is not a known region.'
    if address.postcode:
        # "Berlin 05602" is written as in Vermont, not as in Germany.
        odd = not reading.postcode_first and any(
            post(town.country).postcode_first or district_of(address.postcode, each)
            for each in facts.countries.intersection(home)
        )
        if odd and all(each.country not in home for each in facts.towns):
            return f"It does not say which country {address.town} is in."
    elif not address.street:
        area = weigh(Address(town=address.town, region=address.town))
        country = country_code(address.town)
        if country != town.country and (country or (area.has_state and not area.named)):
            return f"{address.town} may be a town, or a state or country."
        small = all(each.population < LARGE_CITY for each in facts.towns)
        if small and not home and len(facts.towns) == 1 and not is_name(address.town or ""):
            return f'"{address.town}" may be a town, or just a word.'
    return None


def _candidates(reading: Reading, facts: Evidence, home: Collection[str]) -> tuple[Candidate, ...]:
    address = reading.address
    if reading.stray and not (address.street and is_street(address.street)):
        return ()
    towns = sorted(facts.towns, key=lambda town: (town.country not in home, -town.population))
    found = [
        offer(_placed(address, town.country, town, named=not address.street), region_of(town))
        for town in towns[:MOST_CANDIDATES]
    ]
    # It may be a hamlet that the gazetteer lacks.
    likely: Iterable[str] = facts.countries
    if len(facts.countries) != 1:
        unplaced = not facts.countries and is_name(address.town or "?")
        likely = [each for each in home if each in facts.countries or unplaced]
    for country in sorted(set(likely) - {town.country for town in towns}):
        found.append(offer(_placed(address, country, None)))
    return tuple(found)


def _placed(
    address: Address, country: str, town: Town | None, *, named: bool = False
) -> Destination:
    """`named` is for a name with no address round it, where the gazetteer's spelling says more."""
    parts = dict(address) | {"country": country}
    if town:
        parts |= {"latitude": town.latitude, "longitude": town.longitude}
        parts |= {"town": town.name} if named else {}
    elif district := district_of(address.postcode, country):
        parts |= {"latitude": district.latitude, "longitude": district.longitude}
    return Destination(**parts)


def offer(place: Destination, region: str | None = None) -> Candidate:
    parts = [place.town, place.region or region, country_name(place.country)]
    return Candidate(", ".join(filter(None, parts)), place)


def _is_given(part: str, value: object) -> bool:
    return part in Address.model_fields and isinstance(value, str) and bool(value.strip())
