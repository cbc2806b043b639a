"""What `Client` can do, over HTTP."""

import asyncio
import json

import pytest

from reach_coordinator.server.gate import MAX_BODY_BYTES

JSON = {"Content-Type": "application/json"}


async def events(response):
    """The (id, data) of each server-sent event."""
    fields = {}
    async for line in response.aiter_lines():
        name, _, value = line.partition(": ")
        fields[name] = value
        if not line and "data" in fields:
            yield fields["id"], json.loads(fields.pop("data"))


async def test_a_repeated_submit_is_one_task_and_other_data_is_a_conflict(http):
    def submit(text):
        body, headers = {"data": {"text": text}}, {"Idempotency-Key": "once"}
        return http["operator"].post("/api/tasks", json=body, headers=headers)

    answers = await asyncio.gather(*(submit("same") for _ in range(8)))
    assert sorted(each.status_code for each in answers) == [200] * 7 + [201]
    [task] = (await http["viewer"].get("/api/tasks", params={"key": "once"})).json()
    assert {each.json()["id"] for each in answers} == {task["id"]}
    other = await submit("other")
    assert (other.status_code, other.json()["error"]["code"]) == (409, "conflict")


@pytest.mark.parametrize(
    ("route", "body", "field"),
    [
        ("tasks", {}, "id"),
        ("events", {"type": "a.b"}, "seen"),
        ("inject", {"type": "a.b"}, "id"),
        ("inbox/x/decide", {"decision": "approve"}, "id"),
        ("inbox/x/decide", {"decision": "approve"}, "item_id"),
        ("tools/call", {"tool": "t"}, "step"),
        ("tools/call", {"tool": "t"}, "occurrence"),
        ("pause", {}, "paused"),
        ("credentials", {"name": "n"}, "rotation"),
        ("tokens", {"name": "n"}, "hash"),
        ("work/hello", {"patterns": []}, "agent"),
        ("work/heartbeat", {"session": "s"}, "mailbox"),
        ("work/heartbeat", {"session": "s"}, "accepting"),
        ("work/call", {"tool": "t"}, "agent"),
        ("work/call", {"tool": "t"}, "user"),
    ],
)
async def test_a_body_refuses_the_fields_of_its_request_that_are_ours(http, route, body, field):
    answer = await http["admin"].post(f"/api/{route}", json=body | {field: "0" * 32})
    assert answer.status_code == 422
    assert f"unknown key {field!r}" in answer.json()["error"]["message"]


async def test_a_task_is_shown_with_its_history(http):
    id = (await http["operator"].post("/api/tasks", json={"workflow": "job"})).json()["id"]
    assert (await http["viewer"].get(f"/api/tasks/{id}/wait?timeout=0.05")).status_code == 202
    await http["operator"].post(f"/api/tasks/{id}/cancel")
    assert (await http["viewer"].get(f"/api/tasks/{id}/wait")).json()["final"]
    history = (await http["viewer"].get(f"/api/tasks/{id}")).json()["history"]
    assert [(each["from"], each["to"]) for each in history] == [(None, "new"), ("new", "cancelled")]


async def test_the_live_configuration_can_be_put_back_unchanged(http):
    config = (await http["admin"].get("/api/config")).json()
    applied = await http["admin"].put("/api/config", json={"config": config, "dry_run": True})
    assert applied.json()["changes"] == []


async def test_the_stream_resumes_with_no_gap_or_repeat(stack, http):
    async with http["viewer"].stream("GET", "/api/stream?state=open") as response:
        ids = [(await stack.reach.submit("order", {})).id for _ in range(3)]
        position, first = await anext(events(response))
    ids.append((await stack.reach.submit("order", {})).id)
    resume = {"Last-Event-ID": position}
    async with http["viewer"].stream("GET", "/api/stream?state=open", headers=resume) as response:
        stream = events(response)
        rest = [(await anext(stream))[1] for _ in range(3)]
    assert [each["task_id"] for each in (first, *rest)] == ids


