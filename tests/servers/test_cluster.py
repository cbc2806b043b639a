"""Three RabbitMQ nodes, any one of which may be lost."""

import asyncio
import time

import aio_pika
import pytest

from reach_agents import Client, ReachError
from reach_bus.management import Management
from reach_bus.topology import EVENTS_EXCHANGE, Broker
from reach_contracts.payloads import decode
from reach_coordinator.local.install import installed_servers
from reach_coordinator.testing import eventually
from tests.core.jobs.test_faults import FILES, Workload
from tests.servers.rabbits import Node, claim, cluster_in

pytestmark = pytest.mark.timeout(400)
QUORUM = {"x-queue-type": "quorum"}


@pytest.fixture(scope="module")
async def cluster(tmp_path_factory):
    async with cluster_in(tmp_path_factory.mktemp("cluster")) as cluster:
        yield cluster


@pytest.fixture
def servers(services, cluster):
    return services._replace(amqp_url=cluster.amqp_url, management_url=cluster.management_url)


async def all_running(cluster):
    for node in cluster.nodes:
        await node.start()


async def add_tasks(workload, count, **options):
    submits = (workload.stack.reach.submit("job", {}, **options) for _ in range(count))
    workload.tasks += await asyncio.gather(*submits)
    workload.count += count


async def lane_types(stack):
    async with Management(Broker(stack.amqp_url), stack.services.management_url) as api:
        queues = (await api.send("GET", f"queues/{api.vhost}?disable_stats=true")).json()
    return {queue["type"] for queue in queues if queue["name"].startswith("reach.core.")}


async def test_a_single_node_has_classic_lanes_until_it_becomes_a_cluster(start, cluster, servers):
    stack = await start(FILES, services=servers)
    assert await lane_types(stack) == {"classic"}
    await all_running(cluster)
    async with Workload(stack, 600):
        await stack.start_core()
    assert await lane_types(stack) == {"quorum"}


@pytest.mark.parametrize("victim", range(3))
async def test_all_work_goes_on_while_a_node_stays_down(start, cluster, servers, victim):
    await all_running(cluster)
    stack = await start(FILES, services=servers, cores=2)
    survivor = Broker(stack.amqp_url).node_urls[victim - 1]
    async with await aio_pika.connect(survivor) as connection:
        channel, heard = await connection.channel(), set()
        queue = await channel.declare_queue("mine", durable=True, arguments=QUORUM)
        await queue.bind(EVENTS_EXCHANGE, "job.done")

        async def hear(message):
            heard.update(event["id"] for event in decode(message.body))
            await message.ack()

        await queue.consume(hear)
        async with Workload(stack, 500) as workload:
            await cluster.nodes[victim].kill()
            killed = time.monotonic()
            await add_tasks(workload, 1)
            await stack.reach.wait(workload.tasks[-1].id, timeout=90)
            print(
                f"\nnode {victim}: a new task behind the backlog: {time.monotonic() - killed:.1f} s"
            )
        await eventually(lambda: len(heard) == workload.count)

    await stack.kill("core")
    await stack.kill("worker")
    await stack.start_core()
    await stack.reach.credentials("worker", rotate=True)
    await stack.start_agent("worker")
    assert (await stack.run("job")).state == "done"
    await all_running(cluster)


async def test_one_workload_outlives_each_node_in_turn(start, cluster, servers):
    await all_running(cluster)
    stack = await start(FILES, services=servers, cores=2)
    async with Workload(stack, 200) as workload:
        for node in cluster.nodes:
            await add_tasks(workload, 300)
            await node.kill()
            killed = time.monotonic()
            await add_tasks(workload, 1, priority="urgent")
            await stack.reach.wait(workload.tasks[-1].id, timeout=60)
            print(f"\nan urgent task was done {time.monotonic() - killed:.1f} s after the kill")
            if node is not cluster.nodes[-1]:
                await node.start()
    await all_running(cluster)


async def test_an_alarm_is_named_and_does_not_hold_up_closing(tmp_path):
    state, access = claim(tmp_path / "broker")
    node = Node(state, await installed_servers(), access, "disk_free_limit.absolute = 900000GB\n")
    try:
        await node.start()
        async with await aio_pika.connect(access.amqp_url) as connection:
            await (await connection.channel()).declare_exchange("reach.core", "topic")
        async with asyncio.timeout(10), Client(access.amqp_url, patience=4) as client:
            with pytest.raises(ReachError, match="memory or disk alarm"):
                await client.whoami()
    finally:
        await node.kill()
