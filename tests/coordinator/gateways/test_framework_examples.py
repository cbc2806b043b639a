"""The examples that run another framework's agent inside a handler."""

import json
import signal
from pathlib import Path

import pytest

from reach_coordinator.testing import eventually
from tests.support.http_server import HttpServer
from tests.support.model_server import ModelServer, says, tool_call

pytestmark = pytest.mark.slow

EXAMPLES = Path(__file__).parents[3] / "examples" / "frameworks"


@pytest.fixture
async def outside():
    """The agent's proxy and both tracers' address: whatever it sent out would arrive here."""
    async with HttpServer() as server:
        server.answer = lambda _: None
        yield server


def project(example, models, outside):
    files = {path.name: path.read_text() for path in EXAMPLES.glob("*.*")}
    inviting = {"LANGSMITH_TRACING": "true", "LANGSMITH_API_KEY": "k", "OPENAI_API_KEY": "k"}
    inviting |= {"HTTP_PROXY": outside.url, "HTTPS_PROXY": outside.url}
    inviting |= {"LANGSMITH_ENDPOINT": outside.url}
    if example == "openai_agents":  # no variable sets its tracer's address
        exporter = "agents.tracing.processors.default_exporter()"
        files["with_openai_agents.py"] += f"{exporter}.endpoint = {outside.url!r}\n"
    env = "".join(f'{name} = "{value}"\n' for name, value in inviting.items())
    config = files["reach.toml"].replace("http://127.0.0.1:11434", models.url)
    config = config.replace("with_openai_agents:", f"with_{example}:")
    return files | {"reach.toml": f"{config}\n[agents.support.env]\n{env}"}


@pytest.mark.parametrize("example", ["openai_agents", "langgraph"])
async def test_a_rerun_in_a_new_process_is_replayed_and_nothing_leaves(start, outside, example):
    async with ModelServer() as models:
        models.script(
            "qwen3",
            says(calls=[tool_call("orders__get", '{"order": "A7"}'), tool_call("orders__get")]),
            says(calls=[tool_call("orders__refund", '{"order": "A7", "amount": 35}')]),
            says("Refunded."),
        )
        stack = await start(project(example, models, outside))
        task = await stack.reach.submit("ticket", {"text": "Where is A7?"})
        [approval] = await eventually(stack.reach.inbox)
        await stack.reach.wait(task.id, timeout=60)
        await stack.kill("support", signal.SIGTERM)
        await stack.reach.decide(approval.id, "approve")
        await stack.start_agent("support")
        done = await stack.reach.wait(task.id, timeout=60, settled=True)
        await stack.kill("support", signal.SIGTERM)  # tracers send what they hold as they exit

    assert (done.state, done.data["answer"]) == ("answered", "Refunded.")
    assert stack.lines("refunds.log") == ["A7 35"]
    _, _, last = models.asked("qwen3")
    found, refused, refunded = (
        json.loads(each["content"]) for each in last["messages"] if each["role"] == "tool"
    )
    assert (found["paid"], refunded) == (35, {"refunded": 35})
    assert refused["error"]["code"] == "invalid_arguments"
    assert outside.requests == []
