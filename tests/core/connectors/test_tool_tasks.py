"""A Python tool reaches tasks through its context."""

import pytest

from reach_agents import ReachError, ToolError, User
from reach_coordinator.testing import Stack
from reach_runtime.tool_tasks import ToolTasks

CONFIG = """
[routing]
embedder = false

[workflows.ticket]
start = "open"
states = { open = ["closed"], closed = [] }
waits = { open = "ticket.answered" }
revised = "ticket.edited"

[workflows.payroll]
start = "open"
states = { open = ["closed"], closed = [] }
waits = { open = "payroll.paid" }

[workflows.probe]
start = "asked"
states = { asked = ["done"], done = [] }

[agents.desk]
run = "desk:agent"
max_priority = "high"
may_subscribe = ["probe.asked"]
may_enter = ["probe.done"]
may_call = ["*"]

[tools]
write = { kind = "python", run = "desk:use", workflows = ["ticket"] }
read = { kind = "python", run = "desk:use", workflows = ["ticket"], effect = "read" }
plain = { kind = "python", run = "desk:use" }
twice = { kind = "python", run = "desk:open_and_note" }
threaded = { kind = "python", run = "desk:threaded" }
"""
DESK = """
import asyncio

from reach_agents import Agent, ToolContext, User, tool

agent = Agent("desk")
tried = set()


@agent.on("probe.asked")
async def probe(event, ctx):
    found = await ctx.call("read", {"method": "list", "args": {"workflow": "ticket"}})
    ctx.transition("done", {"found": [task["id"] for task in found.data]})


async def use(method: str, args: dict, ctx: ToolContext, user: User | None = None):
    return await getattr(ctx.tasks, method)(**args, **({"user": user} if user else {}))


@tool(idempotent=True, workflows=["ticket"], backoff=0)
async def open_and_note(ctx: ToolContext):
    task = await ctx.tasks.submit("ticket", {})
    for _ in range(2):
        await ctx.tasks.publish(task.id, "ticket.noted")
    if ctx.idempotency_key not in tried:
        tried.add(ctx.idempotency_key)
        raise ConnectionError("lost on the way back")
    return task.id


@tool(effect="read", workflows=["ticket"])
def threaded(task_id: str, ctx: ToolContext):
    return asyncio.run(ctx.tasks.wait(task_id)).state
"""
ANN, BOB = {"id": "ann"}, {"id": "bob"}


@pytest.fixture(scope="module")
async def stack(services, tmp_path_factory):
    files = {"reach.toml": CONFIG, "desk.py": DESK}
    async with Stack(services, tmp_path_factory.mktemp("desk"), files) as stack:
        yield stack


@pytest.fixture
def use(stack):
    async def use(tool, method, caller=None, user=None, **args):
        asked = {"method": method, "args": args, "user": user}
        return (await stack.reach.call(tool, asked, agent="desk", user=caller)).data

    return use


async def refusal(call):
    with pytest.raises(ToolError) as raised:
        await call
    return raised.value.code


async def test_a_tool_acts_as_the_calling_agent_and_within_its_priority(stack, use):
    made = await use("write", "submit", ANN, workflow="ticket", data={"text": "help"})
    task = {"task_id": made["id"]}
    await use("write", "publish", ANN, **task, type="ticket.noted")
    assert await refusal(use("write", "prioritize", **task, priority="urgent")) == "denied"
    assert (await use("write", "prioritize", **task, priority="high"))["priority"] == "high"
    await use("write", "cancel", ANN, **task)

    shown = await stack.reach.task(made["id"])
    assert shown.user.id == "ann"
    assert [(each.type, each.agent) for each in shown.events] == [
        (type, "desk") for type in ("ticket.open", "ticket.noted", "ticket.cancelled")
    ]
    assert [row.actor for row in await stack.reach.audit(task_id=shown.id)] == ["desk"]


