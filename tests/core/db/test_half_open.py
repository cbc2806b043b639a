"""Connections that fall silent with no close, as after a failover, are replaced in seconds."""

import asyncio

import pytest

from tests.chaos.proxy import Proxy

pytestmark = pytest.mark.slow

FILES = {"reach.toml": '[workflows.job]\nstart = "done"\nstates = { done = [] }'}


@pytest.mark.parametrize(("server", "seconds"), [("database_url", 20), ("amqp_url", 15)])
async def test_a_submit_goes_through_soon_after_all_connections_fall_silent(
    start, services, server, seconds
):
    stack = await start(FILES)
    async with Proxy(getattr(services, server)) as proxy:
        setting = f"REACH_{server.upper()}"
        stack.env[setting] = proxy.route(stack.env[setting])
        await stack.kill("core")
        await stack.start_core()
        await stack.run("job")
        proxy.forget()
        task = await asyncio.wait_for(stack.reach.submit("job", {}), seconds)
    assert task.state == "done"
