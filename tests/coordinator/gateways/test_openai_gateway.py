"""The official OpenAI client against `/v1`."""

import asyncio
import struct
from base64 import b64decode, b64encode
from random import Random

import httpx2
import openai
import pytest
from pydantic import BaseModel

from reach_coordinator.testing import eventually
from tests.support.model_server import embeds, refuses, says, tool_call

HELLO = [{"role": "user", "content": "Hello"}]


@pytest.fixture
async def client(url, tokens):
    async with openai.AsyncOpenAI(base_url=f"{url}/v1", api_key=tokens["clerk"]) as client:
        yield client


def ask(client, model="chat", **options):
    return client.chat.completions.create(**{"model": model, "messages": HELLO} | options)


async def refusal_of(request):
    with pytest.raises(openai.APIStatusError) as raised:
        await request
    assert raised.value.body.keys() == {"message", "type", "param", "code"}
    return raised.value


async def test_only_granted_models_are_listed_or_served(client, tokens):
    thrifty = client.with_options(api_key=tokens["thrifty"])
    assert [model.id async for model in thrifty.models.list()] == ["gpt-4-1"]
    assert (await thrifty.models.retrieve("gpt-4.1")).id == "gpt-4-1"
    assert (await refusal_of(thrifty.models.retrieve("chat"))).status_code == 404
    assert (await refusal_of(ask(thrifty))).status_code == 403


async def test_a_photo_of_five_megabytes_reaches_the_model(client, models):
    photo = "data:image/jpeg;base64," + b64encode(Random(1).randbytes(5 << 20)).decode()
    messages = [{"role": "user", "content": [{"type": "image_url", "image_url": {"url": photo}}]}]
    models.script("chat", says("A mug"))
    assert (await ask(client, messages=messages)).choices[0].message.content == "A mug"
    assert models.asked("chat")[-1]["messages"] == messages


async def test_a_request_is_put_in_the_model_tools_terms(client, models):
    class Order(BaseModel):
        mugs: int

    models.script("chat", says('{"mugs": 2}'))
    options = {"n": 1, "max_completion_tokens": 77, "temperature": 0, "stop": None, "store": False}
    answer = await client.chat.completions.parse(
        model="chat", messages=HELLO, response_format=Order, **options
    )
    assert (answer.choices[0].message.parsed, answer.usage.total_tokens) == (Order(mugs=2), 30)
    [sent] = models.asked("chat")
    assert sent.pop("response_format")["json_schema"]["name"] == "Order"
    assert sent == {"model": "chat", "messages": HELLO, "max_tokens": 77, "temperature": 0}


async def test_a_stream_adds_up_to_the_whole_reply(client, models):
    calls = [tool_call("add", '{"n": 1}', "a"), tool_call("add", '{"n": 2}', "b")]
    models.script("chat", says("好的\n\ndata: x", calls=calls))
    async with client.chat.completions.stream(
        model="chat", messages=HELLO, stream_options={"include_usage": True}
    ) as stream:
        whole = await stream.get_final_completion()
    [choice] = whole.choices
    assert (choice.message.content, choice.finish_reason) == ("好的\n\ndata: x", "tool_calls")
    assert [(each.id, each.function.arguments) for each in choice.message.tool_calls] == [
        ("a", '{"n": 1}'),
        ("b", '{"n": 2}'),
    ]
    assert whole.usage.total_tokens == 30
    assert all([chunk.choices async for chunk in await ask(client, stream=True)])


async def test_embeddings_come_as_floats_or_base64(client, models):
    vectors = [[0.5, -1.0], [0.25, 2.0]]
    models.script("vectors", embeds(*vectors))

    async def embed(**options):
        answer = await client.embeddings.create(model="vectors", input=["a", "b"], **options)
        return [each.embedding for each in answer.data]

    assert await embed() == await embed(encoding_format="float") == vectors
    packed = await embed(encoding_format="base64")
    assert [list(struct.unpack("<2f", b64decode(each))) for each in packed] == vectors
    error = await refusal_of(client.embeddings.create(model="vectors", input=[[1, 2]]))
    assert "not token ids" in error.message
    await embed(extra_body={"input_type": "query"})
    assert models.asked("vectors")[-1]["input_type"] == "query"
    assert "another model" in (await refusal_of(embed(extra_body={"models": ["dear"]}))).message


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        ({"model": "chta"}, 404, "did you mean 'model.chat'"),
        ({"n": 2}, 400, "only 1 is supported"),
        ({"messages": []}, 400, "messages"),
        ({"web_search_options": {}}, 400, "web_search_options"),
        ({"tools": [{"type": "custom", "custom": {"name": "sh"}}]}, 400, "use /v1/responses"),
        ({"tool_choice": {"type": "custom", "custom": {"name": "sh"}}}, 400, "use /v1/responses"),
        ({"messages": [{"role": "user", "content": "x" * (7 << 20)}]}, 413, "arguments"),
        ({"extra_headers": {"Reach-Priority": "urgent"}}, 403, "max_priority"),
        ({"extra_headers": {"Reach-Priority": "soon"}}, 400, "urgent, high"),
    ],
)
async def test_a_bad_request_is_refused_unsent(client, models, options, status, words):
    models.script("chat", says("Hi"))
    error = await refusal_of(ask(client, **options))
    assert (error.status_code, models.asked("chat")) == (status, [])
    assert words in error.message


