"""Server-sent events, a task's own token, agents over HTTP, and `/v1`."""

import asyncio
import json

import httpx2
import openai
import pytest

from reach_coordinator.testing import eventually
from tests.core.output.conftest import SECRET
from tests.support.streams import BREAK, calling, streams

HELLO = [{"role": "user", "content": "Hello"}]


@pytest.fixture(scope="module")
async def http(url):
    async with httpx2.AsyncClient(base_url=url, timeout=40, trust_env=False) as client:
        yield client


@pytest.fixture(scope="module")
async def tokens(stack):
    agent = await stack.reach.create_token("outsider", agent="outsider")
    return {"agent": agent, "operator": await stack.reach.create_token("shop", "operator")}


def bearing(token):
    return {"Authorization": f"Bearer {token}"}


def items_in(response):
    return [json.loads(line[5:]) for line in response.text.split("\n") if line.startswith("data:")]


async def test_events_resume_and_tell_a_browser_to_stop_after_the_end(stack, http, tokens):
    task = await stack.run("job", {"do": [{"show": {"n": 1}}, {"show": {"n": 2}}]})
    path, headers = f"/api/tasks/{task.id}/output", bearing(tokens["operator"])
    whole = await http.get(path, headers=headers)
    first, second, end = items_in(whole)
    assert f"id: {first['cursor']}\n" in whole.text
    assert "access-control-allow-origin" not in whole.headers
    resumed = await http.get(path, headers=headers | {"Last-Event-ID": first["cursor"]})
    assert items_in(resumed) == [second, end]
    for cursor, status in ((second["cursor"], 200), (end["cursor"], 204), ("x", 422)):
        again = await http.get(path, headers=headers | {"Last-Event-ID": cursor})
        assert again.status_code == status


async def test_a_task_token_follows_that_task_and_does_nothing_else(stack, http, tokens):
    mine, other = [await stack.run("job", {"do": [{"show": {"n": n}}]}) for n in (1, 2)]
    made = await http.post(f"/api/tasks/{mine.id}/token", headers=bearing(tokens["operator"]))
    token = made.json()["token"]
    answer = await http.get(f"/api/tasks/{mine.id}/output", params={"token": token})
    assert items_in(answer)[0]["data"] == {"n": 1}
    assert answer.headers["access-control-allow-origin"] == "*"
    asking = await http.options(f"/api/tasks/{mine.id}/output", params={"token": token})
    assert asking.headers["access-control-allow-headers"] == "Last-Event-ID"
    expiry, _, signature = token.partition(".")
    for path, given in [
        (f"/api/tasks/{other.id}/output", token),
        (f"/api/tasks/{'0' * 32}/output", token),
        (f"/api/tasks/{mine.id}/output", f"{int(expiry) + 1}.{signature}"),
        (f"/api/tasks/{mine.id}/output", ""),
        (f"/api/tasks/{mine.id}/output", "é"),
        (f"/api/tasks/{mine.id}/output", tokens["operator"]),
        (f"/api/tasks/{mine.id}", token),
        ("/api/tasks/no-such-key/output", token),
        ("/api/stream", token),
    ]:
        assert (await http.get(path, params={"token": given})).status_code == 401, (path, given)
    assert (await http.get(f"/api/tasks/{mine.id}", headers=bearing(token))).status_code == 401


async def test_a_task_token_takes_its_tasks_key_and_gives_away_no_other(stack, http):
    for key in ("mine/1", "theirs"):
        await stack.run("job", {"do": [{"show": {"key": key}}]}, key=key)
    params = {"token": (await stack.reach.task_token("mine/1")).token}
    mine, theirs, absent = [
        await http.get(f"/api/tasks/{key}/output", params=params)
        for key in ("mine%2F1", "theirs", "absent")
    ]
    assert items_in(mine)[0]["data"] == {"key": "mine/1"}
    assert (theirs.status_code, theirs.text) == (absent.status_code, absent.text)
    assert theirs.status_code == 401


async def test_a_task_token_that_expires_ends_its_open_stream(stack, http):
    task = await stack.reach.submit("job", {"do": ["ask"]})
    token = (await stack.reach.task_token(task, expires="1s")).token
    answer = await http.get(f"/api/tasks/{task.id}/output", params={"token": token})
    assert "has expired" in answer.text


async def test_an_agent_over_http_shows_progress_and_text(stack, http, tokens, models):
    models.script("chat", streams("Hi"))

    async def post(what, **body):
        answer = await http.post(f"/api/work/{what}", json=body, headers=bearing(tokens["agent"]))
        return answer.raise_for_status().json()

    task = await stack.reach.submit("remote", {})
    [delivery] = await eventually(lambda: post("claim", session="one"))
    step, shown = delivery["step"], {"data": {"n": 1}}
    for _ in range(2):  # as if the answers had been lost
        assert await post("progress", step=step, **shown) == {"outcome": "stored"}
        await post("call", step=step, tool="model.chat", args={"messages": HELLO}, stream={})
    assert await post("progress", step=step | {"lease": 1}, data={}) == {"outcome": "late"}
    move = {"to": "done", "data": {}, "entered": delivery["entered"]}
    await post("commit", step=step, move=move)
    items = [item async for item in stack.reach.stream(task)]
    assert [item.data or item.text or item.kind for item in items] == [{"n": 1}, "Hi", "end"]


@pytest.fixture
async def completions(url, tokens, http):
    client = openai.AsyncOpenAI(
        base_url=f"{url}/v1", api_key=tokens["agent"], max_retries=0, http_client=http
    )
    return client.chat.completions


async def test_the_gateway_relays_text_as_it_comes(completions, models):
    more = asyncio.Event()
    tool = calling('{"city":', "weather"), calling('"Oslo"}')
    models.script("chat", streams("It is " + SECRET[:9], more, SECRET[9:], " or sk", *tool))
    usage = {"include_usage": True}
    async with completions.stream(model="chat", messages=HELLO, stream_options=usage) as stream:
        async for event in stream:
            if event.type == "content.delta" and event.snapshot == "It is ":
                more.set()
        whole = await stream.get_final_completion()
    message = whole.choices[0].message
    assert (message.content, whole.usage.total_tokens) == ("It is [secret] or sk", 30)
    assert message.tool_calls[0].function.arguments == '{"city":"Oslo"}'


async def test_the_gateway_never_splices_two_tries_together(completions, models):
    seen = asyncio.Event()
    models.script("chat", streams("Fir", seen, BREAK), streams("Second"))
    with pytest.raises(openai.APIError, match="broke off"):
        async for chunk in await completions.create(model="chat", messages=HELLO, stream=True):
            if text := chunk.choices[0].delta.content:
                assert text == "Fir"
                seen.set()
