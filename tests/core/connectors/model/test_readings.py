"""What an answer of each protocol costs, and what timelines and traces show of it."""

import json
from decimal import Decimal
from types import SimpleNamespace

import pytest

from reach_contracts.config.models import ModelTool
from reach_core.connectors.model.readings import finish_reasons_in, message_in
from reach_core.telemetry import gen_ai

PRICES = {"input": 4, "cached_input": 1, "cache_write": 5, "long_cache_write": 8, "output": 20}
WRITTEN = {"cached_tokens": 300, "cache_write_tokens": 600}
ANTHROPIC = {"cache_read_input_tokens": 300, "cache_creation_input_tokens": 600}
HELLO = {"messages": [{"role": "user", "content": "word " * 500}]}


def tool(**more):
    return ModelTool.model_validate({"base_url": "http://127.0.0.1/v1", "model": "m"} | more)


def chat(**usage):
    return {"choices": [], "usage": {"prompt_tokens": 1000, "completion_tokens": 10} | usage}


def response(**details):
    usage = {"input_tokens": 1000, "output_tokens": 10, "input_tokens_details": WRITTEN | details}
    return {"output": [], "usage": usage}


def message(**usage):
    return {"content": [], "usage": {"input_tokens": 100, "output_tokens": 10} | ANTHROPIC | usage}


@pytest.mark.parametrize(
    ("answer", "millionths"),
    [
        (chat(prompt_tokens_details=WRITTEN), 3900),
        (chat(**ANTHROPIC), 3900),
        (chat(prompt_tokens_details={"cached_tokens": 300}, **ANTHROPIC), 3900),
        (response(), 3900),
        (message(), 3900),
        (response(cache_write_tokens_details={"ttl_12h_tokens": 200, "ttl_30m_tokens": 400}), 4500),
        (message(cache_creation={"ephemeral_1h_input_tokens": 200}), 4500),
    ],
)
def test_cache_writes_are_priced_and_traced(answer, millionths):
    assert tool(prices=PRICES).used(answer) == (1010, Decimal(millionths) / 10**6)
    assert tool(prices={"input": 1}).used(answer).money == Decimal("0.001")
    assert gen_ai.of_result(tool(), answer)["gen_ai.usage.cache_creation.input_tokens"] == 600


def test_no_more_is_written_than_was_sent():
    answer = response(cache_write_tokens=5000)
    assert tool(prices=PRICES).used(answer).money == Decimal(300 + 700 * 5 + 200) / 10**6


def test_a_reservation_covers_the_dearest_write():
    reserved = tool(prices=PRICES, max_tokens=10).estimate({"args": HELLO})
    assert reserved.money == Decimal((reserved.tokens - 10) * 8 + 200) / 10**6


CALL = {"id": "c", "type": "function", "function": {"name": "find", "arguments": '{"n": 1}'}}
SAID = {"type": "message", "content": [{"type": "output_text", "text": "Hi"}]}
ASKED = {"type": "function_call", "call_id": "c"} | CALL["function"]
USED = {"type": "tool_use", "id": "c", "name": "find", "input": {"n": 1}}
CHOICE = {"message": {"content": "Hi", "tool_calls": [CALL]}, "finish_reason": "tool_calls"}


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        ({"choices": [CHOICE]}, "tool_calls"),
        (
            {"output": [SAID, ASKED], "incomplete_details": {"reason": "max_output_tokens"}},
            "length",
        ),
        (
            {"content": [{"type": "text", "text": "Hi"}, USED], "stop_reason": "tool_use"},
            "tool_use",
        ),
    ],
)
def test_a_reply_reads_alike_in_every_protocol(answer, reason):
    read = message_in(answer)
    assert (read["content"], read["tool_calls"]) == ("Hi", [CALL])
    assert gen_ai.of_result(tool(), answer)["gen_ai.response.finish_reasons"] == [reason]


@pytest.mark.parametrize(
    "answer", [None, {"data": []}, {"choices": [3]}, {"output": [3]}, {"content": [{}]}]
)
def test_an_answer_of_another_shape_shows_nothing(answer):
    assert (message_in(answer), finish_reasons_in(answer)) == (None, [])


@pytest.mark.parametrize(
    ("settings", "protocol", "name"),
    [
        ({"provider": "gemini"}, None, "gcp.gemini"),
        ({"provider": "deepseek"}, "messages", "deepseek"),
        ({}, "messages", "anthropic"),
        ({}, None, "openai"),
    ],
)
def test_a_span_names_the_provider_as_the_conventions_do(settings, protocol, name):
    call = SimpleNamespace(agent="a", args=json.dumps(HELLO | {"protocol": protocol}))
    assert gen_ai.of_call(call, tool(**settings))["gen_ai.provider.name"] == name
