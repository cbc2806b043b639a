"""With no `timeout`, a run is given up only once it has made no call for a long time."""

import pytest

from reach_agents import Client
from reach_contracts.events import StepRef
from reach_contracts.names import new_id
from reach_contracts.requests.working import Call, Claim, Heartbeat
from reach_contracts.status import Process
from reach_coordinator.testing import Stack, eventually

CONFIG = """
core.lease = "1h"
workflows.job = { start = "new", states = { new = ["done"], done = [] } }
tools.quick = { kind = "shell", argv = ["true"], effect = "read" }
tools.slow = { kind = "shell", argv = ["sleep", "20"], effect = "read", timeout = "1m" }
agents.plain = { attempts = 1, may_subscribe = ["job.new"], may_call = ["*"] }
agents.patient = { attempts = 1, may_subscribe = ["job.new"], timeout = "2h" }
"""
PROCESS = Process(host="here", pid=1)


@pytest.fixture
async def stack(services, tmp_path):
    async with Stack(services, tmp_path, {"reach.toml": CONFIG}) as stack:
        yield stack


async def test_only_idle_runs_of_an_agent_with_no_timeout_are_given_up(stack):
    for _ in range(4):
        await stack.reach.submit("job", {})
    async with (
        Client(await stack.url_of("plain")) as plain,
        Client(await stack.url_of("patient")) as patient,
    ):
        sessions = {patient: new_id(), plain: new_id()}
        held = {}
        for replica, session in sessions.items():
            claimed = await replica.send(Claim(session=session, process=PROCESS, limit=4))
            held[replica] = [each.step for each in claimed]
        never_called, called_long_ago, just_called, calling = held[plain]
        await plain.send(Call(tool="quick", args={}, step=called_long_ago))
        await stack.sql("UPDATE calls SET finished_at = finished_at - interval '16 minutes'")
        await plain.send(Call(tool="quick", args={}, step=just_called))
        slow = plain.send(Call(tool="slow", args={}, step=calling))
        await eventually(lambda: stack.sql("SELECT FROM open_calls"))

        await stack.sql("UPDATE steps SET lease = lease - $1", earlier := 16 * 60 * 10**6)
        for replica, session in sessions.items():
            steps = [
                StepRef(task_id=s.task_id, seq=s.seq, lease=s.lease - earlier)
                for s in held[replica]
            ]
            await replica.send(Heartbeat(session=session, process=PROCESS, steps=steps))
        await stack.reach.submit("job", {})  # by when what the heartbeats began is stored
        await eventually(lambda: stack.sql("SELECT FROM inbox OFFSET 1"))
        slow.cancel()

    items = await stack.reach.inbox()
    assert {each.task_id for each in items} == {never_called.task_id, called_long_ago.task_id}
    assert all("15 minutes" in e.summary and "agents.plain.timeout" in e.summary for e in items)
