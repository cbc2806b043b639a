"""The connection to the broker, where aio-pika and aiormq need help."""

import asyncio
import gc
import socket
import time
import warnings
from urllib.parse import urlsplit

import aio_pika
import psutil
import pytest
from aiormq import spec
from yarl import URL

from reach_agents import Client, ReachError
from reach_bus import frames
from reach_bus import link as link_module
from reach_bus.link import Link
from reach_bus.management import Management
from reach_bus.rpc import Rpc
from reach_bus.topology import REQUESTS_EXCHANGE, Broker
from reach_contracts.names import new_id
from reach_contracts.payloads import MAX_RESULT_BYTES
from reach_contracts.requests.operating import WhoAmI
from reach_contracts.requests.working import Heartbeat
from reach_coordinator.testing import Stack, eventually
from tests.core.jobs.test_faults import FILES
from tests.support.silent_wire import Wire

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
async def stack(services, tmp_path_factory):
    async with Stack(services, tmp_path_factory.mktemp("link"), {"reach.toml": ""}) as stack:
        yield stack


@pytest.fixture
def dead_address():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{unheard.getsockname()[1]}"


def connect(url):
    return Link(Broker(url), lambda channel: channel.set_qos(1), quiet=True)


def sockets_to(url):
    port = urlsplit(url).port
    return [c for c in psutil.Process().net_connections() if c.raddr and c.raddr.port == port]


async def test_any_host_in_a_url_that_answers_is_enough(stack, dead_address):
    def after_a_dead_host(url):
        return url.replace("@", f"@{dead_address},")

    for _ in range(6):
        async with Client(after_a_dead_host(stack.amqp_url), patience=10) as client:
            assert (await client.whoami()).role == "core"
    url = after_a_dead_host(stack.services.management_url)
    async with Management(Broker(stack.amqp_url), url) as api:
        assert not await api.anyone_listens()


async def test_a_refused_login_a_missing_vhost_and_other_faults_are_told_apart(stack, dead_address):
    async def refusals(url):
        link = connect(str(url))
        await eventually(lambda: link.trouble)
        await link.close()
        return link.login_refused, link.vhost_refused

    url = URL(stack.amqp_url)
    assert await refusals(url.with_password("wrong")) == (True, False)
    assert await refusals(url.with_path("/missing")) == (False, True)
    assert await refusals(url.with_port(URL(stack.services.management_url).port)) == (False, False)
    assert await refusals(f"amqp://{dead_address}/") == (False, False)


@pytest.mark.parametrize(
    "url", ["amqp://u:secret/1@host/", "amqp://u:secret@a,/", "amqp://u:secret@a:1,b:x", "a:5672"]
)
def test_a_bad_url_is_refused_without_quoting_its_password(url):
    with pytest.raises(ReachError, match="REACH_AMQP_URL") as refusal:
        Broker(url)
    assert "secret" not in str(refusal.value)


def test_vhosts_that_differ_only_in_unusual_letters_do_not_share_users():
    vhosts = ("订单", "库存", "a.b", "a_b")
    assert len({Broker(f"amqp://host/{vhost}").user_prefix for vhost in vhosts}) == len(vhosts)


def test_a_failed_connect_leaves_nothing_for_the_collector_to_close(dead_address):
    async def fail():
        link = connect(f"amqp://{dead_address}/")
        await eventually(lambda: link.trouble)
        await link.close()
        await asyncio.to_thread(gc.collect)

    gc.collect()
    gc.disable()
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
                runner.run(fail())
    finally:
        gc.enable()
    assert [str(each.message) for each in caught] == []


async def test_hundreds_of_reconnects_leave_no_task_socket_or_error(stack, monkeypatch):
    monkeypatch.setattr(link_module, "_RETRY_SECONDS", 0)
    # On a loop of its own, where a reconnect of the stack's client cannot pass for a leak.
    await asyncio.to_thread(asyncio.run, reconnect_often(stack.amqp_url))


async def reconnect_often(url):
    async with Wire(url) as wire:
        link = connect(wire.url)
        for turns in range(200):
            await eventually(lambda: link.channel is not None, every=0)
            channel = link.channel
            sends = asyncio.gather(*(link.publish("", "nobody", b"x" * 9999) for _ in range(5)))
            for _ in range(turns % 10):
                await asyncio.sleep(0)
            wire.cut()
            await asyncio.wait_for(sends, 10)
            await eventually(lambda old=channel: link.channel is not old, every=0)
        await link.close()
        await eventually(lambda: not sockets_to(wire.url))
    if others := asyncio.all_tasks() - {asyncio.current_task()}:
        _, left = await asyncio.wait(others, timeout=30)
        assert not left


async def test_closing_works_at_any_moment_of_connecting(stack, dead_address):
    for url in (stack.amqp_url, f"amqp://{dead_address}/"):
        for turns in range(60):
            link = connect(url)
            for _ in range(turns):
                await asyncio.sleep(0.0002 if url == stack.amqp_url else 0)
            await asyncio.wait_for(link.close(), 5)


async def test_a_socket_that_can_send_no_more_is_still_freed(stack):
    async with Wire(stack.amqp_url) as wire:
        link = connect(wire.url)
        await eventually(lambda: link.channel is not None)
        wire.silence()
        send = asyncio.create_task(link.publish("", "nobody", b"x" * 15_000_000))
        await asyncio.wait([send], timeout=0.3)
        assert not send.done()
        await asyncio.wait_for(link.close(), 5)
        assert await asyncio.wait_for(send, 5) is False
        await eventually(lambda: not sockets_to(wire.url), within=5)


