import pytest
from pydantic import BaseModel

from reach_agents import CallResult
from reach_agents.chat import chat
from reach_contracts.model_stubs import as_answer


class Poll(BaseModel):
    choices: list[str]


async def reply_to(stub, **options):
    async def call(tool, args):
        data = as_answer(stub, args)
        return CallResult(id="", tool=tool, data=data, source="live", age=0, latency=0, trace_id="")

    return await chat(call, "m", "Hello", **options)


@pytest.mark.parametrize("stub", ["Hi", {"choices": [{"message": {"content": "Hi"}}]}])
async def test_text(stub):
    assert (await reply_to(stub)).text == "Hi"


async def test_a_typed_answer_may_have_a_field_named_choices():
    assert (await reply_to({"choices": ["a"]}, output=Poll)).output == Poll(choices=["a"])


@pytest.mark.parametrize(
    "call",
    [
        {"tool": "a.b", "args": {"n": 1}},
        {"name": "a__b", "arguments": '{"n": 1}'},
        {"function": {"name": "a.b", "arguments": {"n": 1}}},
    ],
)
async def test_tool_calls(call):
    reply = await reply_to({"text": "Wait", "tool_calls": [call, call]}, tools=[{"name": "a.b"}])
    first, second = reply.tool_calls
    assert (reply.text, first.name, first.args, first.error) == ("Wait", "a.b", {"n": 1}, None)
    assert first.id != second.id


def test_vectors():
    assert as_answer([0.5], {"input": "a"}) == {"data": [{"index": 0, "embedding": [0.5]}]}
