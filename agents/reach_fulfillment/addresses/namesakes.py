"""Which of the towns of one name a shop's clerk would take without hesitating."""

from collections.abc import Collection, Sequence

from .countries import language_of, post
from .gazetteer import LARGE_CITY, Town, villages_named
from .names import spelling

FAR_LARGER = 3
SIZEABLE = 40_000  # Perth in Scotland is; Paris in Texas is not
WELL_KNOWN = 15_000
WORLD_CITY = 1_000_000
# A smaller place may be a word or a first name that only happens to be on the map: Home, Keith.
LEAST_ALONE = 10_000
LEAST_WITH_STREET = 2_500


def with_villages(towns: Sequence[Town], name: str, home: Collection[str]) -> list[Town]:
    """Villages at home count, unless a sizeable town there overshadows them."""
    if any(town.country in home and town.population >= SIZEABLE for town in towns):
        return list(towns)
    return [*towns, *villages_named(name, home)]


def obvious(towns: Sequence[Town], home: Collection[str], *, has_street: bool) -> Town | None:
    near = [town for town in towns if town.country in home]
    far = foremost([town for town in towns if town.country not in home])
    largest = max((town.population for town in near), default=0)
    if largest < LEAST_WITH_STREET:
        return far if far and (far.population >= LARGE_CITY or not home) else None
    if far and far.population >= WORLD_CITY and largest < SIZEABLE:
        return None if has_street else far
    # At home in two countries of one language, a clerk knows the small towns of neither.
    twofold = len(set(map(language_of, home))) < len(set(home))
    if not has_street and largest < (SIZEABLE if twofold else LEAST_ALONE):
        return None
    if largest < SIZEABLE and len({town.country for town in near}) > 1:
        return None
    abroad = (town for town in towns if town not in near and town.population >= LARGE_CITY)
    if any(_weight(town) >= FAR_LARGER * max(map(_weight, near)) for town in abroad):
        return None
    town = foremost(near)
    return None if town and _has_a_twin(town, near) else town


def _has_a_twin(town: Town, towns: Sequence[Town]) -> bool:
    """Where addresses carry no state, every clerk knows both Bangors, though one is larger."""
    if town.population >= WORLD_CITY / 2 or post(town.country).needs_region:
        return False
    twins = [t for t in towns if (t.country, t.name) == (town.country, town.name) and t != town]
    return any(twin.population >= WELL_KNOWN for twin in twins)


def foremost(towns: Sequence[Town]) -> Town | None:
    """The only one, or one far larger than the rest together."""
    ranked = sorted(towns, key=_weight, reverse=True)
    rest = sum(map(_weight, ranked[1:]))
    return ranked[0] if ranked and _weight(ranked[0]) >= FAR_LARGER * rest else None


def _weight(town: Town) -> float:
    """Where every address carries a state, people seldom name a town without it."""
    return town.population / (2 if post(town.country).needs_region else 1)


def best_known(towns: Sequence[Town], name: str) -> Town:
    """A town's own name outweighs another's former name, unless that one is far larger."""
    return max(towns, key=lambda t: t.population * (30 if spelling(t.name) == name else 1))
