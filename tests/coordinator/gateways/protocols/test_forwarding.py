"""Chat completions, Responses and Messages through `/v1`, with the providers' own SDKs."""

import json
from decimal import Decimal
from types import SimpleNamespace

import anthropic
import httpx2
import openai
import pytest

from reach_agents.adapters import openai_client
from reach_coordinator.testing import eventually
from tests.support.model_server import tool_call
from tests.support.provider import KEY

HELLO = [{"role": "user", "content": "Hello"}]
SCHEMA = {"type": "object", "properties": {"colour": {"type": "string"}}}
PATHS = {"chat": "chat/completions", "responses": "responses", "messages": "messages"}
TOOLS = {
    "chat": [{"type": "function", "function": {"name": "count", "parameters": SCHEMA}}],
    "responses": [{"type": "function", "name": "count", "parameters": SCHEMA}],
    "messages": [{"name": "count", "input_schema": SCHEMA}],
}
each_protocol = pytest.mark.parametrize("protocol", PATHS)
each_native = pytest.mark.parametrize("protocol", ["responses", "messages"])


@pytest.fixture
async def http(url, tokens):
    headers = {"x-api-key": tokens["clerk"]}
    async with httpx2.AsyncClient(headers=headers, timeout=40, trust_env=False) as client:
        yield client


@pytest.fixture
async def gpt(url, tokens):
    async with openai.AsyncOpenAI(base_url=f"{url}/v1", api_key=tokens["clerk"]) as client:
        yield client.with_options(max_retries=0)


@pytest.fixture
async def claude(url, tokens):
    async with anthropic.AsyncAnthropic(base_url=url, api_key=tokens["clerk"]) as client:
        yield client.with_options(max_retries=0)


@pytest.fixture
def asking(url):
    def asking(protocol, **fields):
        prompt = {"input" if protocol == "responses" else "messages": HELLO}
        body = {"model": "all"} | prompt | fields
        return {"method": "POST", "url": f"{url}/v1/{PATHS[protocol]}", "json": body}

    return asking


@pytest.fixture
def final(gpt, claude):
    """What the SDK makes of a stream, and the pieces of text that it showed on the way."""

    async def final(protocol, model="all", **options):
        if protocol == "messages":
            opening = claude.messages.stream(model=model, messages=HELLO, max_tokens=50, **options)
            async with opening as stream:
                pieces = [text async for text in stream.text_stream]
                return (await stream.get_final_message()).to_dict(), pieces
        async with gpt.responses.stream(model=model, input="Hello", **options) as stream:
            pieces = [e.delta async for e in stream if e.type == "response.output_text.delta"]
            return (await stream.get_final_response()).to_dict(), pieces

    return final


async def spent(stack, agent):
    rows = [row for row in await stack.reach.usage("agent") if row.name == agent]
    return (rows[0].tokens, rows[0].cost) if rows else (0, 0)


async def test_unknown_fields_and_anthropics_headers_are_passed_on(gpt, claude, provider):
    await gpt.chat.completions.create(model="all", messages=HELLO, verbosity="low")
    answer = await gpt.responses.create(model="all", input="Hello", text={"verbosity": "low"})
    message = await claude.beta.messages.create(
        model="all", messages=HELLO, max_tokens=9, betas=["a-1", "b-2"], extra_body={"top_k": 4}
    )
    assert answer.output_text == message.content[1].text == "I got nothing"
    chat, responses, messages = provider.requests
    common = {"model": "upstream", "messages": HELLO}
    assert chat.json == common | {"max_completion_tokens": 2048, "verbosity": "low"}
    assert messages.json == common | {"max_tokens": 9, "top_k": 4}
    assert messages.headers["anthropic-beta"] == "a-1,b-2"
    assert responses.json == {
        "model": "upstream",
        "input": "Hello",
        "text": {"verbosity": "low"},
        "max_output_tokens": 2048,
        "store": False,
    }
    assert not any(gpt.api_key in str(each.headers) for each in provider.requests)


@pytest.mark.parametrize(
    ("protocol", "fields", "words"),
    [
        ("chat", {"n_predict": 9000}, "'n_predict' could make the answer longer"),
        ("chat", {"service_tier": "priority"}, 'add "service_tier" to the model'),
        ("chat", {"models": ["dear"]}, "another model"),
        ("chat", {"headers": {"authorization": "x"}}, "headers"),
        ("responses", {"background": True}, "'background'"),
        ("responses", {"previous_response_id": "resp_1"}, "all callers share"),
        ("responses", {"tools": [{"type": "web_search"}]}, "'web_search' runs at the provider"),
        ("responses", {"service_tier": "priority"}, 'add "service_tier" to the model'),
        ("responses", {"max_output_tokens": -5}, "max_tokens"),
        ("responses", {"model": "plain"}, "use /v1/chat/completions"),
        ("messages", {"mcp_servers": [{"name": "x"}]}, "'mcp_servers'"),
        ("messages", {"model": "plain"}, "does not speak"),
    ],
)
async def test_what_cannot_be_forwarded_is_refused_unsent(
    http, asking, provider, protocol, fields, words
):
    answer = await http.request(**asking(protocol, **fields))
    assert (answer.status_code, provider.requests) == (400, [])
    assert words in answer.json()["error"]["message"]


