"""Calls that were granted while a connector loaded do not all leave as it ends."""

import asyncio
import time
from datetime import UTC, datetime
from decimal import Decimal
from types import SimpleNamespace

from reach_bus.topology import Broker
from reach_contracts.config import Config
from reach_core.connectors.http.connector import HttpConnector
from reach_core.domain.limits.lanes import lane_of
from reach_core.domain.rows import OpenCall
from reach_core.domain.rules import Rules
from reach_core.jobs.runner import Runner
from tests.core.domain.machine.core import NO_AUDIENCE, NO_TALLY

TOOL = {"kind": "http", "method": "POST", "url": "http://127.0.0.1:1/", "limits": ["shop"]}
CONFIG = Config.model_validate({"limits": {"shop": {"rate": "200/s"}}, "tools": {"note": TOOL}})
RULES = Rules(1, CONFIG, {}, Broker("amqp://localhost"))


def granted(id):
    now = datetime.now(UTC)
    facts = (id, None, "a", None, None, "note", "write", False, "", now, "{}", None)
    call = OpenCall(*facts, 0, Decimal(0), id, None, 2, started_at=now)
    call.lane = lane_of(RULES, call, None, None)
    return call


async def test_calls_that_waited_for_a_load_go_back_in_line():
    sent, stored = [], []

    async def run(config, tool, invocation):
        sent.append(invocation)

    connectors = SimpleNamespace(warm_up=HttpConnector().warm_up, run=run)
    rules = SimpleNamespace(current=RULES)
    runner = Runner(
        rules, connectors, lambda change, *_: stored.append(change), NO_TALLY, None, NO_AUDIENCE
    )
    half_a_second_ago = time.monotonic() - 0.5
    await asyncio.gather(*(runner._run(granted(str(n)), half_a_second_ago) for n in range(100)))
    assert (len(sent), len(stored)) == (0, 100)

    await runner._run(granted("on time"), time.monotonic())
    assert len(sent) == 1
