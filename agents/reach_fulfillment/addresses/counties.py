"""Roughly where Britain's counties lie, from the towns that are listed in each."""

import json
import math
from functools import cache
from importlib.resources import files
from typing import Any

from .gazetteer import Town

Point = tuple[float, float]  # kilometres north and east

# People still write counties that borders have since moved past: "Bromley, Kent".
_MARGIN_KM = 20
# The wider a county is, the further its villages are from a listed town.
_SHARE_OF_WIDTH = 0.15
_FROM_A_CENTRE_KM = 90


def may_lie_in(town: Town, units: tuple[str, ...]) -> bool:
    """`units` are the ISO 3166-2 codes that make up a county."""
    here = _point(town.latitude, town.longitude)
    areas = map(_area, units)
    return any(not at or min(math.dist(here, p) for p in at) < reach for at, reach in areas)


@cache
def _area(unit: str) -> tuple[list[Point], float]:
    """Its points, and how far it reaches from them. One that the data lacks has none."""
    folder = files("countrystatecity_countries") / "data" / "by-country" / "GB"
    listed = folder / "states" / unit / "cities.json"
    if listed.is_file() and (towns := _points(json.loads(listed.read_bytes()))):
        width = max(math.dist(one, other) for one in towns for other in towns)
        return towns, _MARGIN_KM + _SHARE_OF_WIDTH * width
    units = json.loads((folder / "states.json").read_bytes())
    return _points([each for each in units if each["state_code"] == unit]), _FROM_A_CENTRE_KM


def _points(rows: list[dict[str, Any]]) -> list[Point]:
    return [_point(float(r["latitude"]), float(r["longitude"])) for r in rows if r["latitude"]]


def _point(latitude: float, longitude: float) -> Point:
    return 111 * latitude, 111 * longitude * math.cos(math.radians(latitude))