@pytest.mark.parametrize(
    ("model", "kept"),
    [
        ("openai", {"store", "metadata", "service_tier"}),
        ("lenient", {"service_tier"}),
        ("all", set()),
    ],
)
async def test_openais_own_fields_reach_a_server_that_takes_them(gpt, provider, model, kept):
    fields = {"store": True, "metadata": {"team": "sales"}, "service_tier": "flex"}
    await gpt.chat.completions.create(model=model, messages=HELLO, **fields)
    [sent] = provider.requests
    assert {name for name, value in fields.items() if sent.json.get(name) == value} == kept


async def test_a_model_may_allow_a_field(gpt, provider):
    await gpt.responses.create(model="lenient", input="Hello", service_tier="priority")
    assert provider.requests[0].json["service_tier"] == "priority"


async def test_anthropics_client_gets_errors_and_models_in_its_own_shape(claude, tokens, provider):
    thrifty = claude.with_options(api_key=tokens["thrifty"])
    for client, options, status, kind in [
        (claude.with_options(api_key="wrong"), {}, 401, "authentication_error"),
        (claude, {"model": "none"}, 404, "not_found_error"),
        (claude, {"extra_body": {"colour": 1}}, 400, "invalid_request_error"),
        (thrifty, {"model": "lenient"}, 403, "permission_error"),
        (thrifty, {"max_tokens": 600}, 429, "rate_limit_error"),
    ]:
        with pytest.raises(anthropic.APIStatusError) as raised:
            request = {"model": "all", "messages": HELLO, "max_tokens": 9} | options
            await client.messages.create(**request, stream=True)
        body = raised.value.body
        assert (raised.value.status_code, body["type"]) == (status, "error")
        assert body["error"]["type"] == kind
    assert [model.display_name async for model in thrifty.models.list()] == ["all"]


async def test_a_long_prompt_or_answer_counts_against_the_budget(http, asking, tokens, provider):
    for fields in ({"max_output_tokens": 600}, {"max_output_tokens": 16, "input": "mug " * 600}):
        headers = {"x-api-key": tokens["thrifty"]}
        answer = await http.request(**asking("responses", **fields), headers=headers)
        assert (answer.json()["error"]["code"], provider.requests) == ("insufficient_quota", [])


@each_protocol
async def test_a_tool_call_comes_as_it_is_written_and_a_leaver_still_pays(
    http, asking, stack, tokens, provider, protocol
):
    tokens_before, cost_before = await spent(stack, "leaver")
    provider.heard.clear()
    request = asking(protocol, stream=True, tools=TOOLS[protocol])
    async with http.stream(**request, headers={"x-api-key": tokens["leaver"]}) as answer:
        async for line in answer.aiter_lines():
            if "colour" in line:
                break
    assert "colour" in line and "red" not in line
    provider.heard.set()
    cost = Decimal("0.04" if protocol == "chat" else "0.0355")  # the others had 5 tokens cached

    async def settled():
        return await spent(stack, "leaver") == (tokens_before + 30, cost_before + cost)

    await eventually(settled)


@each_native
@pytest.mark.parametrize("with_tool", [False, True])
async def test_a_stored_answer_streams_as_the_live_one_did(final, provider, protocol, with_tool):
    options = {"extra_headers": {"Idempotency-Key": f"{protocol}-{with_tool}"}}
    options |= {"tools": TOOLS[protocol]} if with_tool else {}
    live, pieces = await final(protocol, **options)
    stored, whole = await final(protocol, **options)
    assert (stored, len(provider.requests)) == (live, 1)
    assert (pieces, whole) == (
        ([], []) if with_tool else (["I got ", "nothing"], ["I got nothing"])
    )


@each_native
async def test_a_secret_cut_across_deltas_is_blanked(final, provider, protocol):
    provider.words = ["It is " + KEY[:9], KEY[9:], " or sk"]
    whole, pieces = await final(protocol)
    assert "".join(pieces) == "It is [secret] or sk"
    assert KEY not in json.dumps(whole)


@each_native
@pytest.mark.parametrize("opening", [1, 2, 3])
async def test_a_failure_before_any_content_is_tried_again(final, provider, protocol, opening):
    overloaded = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}

    def edit(events):
        begun = [each for each in events if not each["type"].endswith(".done")][:opening]
        return events if provider.requests[1:] else [*begun, overloaded]

    provider.edit = edit
    _, pieces = await final(protocol, "retried")
    assert ("".join(pieces), len(provider.requests)) == ("I got nothing", 2)


