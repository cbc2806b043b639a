"""Which of the towns of one name a shop's clerk would take without hesitating."""

from collections.abc import Collection, Sequence

from .countries import language_of
from .gazetteer import LARGE_CITY, Town
from .names import spelling

FAR_LARGER = 3
SIZEABLE = 40_000  # Perth in Scotland is; Paris in Texas is not
WORLD_CITY = 1_000_000


def obvious(towns: Sequence[Town], home: Collection[str]) -> Town | None:
    near = [town for town in towns if town.country in home]
    far = foremost([town for town in towns if town.country not in home])
    if not near:
        return far if far and (far.population >= LARGE_CITY or not home) else None
    largest = max(town.population for town in near)
    if far and far.population >= WORLD_CITY and largest < SIZEABLE:
        return far
    # The gazetteer lacks villages: its small Ludlow is American, but England has one too.
    if largest < SIZEABLE and len(set(map(language_of, home))) < len(set(home)):
        return None
    abroad = max((town.population for town in towns if town not in near), default=0)
    return None if abroad >= max(LARGE_CITY, FAR_LARGER * largest) else foremost(near)


def foremost(towns: Sequence[Town]) -> Town | None:
    """The only one, or one far larger than the rest together."""
    ranked = sorted(towns, key=lambda town: -town.population)
    rest = sum(town.population for town in ranked[1:])
    return ranked[0] if ranked and ranked[0].population >= FAR_LARGER * rest else None


def best_known(towns: Sequence[Town], name: str) -> Town:
    """A town's own name outweighs another's former name, unless that one is far larger."""
    return max(towns, key=lambda t: t.population * (30 if spelling(t.name) == name else 1))
