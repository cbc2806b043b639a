"""Broker users, through RabbitMQ's management API."""

import asyncio
import base64
import hashlib
from collections.abc import Mapping
from urllib.parse import quote

from reach_bus.management import Management
from reach_bus.topology import permissions
from reach_contracts.payloads import Data


def password_hash(password: str, salt: bytes) -> str:
    """RabbitMQ's `rabbit_password_hashing_sha256`, which takes four bytes of salt."""
    digest = hashlib.sha256(salt[:4] + password.encode()).digest()
    return base64.b64encode(salt[:4] + digest).decode()


def _hashes_of(users: list[Data]) -> dict[str, str]:
    return {user["name"]: user["password_hash"] for user in users if "password_hash" in user}


class BrokerUsers:
    def __init__(self, management: Management) -> None:
        self._broker = management.broker
        self._vhost = management.vhost
        self._send = management.send

    async def reconcile(self, hashes: Mapping[str, str]) -> None:
        """Make these users exist with these password hashes, and delete our other ones."""
        await self._ensure_vhost()
        users = (await self._send("GET", "users")).json()
        grants = (await self._send("GET", f"vhosts/{self._vhost}/permissions")).json()
        granted = {grant["user"] for grant in grants}
        ours = {name for name in granted if name.startswith(self._broker.user_prefix)}
        held = _hashes_of(users)
        if (ours & hashes.keys()) - held.keys():
            # From RabbitMQ 4.4 on, only an export shows the hashes.
            held = _hashes_of((await self._send("GET", "definitions")).json().get("users", []))
        for name in ours:
            if name not in hashes or held.get(name, hashes[name]) != hashes[name]:
                # Only deleting a user closes its connections.
                await self._send("DELETE", f"users/{quote(name)}")
            if name not in held or held[name] != hashes.get(name):
                granted.remove(name)
        await asyncio.gather(*(self._create(n, hashes[n]) for n in hashes.keys() - granted))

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
