"""What the town, region, postcode and country of an address say about where it is."""

from collections.abc import Collection
from dataclasses import dataclass

from reach_fulfillment.orders import Address

from .countries import countries_with, country_code, post, tidy_postcode
from .gazetteer import Town, towns_named, villages_named
from .namesakes import foremost
from .postcodes import district_of, nearest, serves
from .regions import Region, regions_named


@dataclass(frozen=True)
class Evidence:
    country: str | None  # the one that is named
    regions: list[Region]  # what the region may be, in that country
    named: list[Town]  # the towns of that name in that country and region
    towns: list[Town]  # those of them that may have the postcode
    countries: frozenset[str]  # where region, postcode and country all fit; empty if none is given
    postcode_fits: bool

    @property
    def has_state(self) -> bool:
        """Whether the region is of the kind that every address there carries."""
        return any(post(region.country).needs_region for region in self.regions)

    def town_in(self, country: str, postcode: str | None) -> Town | None:
        """The gazetteer's town, unless a namesake may as well be meant."""
        towns = self.named if self.has_state and not self.towns else self.towns
        towns = [town for town in towns if town.country == country]
        district = district_of(postcode, country) if len(towns) > 1 else None
        return nearest(towns, district) if district and district.latitude else foremost(towns)


def weigh(
    address: Address, home: Collection[str] = (), *, postcode_first: bool = False
) -> Evidence:
    country, postcode = country_code(address.country), address.postcode
    towns = [town for town in towns_named(address.town) if country in (None, town.country)]
    among = frozenset([country] if country else [town.country for town in towns])
    regions = [r for r in regions_named(address.region, among) if country in (None, r.country)]
    if country == "GB" and not regions:
        regions = [r for r in regions_named(address.country, among) if r.country == country]
    possible = frozenset([country] if country else [region.country for region in regions])
    # Villages are looked for only where the rest of the address points.
    pointed = possible or (countries_with(postcode) if postcode else frozenset())
    few = len(pointed) <= (3 if possible else 1)
    towns += villages_named(address.town, pointed if few else pointed.intersection(home))
    if regions:
        towns = [town for town in towns if any(r.holds(town) is not False for r in regions)]
    if not postcode:
        return Evidence(country, regions, towns, towns, possible, postcode_fits=True)

    forms = {
        each: form
        for each in possible or countries_with(postcode)
        if (form := tidy_postcode(postcode, each) if possible else postcode)
        and (post(each).postcode_first or not (postcode_first and postcode.isdecimal()))
        and (not regions or any(r.country == each and r.has(form) for r in regions))
    }
    fitting = [t for t in towns if t.country in forms and serves(forms[t.country], t)]
    return Evidence(country, regions, towns, fitting, frozenset(forms) or possible, bool(forms))
