"""The chat example's page, on another origin, and the console's, as a model writes."""

import asyncio
import os
import socket
import sys
from pathlib import Path

import pytest
from playwright.async_api import expect

from reach_coordinator.testing import Stack
from tests.support.model_server import ModelServer
from tests.support.streams import BREAK, streams

EXAMPLE = Path(__file__).parents[3] / "examples" / "chat"


@pytest.fixture
async def chat(browser, services, tmp_path):
    async with ModelServer() as models:
        files = {path.name: path.read_text() for path in EXAMPLE.glob("*.*")}
        files["reach.toml"] = files["reach.toml"].replace("http://localhost:11434", models.url)
        priced = "[models.chat]\nprices = { input = 3, output = 15 }"
        files["reach.toml"] = files["reach.toml"].replace("[models.chat]", priced)
        async with Stack(services, tmp_path, files) as stack:
            stack.models, stack.url = models, await stack.start_server()
            with socket.create_server(("127.0.0.1", 0)) as listener:
                stack.site = f"http://localhost:{listener.getsockname()[1]}"
                site = await asyncio.create_subprocess_exec(
                    *(sys.executable, "-m", "uvicorn", "website:app", f"--fd={listener.fileno()}"),
                    cwd=tmp_path,
                    env=os.environ | stack.env | {"REACH_HTTP_URL": stack.url},
                    pass_fds=[listener.fileno()],
                )
            try:
                yield stack
            finally:
                site.kill()
                await site.wait()


@pytest.mark.slow
async def test_both_pages_show_an_answer_as_it_is_written(browser, chat):
    seen, more = asyncio.Event(), asyncio.Event()
    broken, whole = streams("Wrong", seen, BREAK), streams("<b>Hel", more, "lo</b>")
    chat.models.script("qwen3:4b", broken, whole)
    async with await browser.new_context() as context:
        page, console = await context.new_page(), await context.new_page()
        await page.goto(chat.site)
        await page.get_by_label("Message").fill("Hi")
        await page.get_by_role("button").click()
        reply = page.locator(".assistant")
        await expect(reply).to_have_text("Wrong")
        await expect(page.get_by_role("status")).to_have_text("Thinking")

        [task] = await chat.reach.tasks()
        await console.goto(f"{chat.url}/login#{await chat.reach.create_token('me', 'viewer')}")
        await console.wait_for_url(f"{chat.url}/")
        await console.goto(f"{chat.url}/tasks/{task.id}")
        shown = console.locator("#output [data-kind=text]")
        await expect(shown).to_have_text("assistant: Wrong")

        seen.set()
        await expect(reply).to_have_text("<b>Hel")
        await chat.kill("http")  # both pages must go on where they were
        more.set()
        await chat.start_server(int(chat.url.rpartition(":")[2]))
        await expect(page.get_by_role("button")).to_be_enabled()
        await expect(reply).to_have_text("<b>Hello</b>")
        await expect(shown).to_have_text("assistant: <b>Hello</b>")
        await expect(console.locator("#replies .text")).to_have_text("<b>Hello</b>")
        calls = (await chat.reach.task(task.id)).calls
        tokens, cost = sum(call.tokens for call in calls), sum(call.cost for call in calls)
        assert 0 < cost < 1
        await expect(console.locator("#replies")).to_contain_text(
            f"{tokens} tokens, cost {cost:f}".rstrip("0") + " in all"
        )