async def test_a_resent_call_makes_the_same_requests(stack):
    older = await stack.reach.submit("ticket", {})
    made = (await stack.reach.call("twice", {}, agent="desk")).data
    newer = await stack.reach.submit("ticket", {})

    listed = await stack.reach.tasks(workflow="ticket", limit=3)
    assert [task.id for task in listed] == [newer.id, made, older.id]
    assert [each.type for each in (await stack.reach.task(made)).events][1:] == ["ticket.noted"] * 2


async def test_other_tasks_read_as_not_found(stack, use):
    payroll = await stack.reach.submit("payroll", {}, user=BOB)
    anns = await stack.reach.submit("ticket", {}, user=ANN)
    nobodys = await stack.reach.submit("ticket", {})
    test = await stack.reach.submit("ticket", {}, user=BOB, test=True)
    uses = {"get": {}, "wait": {}, "cancel": {}, "publish": {"type": "ticket.noted"}}
    for task in (payroll, anns, nobodys, test):
        for method, args in (uses | {"prioritize": {"priority": "low"}}).items():
            assert await refusal(use("write", method, BOB, task_id=task.id, **args)) == "not_found"
    for staff in (None, BOB | {"admin": True}):
        assert (await use("read", "get", staff, task_id=anns.id))["id"] == anns.id


async def test_a_list_holds_only_the_users_own_however_many_are_newer(stack, use):
    own = await stack.reach.submit("ticket", {}, user={"id": "cy"})
    for _ in range(5):
        await stack.reach.submit("ticket", {}, user=ANN)
    [listed] = await use("read", "list", {"id": "cy"}, workflow="ticket", limit=2)
    assert listed["id"] == own.id


async def test_a_users_list_reads_no_task_of_the_others(stack):
    own = await stack.reach.submit("ticket", {}, user={"id": "di"})
    await stack.reach.submit("ticket", {}, user=ANN)
    read = []

    async def send(request):
        read.extend(page := await stack.reach.send(request))
        return page

    listed = await ToolTasks(send, ["ticket"], _user=User(id="di")).list("ticket")
    assert [task.id for task in listed] == [task.id for task in read] == [own.id]


async def test_a_user_cannot_submit_as_another_or_revise_their_task(stack, use):
    anns = await stack.reach.submit("ticket", {}, key="anns", user=ANN)
    new = {"workflow": "ticket", "data": {"text": "mine now"}, "key": "anns"}
    assert await refusal(use("write", "submit", BOB, **new)) == "conflict"
    for user in (ANN, BOB | {"admin": True}):
        assert await refusal(use("write", "submit", BOB, user, **new)) == "denied"
    assert len((await stack.reach.task(anns.id)).events) == 1


async def test_a_tool_does_only_what_it_declares(stack, use):
    task = await stack.reach.submit("ticket", {})
    for call in (
        use("plain", "get", task_id=task.id),
        use("write", "list", workflow="payroll"),
        use("write", "submit", workflow="payroll", data={}),
        use("read", "submit", workflow="ticket", data={}),
        use("read", "cancel", task_id=task.id),
    ):
        assert await refusal(call) == "denied"


async def test_a_test_task_sees_only_test_tasks(stack):
    real = await stack.reach.submit("ticket", {})
    test = await stack.reach.submit("ticket", {}, test=True)
    found = (await stack.run("probe", test=True)).data["found"]
    assert (test.id in found, real.id in found) == (True, False)


async def test_a_sync_tool_reaches_tasks_from_its_thread(stack):
    task = await stack.reach.submit("ticket", {})
    assert (await stack.reach.call("threaded", {"task_id": task.id}, agent="desk")).data == "open"


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"workflows": ["tickets"]}, "unknown workflow 'tickets'"),
        ({"workflows": ["ticket"], "effect": "read", "cache": 5}, "remove cache"),
    ],
)
async def test_a_declaration_that_cannot_work_is_refused(bench, keys, cause):
    with pytest.raises((ReachError, ValueError), match=cause):
        await bench.declare(bad={"kind": "python", "run": "textwrap:dedent"} | keys)
