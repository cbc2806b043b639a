"""The account's carriers and services, under the names that plans and customers see."""

import time
from collections import Counter
from dataclasses import dataclass

from reach_agents import ToolError

from .answers import Carriers
from .api import send

_FRESH_SECONDS = 300


@dataclass(frozen=True)
class Service:
    carrier: str
    name: str
    carrier_id: str
    code: str


@dataclass(frozen=True)
class Account:
    services: list[Service]
    outages: list[str]  # why some carriers may be missing
    read_at: float


_account: Account | None = None


async def account() -> Account:
    global _account
    if not _account or _account.outages or time.monotonic() - _account.read_at > _FRESH_SECONDS:
        listed = await send("GET", "/v1/carriers", Carriers)
        if not (listed.carriers or listed.errors):
            raise ToolError("not_configured", "connect a carrier in ShipEngine's dashboard; retry")
        outages = [problem.message for problem in listed.errors]
        _account = Account(_services(listed), outages, time.monotonic())
    return _account


def _services(listed: Carriers) -> list[Service]:
    """A label is bought by these names, so namesakes are told apart by their ids."""
    accounts = Counter(carrier.friendly_name for carrier in listed.carriers)
    services = []
    for carrier in listed.carriers:
        shown = _distinct(carrier.friendly_name, carrier.carrier_id, accounts)
        names = {each.service_code: each.name for each in carrier.services}
        counts = Counter(names.values())
        services += [
            Service(shown, _distinct(name, code, counts), carrier.carrier_id, code)
            for code, name in names.items()
        ]
    return services


def _distinct(name: str, code: str, counts: Counter[str]) -> str:
    return name if counts[name] == 1 else f"{name} ({code})"
