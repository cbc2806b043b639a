import pytest

from reach_coordinator.testing import Stack
from tests.core.server.project import FILES
from tests.core.server.wire import Wire


@pytest.fixture(scope="module")
async def stack(services, tmp_path_factory):
    async with Stack(services, tmp_path_factory.mktemp("guards"), FILES) as stack:
        yield stack


@pytest.fixture(scope="module")
async def owner(stack):
    async with Wire.open(await stack.url_of("owner")) as wire:
        yield wire


@pytest.fixture(scope="module")
async def admin(stack):
    async with Wire.open(await stack.url_of("local", "operator")) as wire:
        yield wire
