import pytest

from tests.support.loop_project import Helpdesk
from tests.support.model_server import ModelServer


@pytest.fixture(scope="module")
async def desk(services, tmp_path_factory):
    async with (
        ModelServer() as server,
        Helpdesk(services, tmp_path_factory.mktemp("desk"), server) as desk,
    ):
        yield desk
