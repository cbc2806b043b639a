import asyncio

import pytest

from reach_bus.topology import Broker
from reach_contracts.config import Config
from reach_contracts.errors import ReachError
from reach_core.domain.rules import Rules
from reach_core.domain.tasks.backlog import downstream
from reach_core.server.pace import MOST_OPEN_QUERIES, Pace


def test_work_reaches_the_agents_of_its_later_states_emits_and_children_and_no_others():
    workflow = {"start": "new", "states": {"new": ["done"], "done": []}}
    agents = {
        "first": {"may_subscribe": ["order.new"], "may_emit": ["mail.*"], "may_spawn": ["parcel"]},
        "last": {"may_subscribe": ["order.done"]},
        "mailer": {"may_subscribe": ["*.queued"], "may_emit": ["mail.queued"]},
        "packer": {"may_subscribe": ["parcel.new"]},
        "choosy": {"may_subscribe": ["#"]},
    }
    workflows = dict.fromkeys(["order", "parcel", "refund"], workflow)
    config = Config.model_validate({"workflows": workflows, "agents": agents})
    rules = Rules(1, config, {"choosy": ["refund.*"]}, Broker("amqp://localhost"))
    assert downstream(rules, "order", "") == {"first", "last", "mailer", "packer"}
    assert downstream(rules, "refund", "") == {"choosy"}
    assert downstream(rules, "", "text.queued") == {"mailer"}


def test_by_default_a_burst_of_100_000_submits_and_waits_passes_and_a_flood_is_held_to_the_rate():
    pace, rate = Pace(), Config().core.max_request_rate
    assert all(pace.allows("ann", rate, 0) for _ in range(199_999))
    passed = sum(pace.allows("ann", rate, tick / 50_000) for tick in range(50_000))
    assert passed == pytest.approx(rate, abs=5)
    assert pace.allows("bob", rate, 1)


async def test_a_sender_with_too_many_open_queries_is_refused_until_some_are_answered():
    pace = Pace()
    queries = [pace.in_turn("ann", asyncio.sleep(0)) for _ in range(MOST_OPEN_QUERIES)]
    with pytest.raises(ReachError, match="try later"):
        pace.in_turn("ann", asyncio.sleep(0))
    await pace.in_turn("bob", asyncio.sleep(0))
    for query in queries:
        await query
    await pace.in_turn("ann", asyncio.sleep(0))
