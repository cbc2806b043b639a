import pytest

from tests.receiver import Receiver


@pytest.fixture
async def receiver():
    async with Receiver() as receiver:
        yield receiver
