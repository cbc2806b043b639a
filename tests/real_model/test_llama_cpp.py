"""The protocol, from a handler through a core to llama.cpp. No answer is judged for being right."""

import asyncio
import contextlib
import os
import shutil
import socket
from pathlib import Path

import httpx2
import pytest

from reach_coordinator.testing import eventually
from tests.support.scripted import Scripted

pytestmark = pytest.mark.real_model

KEY = "sk-only-for-this-test"
CONFIG = """
may_call = ["model.*"]

[models.tiny]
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
async def play(services, tmp_path_factory, url):
    folder, config = tmp_path_factory.mktemp("project"), CONFIG.format(url=url)
    async with Scripted(services, folder, config, env={"TINY_KEY": KEY}) as stack:

        async def play(body):
            task = await stack.play(body)
            assert task.state == "done", stack.log("worker")
            return task.data["result"]

        yield play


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
