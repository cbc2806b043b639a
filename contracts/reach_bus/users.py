"""Broker users, through RabbitMQ's management API."""

import asyncio
import base64
import hashlib
from collections.abc import Mapping
from urllib.parse import quote

import httpx2

from reach_bus.topology import EVENTS_EXCHANGE, TEST_EVENTS_EXCHANGE, Broker, permissions
from reach_contracts.errors import ReachError


def password_hash(password: str, salt: bytes) -> str:
    """RabbitMQ's `rabbit_password_hashing_sha256`, which takes four bytes of salt."""
    digest = hashlib.sha256(salt[:4] + password.encode()).digest()
    return base64.b64encode(salt[:4] + digest).decode()


class BrokerUsers:
    def __init__(self, broker: Broker, management_url: str) -> None:
        url = httpx2.URL(management_url)
        self._broker = broker
        self._address = url.netloc.decode()
        self._vhost = quote(broker.vhost, safe="")
        self._http = httpx2.AsyncClient(
            base_url=url.copy_with(username=None, password=None),
            auth=(url.username or broker.username, url.password or broker.password),
            trust_env=False,
            verify=broker.trust(),
        )

    async def reconcile(self, hashes: Mapping[str, str]) -> None:
        """Make these users exist with these password hashes, and delete our other ones."""
        await self._ensure_vhost()
        users = {user["name"]: user for user in (await self._send("GET", "users")).json()}
        grants = (await self._send("GET", f"vhosts/{self._vhost}/permissions")).json()
        granted = {grant["user"] for grant in grants}
        for name, user in users.items():
            ours = name.startswith(self._broker.user_prefix) and name in granted
            if ours and user["password_hash"] != hashes.get(name):
                # Only deleting a user closes its connections.
                await self._send("DELETE", f"users/{quote(name)}")
                granted.remove(name)
        await asyncio.gather(*(self._create(n, hashes[n]) for n in hashes.keys() - granted))

    async def anyone_listens(self) -> bool:
        """Whether anything is bound to the public topics. If the broker cannot say, yes."""
        try:
            for exchange in (EVENTS_EXCHANGE, TEST_EVENTS_EXCHANGE):
                path = f"exchanges/{self._vhost}/{exchange}/bindings/source"
                if (await self._send("GET", path)).json() != []:
                    return True
        except (ReachError, ValueError):
            return True
        return False

    async def close(self) -> None:
        await self._http.aclose()

    async def _ensure_vhost(self) -> None:
        if (await self._send("GET", f"vhosts/{self._vhost}")).status_code == 404:
            await self._send("PUT", f"vhosts/{self._vhost}", {})
            everything = dict.fromkeys(("configure", "read", "write"), ".*")
            core = quote(self._broker.username, safe="")
            await self._send("PUT", f"permissions/{self._vhost}/{core}", everything)

    async def _create(self, name: str, hashed: str) -> None:
        user = {
            "password_hash": hashed,
            "hashing_algorithm": "rabbit_password_hashing_sha256",
            "tags": "",
        }
        await self._send("PUT", f"users/{quote(name)}", user)
        await self._send("PUT", f"permissions/{self._vhost}/{quote(name)}", permissions(name))

    async def _send(self, method: str, path: str, body: object = None) -> httpx2.Response:
        try:
            response = await self._http.request(method, f"api/{path}", json=body)
        except httpx2.HTTPError as error:
            problem = f"cannot be reached ({str(error) or type(error).__name__})"
        else:
            if response.is_success or (response.status_code == 404 and method != "PUT"):
                return response
            problem = f"answered {response.status_code} to {method} {path}"
        raise ReachError(
            "unavailable",
            f"RabbitMQ's management API at {self._address} {problem}; check that the "
            "rabbitmq_management plugin is on and that REACH_MANAGEMENT_URL is an administrator's",
            retryable=True,
        )
