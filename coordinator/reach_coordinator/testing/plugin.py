"""The pytest fixtures. They import the rest of the product only when a test asks for one."""

from __future__ import annotations

import contextlib
import os
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

try:
    from pytest_asyncio import fixture as async_fixture
except ImportError:  # AnyIO's plugin runs plain async fixtures
    from pytest import fixture as async_fixture  # type: ignore[no-redef]

if TYPE_CHECKING:
    from anyio.from_thread import BlockingPortal

    from reach_coordinator.testing import BlockingStack, Servers, Stack

SERVER_SETTINGS = ("REACH_DATABASE_URL", "REACH_AMQP_URL", "REACH_MANAGEMENT_URL")
_GIVEN = pytest.StashKey[list[str]]()


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addini("reach_project", "The folder of reach.toml, from the rootdir", default=".")
    parser.addini("reach_scope", "How long a `reach` fixture's stack lives", default="function")


def pytest_configure(config: pytest.Config) -> None:
    config.stash[_GIVEN] = [os.environ.get(name, "") for name in SERVER_SETTINGS]


@pytest.fixture(scope="session")
def reach_portal() -> Iterator[BlockingPortal]:
    """A loop on a thread, which outlives those of tests and needs no async plugin."""
    from anyio.from_thread import start_blocking_portal

    with start_blocking_portal() as portal:
        yield portal


@pytest.fixture(scope="session")
def reach_servers(
    request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory
) -> Iterator[Servers]:
    """The servers that the three REACH_*_URL variables name, else local ones for this run."""
    from reach_coordinator.testing import Servers

    if all(given := request.config.stash[_GIVEN]):
        yield Servers(*given)
        return
    from reach_coordinator.local.services import Services

    portal: BlockingPortal = request.getfixturevalue("reach_portal")
    with portal.wrap_async_context_manager(Services(tmp_path_factory.mktemp("services"))) as local:
        yield Servers(local.database_url, local.amqp_url, local.management_url)


@pytest.fixture(scope="session")
def reach_project(pytestconfig: pytest.Config) -> Path:
    """The folder of the project under test."""
    from reach_agents.project import find_project

    return find_project(pytestconfig.rootpath / pytestconfig.getini("reach_project"))


@pytest.fixture(scope=lambda fixture_name, config: config.getini("reach_scope"))
def reach(
    reach_project: Path,
    reach_servers: Servers,
    reach_portal: BlockingPortal,
    tmp_path_factory: pytest.TempPathFactory,
) -> Iterator[BlockingStack]:
    """The project, running on its own database and vhost, for a plain test."""
    from reach_coordinator.testing import BlockingStack, Stack

    stack = Stack(reach_servers, reach_project, logs=tmp_path_factory.mktemp("logs"))
    with reach_portal.wrap_async_context_manager(stack):
        yield BlockingStack(stack, reach_portal)


@async_fixture
async def reach_stack(
    reach_project: Path, reach_servers: Servers, tmp_path: Path
) -> AsyncIterator[Stack]:
    """The project, running on its own database and vhost, for an async test."""
    from reach_coordinator.testing import Stack

    async with Stack(reach_servers, reach_project, logs=tmp_path) as stack:
        yield stack


@async_fixture
async def reach_start(
    reach_servers: Servers, tmp_path: Path
) -> AsyncIterator[Callable[..., Awaitable[Stack]]]:
    """`stack = await reach_start(files, cores=2)`: a project made of these files."""
    from reach_coordinator.testing import Stack

    async def start(
        files: Mapping[str, str] | None = None, *, services: Servers = reach_servers, **options: Any
    ) -> Stack:
        return await stacks.enter_async_context(Stack(services, tmp_path, files, **options))

    async with contextlib.AsyncExitStack() as stacks:
        yield start
