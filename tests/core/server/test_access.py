"""Every request, from a sender without the right; and what one agent can do to another's work."""

import contextlib

import pytest

from reach_agents import Client, ReachError
from reach_contracts.names import new_id
from reach_contracts.requests import REQUESTS
from reach_coordinator.testing import eventually
from tests.core.server.project import CONFIG, PROCESS, bodies, claimed_job, tables_with
from tests.core.server.wire import Wire, code

# Written out here, so that widening a request's `senders` by mistake fails a test.
RIGHTS = {
    "admin": "Apply Credentials CreateToken RevokeToken ListTokens Forget ForgetUser",
    "admin operator": """
        Submit Publish Inject Elapse GetRecording ListJournals Cancel Prioritize Pause Decide
        CreateTaskToken
        Retry
    """,
    "admin operator viewer": """
        AwaitTask GetTask ListTasks CountTasks ReadTransitions ListInbox ListAudit VerifyAudit
        GetLimits GetUsage GetConfig GetMetrics GetStatus GetOutlook ReadOutput
    """,
    "admin operator agent": "Call Withdraw",
    "agent": "GetEnv Hello Heartbeat Claim Commit Show",
    "admin operator viewer agent": "WhoAmI",
}
MAY_SEND = {op: roles.split() for roles, ops in RIGHTS.items() for op in ops.split()}
LOGINS = {"admin": "local", "operator": "clerk", "viewer": "auditor", "agent": "owner"}


@pytest.fixture(scope="module")
async def other(stack):
    async with Wire.open(await stack.url_of("other")) as wire:
        yield wire


def test_the_tables_here_cover_every_request():
    assert MAY_SEND.keys() == bodies().keys() == REQUESTS.keys()
    for op, body in bodies().items():
        REQUESTS[op].model_validate(body)


@pytest.mark.parametrize("by", ["login", "token"])
@pytest.mark.parametrize("role", LOGINS)
async def test_a_role_is_denied_exactly_the_requests_that_are_not_its_own(stack, admin, role, by):
    async with contextlib.AsyncExitStack() as exits:
        wire, token = admin, None  # a token must not borrow the rights of the login that carries it
        if by == "token":
            agent = "owner" if role == "agent" else None
            token = await stack.reach.create_token(f"as-{role}", role, agent=agent)
        else:
            url = await stack.url_of(LOGINS[role], "agent" if role == "agent" else "operator")
            wire = await exits.enter_async_context(Wire.open(url))
        replies = await wire.ask_all([(op, body, token) for op, body in bodies().items()])
    denied = {op for op, reply in zip(bodies(), replies, strict=True) if "not send" in str(reply)}
    assert denied == {op for op, roles in MAY_SEND.items() if role not in roles}
    assert "internal" not in map(code, replies)


async def test_a_denied_request_changes_nothing_and_is_audited(stack, owner, other):
    task, _ = await claimed_job(stack.reach, owner)
    before = await stack.reach.task(task.id)
    forbidden = [each for each in bodies(task.id).items() if "agent" not in MAY_SEND[each[0]]]
    replies = await other.ask_all(forbidden)
    assert {code(reply) for reply in replies} == {"denied"}
    assert task.id not in str(replies)

    async def audited():
        rows = await stack.reach.audit(actor="other", action="denial")
        return {row.subject for row in rows} >= {op for op, _ in forbidden}

    await eventually(audited)
    assert await stack.reach.task(task.id) == before


async def test_no_request_is_served_for_a_revoked_or_made_up_token(stack, admin):
    token = await stack.reach.create_token("leaver", "admin")
    assert code(await admin.ask("WhoAmI", {}, token)) == "ok"
    await stack.reach.revoke_token("leaver")
    for each in (token, "reach_made_up"):
        replies = await admin.ask_all([(op, body, each) for op, body in bodies().items()])
        assert {code(reply) for reply in replies} == {"unauthorized"}


async def test_a_login_removed_from_the_config_is_cut_off(stack):
    stack.write({"reach.toml": CONFIG + '[operators.leaver]\nrole = "admin"'})
    await stack.apply()
    url = await stack.url_of("leaver", "operator")
    async with Client(url, patience=0.5) as leaver:
        await eventually(lambda: leaver._rpc.connected)
        stack.write({"reach.toml": CONFIG})
        await stack.apply()
        with pytest.raises(
            ReachError, match=r"refused the login|no agent or operator|cannot reach"
        ):
            await leaver.submit("bill", {}, key="after-leaving")
        await eventually(lambda: not leaver._rpc.connected)
    assert not await stack.reach.tasks(key="after-leaving")


