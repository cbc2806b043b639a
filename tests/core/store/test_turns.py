"""`fair_by` on an agent. The test pulls steps itself, so it sees the order in which they start."""

import asyncio

import pytest

from reach_agents import Client, ReachError
from reach_contracts.requests.working import Claim, Commit
from reach_contracts.status import Process
from reach_coordinator.testing import Stack

PROCESS = Process(host="test", pid=1)
CONFIG = """
[workflows.job]
start = "new"
states = {{ new = ["done"], done = [] }}
waits.new = ["poke"]

[agents.worker]
concurrency = 4
may_subscribe = ["job.new"]
{}
"""


@pytest.fixture(scope="module")
async def stack(services, tmp_path_factory):
    files = {"reach.toml": CONFIG.format("")}
    async with Stack(services, tmp_path_factory.mktemp("turns"), files, cores=2) as stack:
        yield stack


class Worker:
    def __init__(self, stack, client):
        self.stack, self.client = stack, client

    async def fair_by(self, expression):
        setting = f'fair_by = "{expression}"' if expression else ""
        self.stack.write({"reach.toml": CONFIG.format(setting)})
        await self.stack.apply()

    async def submit(self, shop, count=1, data=None, **options):
        data = {"name": shop} | ({"shop": shop} if data is None else data)
        submits = (self.stack.reach.submit("job", data, **options) for _ in range(count))
        return await asyncio.gather(*submits)

    async def take(self, limit=4):
        """Whose steps it got, which it then finishes."""
        claim = Claim(session="5" * 32, process=PROCESS, limit=limit, wait=False)
        got = await self.client.send(claim)
        await asyncio.gather(*(self.client.send(Commit(step=each.step)) for each in got))
        return [each.task.data["name"] for each in got]

    async def order(self, count):
        return "".join([name for _ in range(count) for name in await self.take(1)])


@pytest.fixture
async def worker(stack):
    async with Client(await stack.url_of("worker"), patience=40) as client:
        worker = Worker(stack, client)
        await worker.fair_by("task.data.shop")
        yield worker
    await stack.sql("DELETE FROM steps")


async def test_one_task_behind_a_backlog_starts_at_once_and_the_slots_stay_full(worker):
    await worker.submit("a", 500)
    assert [await worker.take() for _ in range(3)] == [["a"] * 4] * 3
    await worker.submit("b")
    assert sorted(await worker.take()) == ["a", "a", "a", "b"]
    assert await worker.take() == ["a"] * 4


@pytest.mark.parametrize(
    "expression",
    ["task.data.shop", "event.data['shop']", "user.id", "task.user.id", "[task][0].data.shop"],
)
async def test_values_take_turns(worker, expression):
    await worker.fair_by(expression)
    for shop, count in (("a", 4), ("b", 3), ("c", 1)):
        await worker.submit(shop, count, user={"id": shop})
    assert await worker.order(8) == "aabcabab"


async def test_a_stream_of_newcomers_does_not_starve_a_backlog(worker):
    await worker.submit("a", 10)
    order = ""
    for shop in "bcdefghijk":
        await worker.submit(shop)
        order += await worker.order(1)
    assert order.count("a") >= 4


async def test_priority_comes_before_turns(worker):
    await worker.submit("a", 3)
    last = (await worker.submit("b", 20))[-1]
    await worker.submit("c", 3, priority="urgent")
    await worker.stack.reach.prioritize(last.id, "urgent")
    got = await worker.take() + await worker.take(1)  # a tenth may go to a lower class
    assert got.count("c") >= 2 and "b" in got


async def test_steps_for_which_it_fails_share_a_turn(worker):
    await worker.submit("x", 2, data={})
    await worker.submit("y", 2, data={})
    await worker.submit("a", 2, data={"shop": {"odd": [None, "\0", 1e300]}})
    assert await worker.order(6) == "xxayay"
    assert "agents.worker.fair_by cannot be worked out" in worker.stack.log("core")


async def test_it_can_be_turned_on_and_off_over_a_backlog(worker):
    await worker.fair_by(None)
    await worker.submit("a", 3)
    await worker.submit("b", 3)
    assert not await worker.stack.sql("SELECT FROM steps WHERE turn IS NOT NULL")
    await worker.fair_by("task.data.shop")
    assert await worker.order(2) == "ab"
    await worker.fair_by(None)
    await worker.submit("c")
    assert await worker.order(5) == "ababc"


async def test_apply_refuses_a_name_that_it_will_never_find(worker):
    with pytest.raises(ReachError, match=r"agents\.worker: fair_by uses task\.shop, but task has"):
        await worker.fair_by("task.shop")
