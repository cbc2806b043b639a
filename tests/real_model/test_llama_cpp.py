"""Each protocol, from a handler or `/v1` to llama.cpp. No answer is judged for being right."""

import asyncio
import contextlib
import json
import os
import shutil
import socket
from pathlib import Path

import anthropic
import httpx2
import openai
import pytest

from reach_coordinator.testing import eventually
from tests.support.scripted import Scripted

pytestmark = pytest.mark.real_model

KEY = "sk-only-for-this-test"
CONFIG = """
may_call = ["model.*"]

[agents.outsider]
may_call = ["model.*"]

[models.tiny]
provider = "llama.cpp"
base_url = "{url}/v1"
model = "tiny"
api_key = {{ env = "TINY_KEY" }}
max_tokens = 96
extra_body = {{ temperature = 0 }}

[models.keyless]
base_url = "{url}/v1"
model = "tiny"
"""


@pytest.fixture(scope="module")
async def url(tmp_path_factory):
    assert shutil.which("llama-server"), "put llama.cpp's llama-server on the PATH"
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    log = tmp_path_factory.mktemp("llama") / "server.log"
    with log.open("wb") as output:
        server = await asyncio.create_subprocess_exec(
            "llama-server",
            "--model",
            os.environ["TINY_MODEL"],
            "--api-key",
            KEY,
            "--jinja",
            "--host",
            "127.0.0.1",
            "--port",
            str(port),
            "--ctx-size",
            "2048",
            "--parallel",
            "1",
            "--threads",
            "1",
            "--embeddings",
            "--pooling",
            "mean",
            # The model's own template has no place for tools.
            "--chat-template-file",
            str(Path(__file__).with_name("tools.jinja")),
            stdout=output,
            stderr=output,
        )

    async def is_ready():
        assert server.returncode is None, log.read_text()
        with contextlib.suppress(httpx2.TransportError):
            return (await client.get("/health")).is_success

    try:
        async with httpx2.AsyncClient(
            base_url=f"http://127.0.0.1:{port}", trust_env=False
        ) as client:
            await eventually(is_ready, within=60)
        yield f"http://127.0.0.1:{port}"
    finally:
        with contextlib.suppress(ProcessLookupError):
            server.terminate()
        await server.wait()


@pytest.fixture(scope="module")
async def stack(services, tmp_path_factory, url):
    folder, config = tmp_path_factory.mktemp("project"), CONFIG.format(url=url)
    async with Scripted(services, folder, config, env={"TINY_KEY": KEY}) as stack:
        yield stack


@pytest.fixture(scope="module")
def play(stack):
    async def play(body):
        task = await stack.play(body)
        assert task.state == "done", stack.log("worker")
        return task.data["result"]

    return play


@pytest.fixture(scope="module")
async def sdks(stack):
    url = await stack.start_server()
    key = await stack.reach.create_token("outsider", agent="outsider")
    async with (
        openai.AsyncOpenAI(base_url=f"{url}/v1", api_key=key, max_retries=0) as gpt,
        anthropic.AsyncAnthropic(base_url=url, api_key=key, max_retries=0) as claude,
    ):
        yield gpt, claude


async def test_text_comes_with_the_servers_count(play):
    text, finish, usage = await play("""
        reply = await ctx.chat("tiny", "Write a long story about a mug.", max_tokens=8)
        return reply.text, reply.finish_reason, reply.usage
    """)
    assert text.strip()
    assert (finish, usage["output"]) == ("length", 8)


async def test_an_output_type_is_enforced(play):
    colour = await play("""
        from typing import Literal
        from pydantic import BaseModel
        class Mug(BaseModel):
            colour: Literal["red", "blue"]
        return (await ctx.chat("tiny", "Describe a red mug in JSON.", output=Mug)).output.colour
    """)
    assert colour in ("red", "blue")


async def test_a_forced_tool_call_and_its_answer_make_the_round_trip(play):
    name, error, args, first, second = await play("""
        colour = {"colour": {"type": "string", "enum": ["red", "blue"]}}
        schema = {"type": "object", "properties": colour, "required": ["colour"]}
        tools = [{"name": "shop/stock.count", "parameters": schema}, {"name": "other"}]
        # A model this small cannot choose a tool, so the call is dictated to it.
        from reach_agents.toolbox import legal_name
        dictated = '{"name": "%s", "arguments": {"colour": "red"}}' % legal_name(tools[0]["name"])
        ask = f"Reply with only this: <tool_call>{dictated}</tool_call>"
        turns = [{"role": "user", "content": ask}]
        first = await ctx.chat("tiny", turns, tools=tools, tool_choice="shop/stock.count")
        call = first.tool_calls[0]
        turns += [first.message, *(each.answer({"count": 3}) for each in first.tool_calls)]
        second = await ctx.chat("tiny", turns, tools=tools, max_tokens=8)
        return call.name, call.error, call.args, first.usage.input, second.usage.input
    """)
    assert (name, error) == ("shop/stock.count", None)
    assert args["colour"] in ("red", "blue")
    assert second > first


