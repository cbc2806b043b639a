import pytest
from pydantic import BaseModel, ValidationError

from reach_agents import ToolError
from reach_contracts.config import Config
from reach_core.connectors.base import Audience


class Verdict(BaseModel):
    refund: bool


@pytest.fixture
def scripted(model):
    model.keys = {
        "script": [
            {"when": '"mug" IS broken', "result": {"refund": True}},
            {"when": "where", "result": {"tool_calls": [{"tool": "a.get", "args": {"id": 1}}]}},
            {"when": "vector", "result": [[0.5, 1]]},
            {"when": "e", "result": "It is in  Leeds.\n上海 "},
        ]
    }
    return model


async def test_the_first_reply_that_fits_is_given_and_counted(scripted):
    assert (await scripted.chat('My "Mug" is broken', output=Verdict)).output.refund
    [call] = (await scripted.chat("Where is it?", tools=[{"name": "a.get"}])).tool_calls
    assert (call.name, call.args, call.error) == ("a.get", {"id": 1}, None)
    vectors = await scripted.call("model.m", {"input": ["vector"]})
    assert vectors.data["data"][0]["embedding"] == [0.5, 1]

    reply = await scripted.chat([{"role": "user", "content": [{"type": "text", "text": "Hey"}]}])
    assert reply.text.startswith("It is in")
    assert 0 < reply.usage.input < 20 and 0 < reply.usage.output < 50


async def test_a_reply_is_streamed_a_word_at_a_time(scripted):
    heard = []
    scripted.audience = Audience(on_message=lambda message: heard.append(message["content"]))
    await scripted.chat("Hey")
    assert heard[:2] == ["It", "It is"]
    assert heard[-1] == "It is in  Leeds.\n上海 "


async def test_a_prompt_that_nothing_fits_fails_for_good(scripted):
    with pytest.raises(ToolError, match="one that has no `when`") as failure:
        await scripted.chat("Hi")
    assert not failure.value.retryable


@pytest.mark.parametrize("server", [{"provider": "openai"}, {"base_url": "http://localhost/v1"}])
def test_a_script_left_beside_a_server_is_refused(server):
    with pytest.raises(ValidationError, match="remove script or"):
        Config.model_validate({"models": {"m": {"script": [{"result": "Hi"}]} | server}})


def test_a_script_is_stored_with_the_config(scripted):
    config = Config.model_validate({"models": {"m": scripted.keys}})
    stored = Config.model_validate_json(config.model_dump_json(exclude_unset=True))
    assert stored.tools == config.tools
