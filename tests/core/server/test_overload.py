"""More than the installation should take: a backlog, a hasty sender, a queue that nobody reads."""

import asyncio

import pytest

from reach_agents import Client, ReachError
from reach_bus.topology import EVENTS_EXCHANGE
from reach_contracts.names import new_id
from reach_coordinator.testing import eventually
from tests.core.server.project import CONFIG, PROCESS, bodies, claimed_job
from tests.core.server.wire import Wire, code

pytestmark = pytest.mark.slow


@pytest.fixture
async def set_core(stack):
    async def apply(line):
        stack.write({"reach.toml": CONFIG.replace("[core]", f"[core]\n{line}")})
        await stack.apply()

    yield apply
    await apply("")


async def test_a_full_backlog_turns_away_only_what_would_add_to_it(stack, set_core):
    reach = stack.reach
    tasks = await asyncio.gather(*(reach.submit("job", {}, key=f"k{n}") for n in range(20)))
    await asyncio.gather(*(reach.publish("other.asked", id=f"e{n}") for n in range(20)))
    await set_core("max_backlog = 20")

    async def refusal(request):
        [outcome] = await asyncio.gather(request, return_exceptions=True)
        return outcome if isinstance(outcome, ReachError) else None

    error = await eventually(lambda: refusal(reach.submit("job", {})))
    assert (error.code, error.retryable) == ("busy", True)
    assert "try later" in error.message and "core.max_backlog" in error.message
    assert (await refusal(reach.publish("other.asked"))).code == "busy"

    assert (await reach.submit("job", {}, key="k3")).id == tasks[3].id
    assert (await reach.publish("other.asked", id="e3")).status == "duplicate"
    assert (await reach.publish("other.asked", key="k3")).status == "delivered"
    await reach.submit("job", {}, priority="urgent")
    assert (await stack.run("bill")).state == "done"

    await asyncio.gather(
        *(reach.cancel(each.id) for each in await reach.tasks(workflow="job", limit=1000))
    )
    claim = {"session": new_id(), "process": PROCESS, "limit": 64}
    async with Wire.open(await stack.url_of("other")) as other:  # a job may lead to its steps too
        steps = [each["step"] for each in (await other.ask("Claim", claim))["ok"]]
        await other.ask_all([("Commit", {"step": step}) for step in steps])

    async def accepted():
        return not await refusal(reach.submit("job", {}))

    await eventually(accepted)


async def test_a_hasty_sender_is_slowed_but_its_commits_and_heartbeats_are_not(stack, set_core):
    async with Wire.open(await stack.url_of("owner")) as owner:
        task, step = await claimed_job(stack.reach, owner)
        await set_core('max_request_rate = "20/s"')
        beat = {"session": new_id(), "process": PROCESS, "accepting": False}
        commit = {"step": step, "move": {"to": "done", "data": {}, "entered": 1}}
        last = [("Call", bodies()["Call"]), ("Heartbeat", beat), ("Commit", commit)]
        *flood, call, beat, commit = await owner.ask_all([("WhoAmI", {})] * 1000 + last)
        assert 190 <= [*map(code, flood)].count("ok") <= 230  # ten seconds' worth
        assert {code(each) for each in flood} == {"ok", "rate_limited"}
        error = next(each["error"] for each in flood if "error" in each)
        assert error["retryable"] and "core.max_request_rate" in error["message"]
        assert "error" not in call and (beat["ok"], commit["ok"]) == ([], "stored")
        assert (await stack.reach.task(task.id)).state == "done"

        async def served():
            return code(await owner.ask("WhoAmI", {})) == "ok"

        await eventually(served)


async def test_a_flood_of_queries_holds_up_nobody_else(stack):
    task = await stack.run("bill")
    async with Client(await stack.url_of("auditor", "operator"), patience=60) as hasty:
        flood = [asyncio.create_task(hasty.task(task.id)) for _ in range(4000)]
        await flood[50]
        await stack.reach.status()
        unanswered = sum(not each.done() for each in flood)
        await asyncio.gather(*flood)
    assert unanswered > 500  # with one line for everyone, none would be left


async def test_a_queue_that_nobody_reads_is_capped_and_a_strangers_is_not(stack, set_core):
    await set_core("max_unread_bytes = 1_048_576")
    data = {"text": "x" * 400_000}
    async with (
        Wire.open(stack.amqp_url) as broker,
        Wire.open(await stack.url_of("clerk", "operator"), reading=False) as deaf,
    ):
        channel = await broker.channel.get_underlay_channel()
        for name, exchange in (("left.over", EVENTS_EXCHANGE), ("left-over", "amq.topic")):
            await channel.queue_declare(name, durable=True)
            await channel.queue_bind(name, exchange, "big.*")

        async def length(name):
            return (await channel.queue_declare(name, passive=True)).message_count

        async def stays_short(name, add):
            """Two of these fit in the cap. It takes a core a few seconds to set it."""
            added, longest = 0, 0

            async def has_dropped_some():
                nonlocal added, longest
                await add(added := added + 1)
                longest = max(longest, await length(name))
                return added > 5 and longest >= 2 and await length(name) <= 2

            await eventually(has_dropped_some, every=0.2)

        task = await stack.reach.submit("job", data)
        await asyncio.gather(
            stays_short("left.over", lambda number: stack.reach.publish(f"big.n{number}", data)),
            stays_short(
                deaf.queue_name,
                lambda _: deaf.send(deaf.line("GetRecording", {"task_id": task.id})[1]),
            ),
        )
        for _ in range(5):
            await channel.basic_publish(b"x" * 400_000, exchange="amq.topic", routing_key="big.n")
        assert await length("left-over") == 5
