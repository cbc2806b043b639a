from decimal import Decimal

import pytest
from pydantic import ValidationError

from reach_contracts.chat import estimate_prompt, estimate_tokens
from reach_contracts.config import Config
from reach_contracts.config.providers import PROVIDERS
from reach_contracts.errors import explain
from reach_contracts.schemas import Schema

TABLE = {"base_url": "http://127.0.0.1:1/v1", "model": "m"}
PRICES = {"input": 0.1, "cached_input": "0.01", "output": 2}
HELLO = [{"role": "user", "content": "Hello"}]


def tool(**keys):
    return Config.model_validate({"models": {"m": TABLE | keys}}).tools["model.m"]


def test_a_model_is_a_tool_that_can_be_granted_and_stored():
    config = Config.model_validate(
        {
            "models": {"big": TABLE | {"fallback": "small", "prices": PRICES}, "small": TABLE},
            "agents": {"a": {"may_call": ["model.big"]}},
        }
    )
    stored = Config.model_validate_json(config.model_dump_json(exclude_unset=True))
    big = stored.tools["model.big"]
    assert stored.tools == config.tools
    assert (big.effect, big.replayed, big.fallback) == ("read", True, "model.small")
    assert Config().tools == {}


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"api_key": "sk-written-here"}, "keep secrets out"),
        ({"base_ulr": ""}, "did you mean 'base_url'"),
        ({"base_url": "localhost:8000"}, "not a URL"),
        ({"base_url": "http://h/v1/chat/completions/"}, "leave /chat/completions off"),
        ({"base_url": "http://me:sk-written-here@h/v1"}, "api_key"),
        ({"limits": ["quota"]}, "unknown limit"),
        ({"fallback": "other"}, "unknown tool 'model.other'"),
        ({"prices": {"input": -1}}, "prices.input"),
        ({"extra_body": {"n": 8}}, "the core decides 'n'"),
        ({"provider": "deepsek"}, "did you mean 'deepseek'"),
        ({"speaks": ["grpc"]}, "'chat', 'responses' or 'messages'"),
        ({"effect": "write"}, "'read'"),
    ],
)
def test_a_mistake_is_named_by_the_models_table(keys, words):
    with pytest.raises(ValidationError) as refusal:
        tool(**keys)
    message = explain(refusal.value)
    assert message.startswith("models.m")
    assert words in message
    assert "sk-written-here" not in message


@pytest.mark.parametrize("provider", sorted(PROVIDERS.keys() - {"azure"}))
def test_naming_the_provider_is_enough_and_survives_storing(provider):
    config = Config.model_validate({"models": {"m": {"provider": provider, "model": "m"}}})
    model = config.tools["model.m"]
    assert Config.model_validate(config.as_written()).tools == config.tools
    assert model.route("chat") and bool(model.api_key) == model.base_url.startswith("https")


def test_an_entry_overrules_its_provider():
    model = tool(provider="openai", speaks=["chat", "messages"], api_key={"env": "MINE"})
    assert (model.base_url, model.api_key.env) == (TABLE["base_url"], "MINE")
    assert model.protocol == "chat" and model.route("messages") and not model.route("responses")
    assert not tool().route("responses") and tool(protocol="responses").route("responses")


def test_a_model_cannot_take_a_tools_name():
    other = {"model.m": {"kind": "python", "run": "a:b"}}
    with pytest.raises(ValidationError, match="rename one"):
        Config.model_validate({"models": {"m": TABLE}, "tools": other})


@pytest.mark.parametrize("key", ["model", "n", "stream", "max_completion_tokens", "input"])
def test_a_call_cannot_spend_past_its_reservation(key):
    assert Schema(tool().input_schema).problems({"messages": HELLO, key: "9"})


def test_the_estimate_is_the_prompt_and_the_allowance_at_their_prices():
    model, prompt = tool(prices=PRICES, max_tokens=100), estimate_prompt({"messages": HELLO})
    assert model.estimate({"args": {"messages": HELLO}}) == (
        prompt + 100,
        (prompt * Decimal("0.1") + 200) / 10**6,
    )
    assert model.estimate({"args": {"messages": HELLO, "max_tokens": 5}}).tokens == prompt + 5
    assert model.estimate({"args": {"input": "word" * 10}}).tokens == 10


def test_chinese_tools_and_images_are_estimated_by_what_they_are():
    assert estimate_tokens("请查询我的订单。" * 100) == estimate_tokens("word" * 800) == 800
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64," + "A" * 500_000}}
    assert 500 < estimate_prompt({"messages": [{"role": "user", "content": [image]}]}) < 2000
    tools = [{"function": {"name": "find", "description": "word" * 300}}]
    assert estimate_prompt({"messages": HELLO, "tools": tools}) > 300


@pytest.mark.parametrize(
    ("more", "tokens", "millionths"),
    [
        ({}, 1100, 300),
        ({"prompt_tokens_details": {"cached_tokens": 900}}, 1100, 219),
        ({"prompt_cache_hit_tokens": 900, "prompt_tokens_details": None}, 1100, 219),
        ({"total_tokens": 1500}, 1500, 1100),
    ],
)
def test_real_usage_is_priced_exactly(more, tokens, millionths):
    result = {"choices": [], "usage": {"prompt_tokens": 1000, "completion_tokens": 100} | more}
    assert tool(prices=PRICES).used(result) == (tokens, Decimal(millionths) / 10**6)


@pytest.mark.parametrize(
    "usage",
    [None, {}, "n/a", {"prompt_tokens": 9}, {"prompt_tokens": 0, "completion_tokens": 0}],
)
def test_missing_usage_is_not_zero(usage):
    assert tool().used({"choices": [], "usage": usage}) is None
