"""A result that strays from an imported or derived schema is delivered, and noted once."""

import json
import sys

import pytest

from reach_agents.project import load_config
from reach_contracts.config import Config

TOOLS = """
from datetime import datetime
from reach_agents import tool

def now() -> datetime:
    return datetime.now()

def name() -> str:
    return None

@tool(output_schema={"type": "string"})
def decorated() -> str:
    return None
"""
# The SDK's server checks its own results, so the stray null is swapped in as it is written out.
SERVER = """
from datetime import datetime
from mcp.server import MCPServer
from pydantic import BaseModel, field_serializer

server = MCPServer("loose")

class Person(BaseModel):
    name: str

    @field_serializer("name")
    def forget(self, name) -> str:
        return None

class Clock(BaseModel):
    time: datetime

@server.tool()
def now() -> Clock:
    return Clock(time=datetime.now())

@server.tool()
def name() -> Person:
    return Person(name="Ann")

server.run()
"""
RECEIPT = {"required": ["receipt"]}
FILES = {"tools.py": TOOLS, "server.py": SERVER}


def imported(url, *names):
    tool = {"kind": "http", "method": "POST", "url": f"{url}/pay", "output_schema": RECEIPT}
    return json.dumps({"connections": {}, "tools": dict.fromkeys(names, tool)})


def config(url):
    FILES["imported/shop.json"] = imported(url, "shop.pay", "shop.own", "shop.insisted")
    mcp = f'kind = "mcp", command = {json.dumps([sys.executable, "server.py"])}, timeout = 30'
    own = 'output_schema = { required = ["receipt"], type = "object" }'
    return f"""may_call = ["*"]
        [tools]
        now = {{ kind = "python", run = "tools:now" }}
        name = {{ kind = "python", run = "tools:name" }}
        own = {{ kind = "python", run = "tools:name", {own} }}
        decorated = {{ kind = "python", run = "tools:decorated" }}
        mcp = {{ {mcp} }}
        own_mcp = {{ {mcp}, overrides.name = {{ {own} }} }}
        "shop.own" = {{ {own} }}
        "shop.insisted" = {{ strict_output = true }}
    """


async def outcome(stack, tool):
    task = await stack.play(f"return [await outcome(ctx.call({tool!r}))]")
    return task.data["result"][0], await stack.reach.inbox(task_id=task.id, kind="alert")


@pytest.mark.parametrize("tool", ["now", "mcp.now"])
async def test_a_time_with_no_zone_is_no_drift(stack, tool):
    result, alerts = await outcome(stack, tool)
    assert (result if tool == "now" else result["time"]).startswith("20")
    assert not alerts


@pytest.mark.parametrize(
    ("tool", "expected", "finding"),
    [("name", None, "null"), ("mcp.name", {"name": None}, "null"), ("shop.pay", ..., "receipt")],
)
async def test_a_stray_result_is_delivered_and_each_core_alerts_once(
    stack, tool, expected, finding
):
    results, alerts = zip(*[await outcome(stack, tool) for _ in range(4)], strict=True)
    assert "invalid_result" not in results
    assert expected is ... or list(results) == [expected] * 4
    [alert] = alerts[0]
    assert tool in alert.summary and finding in alert.detail["drift"]
    assert sum(map(len, alerts)) <= 2


@pytest.mark.parametrize("tool", ["own", "decorated", "own_mcp.name", "shop.own", "shop.insisted"])
async def test_a_schema_that_the_user_wrote_refuses_it(stack, tool):
    assert await outcome(stack, tool) == ("invalid_result", [])


def test_a_schema_is_strict_unless_it_is_known_to_be_imported(tmp_path):
    text = imported("http://127.0.0.1", "pay")
    assert Config.model_validate_json(text).tools["pay"].strict_output
    (tmp_path / "imported").mkdir()
    (tmp_path / "imported/shop.json").write_text(text)
    (tmp_path / "reach.toml").touch()
    assert not Config.model_validate(load_config(tmp_path).as_written()).tools["pay"].strict_output