async def test_embeddings_have_the_models_width(play):
    assert await play("""
        result = await ctx.call("model.tiny", {"input": ["a mug", "一个杯子"]})
        return [len(each["embedding"]) for each in result.data["data"]]
    """) == [576, 576]


async def test_the_servers_refusals_get_their_codes(play):
    assert await play("""
        chats = ctx.chat("keyless", "Hello"), ctx.chat("tiny", "mug " * 5000)
        return [await outcome(each) for each in chats]
    """) == ["unauthorized", "context_overflow"]


COLOUR = {"type": "object", "properties": {"colour": {"enum": ["red"]}}, "required": ["colour"]}
DICTATED = '<tool_call>{"name": "count", "arguments": {"colour": "red"}}</tool_call>'
ASK = [{"role": "user", "content": f"Reply with only this: {DICTATED}"}]


async def over_chat(gpt, _):
    tools = [{"type": "function", "function": {"name": "count", "parameters": COLOUR}}]
    common = {"model": "tiny", "tools": tools, "extra_body": {"top_k": 1}}
    async with gpt.chat.completions.stream(
        messages=ASK, tool_choice="required", stream_options={"include_usage": True}, **common
    ) as stream:
        pieces = [each async for each in stream if each.type.endswith("arguments.delta")]
        first = await stream.get_final_completion()
    calls = first.choices[0].message.tool_calls
    results = [{"role": "tool", "tool_call_id": each.id, "content": "3"} for each in calls]
    turns = [*ASK, first.choices[0].message, *results]
    second = await gpt.chat.completions.create(messages=turns, max_tokens=4, **common)
    counts = [(each.usage.prompt_tokens, each.usage.completion_tokens) for each in (first, second)]
    return pieces, json.loads(calls[0].function.arguments), counts


async def over_responses(gpt, _):
    tools = [{"type": "function", "name": "count", "parameters": COLOUR}]
    common = {"model": "tiny", "tools": tools}
    stream = await gpt.responses.create(input=ASK, tool_choice="required", stream=True, **common)
    events = [each async for each in stream]
    first = events[-1].response
    calls = [each for each in first.output if each.type == "function_call"]
    results = [{"type": "function_call_output", "call_id": c.call_id, "output": "3"} for c in calls]
    second = await gpt.responses.create(
        input=[*ASK, *calls, *results], max_output_tokens=4, **common
    )
    counts = [(each.usage.input_tokens, each.usage.output_tokens) for each in (first, second)]
    pieces = [each for each in events if each.type.endswith("arguments.delta")]
    return pieces, json.loads(calls[0].arguments), counts


async def over_messages(_, claude):
    common = {"model": "tiny", "tools": [{"name": "count", "input_schema": COLOUR}]}
    async with claude.messages.stream(
        messages=ASK, tool_choice={"type": "any"}, max_tokens=96, **common
    ) as stream:
        pieces = [each async for each in stream if each.type == "input_json"]
        first = await stream.get_final_message()
    calls = [each for each in first.content if each.type == "tool_use"]
    results = [{"type": "tool_result", "tool_use_id": each.id, "content": "3"} for each in calls]
    turns = [*ASK, {"role": "assistant", "content": calls}, {"role": "user", "content": results}]
    second = await claude.messages.create(messages=turns, max_tokens=4, **common)
    counts = [
        (usage.input_tokens + (usage.cache_read_input_tokens or 0), usage.output_tokens)
        for usage in (first.usage, second.usage)
    ]
    return pieces, calls[0].input, counts


@pytest.mark.parametrize("turn", [over_chat, over_responses, over_messages])
async def test_the_gateway_streams_a_tool_call_and_charges_the_servers_count(stack, sdks, turn):
    async def charged():
        return sum(row.tokens for row in await stack.reach.usage("agent") if row.name == "outsider")

    before = await charged()
    pieces, args, (first, second) = await turn(*sdks)
    assert len(pieces) > 1 and args == {"colour": "red"}
    assert second[0] > first[0] and second[1] <= 4
    assert await charged() - before == sum(first + second)
