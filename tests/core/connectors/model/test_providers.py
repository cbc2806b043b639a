import copy

import pytest
from pydantic import BaseModel

from reach_agents import ToolError
from reach_core.connectors.base import Audience
from tests.support import providers
from tests.support.model_server import refuses, says, tool_call
from tests.support.providers import THOUGHT, call_item, responds, strictly, text_item

TOOLS = [{"name": "find"}]
ASK = [{"role": "user", "content": "Find it"}]
CALLING = says(calls=[tool_call("find")])
BOTCHED = refuses(400, "attempted to call tool 'fnd', which is not in tools", "tool_use_failed")


class Order(BaseModel):
    id: int


@pytest.fixture(params=["named", "learnt"])
def serve(request, model, monkeypatch):
    """Each provider works if the entry names it, and if it gives only the URL."""

    def serve(provider, faults, *answers):
        monkeypatch.setenv("KEY", "sk-0123456789abcdef")
        if request.param == "named":
            model.keys |= {"provider": provider, "api_key": {"env": "KEY"}}
        model.script(strictly(faults, *answers))

    return serve


@pytest.mark.parametrize(
    ("provider", "faults"),
    [
        ("deepseek", providers.deepseek),
        ("anthropic", providers.claude),
        ("qwen", providers.qwen),
        ("groq", providers.groq),
    ],
)
async def test_a_forced_call_and_a_typed_answer_work_at_once(model, serve, provider, faults):
    thinking = says(calls=[tool_call("find")], reasoning_content="Hm")
    serve(provider, faults, thinking if provider == "deepseek" else CALLING, says('{"id": 7}'))
    first = await model.chat(ASK, tools=TOOLS, tool_choice="required")
    turns = [*ASK, first.message, first.tool_calls[0].answer("7")]
    assert (await model.chat(turns, tools=TOOLS, output=Order)).output.id == 7


async def test_reasoning_is_carried_through_the_responses_api(model, serve):
    first = responds(THOUGHT | {"status": "completed"}, call_item("find"))
    serve("openai", providers.openai, first, responds(THOUGHT, text_item('{"id": 7}')))
    reply = await model.chat(ASK, tools=TOOLS, tool_choice="required", reasoning_effort="low")
    assert (reply.usage.input, reply.usage.cached, reply.usage.output) == (20, 8, 9)
    turns = [*ASK, reply.message, reply.tool_calls[0].answer("7")]
    assert (await model.chat(turns, tools=TOOLS, output=Order)).output.id == 7
    last = model.asked[-1]
    assert last["input"][1:3] == [THOUGHT, call_item("find")]
    assert (last["store"], last["text"]["format"]["name"]) == (False, "Order")


async def test_a_way_is_learnt_once_and_a_stated_one_is_kept(model):
    model.script(strictly(providers.claude, CALLING))
    for _ in range(3):
        await model.chat(tools=TOOLS, tool_choice="required")
    assert ["tool_choice" in each for each in model.asked] == [True, False, False, False]
    model.keys["forced_tools"] = True
    with pytest.raises(ToolError, match="not supported"):
        await model.chat(tools=TOOLS, tool_choice="required")


async def test_a_response_is_shown_as_it_is_written(model):
    shown = []
    model.keys["protocol"] = "responses"
    model.audience = Audience(on_message=lambda message: shown.append(copy.deepcopy(message)))
    model.script(strictly(providers.openai, responds(text_item("Hi"), call_item("find"))))
    reply = await model.chat(tools=TOOLS)
    assert (reply.text, reply.tool_calls[0].name) == ("Hi", "find")
    assert shown[0] == {"content": "H"}
    assert shown[-1]["tool_calls"] == reply.message["tool_calls"]


async def test_a_response_that_is_all_reasoning_is_cut_off(model):
    model.keys["protocol"] = "responses"
    model.script(responds(THOUGHT, incomplete_details={"reason": "max_output_tokens"}))
    with pytest.raises(ToolError, match="raise max_tokens"):
        await model.chat(output=Order)


async def test_a_tool_call_that_the_server_rejects_gets_one_correction(model):
    model.script(BOTCHED, CALLING)
    assert (await model.chat(tools=TOOLS)).tool_calls[0].name == "find"
    assert "'fnd'" in model.asked[1]["messages"][-1]["content"]
    model.script(BOTCHED)
    with pytest.raises(ToolError) as raised:
        await model.chat(tools=TOOLS)
    assert (raised.value.code, len(model.asked)) == ("invalid_output", 2)


async def test_a_server_that_refuses_stream_options_is_asked_without(model, serve):
    model.keys |= {"extra_body": {"safe_prompt": True}}
    model.audience = Audience()
    serve("mistral", providers.mistral, says("Hi"))
    assert [(await model.chat()).text for _ in range(2)] == ["Hi", "Hi"]
    assert ["stream_options" in each for each in model.asked] == [True, False, False]
    assert all(each["safe_prompt"] for each in model.asked)


@pytest.mark.parametrize(("provider", "seed"), [("mistral", "random_seed"), ("deepseek", "seed")])
async def test_openais_words_are_put_in_the_providers_own(model, monkeypatch, provider, seed):
    monkeypatch.setenv("KEY", "sk-0123456789abcdef")
    model.keys |= {"provider": provider, "api_key": {"env": "KEY"}}
    model.script(strictly(getattr(providers, provider), says("Hi")))
    await model.chat([{"role": "developer", "content": "Be brief"}, *ASK], seed=7, user="ann")
    [asked] = model.asked
    assert (asked[seed], asked["messages"][0]) == (7, {"role": "system", "content": "Be brief"})
