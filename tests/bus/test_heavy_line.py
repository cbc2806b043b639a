"""Large requests in a crowd."""

import asyncio

import pytest

from reach_bus.heavy_line import HeavyLine
from tests.support.model_server import ModelServer, says


def test_the_next_goes_when_one_is_heard_of_and_a_resend_goes_to_the_back():
    sent = []
    line = HeavyLine(sent.append)
    for name in "abcde":
        line.join(name, 5 << 20)
    assert sent == ["a", "b"]
    line.leave("d")
    line.leave("b")
    assert sent == ["a", "b", "c"]
    line.join("a", 5 << 20)
    line.leave("c")
    assert sent == ["a", "b", "c", "e", "a"]


@pytest.mark.slow
async def test_a_burst_of_photos_all_run_at_once_and_a_small_call_passes_them(start):
    count, all_in = 16, asyncio.Event()
    photo = {"type": "image_url", "image_url": {"url": "data:image/png;base64," + "A" * 7_000_000}}

    async def together(_):
        if len(server.asked("m")) >= count:
            all_in.set()
        await all_in.wait()
        return says("A mug")

    async with ModelServer() as server:
        server.script("m", together)
        config = '[agents.clerk]\nmay_call = ["model.*"]\n[limits]\nwide.concurrency = 100\n'
        stack = await start({"reach.toml": config + server.table("m", 'limits = ["wide"]')})
        contents = [*[[photo]] * (count - 1), "Hello"]
        prompts = [{"messages": [{"role": "user", "content": each}]} for each in contents]
        await asyncio.gather(*(stack.reach.call("model.m", p, agent="clerk") for p in prompts))
        is_small = [body["messages"][0]["content"] == "Hello" for body in server.asked("m")]
        assert len(is_small) == count and is_small.index(True) < count / 2
