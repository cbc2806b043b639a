"""Plain answers, what is told of a result, slow tools, cheap models and stubs."""

import json

import pytest

from reach_agents.loop.slow_calls import RESUMED
from reach_agents.rehearsal.replays import replay
from reach_coordinator.testing import eventually
from tests.support.loop_project import AGENT, Helpdesk, answers, calls, offered, results
from tests.support.model_server import ModelServer, refuses, says

MORE_TOOLS = '''
import asyncio, os
from reach_agents import ToolError, tool

@tool(timeout=60)
async def report(month: int) -> dict:
    """Build a report."""
    while not os.path.exists(f"go-{month}"):
        await asyncio.sleep(0.02)
    if month > 12:
        raise ToolError("bad_month", "there is no such month")
    return {"pages": month}

@tool(effect="read", cache="1h")
async def manual() -> dict:
    """Read the manual."""
    return {"title": "Mugs", "parts": [{"text": "Wash the mug by hand. " * 900}]}

async def either(**given) -> dict:
    return given
'''
MORE_CONFIG = """
[tools]
"misc.report" = { kind = "python", run = "more:report" }
"misc.manual" = { kind = "python", run = "more:manual" }

[tools."misc.either"]
kind = "python"
run = "more:either"
summary = "Find a customer"
input_schema.anyOf = [{ required = ["id"] }, { required = ["email"] }]
"""
RESUMING = """
@agent.on("report.ended")
async def report(event, ctx):
    outcome = await loop.but(**ctx.task.data["settings"]).resume(ctx, event)
    ctx.transition("answered", outcome.data)
"""
SLOW = {"slow": {"misc.report": "report.ended"}}


@pytest.fixture(scope="module")
async def desk(services, tmp_path_factory):
    async with ModelServer() as server:
        desk = Helpdesk(services, tmp_path_factory.mktemp("desk"), server)
        toml = (desk.folder / "reach.toml").read_text()
        grants = 'may_emit = ["report.ended"]\nmay_subscribe = ["report.ended", '
        toml = toml.replace("may_subscribe = [", grants) + MORE_CONFIG
        desk.write({"reach.toml": toml, "more.py": MORE_TOOLS, "helper.py": AGENT + RESUMING})
        async with desk:
            yield desk


async def test_plain_text_is_the_answer(desk):
    task = await desk.ask("Look up", calls(("orders.get", {"order": 1})), says(" It is packed. "))
    assert (task.data["answer"], len(desk.prompts)) == ("It is packed.", 2)


@pytest.mark.parametrize("text", ["", '<tool_call>{"name": "x"}', '{"name": "x", "arguments": {}}'])
async def test_nothing_or_an_unparsed_call_is_no_answer(desk, text):
    assert (await desk.ask("Hello", says(text), says("Hi."))).data["answer"] == "Hi."


async def test_plain_text_is_no_typed_answer(desk):
    verdict = {"order": 1, "refund": False}
    task = await desk.ask("Refund?", says("No."), answers(verdict), typed=True)
    assert task.data["answer"] == verdict


async def test_a_reply_that_was_cut_off_is_neither_taken_nor_paid_for_again(desk):
    task = await desk.ask("Hello", says("Your order is", finish="length"))
    assert "raise max_tokens" in (await desk.item(task, "question")).summary
    assert len(desk.prompts) == 1


async def test_the_model_can_tell_a_cached_result_from_a_live_one(desk):
    await desk.reach.call("misc.manual", agent="helper")
    both = calls(("misc.manual", {}), ("orders.get", {"order": 2}))
    await desk.ask("Look up an order", both, answers(), always=["misc.manual"])
    cached, live = results(desk.prompts[1])
    assert (cached["source"], live["source"]) == ("cache", "live")
    assert min(cached["age_seconds"], live["latency_seconds"]) >= 0


async def test_a_branching_schema_is_offered_and_still_enforced(desk):
    both = calls(("misc.either", {}), ("misc.either", {"id": 1}))
    await desk.ask("Find a customer", both, answers(), tools=["misc.either"])
    assert "anyOf" not in offered(desk.prompts[0])["misc__either"]["parameters"]
    assert ["error" in each for each in results(desk.prompts[1])] == [True, False]


async def accepted(desk, month):
    start = calls(("misc.report", {"month": month}))
    desk.server.script("m", start, says("It is under way."))
    task = await desk.reach.submit("chat", {"text": "Build a report", "settings": SLOW})
    await answered(desk, task, "It is under way.")
    return task, start


async def answered(desk, task, answer):
    async def so():
        now = await desk.reach.task(task.id)
        return now.data.get("answer") == answer and now

    return await eventually(so)


