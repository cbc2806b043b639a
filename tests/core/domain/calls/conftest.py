import pytest

from tests.support.receiver import Receiver
from tests.support.scripted import Scripted


@pytest.fixture(scope="module")
async def receiver():
    async with Receiver() as receiver:
        yield receiver


@pytest.fixture(scope="module")
async def stack(request, services, tmp_path_factory, receiver):
    """The project that the module's `config(url)` and `FILES` describe, on two cores."""
    config, files = request.module.config(receiver.url), getattr(request.module, "FILES", None)
    folder = tmp_path_factory.mktemp("project")
    async with Scripted(services, folder, config, files, cores=2) as stack:
        yield stack
