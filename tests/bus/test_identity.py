"""Identity comes from the broker, and the bus survives whatever is sent to it."""

import asyncio
import json

import aio_pika
import pytest
from aio_pika.exceptions import AMQPError

from reach_agents import Client, ReachError
from reach_bus.rpc import Rpc
from reach_bus.topology import REQUESTS_EXCHANGE, SET_ASIDE_QUEUE, Broker, private_queue
from reach_contracts.events import StepRef
from reach_contracts.names import new_id
from reach_contracts.requests.working import Call, Commit, Hello, Move
from reach_coordinator.testing import Stack, eventually

CONFIG = """
[workflows.job]
start = "new"
states = { new = ["done"], done = [] }

[agents.a]
may_enter = ["job.done"]
may_call = ["public"]

[agents.ab]
run = "slow:agent"
may_subscribe = ["job.new"]
may_enter = ["job.done"]
may_call = ["*"]

[operators.auditor]
role = "viewer"

[tools.public]
kind = "python"
run = "tools:hello"

[tools.secret]
kind = "python"
run = "tools:hello"
"""
SLOW = """
import asyncio
from reach_agents import Agent

agent = Agent("ab")

@agent.on("job.new")
async def hold(event, ctx):
    await asyncio.sleep(600)
"""
FILES = {"reach.toml": CONFIG, "slow.py": SLOW, "tools.py": "def hello(): return 'hello'"}


@pytest.fixture(scope="module")
async def stack(services, tmp_path_factory):
    async with Stack(services, tmp_path_factory.mktemp("identity"), FILES) as stack:
        yield stack


@pytest.fixture
async def channel_of_a(stack):
    async with await aio_pika.connect(await stack.url_of("a")) as connection:
        yield await connection.channel()


async def test_an_agent_cannot_call_a_tool_that_it_lacks(stack):
    async with Client(await stack.url_of("a")) as a:
        assert (await a.call("public")).data == "hello"
        with pytest.raises(ReachError, match=r"add it to agents\.a\.may_call"):
            await a.call("secret")
        with pytest.raises(ReachError, match="only as itself"):
            await a.call("secret", agent="ab")


async def test_each_role_sends_only_its_own_requests(stack):
    async with Client(await stack.url_of("a")) as a:
        for request in (a.submit("job", {}), a.tasks(), a.credentials("ab"), a.apply(stack.config)):
            with pytest.raises(ReachError, match="agent 'a' may not send"):
                await request
    async with Client(await stack.url_of("auditor", "operator")) as auditor:
        assert (await auditor.status()).cores
        with pytest.raises(ReachError, match="viewer 'auditor' may not send Submit"):
            await auditor.submit("job", {})


async def test_an_agent_cannot_use_anothers_step(stack):
    task = await stack.reach.submit("job", {})
    [(lease,)] = await eventually(
        lambda: stack.sql("SELECT lease FROM steps WHERE task_id = $1 AND lease > 0", task.id)
    )
    step = StepRef(task_id=task.id, seq=1, lease=lease)
    a = Rpc(await stack.url_of("a"))
    assert await a.ask(Commit(step=step, move=Move(to="done", data={}, entered=1)), 10) == "late"
    with pytest.raises(ReachError, match="no longer holds"):
        await a.ask(Call(tool="public", args={}, step=step), 10)
    with pytest.raises(ReachError, match="logged in as 'a'"):
        await a.ask(Hello(agent="ab", patterns=[]), 10)
    await a.close()
    assert (await stack.reach.task(task.id)).state == "new"


async def test_the_broker_refuses_a_forged_user_id(stack, channel_of_a):
    exchange = await channel_of_a.get_exchange(REQUESTS_EXCHANGE, ensure=False)
    forged = aio_pika.Message(b"{}", user_id=(await stack.reach.credentials("ab")).username)
    with pytest.raises(AMQPError, match="user_id"):
        await exchange.publish(forged, "work")


@pytest.mark.parametrize("whose", ["another agent's", "the core's"])
async def test_an_agent_cannot_read_anothers_queue(stack, channel_of_a, whose):
    [(session,)] = await stack.sql("SELECT id FROM processes WHERE agent = 'ab'")
    theirs = private_queue((await stack.reach.credentials("ab")).username, session)
    name = theirs if whose == "another agent's" else "reach.core.work"
    queue = await channel_of_a.get_queue(name, ensure=False)
    with pytest.raises(AMQPError, match="ACCESS_REFUSED"):
        await queue.get()


@pytest.mark.parametrize("name", ["", "reach.events"])
async def test_an_agent_can_publish_only_to_the_core(channel_of_a, name):
    underlay = await channel_of_a.get_underlay_channel()
    with pytest.raises(AMQPError, match="ACCESS_REFUSED"):
        await underlay.basic_publish(b"[]", exchange=name, routing_key="job.done")


async def test_unreadable_messages_are_set_aside_once_and_their_neighbours_go_on(stack):
    username, session = Broker(stack.amqp_url).username, new_id()
    good = b"1\tWhoAmI\t\t{}"
    bad = [b"not a request", b"", b"\tWhoAmI\t\t{}", b"\xff" + b"[" * 5000]
    async with await aio_pika.connect(stack.amqp_url) as connection:
        channel = await connection.channel()
        replies = await channel.declare_queue(private_queue(username, session), exclusive=True)
        exchange = await channel.get_exchange(REQUESTS_EXCHANGE)
        await exchange.publish(aio_pika.Message(good, correlation_id=session), "work")
        for body in [*bad, b"{\n" + good]:
            message = aio_pika.Message(body, user_id=username, correlation_id=session)
            await exchange.publish(message, "work")
        reply = await eventually(lambda: replies.get(fail=False))
        assert json.loads(reply.body.removeprefix(b"1\tok\t"))["role"] == "core"
        aside = await channel.get_queue(SET_ASIDE_QUEUE)
        bodies = [(await eventually(lambda: aside.get(fail=False))).body for _ in range(6)]
        assert sorted(bodies) == sorted([good, *bad, b"{"])
        assert (await aside.get(fail=False), await replies.get(fail=False)) == (None, None)


async def test_rotating_a_login_disconnects_whoever_has_the_old_one(stack):
    old = await stack.url_of("a")
    assert await stack.url_of("a") == old
    connection = await aio_pika.connect(old)
    channel = await connection.channel()
    await stack.reach.credentials("a", rotate=True)
    await eventually(lambda: channel.is_closed)
    async with Client(old, patience=1) as stale, Client(await stack.url_of("a")) as fresh:
        assert (await fresh.whoami()).name == "a"
        with pytest.raises(ReachError, match="refused the login"):
            await asyncio.wait_for(stale.whoami(), 10)