async def test_a_slow_tool_is_accepted_and_its_result_resumes_the_conversation(desk):
    task, start = await accepted(desk, 3)
    assert results(desk.prompts[1])[0]["result"]["status"] == "accepted"

    desk.server.script("m", start, answers("Done.", "misc.report"), says("Not yet."))
    await desk.reach.publish("customer.said", {"text": "Is it ready?"}, task_id=task.id)
    await answered(desk, task, "Not yet.")
    again, claim = results(desk.prompts[2])
    assert "under way" in again["error"]
    assert "no write" in claim["error"]

    await desk.kill("helper")
    desk.server.script("m", answers("It has 3 pages.", "misc.report"))
    desk.write({"go-3": ""})
    await desk.start_agent("helper")
    task = await answered(desk, task, "It has 3 pages.")
    request = desk.prompts[0]["messages"][1]["content"].partition(RESUMED)[2]
    assert "Build a report" in request
    assert json.loads(request.splitlines()[-1])["result"] == {"pages": 3}
    assert [call["args"] for call in task.data["calls"]] == [{"month": 3}]
    assert task.data["helper_memory"]["running"] == []

    await desk.reach.cancel(task.id)
    shown = [item.data async for item in desk.reach.stream(task.id) if item.kind == "progress"]
    assert [(each["status"], each.get("answer")) for each in shown] == [
        ("accepted", None),
        ("finished", "It has 3 pages."),
    ]


async def test_a_slow_tools_failure_is_reported_and_backs_no_claim(desk):
    task, _ = await accepted(desk, 13)
    desk.server.script("m", answers("Built.", "misc.report"), says("It failed."))
    desk.write({"go-13": ""})
    await answered(desk, task, "It failed.")
    assert "no such month" in desk.prompts[0]["messages"][1]["content"]


@pytest.mark.parametrize(
    ("reply", "kept"), [(says("In short."), "In short."), (refuses(402, "no credit"), "turn 0")]
)
async def test_a_cheap_model_writes_the_memory_or_else_the_rules_do(desk, reply, kept):
    desk.server.script("small", reply)
    task = await desk.ask("turn 0 " + "and so on " * 300, answers(), summarizer="small")
    assert task.data["helper_memory"]["recent"][0]["request"].startswith(kept)
    for number in (1, 2, 3):
        task = await desk.say(task, f"turn {number}")
    memory = task.data["helper_memory"]
    assert [line[: len(kept)] for line in memory["lines"]] == [kept]
    assert [turn["request"] for turn in memory["recent"]] == ["turn 1", "turn 2", "turn 3"]
    assert [call.tool for call in task.calls].count("model.small") == 2


async def test_a_long_text_is_summarized_once_and_can_still_be_read(desk):
    def page(body):
        whole = results(body)[0]["result"]["parts"][0]["text"]["whole"]
        return calls(("reach.result", whole), ("orders.destroy", {"order": 5}))

    desk.server.script("small", says("No dishwasher."))
    tools = ["misc.manual", "orders.destroy"]
    script = calls(("misc.manual", {})), page, answers()
    task = await desk.ask("How do I wash it?", *script, summarizer="small", tools=tools)
    await desk.reach.decide((await desk.item(task, "approval")).id, "approve")
    assert (await desk.rested(task)).data["answer"] == "Done."

    summarized, paged, _ = results(desk.prompts[2])
    assert summarized["result"]["parts"][0]["text"]["summary"] == "No dishwasher."
    assert "by hand" in str(paged["result"])
    assert (len(desk.server.asked("small")), len(desk.prompts)) == (1, 3)
    assert "model." not in (await replay(desk.reach, task.id, 30)).model_dump_json()


@pytest.mark.parametrize(
    ("verdict", "alerts"), [('{"scores": [0.1, 0, 0.2]}', 1), ('{"scores": [0]}', 0), ("Bad.", 0)]
)
async def test_a_judge_scores_the_choices_or_else_the_rules_do(desk, verdict, alerts):
    desk.server.script("small", says(verdict))
    looks = calls(*(("orders.get", {"order": order}) for order in (6, 7, 8)))
    task = await desk.ask("Look up an order", looks, answers(), judge="small")
    assert (task.data["answer"], len(desk.server.asked("small"))) == ("Done.", 1)
    assert len(await desk.reach.inbox(task_id=task.id, kind="alert")) == alerts


@pytest.mark.parametrize("answer", ["It is packed.", {"order": 1, "refund": True}])
async def test_a_stub_for_a_model_is_tool_calls_text_or_a_typed_answer(desk, answer):
    desk.server.script("m")
    look = {"tool_calls": [{"tool": "orders.get", "args": {"order": 9}}]}
    task = await desk.reach.inject(
        "chat.asked",
        {"text": "Look up an order", "typed": isinstance(answer, dict)},
        stubs=[{"tool": "model.m", "result": each} for each in (look, answer)],
    )
    task = await desk.rested(task)
    assert (task.data["answer"], task.data["calls"][0]["args"]) == (answer, {"order": 9})
    assert desk.prompts == []
