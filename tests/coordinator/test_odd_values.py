"""Whatever is accepted is shown exactly, by every interface, and its neighbours do not notice."""

import asyncio
import html
import json

import httpx2
import pytest

from reach_agents import ReachError
from reach_coordinator.testing import Stack, eventually
from tests.support.operations import reach

HUGE = 99999999999999999999
ODD = {
    "healthy": 40,
    "huge": HUGE,
    "around 64 bits": [2**63, -(2**63) - 1, 2**64],
    "too long for a double": -int("7" * 3000),
    "extreme floats": [1.7976931348623157e308, 5e-324, -0.0],
    "NUL": {"\0": "a\0b", "": "\\u0000"},
    "odd text": "\u202e\x1b[2J\r\n\u2028\x85\ufeff\uffff\U0010ffff e\u0301 </script>{{",
    "deep": json.loads("[" * 60 + str(HUGE) + "]" * 60),
}
CONFIG = """
[workflows.claim]
start = "new"
states = { new = ["paid"], paid = [] }

[agents.clerk]
run = "clerk:agent"
may_subscribe = ["claim.new"]
may_enter = ["claim.paid"]
may_emit = ["noted"]
may_call = ["pay", "echo", "fail"]

[tools.pay]
kind = "python"
run = "clerk:pay"
approval = "args.amount > 20"
undo = { tool = "echo", args = { amount = "args.amount" } }

[tools.echo]
kind = "python"
run = "clerk:pay"

[tools.fail]
kind = "python"
run = "clerk:fail"
"""
CLERK = """
import contextlib
from typing import Any

from reach_agents import Agent, ToolError

agent = Agent("clerk")
# Valid, since this draft ignores whatever stands beside a $ref.
ANYTHING = {
    "$schema": "http://json-schema.org/draft-07/schema#",
    "$ref": "#/a", "a": {"$ref": "#/b", "type": 3}, "b": {},
}

def pay(amount: Any) -> Any:
    return amount

def fail(amount: Any) -> Any:
    raise ToolError("declined", f"not {amount}\\0")

@agent.on("claim.new")
async def settle(event, ctx):
    claim = {"amount": ctx.task.data["amount"]}
    with contextlib.suppress(ToolError):
        await ctx.call("fail", claim)
    paid = await ctx.call("pay", claim)
    answer = await ctx.ask(f"Is {claim['amount']}\\0 right?", ANYTHING, context=claim)
    ctx.emit("noted", claim)
    ctx.transition("paid", {"paid": paid.data, "answer": answer})
"""


@pytest.fixture(scope="module")
async def stack(services, tmp_path_factory):
    files = {"reach.toml": CONFIG, "clerk.py": CLERK}
    async with Stack(services, tmp_path_factory.mktemp("odd"), files) as stack:
        yield stack


@pytest.fixture(scope="module")
async def http(stack):
    headers = {"Authorization": f"Bearer {await stack.reach.create_token('ann', 'admin')}"}
    url = await stack.start_server()
    async with httpx2.AsyncClient(base_url=url, headers=headers, timeout=60, trust_env=False) as it:
        yield it


def holds(shown, value):
    """As text, which tells 1e20 from 10**20, and -0.0 from 0."""
    return json.dumps(value) in json.dumps(shown)


async def get(http, path):
    answer = await http.get(path)
    assert answer.status_code == 200, (path, answer.text[:500])
    return answer.json() if path.startswith("/api") else html.unescape(answer.text)


async def waiting(stack, kind):
    async def all_there():
        items = await stack.reach.inbox(kind=kind)
        return len(items) == len(ODD) and {item.task_id: item for item in items}

    return await eventually(all_there, within=60)


@pytest.fixture(scope="module")
async def claims(stack, http):
    """Each value as a task's data, an argument, a result, a question, an answer and an event."""
    claims = {}
    for value in ODD.values():
        made = await http.post("/api/tasks", json={"workflow": "claim", "data": {"amount": value}})
        claims[made.json()["id"]] = value
    for kind, decision in (("approval", "approve"), ("question", "resolve")):
        items = await waiting(stack, kind)
        listed = await get(http, "/api/inbox")
        assert str(HUGE) in await get(http, "/inbox")
        for task_id, value in claims.items():
            assert holds(listed, value) and holds(items[task_id].detail, value)
            await get(http, f"/inbox/{items[task_id].id}")
        if kind == "question":
            await look_ahead(stack, claims)
        answers = claims if kind == "question" else dict.fromkeys(claims)
        await asyncio.gather(
            *(stack.reach.decide(items[each].id, decision, answers[each]) for each in claims)
        )
    return claims


