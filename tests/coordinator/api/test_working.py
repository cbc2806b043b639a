"""An agent over HTTP has the guarantees of any other."""

import asyncio

import pytest

from reach_contracts.names import new_id
from reach_coordinator.testing import eventually


class Replica:
    def __init__(self, client):
        self.client, self.session = client, new_id()

    async def post(self, path, **body):
        return (await self.client.post(f"/api/work/{path}", json=body)).json()

    async def claim(self, wait=True):
        return await self.post("claim", session=self.session, wait=wait)

    async def take(self):
        [delivery] = await eventually(self.claim)
        return delivery

    async def beat(self, *deliveries):
        steps = [each["step"] for each in deliveries]
        return await self.post("heartbeat", session=self.session, steps=steps)

    async def call(self, delivery, tool, text):
        return await self.post("call", step=delivery["step"], tool=tool, args={"text": text})

    async def finish(self, delivery, to="done", **data):
        move = {"to": to, "data": data, "entered": delivery["entered"]}
        return (await self.post("commit", step=delivery["step"], move=move))["outcome"]


@pytest.fixture
def replica(http):
    return Replica(http["agent"])


@pytest.fixture
async def task(stack):
    return await stack.reach.submit("job", {"n": 1})


async def test_a_step_is_claimed_by_one_replica_and_committed_once(stack, http, task):
    replicas = [Replica(http["agent"]) for _ in range(4)]
    claims = await asyncio.gather(*(each.claim(wait=False) for each in replicas))
    [delivery] = [each for claim in claims for each in claim]
    assert (delivery["event"]["type"], delivery["event"]["data"]) == ("job.new", {"n": 1})
    assert [await replicas[0].finish(delivery) for _ in range(2)] == ["stored", "late"]
    assert [each.to for each in (await stack.reach.task(task.id)).history] == ["new", "done"]


async def test_a_named_call_stays_the_same_call_in_a_rerun(stack, http, replica, task):
    async def note(delivery, text):
        call = {"step": delivery["step"], "tool": "note", "args": {"text": text}, "name": "n"}
        return await replica.post("call", **call)

    first = await note(delivery := await replica.take(), "as first worded")
    await replica.post("commit", step=delivery["step"], error="try again")
    again = await note(delivery := await replica.take(), "reworded")
    assert (again["id"], again["replayed"]) == (first["id"], True)
    assert await replica.finish(delivery) == "stored"


async def test_a_step_parks_on_a_child_an_event_and_the_time(stack, replica):
    await replica.post("hello", patterns=["job.new"])
    task = await stack.reach.submit("job", {}, test=True)

    async def ask(delivery):
        wanted = {
            "reach.delegate": {"workflow": "order", "data": {"n": 1}},
            "reach.wait": {"types": ["door.opened"]},
            "reach.sleep": {"seconds": 600},
        }
        step = delivery["step"]
        return await asyncio.gather(
            *(replica.post("call", step=step, tool=t, args=args) for t, args in wanted.items())
        )

    waits = await ask(delivery := await replica.take())
    assert [each["reason"] for each in waits] == ["child", "event", "sleeping"]
    parked_on = [each["parked_on"][0] for each in waits]
    await replica.post("commit", step=delivery["step"], parked_on=parked_on)
    [child] = await stack.reach.tasks(parent_id=task.id)
    await stack.reach.cancel(child.id)
    await stack.reach.inject("door.opened", {"door": 2}, task_id=task.id)
    await stack.reach.elapse(task.id, 600)

    ended, event, slept = await ask(delivery := await replica.take())
    assert (ended["data"]["id"], ended["data"]["state"]) == (child.id, "cancelled")
    assert (event["data"]["data"], slept["data"]) == ({"door": 2}, None)
    assert await replica.finish(delivery) == "stored"


async def test_alike_and_renames_reach_the_core(stack, http, replica, task):
    delivery = await replica.take()
    asked = await replica.post(
        "call", step=delivery["step"], tool="reach.ask", args={"question": "Well?"}
    )
    verdict = {"decision": "reject", "alike": True}
    refusal = await http["admin"].post(f"/api/inbox/{asked['item_id']}/decide", json=verdict)
    assert "only conflicts" in refusal.text
    await stack.reach.cancel(task.id)

    body = {"config": stack.config.as_written(), "renames": {"job.new": "open"}}
    assert "cannot rename 'job.new'" in (await http["admin"].put("/api/config", json=body)).text


async def test_a_silent_replica_loses_its_step_and_is_late_with_all(stack, http, replica, task):
    first = await replica.take()
    await replica.call(first, "note", "before the silence")
    other = Replica(http["agent"])
    second = await other.take()
    assert await replica.beat(first) == [first["step"]]
    assert (await replica.call(first, "note", "late"))["error"]["code"] == "late_attempt"
    assert await replica.finish(first, by="first") == "late"
    assert (await other.call(second, "note", "before the silence"))["replayed"]
    assert await other.finish(second, by="second") == "stored"
    assert (await stack.reach.task(task.id)).data["by"] == "second"
    assert stack.lines("notes").count("before the silence") == 1
    assert "late" not in stack.lines("notes")


async def test_heartbeats_keep_a_step_beyond_a_lease(http, replica, task):
    delivery, other = await replica.take(), Replica(http["agent"])
    for _ in range(5):  # each claim waits for a second
        assert await asyncio.gather(replica.beat(delivery), other.claim()) == [[], []]
    assert await replica.finish(delivery) == "stored"


async def test_a_step_parks_on_an_approval_and_comes_back(stack, http, replica, task):
    delivery = await replica.take()
    waiting = await replica.call(delivery, "pay", "approved")
    await replica.post("commit", step=delivery["step"], parked_on=waiting["parked_on"])
    assert [step.status for step in (await stack.reach.task(task.id)).steps] == ["parked"]
    assert "approved" not in stack.lines("notes")
    decide = f"/api/inbox/{waiting['item_id']}/decide"
    await http["operator"].post(decide, json={"decision": "approve"})
    again = await replica.take()
    assert again["attempt"] == 1
    assert (await replica.call(again, "pay", "approved"))["data"] == {"noted": "approved"}
    assert await replica.finish(again) == "stored"
    assert stack.lines("notes").count("approved") == 1


async def test_a_move_that_the_workflow_forbids_is_refused(replica, task):
    assert await replica.finish(await replica.take(), to="nowhere") == "refused"


@pytest.mark.parametrize("step", [{"task_id": "\0"}, {"seq": 10**30}, {"lease": -(10**30)}])
async def test_a_made_up_step_is_never_a_server_error(http, step):
    step = {"task_id": new_id(), "seq": 1, "lease": 1} | step
    for path, body in {
        "commit": {"step": step},
        "call": {"step": step, "tool": "fail"},
        "heartbeat": {"session": "odd", "steps": [step]},
    }.items():
        response = await http["agent"].post(f"/api/work/{path}", json=body)
        assert response.status_code < 500
        assert "internal" not in response.text