@pytest.mark.parametrize(
    ("answer", "status", "code"),
    [
        (refuses(400, "over the context length"), 400, "context_length_exceeded"),
        (refuses(402, "no credit"), 429, "insufficient_quota"),
        (refuses(401, "bad provider key"), 502, "unauthorized"),
    ],
)
async def test_a_providers_refusal_has_openais_status(client, models, answer, status, code):
    models.script("chat", answer)
    error = await refusal_of(ask(client, stream=True))
    assert (error.status_code, error.code, len(models.asked("chat"))) == (status, code, 1)


async def test_a_bad_key_body_or_path_is_refused_in_openais_shape(client, url):
    error = await refusal_of(ask(client.with_options(api_key="reach_wrong")))
    assert (error.status_code, error.code) == (401, "invalid_api_key")
    error = await refusal_of(client.moderations.create(input="Hello"))
    assert error.status_code == 404
    assert "/v1/chat/completions" in error.message
    async with httpx2.AsyncClient(base_url=url) as http:
        keyless = await http.get("/v1/models")
        assert (keyless.status_code, keyless.json()["error"]["code"]) == (401, "invalid_api_key")
        for body in (b"", b"[]", b"\xff", b'{"model": "chat", "messages": [], "seed": NaN}'):
            headers = {"Authorization": f"Bearer {client.api_key}"}
            answer = await http.post("/v1/chat/completions", content=body, headers=headers)
            assert answer.status_code == 400


async def test_an_agents_budget_stops_it(client, tokens, models):
    models.script("upstream", says("Hi"))
    thrifty = client.with_options(api_key=tokens["thrifty"])
    for _ in range(3):
        await ask(thrifty, "gpt-4.1", max_tokens=10)
    error = await refusal_of(ask(thrifty, "gpt-4.1", max_tokens=10))
    assert (error.status_code, error.code) == (429, "insufficient_quota")
    assert len(models.asked("upstream")) == 3


async def test_priority_orders_the_line_and_a_client_that_leaves_is_dropped(client, models, stack):
    release = asyncio.Event()

    async def slowly(_):
        await release.wait()
        return says("Hi")

    async def waiting(count):
        [quota] = [each for each in await stack.reach.limits() if each.name == "quota"]
        return sum(each.waiting for each in quota.priorities) == count

    def join(priority):
        options = {"user": priority, "extra_headers": {"Reach-Priority": priority}}
        return asyncio.create_task(ask(client, "queued", **options))

    models.script("queued", slowly)
    first = join("normal")
    await eventually(lambda: models.asked("queued"))
    low, leaver = join("low"), join("normal")
    await eventually(lambda: waiting(2))
    leaver.cancel()
    await eventually(lambda: waiting(1))
    high = join("high")
    await eventually(lambda: waiting(2))
    release.set()
    await asyncio.gather(first, low, high)
    assert [each["user"] for each in models.asked("queued")] == ["normal", "high", "low"]


async def test_one_idempotency_key_is_one_approval_and_one_call(client, models, stack):
    models.script("vetted", says("Yes"), says("No"))
    keyed = client.with_options(default_headers={"Idempotency-Key": "once"})
    assert (await refusal_of(ask(keyed, "vetted"))).code == "needs_person"
    [item] = await stack.reach.inbox()
    await stack.reach.decide(item.id, "approve")
    answers = [(await ask(keyed, "vetted")).choices[0].message.content for _ in range(2)]
    assert answers == ["Yes", "Yes"]


async def test_a_key_finds_a_chat_that_was_stored_with_no_protocol(client, models, stack):
    models.script("chat", says("First"), says("Second"))
    await stack.reach.call("model.chat", {"messages": HELLO}, agent="clerk", key="earlier")
    keyed = client.with_options(default_headers={"Idempotency-Key": "earlier"})
    assert (await ask(keyed)).choices[0].message.content == "First"
    assert (await refusal_of(ask(keyed, seed=1))).code == "conflict"