async def test_a_stream_ends_when_its_token_is_revoked(stack, http):
    headers = {"Authorization": f"Bearer {await stack.reach.create_token('brief', 'viewer')}"}
    async with http["nobody"].stream("GET", "/api/stream", headers=headers) as response:
        await stack.reach.revoke_token("brief")
        assert b'"unauthorized"' in await response.aread()


@pytest.mark.parametrize(
    ("path", "status"),
    [
        ("/api/stream?state=nowhere", 404),
        ("/api/stream?after=999999999", 422),
        ("/api/stream?since=0001-01-01T00:00:00%2B14:00", 422),
        ("/api/tasks/a%00b", 422),
        ("/api/tasks?key=%00", 422),
        ("/api/tasks?since=0001-01-01T00:00:00%2B14:00", 422),
        ("/api/usage?by=tool&since=9999-12-31T23:59:59-14:00", 422),
        ("/api/audit?before=-99999999999999999999", 422),
        ("/api/unknown", 404),
    ],
)
async def test_an_odd_query_gets_one_clear_refusal(http, path, status):
    response = await http["viewer"].get(path)
    assert (response.status_code, bool(response.json()["error"]["message"])) == (status, True)


BODIES = {
    "not JSON": (b"{", 400),
    "not UTF-8": (b'{"data": {"a": "\xff"}}', 400),
    "a lone surrogate": (rb'{"data": {"a": "\ud800"}}', 400),
    "NaN": (b'{"data": {"a": NaN}}', 400),
    "infinite": (b'{"data": {"a": 1e999}}', 422),
    "misspelt": (b'{"date": {}}', 422),
    "many unknown fields": (json.dumps(dict.fromkeys(range(300_000))).encode(), 422),
    "NUL in a key": (rb'{"key": "\u0000"}', 422),
    "NUL in data": (rb'{"data": {"\u0000": "\u0000"}}', 201),
    "a byte order mark": (b"\xef\xbb\xbf{}", 201),
    "deep": (b'{"data": {"a": ' + b"[" * 65 + b"]" * 65 + b"}}", 422),
    "very deep": (b"[" * 1_000_000, 422),
    "large data": (b'{"data": {"a": "' + b"x" * (1 << 20) + b'"}}', 413),
    "a large body": (b" " * (MAX_BODY_BYTES + 1), 413),
}


@pytest.mark.parametrize("name", BODIES)
async def test_an_odd_body_is_stored_or_refused(http, name):
    body, status = BODIES[name]
    response = await http["operator"].post("/api/tasks", content=body, headers=JSON)
    assert response.status_code == status, response.text


async def test_a_body_of_undeclared_size_is_cut_off(http):
    async def chunks():
        for _ in range(9):
            yield b" " * (1 << 20)

    response = await http["nobody"].post("/webhooks/shop", content=chunks())
    assert (response.status_code, response.json()["error"]["code"]) == (413, "too_large")


@pytest.mark.parametrize("code", ["", "internal", "unavailable", "unauthorized"])
async def test_a_failing_tool_is_no_failure_of_the_server_or_the_token(http, code):
    response = await http["agent"].post(
        "/api/tools/call", json={"tool": "fail", "args": {"code": code}}
    )
    assert response.status_code in (422, 424)
    assert "it broke" in response.json()["error"]["message"]


async def test_a_timeline_comes_in_pages_from_the_newest(stack, http):
    task = await stack.reach.submit("order", {})
    await stack.reach.cancel(task.id)
    path = f"/api/tasks/{task.id}"
    newest = (await http["viewer"].get(path, params={"limit": 1})).json()
    rest = (await http["viewer"].get(path, params={"before": newest["earlier"]})).json()
    assert [[move["to"] for move in page["history"]] for page in (rest, newest)] == [
        ["open"],
        ["cancelled"],
    ]
    assert rest["earlier"] is None
    for bad in ({"limit": 0}, {"limit": 5001}, {"before": "x"}):
        assert (await http["viewer"].get(path, params=bad)).is_client_error
