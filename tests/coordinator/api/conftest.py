import contextlib

import httpx2
import pytest

from reach_coordinator.testing import Stack
from tests.coordinator.api.project import FILES, ROLES, SECRETS


@pytest.fixture(scope="package")
async def stack(services, tmp_path_factory):
    async with Stack(services, tmp_path_factory.mktemp("api"), FILES, env=SECRETS) as stack:
        yield stack


@pytest.fixture(scope="package")
async def url(stack):
    return await stack.start_server()


@pytest.fixture(scope="package")
async def http(stack, url):
    """A client for each role, and one for "nobody"."""
    tokens = {role: await stack.reach.create_token(role, role) for role in ROLES}
    tokens["agent"] = await stack.reach.create_token("agent", agent="worker")
    async with contextlib.AsyncExitStack() as exits:
        clients = {}
        for role, token in (tokens | {"nobody": None}).items():
            headers = {"Authorization": f"Bearer {token}"} if token else {}
            client = httpx2.AsyncClient(base_url=url, headers=headers, timeout=30, trust_env=False)
            clients[role] = await exits.enter_async_context(client)
        yield clients
