import pytest

from tests.support.shops import Shop


@pytest.fixture(scope="module")
async def shop(services, tmp_path_factory):
    async with Shop(services, tmp_path_factory.mktemp("shop")) as running:
        yield running
