"""Models through real cores: journal, budgets, limits, fallback and the key."""

import asyncio
import time
from decimal import Decimal

import pytest

from reach_agents import ReachError
from reach_coordinator.testing import eventually
from tests.support.model_server import ModelServer, embeds, refuses, says, tool_call
from tests.support.scripted import Scripted, script

KEY = "sk-0123456789abcdef"
PRICED = "prices = { input = 1000, output = 2000 }\nmax_tokens = 10\n"  # 0.04 for a usual answer
CONFIG = """
may_call = ["model.*", "shop/stock.count"]

[workflows.capped]
start = "new"
states = { new = ["done"], done = [] }
budget = { tokens = 100 }

[workflows.plain]
start = "new"
states = { new = ["done"], done = [] }

[agents.blocking]
run = "blocking:agent"
may_subscribe = ["capped.new", "plain.new"]
may_enter = ["capped.done", "plain.done"]
may_call = ["model.looping"]

[agents.thrifty]
may_call = ["model.dear"]
budget = { cost = "0.10", per = "1d" }

[tools."shop/stock.count"]
kind = "python"
run = "shop:count"
effect = "read"

[limits.quota]
tokens = "600/min"
token_burst = 1000

[limits.polite]
concurrency = 5
"""
FILES = {
    "shop.py": """
        def count(colour: str) -> int:
            return len(colour)
    """,
    "blocking.py": """
        from reach_agents import Agent, ToolError

        agent = Agent("blocking")

        @agent.on("*.new")
        def run_away(event, ctx):
            try:
                for _ in range(10):
                    ctx.chat("looping", "Again")
            except ToolError as error:
                return ctx.transition("done", {"stopped": error.code})
            ctx.transition("done", {"stopped": None})
    """,
}
MODELS = {
    "journalled": PRICED,
    "looping": PRICED,
    "dear": PRICED,
    "uncounted": PRICED,
    "metered": 'limits = ["quota"]\nmax_tokens = 800',
    "busy": 'limits = ["polite"]',
    "first": f'{PRICED}fallback = "second"\nretries = 0\ntimeout = "3s"',
    "second": "prices = { input = 100, output = 100 }",
    "keyed": 'api_key = { env = "MODEL_KEY" }\nretries = 0',
    "plain": "",
    "blind": 'fallback = "seeing"\nretries = 0',
    "seeing": "",
}


@pytest.fixture(scope="module")
async def server():
    async with ModelServer() as server:
        yield server


@pytest.fixture(scope="module")
async def stack(services, tmp_path_factory, server):
    config = CONFIG + "".join(server.table(name, more) for name, more in MODELS.items())
    folder = tmp_path_factory.mktemp("project")
    async with Scripted(services, folder, config, FILES, cores=2, env={"MODEL_KEY": KEY}) as stack:
        yield stack


async def spent(stack, by, name):
    [row] = [row for row in await stack.reach.usage(by) if row.name == name]
    return row.tokens, row.cost


def hello(stack, model, agent="worker"):
    messages = [{"role": "user", "content": "Hello"}]
    return stack.reach.call(f"model.{model}", {"messages": messages}, agent=agent)


async def test_a_rerun_neither_pays_twice_nor_decides_differently(stack, server):
    server.script("journalled", says("no JSON"), says('{"mugs": 2}'), says('{"mugs": 9}'))
    task = await stack.play("""
        from pydantic import BaseModel
        class Order(BaseModel):
            mugs: int
        reply = await ctx.chat("journalled", "How many?", output=Order)
        if ctx.attempt < 3:
            raise RuntimeError("after the model has answered")
        return reply.output.mugs, reply.result.replayed
    """)
    assert task.data["result"] == [2, True]
    assert len(server.asked("journalled")) == 2
    assert await spent(stack, "task", task.id) == (60, Decimal("0.08"))


async def test_a_handlers_photo_reaches_a_fallback_and_is_sent_once(stack, server):
    server.script("blind", refuses(503, "down"))
    server.script("seeing", says("A mug"))
    task = await stack.play("""
        photo = {"type": "image_url", "image_url": {"url": "data:;base64," + "A" * 7_000_000}}
        reply = await ctx.chat("blind", [{"role": "user", "content": [photo]}])
        if ctx.attempt < 2:
            raise RuntimeError("after the model has answered")
        return reply.text, reply.result.replayed
    """)
    assert (task.data["result"], len(server.asked("seeing"))) == (["A mug", True], 1)


async def test_an_agent_killed_during_an_answer_gets_that_answer(stack, server):
    killed = asyncio.Event()

    async def slowly(_):
        await killed.wait()
        return says("first")

    server.script("plain", slowly, says("second"))
    task = await stack.reach.submit("job", script('return (await ctx.chat("plain", "Hi")).text'))
    await eventually(lambda: server.asked("plain"))
    await stack.kill("worker")
    killed.set()
    await stack.start_agent("worker")
    assert (await stack.result(task), len(server.asked("plain"))) == ("first", 1)