@each_native
async def test_a_stream_that_stops_short_ends_in_an_error(final, provider, protocol):
    provider.edit = lambda events: events[:-1]
    with pytest.raises((openai.APIError, anthropic.APIError), match="broke off"):
        await final(protocol)


@each_native
async def test_a_failed_stream_costs_what_the_provider_had_counted(
    final, stack, provider, protocol
):
    def edit(events):
        failed = events[-1].get("response", {}) | {"error": {"code": "server_error"}}
        return [*events[:-1], {"type": "response.failed", "response": failed}]

    provider.edit = edit
    before, _ = await spent(stack, "clerk")
    with pytest.raises((openai.APIError, anthropic.APIError)):
        await final(protocol)
    assert (await spent(stack, "clerk"))[0] == before + 30


async def test_a_failure_after_unseen_reasoning_is_charged_and_tried_again(final, stack, provider):
    def edit(events):
        failed = events[-1]["response"] | {"error": {"code": "server_error"}}
        cut_short = [*events[:2], {"type": "response.failed", "response": failed}]
        return events if provider.requests[1:] else cut_short

    provider.edit = edit
    before, _ = await spent(stack, "clerk")
    assert "".join((await final("responses", "retried"))[1]) == "I got nothing"
    assert (await spent(stack, "clerk"))[0] == before + 30 + 30


@each_protocol
async def test_a_silent_stream_is_kept_open_until_its_token_is_revoked(
    http, asking, stack, provider, protocol
):
    token = await stack.reach.create_token(f"brief-{protocol}", agent="clerk")
    provider.heard.clear()
    request, lines = asking(protocol, stream=True), []
    async with http.stream(**request, headers={"x-api-key": token}) as answer:
        async for line in answer.aiter_lines():
            if line == ":" and line not in lines:
                await stack.reach.revoke_token(f"brief-{protocol}")
            lines.append(line)
    provider.heard.set()
    assert lines[-3] == "event: error" and "revoked" in lines[-2]


async def test_half_an_emoji_does_not_spoil_an_answer(final, gpt, provider):
    provider.words = ["Sent \ud83d"]
    whole = await gpt.chat.completions.create(model="all", messages=HELLO)
    assert whole.choices[0].message.content == "Sent \ufffd"
    assert (await final("responses"))[1] == ["Sent \ufffd"]


async def test_a_fallback_that_lacks_the_protocol_is_skipped(gpt, provider):
    provider.edit = lambda _: [{"type": "error", "code": "server_error", "message": "Down"}]
    with pytest.raises(openai.InternalServerError, match="Down"):
        await gpt.responses.create(model="backed", input="Hello", stream=True)
    assert len(provider.requests) == 1


async def test_a_streamed_call_never_has_the_id_of_an_earlier_one(gpt, provider):
    earlier = {"role": "tool", "tool_call_id": "call_0", "content": "3"}
    turns = [*HELLO, {"role": "assistant", "tool_calls": [tool_call("count")]}, earlier, *HELLO]
    opening = gpt.chat.completions.stream(model="all", messages=turns, tools=TOOLS["chat"])
    async with opening as stream:
        [call] = (await stream.get_final_completion()).choices[0].message.tool_calls
    assert (len(call.id), call.function.arguments) == (9, '{"colour": "red"}')


async def test_a_handlers_client_forwards_only_what_a_plain_chat_cannot_say(stack, provider):
    calls = []

    async def call(tool, args):
        calls.append(args)
        return await stack.reach.call(tool, args, agent="clerk")

    client = openai_client(SimpleNamespace(call=call))
    await client.chat.completions.create(model="all", messages=HELLO)
    await client.chat.completions.create(model="all", messages=HELLO, verbosity="low")
    async with client.responses.stream(model="all", input="Hello") as stream:
        assert (await stream.get_final_response()).output_text == "I got nothing"
    assert calls[0] == {"messages": HELLO}  # as a step that is already parked has stored it
    assert [each["protocol"] for each in calls[1:]] == ["chat", "responses"]


async def test_counting_a_prompt_is_free_and_estimated_where_the_server_cannot(
    gpt, claude, stack, tokens, provider
):
    before, text = await spent(stack, "thrifty"), "mug " * 900  # more than its whole budget

    async def counts():
        key, turns = tokens["thrifty"], [{"role": "user", "content": text}]
        messages = claude.with_options(api_key=key).messages
        responses = gpt.with_options(api_key=key).responses
        return (
            (await messages.count_tokens(model="all", messages=turns)).input_tokens,
            (await responses.input_tokens.count(model="all", input=text)).input_tokens,
        )

    assert await counts() == (12, 12)
    assert provider.requests[1].json == {"model": "upstream", "input": text}
    provider.counts = False
    assert await counts() == pytest.approx((900, 900), abs=10)
    assert await spent(stack, "thrifty") == before
