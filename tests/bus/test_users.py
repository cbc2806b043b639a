import secrets

import httpx2
import pytest

from reach_bus.management import Management
from reach_bus.topology import Broker
from reach_bus.users import BrokerUsers, password_hash


class Watched(Management):
    """Notes each change to a user. Like RabbitMQ 4.4, it can keep hashes out of the list."""

    hides = False
    changes: list

    async def send(self, method, path, body=None):
        response = await super().send(method, path, body)
        if path.startswith("users/") and method != "GET":
            self.changes.append((method, path[-1]))
        if path == "users" and self.hides:
            users = [{"name": each["name"], "has_password": True} for each in response.json()]
            return httpx2.Response(200, json=users)
        return response


@pytest.mark.parametrize("hides", [False, True])
async def test_only_a_changed_or_removed_user_is_touched(services, hides):
    broker = Broker(f"{services.amqp_url.rpartition('/')[0]}/t{secrets.token_hex(5)}")
    async with Watched(broker, services.management_url) as api:

        async def changes_for(**passwords):
            api.hides, api.changes = hides, []
            await BrokerUsers(api).reconcile(
                {
                    f"{broker.user_prefix}agent.{name}": password_hash(password, b"salt")
                    for name, password in passwords.items()
                }
            )
            return sorted(api.changes)

        try:
            assert await changes_for(a="1", b="2") == [("PUT", "a"), ("PUT", "b")]
            assert await changes_for(a="1", b="2") == []
            assert await changes_for(a="1", b="3") == [("DELETE", "b"), ("PUT", "b")]
            assert await changes_for(a="1") == [("DELETE", "b")]
        finally:
            await changes_for()
            await api.send("DELETE", f"vhosts/{api.vhost}")
