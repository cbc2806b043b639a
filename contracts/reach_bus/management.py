"""RabbitMQ's management API, on whichever node answers."""

import ssl
from collections import deque
from typing import Self
from urllib.parse import quote

import httpx2

from reach_bus.topology import EVENTS_EXCHANGE, TEST_EVENTS_EXCHANGE, Broker, each_host
from reach_contracts.errors import ReachError

# A node that is switched off refuses nothing, so a connect must give up soon.
_CONNECT_SECONDS = 2
# RabbitMQ closes an idle connection after five, and a request sent just then would fail.
_KEEP_ALIVE_SECONDS = 2
_TRUSTS_NOBODY = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


def usual_url(broker: Broker) -> str:
    scheme, port = ("https", 15671) if broker.secure else ("http", 15672)
    return f"{scheme}://" + ",".join(f"{host}:{port}" for host in broker.hosts)


class Management:
    """With no login in its URL, it takes the broker's."""

    def __init__(self, broker: Broker, url: str | None = None, patience: float = 5) -> None:
        url = url or usual_url(broker)
        try:
            nodes = [httpx2.URL(node.geturl()) for node in each_host(url, "http")]
        except (ValueError, httpx2.InvalidURL):
            raise ReachError(
                "invalid_url",
                "REACH_MANAGEMENT_URL must look like http://user:password@host:15672, "
                "with any / ? or # in the password percent-encoded",
            ) from None
        self.broker = broker
        self.vhost = quote(broker.vhost, safe="")
        self._nodes = deque(node.copy_with(username=None, password=None) for node in nodes)
        self._http = httpx2.AsyncClient(
            auth=(nodes[0].username or broker.username, nodes[0].password or broker.password),
            timeout=httpx2.Timeout(patience, connect=_CONNECT_SECONDS),
            limits=httpx2.Limits(keepalive_expiry=_KEEP_ALIVE_SECONDS),
            trust_env=False,
            # Loading the system's authorities takes 25 ms, and plain HTTP has no use for them.
            verify=broker.trust() if nodes[0].scheme == "https" else _TRUSTS_NOBODY,
        )

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def is_cluster(self) -> bool:
        """Whether the broker has several nodes, up or down. If it cannot say, no."""
        try:
            return len((await self.send("GET", "nodes?columns=name")).json()) > 1
        except (ReachError, ValueError):
            return False

    async def anyone_listens(self) -> bool:
        """Whether anything is bound to the public topics. If the broker cannot say, yes."""
        try:
            for exchange in (EVENTS_EXCHANGE, TEST_EVENTS_EXCHANGE):
                path = f"exchanges/{self.vhost}/{exchange}/bindings/source"
                if (await self.send("GET", path)).json() != []:
                    return True
        except (ReachError, ValueError):
            return True
        return False

    async def send(self, method: str, path: str, body: object = None) -> httpx2.Response:
        """Each request of ours is safe to repeat, so one that fails goes to the next node."""
        problems = []
        for node in list(self._nodes):
            try:
                url = f"{str(node).rstrip('/')}/api/{path}"
                response = await self._http.request(method, url, json=body)
            except httpx2.HTTPError as error:
                problem = f"cannot be reached ({str(error) or type(error).__name__})"
            else:
                if response.is_success or (response.status_code == 404 and method != "PUT"):
                    return response
                problem = f"answered {response.status_code} to {method} {path}"
            problems.append(f"at {node.netloc.decode()} {problem}")
            if self._nodes[0] is node:
                self._nodes.rotate(-1)
        raise ReachError(
            "unavailable",
            f"RabbitMQ's management API {', and '.join(problems)}; check that the "
            "rabbitmq_management plugin is on and that REACH_MANAGEMENT_URL is an administrator's",
            retryable=True,
        )

    async def close(self) -> None:
        await self._http.aclose()