async def test_a_tasks_budget_stops_a_runaway(stack, server):
    server.script("looping", says("And again"))
    task = await stack.run("capped")
    assert (task.data["stopped"], len(server.asked("looping"))) == ("over_budget", 3)
    assert (await stack.run("plain")).data["stopped"] is None


async def test_an_agents_budget_counts_money(stack, server):
    server.script("dear", says("Hi"))
    for _ in range(2):
        await hello(stack, "dear", "thrifty")
    with pytest.raises(ReachError, match=r"agents\.thrifty\.budget"):
        await hello(stack, "dear", "thrifty")
    assert await spent(stack, "agent", "thrifty") == (60, Decimal("0.08"))


async def test_a_model_needs_a_grant(stack):
    with pytest.raises(ReachError, match=r"may not call 'model\.plain'"):
        await hello(stack, "plain", "thrifty")


async def test_a_reservation_is_settled_on_real_usage(stack, server):
    server.script("metered", says("Hi"))
    # Each reserves over 800 of the 1,000 tokens, which would take more than a minute to come back.
    async with asyncio.timeout(20):
        await asyncio.gather(*(hello(stack, "metered") for _ in range(4)))
    assert await spent(stack, "tool", "model.metered") == (120, 0)


async def test_without_usage_the_estimate_stands(stack, server):
    server.script("uncounted", says("Hi", usage=None))
    await hello(stack, "uncounted")
    estimate = stack.config.tools["model.uncounted"].estimate(
        {"args": server.asked("uncounted")[0]}
    )
    assert estimate.tokens > 10
    assert await spent(stack, "tool", "model.uncounted") == estimate


async def test_a_429_is_waited_out(stack, server):
    server.script("busy", refuses(429, "Slow down", retry_after_ms=500), says("Hi"))
    began = time.monotonic()
    await hello(stack, "busy")
    assert time.monotonic() - began >= 0.5
    assert len(server.asked("busy")) == 2


async def test_a_fallback_answers_at_its_own_price_and_is_replayed(stack, server):
    server.script("first", refuses(503, "Loading"), says("from the first"))
    server.script("second", says("from the second"))
    task = await stack.play("""
        reply = await ctx.chat("first", "Hello")
        if ctx.attempt == 1:
            raise RuntimeError("after the model has answered")
        return reply.text, reply.result.source
    """)
    assert task.data["result"] == ["from the second", "fallback"]
    assert len(server.asked("first")) == len(server.asked("second")) == 1
    assert await spent(stack, "task", task.id) == (30, Decimal("0.003"))


async def test_good_tool_calls_run_and_broken_ones_go_back(stack, server):
    def call_twice(body):
        name = body["tools"][0]["function"]["name"]
        return says(calls=[tool_call(name, {"colour": "red"}), tool_call(name, '{"col')])

    server.script("plain", call_twice, says("Three"))
    task = await stack.play("""
        tools, turns = [{"name": "shop/stock.count"}], [{"role": "user", "content": "Red?"}]
        while (reply := await ctx.chat("plain", turns, tools=tools)).tool_calls:
            turns.append(reply.message)
            for call in reply.tool_calls:
                turns.append(call.answer(call.error or (await ctx.call(call.name, call.args)).data))
        return reply.text
    """)
    *_, good, broken = server.asked("plain")[1]["messages"]
    assert (task.data["result"], good["content"]) == ("Three", "3")
    assert "not JSON" in broken["content"]


async def test_embeddings_are_a_call_like_any_other(stack, server):
    server.script("plain", embeds([0.5, 1.5]))
    task = await stack.play('return (await ctx.call("model.plain", {"input": "mug"})).data')
    assert task.data["result"]["data"][0]["embedding"] == [0.5, 1.5]
    assert await spent(stack, "task", task.id) == (4, 0)


async def test_the_key_reaches_no_agent_log_table_or_error(stack, server):
    server.script("keyed", *(refuses(status, f"Sent {KEY}") for status in (401, 500)), says(KEY))
    task = await stack.play("""
        seen = [str(os.environ)]
        for _ in range(3):
            try:
                seen.append((await ctx.chat("keyed", "Hello")).text)
            except ToolError as error:
                seen.append(error.message)
        return seen
    """)
    assert server.requests[-1].headers["authorization"] == f"Bearer {KEY}"
    assert task.data["result"][-1] == "[secret]"
    tables = await stack.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'reach'")
    rows = [await stack.sql(f"SELECT t::text FROM {name} t") for (name,) in tables]
    stored = " ".join(text for table in rows for (text,) in table)
    assert "Sent [secret]" in stored
    assert KEY not in stored + stack.log("core") + stack.log("worker")