async def look_ahead(stack, claims):
    """What `reach apply` and its checks read of work under way."""
    for task_id, value in claims.items():
        await stack.reach.publish("later", {"amount": value}, key=f"not yet {task_id}")
    await stack.reach.pause()
    assert str(await stack.reach.outlook(limit=20)).count("later") > len(claims)
    await stack.reach.resume()
    assert [page async for page in stack.reach.journals("clerk")]
    stack.write({"reach.toml": CONFIG.replace('"clerk:fail"', '"clerk:pay"')})
    await stack.apply()


async def test_every_claim_is_paid_exactly_and_once(stack, claims):
    for task_id, value in claims.items():
        await stack.reach.wait(task_id)
        task = await stack.reach.task(task_id)
        assert holds(task.data, {"amount": value, "paid": value, "answer": value})
        assert [call.tries for call in task.calls if call.tool == "pay"] == [1]
    assert not await stack.reach.inbox()
    undos = await stack.sql("SELECT undo::text FROM calls WHERE tool = 'pay'")
    assert any(f'"amount":{HUGE}' in undo for [undo] in undos)


async def test_the_api_and_the_console(stack, http, claims):
    await asyncio.gather(*map(stack.reach.wait, claims))
    lists = ["tasks", "inbox?closed=true", "audit"]
    for path in lists:
        shown = await get(http, f"/api/{path}")
        assert all(holds(shown, value) for value in claims.values()), path
    for task_id, value in claims.items():
        assert holds(await get(http, f"/api/tasks/{task_id}"), value)
        assert holds(await get(http, f"/api/tasks/{task_id}/recording"), value)
        assert value != HUGE or str(HUGE) in await get(http, f"/tasks/{task_id}")
        await get(http, f"/tasks/{task_id}")
    for path in ("/", "/tasks", "/inbox?closed=true", "/metrics", "/api/usage?by=tool"):
        await get(http, path)
    assert (await stack.reach.verify_audit()).ok
    moves = (await get(http, "/api/transitions?after=0"))["transitions"]
    assert {move["task_id"] for move in moves if move["to"] == "paid"} == claims.keys()


async def test_mcp(stack, http):
    token = await stack.reach.create_token("mcp", agent="clerk")
    headers = {"Authorization": f"Bearer {token}", "Accept": "application/json, text/event-stream"}
    for value in ODD.values():
        params = {"name": "echo", "arguments": {"amount": [value]}}
        call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
        result = (await http.post("/mcp", json=call, headers=headers)).json()["result"]
        assert not result["isError"]
        shown = json.loads(result["content"][0]["text"])
        assert holds(shown, value) or (len(str(value)) > 3000 and "marks cuts" in shown["more"])


@pytest.mark.slow
async def test_the_commands(stack, claims):
    await asyncio.gather(*map(stack.reach.wait, claims))
    env = {"REACH_AMQP_URL": stack.amqp_url}

    async def show(*command, values):
        text, data = [await reach(*command, *more, env=env) for more in ((), ["--json"])]
        assert (text.code, data.code) == (0, 0), text.err + data.err
        assert not {*"\0\x1b\u202e"} & {*text.out}
        assert HUGE not in values or command[0] == "audit" or str(HUGE) in text.out, command
        shown = [json.loads(line) for line in data.out.split("\n") if line]
        assert all(holds(shown, value) for value in values), command

    for command in ("tasks list", "inbox list --closed", "audit list"):
        await show(*command.split(), values=list(ODD.values()))
    for item in await stack.reach.inbox(closed=True, kind="question"):
        if (value := claims[item.task_id]) in (HUGE, ODD["NUL"], ODD["odd text"]):
            await show("tasks", "show", item.task_id, values=[value])
            await show("inbox", "show", item.id, values=[value])


@pytest.mark.parametrize(
    "text", ["1e400", "NaN", "9" * 5000, '"\\ud800"', "[" * 70 + "]" * 70], ids=lambda t: t[:8]
)
async def test_what_could_not_be_shown_is_refused_at_the_door(stack, http, text):
    headers = {"Content-Type": "application/json"}
    for path, body in {
        "tasks": '{"workflow": "claim", "data": {"amount": ODD}}',
        "events": '{"type": "later", "data": {"amount": ODD}}',
        "tools/call": '{"tool": "echo", "agent": "clerk", "args": {"amount": ODD}}',
    }.items():
        answer = await http.post(f"/api/{path}", content=body.replace("ODD", text), headers=headers)
        assert answer.status_code in (400, 422), answer.text
    with pytest.raises(ReachError):
        await stack.reach.submit("claim", {"amount": json.loads(text, parse_int=float)})
