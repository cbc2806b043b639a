import pytest

from tests.core.domain.tasks.project import Shop
from tests.support.receiver import Receiver


@pytest.fixture(scope="module")
async def receiver():
    async with Receiver() as receiver:
        yield receiver


@pytest.fixture(scope="module")
async def shop(request, services, tmp_path_factory, receiver):
    """On two cores, with the module's `MORE` added to its config."""
    more = getattr(request.module, "MORE", "")
    async with Shop(services, tmp_path_factory.mktemp("shop"), receiver, more) as shop:
        yield shop
