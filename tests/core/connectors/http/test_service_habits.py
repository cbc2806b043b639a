"""The ways in which real services page, throttle and want their arguments."""

import pytest

from reach_contracts.config.http import HttpTool
from reach_contracts.errors import ToolError
from reach_core.connectors.http.drafts import draft_request
from tests.support.http_server import reply

A, B = {"id": "a"}, {"id": "b"}
# The keys of `paginate`, what the first page adds, the second's query, and what that page adds.
SCHEMES = {
    "graph": ({"next": "@odata.nextLink"}, {"@odata.nextLink": "URL/?s=1"}, {"s": "1"}, {}),
    "stripe": (
        {"argument": "starting_after"},
        {"has_more": True},
        {"starting_after": "a"},
        {"has_more": False},
    ),
    "last item": ({"next": "data.-1.id"}, {"has_more": True}, {"cursor": "a"}, {"has_more": False}),
    "slack": ({"next": "m.c"}, {"m": {"c": "x"}}, {"cursor": "x"}, {"m": {"c": ""}}),
    "confluence": ({"by": "link", "next": "l.next"}, {"l": {"next": "/?c=1"}}, {"c": "1"}, {}),
    "jira": ({"by": "offset"}, {"isLast": False}, {"offset": "1"}, {"isLast": True}),
}


@pytest.mark.parametrize("scheme", SCHEMES)
async def test_a_list_is_followed_to_its_end(call, server, scheme):
    keys, first, query, last = SCHEMES[scheme]
    first = {k: v.replace("URL", server.url) if isinstance(v, str) else v for k, v in first.items()}
    server.answer = lambda r: reply(
        {"data": [B]} | last if r.query == query else {"data": [A]} | first
    )
    result = await call(effect="read", paginate={"by": "cursor", "items": "data"} | keys)
    assert result == {"items": [A, B], "more": False, "next": None}


@pytest.mark.parametrize(
    ("page", "more"),
    [
        ({}, False),
        ({"has_more": True}, True),
        ({"nextPageToken": "x"}, True),
        ({"next_cursor": "http://127.0.0.1:1/"}, True),
    ],
)
async def test_a_list_that_cannot_be_followed_is_not_called_complete(call, server, page, more):
    server.answer = lambda _: reply(page)
    result = await call(effect="read", paginate={"by": "cursor", "items": "data"})
    assert result == {"items": [], "more": more, "next": None}


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (reply({}, 403, retry_after=3), (True, False, 3)),
        (reply({}, 403, x_ratelimit_remaining=0, x_ratelimit_reset=9), (True, False, 9)),
        (reply({}, 403, x_ratelimit_remaining=7), (False, False, None)),
        (reply({"parameters": {"retry_after": 4}}, 429), (True, False, 4)),
        (reply({"details": [{"retryDelay": "1.5s"}]}, 429), (True, False, 1.5)),
        (reply({"code": "idempotency_key_in_use"}, 409), (True, True, None)),
        (reply({"code": "already_exists"}, 409), (False, False, None)),
    ],
)
async def test_try_again_is_not_final(call, server, answer, expected):
    server.answer = lambda _: answer
    with pytest.raises(ToolError) as caught:
        await call(method="POST")
    assert (
        caught.value.retryable,
        caught.value.maybe_applied,
        caught.value.retry_after,
    ) == expected


def drafted(value, how, **keys):
    tool = HttpTool(kind="http", url="/", parameters={"x": how}, **keys)
    return draft_request(tool, "http://127.0.0.1", {"x": value})


def test_a_deep_object_numbers_its_lists():
    draft = drafted({"k": ["a", "b"]}, {"to": "query", "indexed": True})
    assert draft.query == [("x[k][0]", "a"), ("x[k][1]", "b")]


def test_a_part_has_its_declared_type():
    how = {"to": "field", "content_type": "application/json"}
    draft = drafted([1, 2], how, method="POST", content_type="multipart/form-data")
    assert b"Content-Type: application/json\r\n\r\n[1,2]" in draft.body
