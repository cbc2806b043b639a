import pytest

from tests.integration.guards.project import FILES
from tests.integration.guards.wire import Wire
from tests.stack import Stack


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
