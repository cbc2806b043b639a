"""RabbitMQ nodes on loopback that differ from the local stack's: other settings, or a cluster."""

import asyncio
import contextlib
import secrets
from unittest.mock import AsyncMock

from reach_coordinator.local.access import HOST, USER, VHOST, Access
from reach_coordinator.local.install import installed_servers
from reach_coordinator.local.rabbitmq import PortMapper, RabbitMQ
from reach_runtime.state_folder import StateFolder, write_private


def claim(folder):
    state = StateFolder(folder)
    state.create()
    return state, Access.of(state)


class Node(RabbitMQ):
    def __init__(self, state, programs, access, settings="", environment=None):
        super().__init__(state, programs, access)
        self.access, self.settings, self.environment = access, settings, environment or {}

    def _configuration(self):
        # RabbitMQ 3.10 would take the quotes for a part of the password.
        return super()._configuration().replace("'", "") + self.settings

    def _environment(self):
        return super()._environment() | self.environment


class Cluster:
    """The first node starts alone; the others join it when they are started."""

    def __init__(self, folder, programs, size):
        state, shared = claim(folder)
        self.port_mapper = PortMapper(state, programs, shared)
        self.nodes = []
        discovery = (
            "cluster_formation.peer_discovery_backend = classic_config\n"
            "cluster_formation.classic_config.nodes.1 = node0@localhost\n"
        )
        cookie = secrets.token_hex(16)
        for number in range(size):
            state, access = claim(folder / f"node{number}")
            access.broker_password = shared.broker_password
            access.ports["epmd"] = shared.ports["epmd"]
            environment = {"RABBITMQ_NODENAME": f"node{number}@localhost"}
            node = Node(state, programs, access, discovery if number else "", environment)
            node._port_mapper = AsyncMock()  # all share one, which must outlive each
            node._home.mkdir()
            write_private(node._home / ".erlang.cookie", cookie)
            self.nodes.append(node)
        login = f"{USER}:{shared.broker_password}"
        self.amqp_url = f"amqp://{login}@{self._addresses('amqp')}/{VHOST}"
        self.management_url = f"http://{login}@{self._addresses('management')}"

    def _addresses(self, listener):
        return ",".join(f"{HOST}:{node.access.ports[listener]}" for node in self.nodes)


@contextlib.asynccontextmanager
async def cluster_in(folder, programs=None, size=3):
    cluster = Cluster(folder, programs or await installed_servers(), size)
    try:
        await cluster.port_mapper.start()
        await cluster.nodes[0].start()
        yield cluster
    finally:
        await asyncio.gather(*(node.kill() for node in cluster.nodes))
        await cluster.port_mapper.kill()
