import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel, PositiveInt

from reach_agents import ReachError, ToolDefinition, ToolError
from reach_agents.toolbox import legal_name
from tests.support.model_server import says, tool_call

FIND = {"name": "find", "parameters": {"properties": {"id": {"type": "integer"}}}}
LEGAL = re.compile(r"[A-Za-z0-9_-]{1,64}")


class Order(BaseModel):
    mugs: PositiveInt


async def test_awkward_tool_names_become_legal_and_come_back_as_they_were(model):
    names = ["a/b", "a.b", "a_b", "a__b", "查询", "退款", "x" * 69 + "1", "x" * 69 + "2"]
    model.script(
        lambda body: says(calls=[tool_call(each["function"]["name"]) for each in body["tools"]])
    )
    reply = await model.chat(tools=[ToolDefinition(name=name) for name in names])
    assert [(call.name, call.error) for call in reply.tool_calls] == [(n, None) for n in names]
    assert all(LEGAL.fullmatch(each["function"]["name"]) for each in model.asked[0]["tools"])


@settings(derandomize=True)
@given(st.sets(st.text("a._/中", max_size=6) | st.text("ab", max_size=3).map(("x" * 62).__add__)))
def test_distinct_names_stay_distinct(names):
    legal = set(map(legal_name, names))
    assert len(legal) == len(names)
    assert all(map(LEGAL.fullmatch, legal))


async def test_good_calls_stand_beside_broken_ones(model):
    good = ['{"id": 1}', {"id": 2}, "", None]
    broken = ['{"id": ', "[1]", '{"id": "one"}']
    calls = [tool_call("find", each) for each in good + broken] + [tool_call("fnid"), {}]
    model.script(says(calls=calls, finish="stop"))
    reply = await model.chat(tools=[FIND])
    assert [c.args for c in reply.tool_calls if not c.error] == [{"id": 1}, {"id": 2}, {}, {}]
    hints = ["not JSON", "a JSON object", "id: ", "did you mean 'find'", "no tool"]
    for call, hint in zip(reply.tool_calls[4:], hints, strict=True):
        assert hint in call.error
    for sent, call in zip(reply.message["tool_calls"], reply.tool_calls, strict=True):
        assert (sent["id"], json.loads(sent["function"]["arguments"])) == (call.id, call.args)
        assert LEGAL.fullmatch(sent["function"]["name"])


async def test_a_message_goes_back_with_its_extra_fields_and_ids_never_repeat(model):
    signed = tool_call("find") | {"extra_content": {"signature": "abc"}}
    model.script(says(calls=[signed, signed, tool_call("find", id=None)], reasoning_content="Hm"))
    turns, ids = [{"role": "user", "content": "Hello"}], set()
    for _ in range(2):
        reply = await model.chat(turns, tools=[{"type": "function", "function": FIND}])
        turns += [reply.message, *(call.answer({"名": 1}) for call in reply.tool_calls)]
        ids |= {call.id for call in reply.tool_calls}
    assert len(ids) == 6
    _, sent, answer, *_ = model.asked[1]["messages"]
    assert (sent["reasoning_content"], sent["tool_calls"][0]) == ("Hm", signed)
    assert answer == {"role": "tool", "tool_call_id": "call_0", "content": '{"名":1}'}


async def test_a_tool_is_forced_by_offering_it_alone(model):
    model.script(says(calls=[tool_call("shop__find")]))
    await model.chat(tools=[FIND, {"name": "shop.find"}], tool_choice="shop.find")
    [body] = model.asked
    assert [each["function"]["name"] for each in body["tools"]] == ["shop__find"]
    assert body["tool_choice"] == "required"


@pytest.mark.parametrize("tools", [[FIND, FIND], [{}], [FIND | {"parameters": {"type": "mug"}}]])
async def test_bad_definitions_are_refused_before_anything_is_paid(model, tools):
    with pytest.raises(ReachError, match="the tools for the model"):
        await model.chat(tools=tools)
    assert not model.asked


