"""Whatever fails once a batch is stored, the rest of the batch goes on as if nothing had."""

import asyncio
from functools import partial
from types import SimpleNamespace

import pytest

from reach_bus import frames
from reach_bus.topology import Broker
from reach_core.db.migrate import migrate
from reach_core.db.pool import INDEX_LOOKUPS, open_pool
from reach_core.domain import audit
from reach_core.domain.callers import Caller
from reach_core.domain.unit import Change
from reach_core.store.rulebook import RuleBook
from reach_core.store.writer import Writer

STAGES = ["then", "answer", "send", "call", "tally"]


@pytest.fixture
async def pool(own_database):
    pool = await open_pool(await own_database(), 1, INDEX_LOOKUPS)
    await migrate(pool)
    yield pool
    await pool.close()


@pytest.mark.parametrize("stage", STAGES)
async def test_a_failure_after_the_commit_costs_the_others_nothing(pool, stage):
    names = ["before", "bad", "after"]
    decided, done = [], {each: {} for each in STAGES}

    def reach(here, name, value=None):
        if (here, name) == (stage, "bad"):
            raise OSError("which would pass for an outage")
        done[here][name] = value

    def decide(name, unit):
        decided.append(name)
        audit.record(unit, "someone", "test", name, "ok")
        unit.calls_to_run.append(SimpleNamespace(id=name, started_at=unit.now, lane=None))
        return object() if (stage, name) == ("answer", "bad") else {"amount": 10**20}

    def reply(queue, request_id, answer):
        send(queue, frames.reply_line(request_id, answer))

    send = partial(reach, "send")
    writer = Writer(
        "core",
        pool,
        RuleBook(pool, Broker("amqp://localhost")),
        send,
        lambda call, _: reach("call", call.id),
        str,
        SimpleNamespace(count=lambda _: reach("tally", "bad")),
    )
    for name in names:
        caller = Caller(name, "admin", name, 1, reply)
        writer.add(Change(partial(decide, name), then=partial(reach, "then", name), caller=caller))
    async with asyncio.timeout(30):
        await writer.do([Change(lambda _: None)])

    assert decided == names
    for name in ("before", "after"):
        assert name in done["then"] and name in done["call"]
        assert done["send"][name] == b'1\tok\t{"amount":100000000000000000000}'
    if stage == "answer":
        assert b"was carried out" in done["send"]["bad"]
