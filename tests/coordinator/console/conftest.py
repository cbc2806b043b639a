import asyncio
import shutil
import warnings

import pytest
from playwright.async_api import async_playwright, expect

from reach_fulfillment import demo
from tests.support.shops import Shop

# A second workflow, for the kinds of inbox item that the demo's orders do not raise.
DESK = """
[core]
max_depth = 25

[workflows.desk]
start = "new"
states = { new = ["done", "failed"], done = [], failed = [] }

[agents.clerk]
run = "clerk:agent"
attempts = 1
may_subscribe = ["desk.new", "memo.sent"]
may_emit = ["memo.sent"]
may_enter = ["desk.*"]
may_call = ["refund", "notice", "pay", "book"]

[tools.notice]
kind = "python"
run = "clerk:notice"
undo = { tool = "notice" }

[tools.pay]
kind = "python"
run = "clerk:pay"
approval = true

[tools.book]
kind = "python"
run = "clerk:book"
undo = { tool = "unbook" }

[tools.unbook]
kind = "python"
run = "clerk:unbook"

[tools.refund]
kind = "python"
run = "clerk:refund"
undo = { tool = "refund" }
approval = true

[limits.carriers]"""
CLERK = """
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from reach_agents import Agent, ToolError

agent = Agent("clerk")

class Parcel(BaseModel):
    label: str
    boxes: int
    fragile: bool
    speed: Literal["slow", "fast"]
    floor: int | None = None

def refund(amount: int, reason: str) -> int:
    return amount

def notice(text: str, page: str) -> str:
    return text

def pay(memo: str, lines: list[dict], payee: str, amount: int) -> int:
    return amount

def book() -> None: ...

def unbook() -> None:
    if not Path("unbook.txt").exists():
        raise ToolError("closed", "the booking office is closed")

@agent.on("memo.sent")
async def forward(event, ctx):
    ctx.emit("memo.sent")

@agent.on("desk.new")
async def work(event, ctx):
    match ctx.task.data["do"]:
        case "ask":
            parcel = await ctx.ask("Which parcel?", Parcel)
            ctx.transition("done", {"parcel": parcel.model_dump()})
        case "refund":
            try:
                await ctx.call("refund", {"amount": 40, "reason": ctx.task.data.get("text", "")})
                ctx.transition("done")
            except ToolError:
                ctx.transition("failed")
        case "notify":
            text = Path("notice.txt").read_text()
            posted = await ctx.call("notice", {"text": text, "page": "status"})
            await ctx.ask("Is it over?", bool)
            ctx.transition("done", {"posted": posted.data})
        case "pay":
            await ctx.call("pay", ctx.task.data["args"])
            ctx.transition("done")
        case "book":
            await ctx.call("book")
            await ctx.ask("Is it over?", bool)
        case "loop":
            ctx.emit("memo.sent")
        case "open":
            ctx.transition("done", {"read": Path(ctx.task.data["file"]).read_text()})
        case "read":
            ctx.transition("done", {"read": Path("letter.txt").read_text()})
"""


@pytest.fixture(scope="session")
async def browser():
    if not (chromium := shutil.which("chromium")):
        reason = "the console's browser tests are skipped: there is no `chromium` on the PATH"
        warnings.warn(reason, stacklevel=1)
        pytest.skip(reason)
    expect.set_options(timeout=20_000)
    async with async_playwright() as playwright:
        quiet = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
        yield await playwright.chromium.launch(executable_path=chromium, args=quiet)


@pytest.fixture(scope="module")
async def shop(browser, services, tmp_path_factory):
    """The fulfillment template once its demo orders are at rest, with a server."""
    shop = Shop(services, tmp_path_factory.mktemp("console"), {"[limits.carriers]": DESK})
    shop.write({"clerk.py": CLERK})
    async with shop:
        shop.url = await shop.start_server()
        runs = [shop.run("order", {"text": text}, key=key) for key, text in demo.orders()]
        shop.orders = {task.key: task for task in await asyncio.gather(*runs)}
        yield shop


@pytest.fixture
async def visit(browser, shop):
    """`page = await visit(path)`. A script error, a breach of the CSP or a 5xx fails the test."""
    contexts, faults = [], []

    async def open_page(path, role="operator", **options):
        contexts.append(await browser.new_context(base_url=shop.url, **options))
        page = await contexts[-1].new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
        page.on("response", lambda answer: answer.status >= 500 and faults.append(answer.url))
        page.on("request", lambda sent: sent.url.startswith(shop.url) or faults.append(sent.url))
        if role:
            await page.goto(f"/login#{await shop.reach.create_token(role, role, replace=True)}")
            await page.wait_for_url("/")
        await page.goto(path)
        return page

    yield open_page
    for context in contexts:
        await context.close()
    assert faults == []