@pytest.mark.parametrize(
    ("content", "text", "reasoning"),
    [
        ("<think>\nHm\n</think>\n\nHi", "Hi", "Hm"),
        ("Hm</think>\nHi", "Hi", "Hm"),
        ("<think>Hm, and", "", "Hm, and"),
        ("Close it with </think> at the end", "Close it with </think> at the end", ""),
        ([{"type": "text", "text": "H"}, {"type": "text", "text": "i"}], "Hi", ""),
        (None, "", ""),
    ],
)
async def test_the_text_is_the_answer_alone(model, content, text, reasoning):
    model.script(says(content, calls=[], refusal=None, usage=None))
    reply = await model.chat()
    assert (reply.text, reply.reasoning, reply.usage) == (text, reasoning, None)
    assert reply.message.keys() == {"role", "content"}


async def test_an_invalid_output_goes_back_with_what_is_wrong(model):
    model.script(says('{"mugs": 0}'), says('<think>{}</think>Here:\n```json\n{"mugs": 2}\n```'))
    assert (await model.chat(output=Order)).output == Order(mugs=2)
    first, second = model.asked
    assert first["response_format"]["json_schema"]["schema"] == Order.model_json_schema()
    assert "mugs: Input should be greater than 0" in second["messages"][-1]["content"]


async def test_corrections_are_bounded(model):
    model.script(says('{"mu'))
    with pytest.raises(ToolError) as raised:
        await model.chat(output=Order)
    assert (raised.value.code, len(model.asked)) == ("invalid_output", 3)


@pytest.mark.parametrize("text", ['{"mu', "", "<think>Let me see"])
async def test_a_reply_that_ran_out_of_tokens_is_paid_for_once(model, text):
    model.script(says(text, finish="length"))
    with pytest.raises(ToolError, match="raise max_tokens") as raised:
        await model.chat(output=Order)
    assert (raised.value.code, len(model.asked)) == ("invalid_output", 1)


async def test_a_branching_schema_is_offered_as_one_object_and_checked_whole(model):
    schema = {"anyOf": [{"required": ["id"]}, {"required": ["email"]}]}
    model.script(says(calls=[tool_call("find", "{}")]))
    reply = await model.chat(tools=[{"name": "find", "parameters": schema}])
    sent = model.asked[0]["tools"][0]["function"]["parameters"]
    assert (sent["type"], [*sent["properties"]]) == ("object", ["id", "email"])
    assert "anyOf" not in sent
    assert "bad arguments" in reply.tool_calls[0].error


async def test_awkward_argument_names_become_legal_and_come_back_as_they_were(model):
    names = ["filter", "$filter", "@filter", "page[size]", "城市", "x" * 70]
    fields = {name: {"type": "integer"} for name in names} | {
        "a.b": {"$ref": "#/properties/%24filter"}
    }
    schema = {"properties": fields, "required": [*fields], "additionalProperties": False}

    def use_every_argument(body):
        required = body["tools"][0]["function"]["parameters"]["required"]
        return says(calls=[tool_call("find", {name: n for n, name in enumerate(required)})])

    model.script(use_every_argument)
    [call] = (await model.chat(tools=[{"name": "find", "parameters": schema}])).tool_calls
    assert (call.args, call.error) == ({name: n for n, name in enumerate(fields)}, None)
    sent = model.asked[0]["tools"][0]["function"]["parameters"]["properties"]
    assert all(re.fullmatch(r"[a-zA-Z0-9_.-]{1,64}", name) for name in sent)
    assert sent[sent["a.b"]["$ref"].rpartition("/")[2]]["description"] == "`$filter`"


async def test_a_refusal_is_not_argued_with(model):
    model.script(says(refusal="I cannot"))
    with pytest.raises(ToolError, match="I cannot"):
        await model.chat(output=Order)
    assert len(model.asked) == 1


@pytest.mark.parametrize(
    ("mode", "sent"), [("json_object", {"type": "json_object"}), ("prompt", None)]
)
async def test_a_server_without_schemas_gets_the_schema_in_the_prompt(model, mode, sent):
    model.keys["structured_output"] = mode
    model.script(says('{"mugs": 2}'))
    assert (await model.chat(output=Order, system="Be brief.")).output.mugs == 2
    [body] = model.asked
    system, _ = body["messages"]
    assert body.get("response_format") == sent
    assert re.match(r'Be brief\..*"mugs"', system["content"], re.DOTALL)
