import asyncio
import json
import sys

import pytest

from reach_contracts.errors import ReachError
from tests.support.http_server import HttpServer, reply
from tests.support.openapi_documents import tangled

PROJECT = """
[agents.clerk]
may_call = ["email.send", "shop.put7"]

[tools."email.send"]
kind = "http"
method = "POST"
url = "{url}/send"
input_schema = {{ type = "object", required = ["to"] }}
"""


async def test_declared_and_imported_tools_are_called_through_the_core(start, tmp_path):
    async with HttpServer() as server:
        server.answer = lambda request: reply(request.json)
        text = json.dumps(tangled(1100))
        assert len(text) > 3_000_000
        (tmp_path / "shop.json").write_text(text)
        (tmp_path / "reach.toml").touch()
        command = ["tools", "import", "shop.json", "--server", server.url, "--json"]
        process = await asyncio.create_subprocess_exec(
            sys.executable,
            "-m",
            "reach_coordinator.cli",
            *command,
            cwd=tmp_path,
            stdout=asyncio.subprocess.PIPE,
        )
        lines = (await process.communicate())[0].splitlines()
        assert len({json.loads(line)["name"] for line in lines}) == 2200
        reach = (await start({"reach.toml": PROJECT.format(url=server.url)})).reach

        assert (await reach.call("email.send", {"to": "a"}, agent="clerk")).data == {"to": "a"}
        await reach.call("shop.put7", {"id": 1, "field0": "x"}, agent="clerk")
        with pytest.raises(ReachError, match="field1"):
            await reach.call("shop.put7", {"id": 1, "field0": "x", "field1": 2}, agent="clerk")
        with pytest.raises(ReachError, match="may not call"):
            await reach.call("shop.get7", {"id": 1}, agent="clerk")
        assert [each.target for each in server.requests] == ["/send", "/things7/1"]
