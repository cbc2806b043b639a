"""A provider bills an answer that breaks off, so budgets and usage count it too."""

import asyncio
from decimal import Decimal

import pytest

from reach_agents import ToolError
from reach_contracts.chat import estimate_prompt
from reach_coordinator.testing import Stack
from tests.support.http_server import reply
from tests.support.model_server import USAGE, refuses, says
from tests.support.streams import BREAK, streams

pytestmark = pytest.mark.slow

CONFIG = """
[workflows.roomy]
start = "new"
states = { new = ["done"], done = [] }

[workflows.tight]
start = "new"
states = { new = ["done"], done = [] }
budget.tokens = 250

[agents.writer]
run = "writer:agent"
may_subscribe = ["*.new"]
may_enter = ["*.done"]
may_call = ["model.*"]

[agents.asker]
may_call = ["model.*"]

[agents.outsider]
may_call = ["model.*"]
budget = { tokens = 250, per = "1d" }
"""
WRITER = """
from reach_agents import Agent, ToolError

agent = Agent("writer")

@agent.on("*.new")
async def write(event, ctx):
    try:
        said = (await ctx.chat(event.data["model"], "Hello", stream=True)).text
    except ToolError as error:
        said = error.message
    ctx.transition("done", {"said": said})
"""
ASK = {"messages": [{"role": "user", "content": "Hello"}]}
TEXT = "mug " * 100
WASTED = estimate_prompt(ASK) + 100
KEYS = 'max_tokens = 200\nbackoff = "10ms"\nprices = { input = 1000, output = 1000 }\n'
MODELS = {"retried": "", "capped": "", "outside": "", "stalled": 'retries = 0\ntimeout = "3s"'}
MODELS |= {"silent": 'timeout = "2s"', "silent_capped": 'timeout = "2s"', "refusing": ""}
MODELS |= {"unusable": "", "cut": ""}
RESERVED = estimate_prompt(ASK) + 200


@pytest.fixture(scope="module")
async def stack(services, tmp_path_factory, models):
    tables = "".join(models.table(name, KEYS + more) for name, more in MODELS.items())
    files = {"reach.toml": CONFIG + tables, "writer.py": WRITER}
    async with Stack(services, tmp_path_factory.mktemp("project"), files) as stack:
        yield stack


async def used_by(stack, model):
    [row] = [row for row in await stack.reach.usage("tool") if row.name == f"model.{model}"]
    assert row.cost == Decimal(row.tokens) / 1000
    return row.tokens


async def test_each_try_that_began_to_answer_is_charged(stack, models):
    models.script("retried", streams(BREAK), streams(TEXT, BREAK), streams("Whole"))
    task = await stack.run("roomy", {"model": "retried"})
    assert (task.data["said"], await used_by(stack, "retried")) == ("Whole", WASTED + 30)


async def test_no_try_follows_that_the_budget_cannot_cover(stack, models):
    models.script("capped", streams(TEXT, BREAK))
    task = await stack.run("tight", {"model": "capped"})
    assert "broke off" in task.data["said"]
    assert (len(models.asked("capped")), await used_by(stack, "capped")) == (1, WASTED)


async def test_an_answer_that_stalls_until_the_deadline_is_charged(stack, models):
    models.script("stalled", streams(TEXT, never := asyncio.Event()))
    task = await stack.run("roomy", {"model": "stalled"})
    never.set()
    assert "did not answer" in task.data["said"]
    assert await used_by(stack, "stalled") == WASTED


async def test_outside_a_task_it_is_not_bought_again_and_uses_up_the_budget(stack, models):
    models.script("outside", streams(TEXT, BREAK))
    for words in ("broke off: lost the connection", f"{WASTED} of 250 is used"):
        with pytest.raises(ToolError, match=words):
            async for _ in stack.reach.stream_call("model.outside", ASK, agent="outsider"):
                pass
    assert (len(models.asked("outside")), await used_by(stack, "outside")) == (1, WASTED)


async def silence(_):
    await asyncio.sleep(3)
    return says("Too late")


async def test_a_try_that_times_out_unheard_costs_its_reservation(stack, models):
    models.script("silent", silence, says("Whole"))
    await stack.reach.call("model.silent", ASK, agent="asker")
    assert await used_by(stack, "silent") == RESERVED + 30


async def test_timeouts_cannot_outspend_a_budget(stack, models):
    models.script("silent_capped", silence)
    said = (await stack.run("tight", {"model": "silent_capped"})).data["said"]
    assert "did not answer" in said and "raise workflows.tight.budget" in said
    assert len(models.asked("silent_capped")) == 1
    assert await used_by(stack, "silent_capped") == RESERVED


async def test_a_try_that_is_refused_at_once_is_free(stack, models):
    models.script("refusing", refuses(500, "down"), says("Whole"))
    await stack.reach.call("model.refusing", ASK, agent="asker")
    assert await used_by(stack, "refusing") == 30


async def test_an_answer_that_was_counted_and_cannot_be_used_is_charged(stack, models):
    models.script("unusable", reply({"choices": [], "usage": USAGE}), says("Whole"))
    await stack.reach.call("model.unusable", ASK, agent="asker")
    assert await used_by(stack, "unusable") == 30 + 30


async def test_an_unstreamed_answer_that_is_cut_off_is_charged(stack, models):
    async def half(_):
        yield b"HTTP/1.1 200 OK\r\ncontent-length: 9000\r\n\r\n"
        yield b'{"choices": [{"message": {"content": "%b' % TEXT.encode()
        await asyncio.sleep(0.2)  # so that it is read before the hang-up
        yield None

    models.script("cut", half, says("Whole"))
    await stack.reach.call("model.cut", ASK, agent="asker")
    assert WASTED + 30 <= await used_by(stack, "cut") <= RESERVED + 30