async def test_anothers_step_cannot_be_ended_used_or_taken_away(stack, owner, other):
    task, step = await claimed_job(stack.reach, owner)
    [(session,)] = await stack.sql("SELECT holder FROM steps WHERE task_id = $1", task.id)
    theirs = {"session": session, "process": PROCESS}
    move = {"to": "done", "data": {}, "entered": 1}
    for ending in ({"move": move}, {"error": "no"}, {"parked_on": [new_id()]}, {"unhandled": True}):
        assert (await other.ask("Commit", {"step": step} | ending))["ok"] == "late"
    call = {"tool": "post", "args": {"text": "stolen"}, "step": step}
    assert code(await other.ask("Call", call)) == "late_attempt"
    assert code(await other.ask("Call", call | {"agent": "owner"})) == "late_attempt"
    assert (await other.ask("Heartbeat", theirs | {"leaving": True}))["ok"] == []
    assert (await other.ask("Claim", theirs | {"wait": False}))["ok"] == []
    assert (await owner.ask("Commit", {"step": step, "move": move}))["ok"] == "stored"
    assert "stolen" not in stack.lines("posted")


@pytest.mark.parametrize("within_a_step", [True, False])
async def test_anothers_call_cannot_be_withdrawn_or_answered(stack, owner, other, within_a_step):
    _, step = await claimed_job(stack.reach, owner)
    text = new_id()
    call = {"tool": "pay", "args": {"text": text}, "key": text}
    call |= {"step": step} if within_a_step else {}
    item_id = (await owner.ask("Call", call))["pending"]["item_id"]
    for forged in (call, call | {"agent": "owner"}):
        await other.ask("Withdraw", {"call": forged})
    decision = {"id": new_id(), "item_id": item_id, "decision": "approve"}
    assert code(await owner.ask("Decide", decision)) == "denied"
    await stack.reach.decide(item_id, "approve")
    await eventually(lambda: text in stack.lines("posted"))


async def test_a_result_can_be_read_only_within_its_task_or_by_its_caller(stack, owner, other):
    (_, step), (_, elsewhere) = [await claimed_job(stack.reach, owner) for _ in range(2)]
    call = {"tool": "echo", "args": {"value": "private"}}
    in_task = (await owner.ask("Call", call | {"step": step}))["ok"]["id"]
    alone = (await owner.ask("Call", call | {"key": "mine"}))["ok"]["id"]

    async def read(wire, ref, step=None):
        call = {"tool": "reach.result", "args": {"ref": ref}, "step": step, "key": new_id()}
        return code(await wire.ask("Call", call))

    assert [await read(owner, in_task, step), await read(owner, alone)] == ["ok", "ok"]
    assert await read(owner, in_task, elsewhere) == await read(owner, in_task) == "not_found"
    assert await read(other, in_task) == await read(other, alone) == "not_found"
    same_key = await other.ask("Call", {"tool": "echo", "args": {}, "key": "mine"})
    assert same_key["ok"]["data"] is None


@pytest.mark.parametrize("forged", ["job.done", "bill.cancelled", "job.children_finished"])
async def test_nobody_can_forge_an_event_of_the_core(stack, owner, admin, forged):
    task, step = await claimed_job(stack.reach, owner)  # it may emit `#`
    call = {"tool": "echo", "args": {}, "step": step, "announce": forged}
    assert code(await owner.ask("Call", call)) == "denied"
    event = {"id": new_id(), "type": forged, "data": {}, "task_id": task.id}
    assert code(await admin.ask("Publish", event)) == "denied"
    assert code(await admin.ask("Inject", event | {"live": True})) == "denied"
    commit = {"step": step, "emits": [{"type": forged, "data": {}}]}
    assert (await owner.ask("Commit", commit))["ok"] == "refused"
    assert not await stack.sql(
        "SELECT FROM events WHERE task_id = $1 AND type = $2", task.id, forged
    )


async def test_a_test_task_cannot_write_by_itself_or_through_a_child(stack, owner):
    task, step = await claimed_job(stack.reach, owner, test=True)
    write = {"tool": "post", "args": {"text": "rehearsed"}, "step": step}
    for extra in ({}, {"key": "k"}, {"test": False, "occurrence": 1}):
        assert (await owner.ask("Call", write | extra))["ok"]["source"] == "simulated"
    assert code(await owner.ask("Call", write | {"occurrence": 2, "announce": "it.went"})) == "ok"
    data = {"how": "writes in turn", "lines": [{"sku": "rehearsed"}]}
    commit = {"step": step, "spawns": [{"workflow": "bill", "data": data}]}
    assert (await owner.ask("Commit", commit))["ok"] == "stored"
    await stack.reach.wait(task.id, settled=True)
    [child] = await stack.reach.tasks(parent_id=task.id)
    assert (child.test, (await stack.reach.wait(child.id)).state) == (True, "done")
    assert "rehearsed" not in stack.lines("posted")


async def test_forgetting_leaves_no_value_in_any_table_even_if_it_split_a_limit(stack):
    address = "ann@example.com"
    task = await stack.run("bill", {"how": "writes in turn", "lines": [{"sku": address}]})
    assert address in stack.lines("posted") and await stack.sql("SELECT FROM buckets")
    assert {"tasks", "calls", "audit"} <= await tables_with(stack, address)
    await stack.reach.forget(task.id)
    assert await tables_with(stack, address) == set()
