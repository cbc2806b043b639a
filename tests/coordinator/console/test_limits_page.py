"""What the page and `reach limits` say of limits that hold calls back."""

import asyncio
import re

import pytest
from playwright.async_api import expect

from reach_coordinator.testing import Stack, eventually
from tests.coordinator.console.test_task_pages import PHONE
from tests.support.operations import reach
from tests.support.receiver import Receiver
from tests.support.scripted import http_tool

pytestmark = pytest.mark.slow

LIMITS = """
[agents.caller]
may_call = ["*"]

[limits]
hourly = { rate = "100/h" }
ample = { rate = "3000/min", tokens = "500/s" }
single = { concurrency = 1 }
shops = { rate = "2/d", per = "args.shop" }
touchy = { rate = "200/s" }
"""
TOOLS = {
    "report": ["hourly", "ample"],
    "export": ["single", "ample"],
    "sync": ["shops", "ample"],
    "quote": ["touchy"],
}


@pytest.fixture(scope="module")
async def shop(browser, services, tmp_path_factory):
    async with Receiver() as receiver:
        policies = {name: f"limits = {limits}\ntimeout = '5m'" for name, limits in TOOLS.items()}
        tools = "".join(http_tool(name, receiver.url, policy) for name, policy in policies.items())
        folder = tmp_path_factory.mktemp("limits")
        async with Stack(services, folder, {"reach.toml": LIMITS + tools}) as stack:
            stack.url, stack.receiver = await stack.start_server(), receiver
            yield stack


@pytest.fixture
async def call(shop):
    calls = []

    def start(tool, **args):
        calls.append(asyncio.create_task(shop.reach.call(tool, args, agent="caller")))
        return calls[-1]

    yield start
    for each in calls:
        each.cancel()


async def listed(shop):
    return (await reach("limits", env={"REACH_AMQP_URL": shop.amqp_url})).out


async def test_a_queue_shows_only_at_the_limit_that_holds_it_back(shop, call, visit):
    shop.receiver.faults["/export"].append(asyncio.Event())
    for tool, count in [("export", 3), ("sync", 5), ("report", 4)]:
        for number in range(count):
            call(tool, shop="north", number=number)
    page = await visit("/limits")
    await expect(page.locator("#limit-single")).to_contain_text("holds back 2 calls")
    await expect(page.locator("#limit-shops")).to_contain_text("holds back 4 calls")
    # The next call goes after 36 s, which a loaded machine may take to get here.
    hourly = re.compile(r"holds back [23] calls.*[12] calls? of 100/h.*Used by report", re.S)
    await expect(page.locator("#limit-hourly")).to_contain_text(hourly)
    ample = page.locator("#limit-ample")
    await expect(ample).to_contain_text("Used by export, report, sync")
    await expect(ample).to_contain_text(re.compile(r"of 3000/min.*0 tokens of 500/s", re.S))
    await expect(ample).not_to_contain_text("holds back")
    await expect(ample.locator("td:nth-child(2)")).to_have_text(["0"] * 4)

    text = await listed(shop)
    assert "single  1 of 1 running, holds back 2 calls\n  used by export\n" in text
    assert re.search(r"^ample .* of 500/s\n  used by export, report, sync$", text, re.M)
    assert "shops  1 call in all, of 2/d each" in text
    await expect(page.locator("#limit-shops")).to_contain_text("1 call in all, of 2/d each")


async def test_a_limit_that_429s_have_slowed_says_so_and_holds_its_calls(shop, call, visit):
    # The second plea slows it, and it recovers only once the pause is over.
    shop.receiver.faults["/quote"] += [(429, {"retry-after": wait}) for wait in ("1", "600")]
    call("quote", number=0)
    await eventually(lambda: len(shop.receiver.seen("/quote")) == 2)
    page = await visit("/limits")
    touchy = page.locator("#limit-touchy")
    await expect(touchy).to_contain_text(re.compile(r"paused for [\d.]+ min\s*slowed to 70%"))
    call("quote", number=1)
    await expect(touchy).to_contain_text("holds back 1 call")
    assert re.search(r"^touchy .* paused for .*, slowed to 70%, holds", await listed(shop), re.M)
    assert len(shop.receiver.seen("/quote")) == 2


async def test_every_column_is_in_view_on_a_phone(shop, call, visit):
    await call("report")
    page = await visit("/limits", viewport=PHONE)
    # The widest figures that a busy limit shows.
    figures = ["12,345", "59.9 min", "123,456", "999 ms", "59.9 min"]
    fill = """(row, figures) => {
        [...row.cells].slice(1).forEach((cell, n) => cell.textContent = figures[n]);
        const box = row.closest(".scroll");
        return box.scrollWidth - box.clientWidth;
    }"""
    assert await page.locator("#limit-ample tbody tr").first.evaluate(fill, figures) == 0