async def test_silence_ends_a_connection_in_seconds_but_our_own_pause_does_not(stack):
    async with Wire(stack.amqp_url) as wire:
        silenced, idle = connect(wire.url), connect(stack.amqp_url)
        await eventually(lambda: None not in (silenced.channel, idle.channel))
        lost, kept = silenced.channel, idle.channel
        time.sleep(2.5)  # a stalled event loop, within the broker's own patience
        await asyncio.sleep(0.5)
        assert (silenced.channel, idle.channel) == (lost, kept)

        wire.silence()
        naps = 0  # which a loaded machine stretches as it does the link's own
        while silenced.channel is lost:
            await asyncio.sleep(0.25)
            naps += 1
        assert naps <= 20
        await eventually(lambda: silenced.channel is not None)
        assert idle.channel is kept
        await asyncio.gather(silenced.close(), idle.close())


async def test_a_message_whose_properties_cannot_be_decoded_does_not_stop_the_core(
    stack, monkeypatch
):
    nanoseconds = (1_800_000_000 * 10**9).to_bytes(8)  # as a client in Go might send by mistake
    flags = spec.Basic.Properties.flags["timestamp"].to_bytes(2)
    async with await aio_pika.connect(stack.amqp_url) as connection:
        exchange = await (await connection.channel()).get_exchange(REQUESTS_EXCHANGE)
        with monkeypatch.context() as patch:
            patch.setattr(spec.Basic.Properties, "marshal", lambda _: flags + nanoseconds)
            await exchange.publish(aio_pika.Message(b"{}"), "control")
    await eventually(lambda: "broker unavailable" in stack.log("core"))

    async def has_settled():
        losses = stack.log("core").count("broker unavailable")
        await asyncio.sleep(1)
        return stack.log("core").count("broker unavailable") == losses

    await eventually(has_settled, within=20)
    assert (await stack.reach.whoami()).role == "core"


def test_an_answer_too_large_for_the_broker_becomes_a_refusal():
    assert frames.reply_line(7, "x" * MAX_RESULT_BYTES).startswith(b"7\tok\t")
    assert frames.reply_line(7, "x" * (16 << 20)).startswith(b'7\terror\t{"code":"too_large"')


async def test_an_agent_works_on_while_its_lost_connection_still_owns_its_queue(start):
    stack = await start(FILES, agents=False)
    async with Wire(stack.amqp_url) as wire:
        direct, stack.amqp_url = stack.amqp_url, f"{wire.url}?heartbeat=600"
        await stack.start_agent("worker")
        stack.amqp_url = direct
        wire.strand_the_server()
        assert (await stack.run("job")).state == "done"


@pytest.mark.parametrize("lost_by", ["replica", "core"])
async def test_a_step_lost_with_a_connection_is_taken_back_at_the_next_heartbeat(start, lost_by):
    stack = await start(FILES, agents=False)
    session, mailbox = new_id(), new_id()
    async with Wire(stack.amqp_url) as wire, Client(await stack.url_of("worker")) as replica:

        async def beat(mailbox, accepting):
            process = {"host": "here", "pid": 1}
            await replica.send(
                Heartbeat(session=session, mailbox=mailbox, process=process, accepting=accepting)
            )

        async def holders():
            return [holder for (holder,) in await stack.sql("SELECT holder FROM steps")]

        async def has_the_step():
            await beat(mailbox, accepting=True)
            return await holders() == [session]

        async def is_free():
            return await holders() == [None]

        if lost_by == "core":
            await stack.kill("core")
            stack.env["REACH_AMQP_URL"] = wire.url
            await stack.start_core()
        await stack.reach.submit("job", {})
        await eventually(has_the_step)
        if lost_by == "core":
            wire.cut()
            await eventually(lambda: "broker is back" in stack.log("core"))
            await stack.sql("UPDATE steps SET lease = lease - 2000000")  # two seconds older
        await beat(new_id() if lost_by == "replica" else mailbox, accepting=False)
        await eventually(is_free, within=3)


async def test_each_connection_has_a_mailbox_of_its_own(stack):
    async with Wire(stack.amqp_url) as wire:
        rpc = Rpc(wire.url, quiet=True)
        await rpc.ask(WhoAmI(), 30)
        first = rpc.mailbox
        wire.cut()
        await rpc.ask(WhoAmI(), 30)
        assert rpc.mailbox != first
        await rpc.close()


@pytest.mark.parametrize("how", ["before a frame", "between frames", "never"])
async def test_the_cause_is_in_plain_words_however_the_peer_hangs_up(
    how, monkeypatch, dead_address
):
    async def connecting(self, timeout=None):
        """What aiormq raises depends on a race, so each outcome is played here."""
        if how == "never":
            raise TimeoutError
        raise StopAsyncIteration if how == "before a frame" else Exception

    monkeypatch.setattr(aio_pika.Connection, "connect", connecting)
    link = connect(f"amqp://{dead_address}")
    trouble = await eventually(lambda: link.trouble)
    await link.close()
    assert trouble == ("it did not answer in time" if how == "never" else "the connection was lost")
