"""What the town, region, postcode and country of an address say about where it is."""

from dataclasses import dataclass

from reach_fulfillment.orders import Address

from .countries import countries_with, country_code, post, tidy_postcode
from .gazetteer import LARGE_CITY, Town, towns_named
from .regions import Region, may_have, regions_named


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

    def town_in(self, country: str, region: str | None) -> Town | None:
        """The gazetteer's town, if it can only be that one."""
        towns = self.named if self.has_state and not self.towns else self.towns
        towns = [town for town in towns if town.country == country]
        if len(towns) != 1:
            return None
        town = towns[0]
        if not region or any(each.holds(town) for each in self.regions):
            return town
        # Its region cannot be checked, so a village of the same name may be meant.
        alone = sum(each.country == country for each in towns_named(town.name)) == 1
        return town if town.population >= LARGE_CITY or (alone and country == "GB") else None


def weigh(address: Address, *, postcode_first: bool = False) -> Evidence:
    country, postcode = country_code(address.country), address.postcode
    towns = [town for town in towns_named(address.town) if country in (None, town.country)]
    among = frozenset([country] if country else [town.country for town in towns])
    regions = [r for r in regions_named(address.region, among) if country in (None, r.country)]
    if country == "GB" and not regions:
        regions = [r for r in regions_named(address.country, among) if r.country == country]
    if regions:
        towns = [town for town in towns if any(r.holds(town) is not False for r in regions)]
    possible = frozenset([country] if country else [region.country for region in regions])
    if not postcode:
        return Evidence(country, regions, towns, towns, possible, postcode_fits=True)

    forms = {
        each: form
        for each in possible or countries_with(postcode)
        if (form := tidy_postcode(postcode, each) if possible else postcode)
        and (post(each).postcode_first or not (postcode_first and postcode.isdecimal()))
        and (not regions or any(r.country == each and r.has(form) for r in regions))
    }
    fitting = [t for t in towns if t.country in forms and may_have(t, forms[t.country])]
    return Evidence(country, regions, towns, fitting, frozenset(forms) or possible, bool(forms))
