"""The ways in which real services ask for another try, and read a list in a query."""

import pytest

from reach_contracts.errors import ToolError
from tests.support.http_server import reply


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (reply({}, 403, retry_after=3), (True, False, 3)),
        (reply({}, 403, x_ratelimit_remaining=0, x_ratelimit_reset=9), (True, False, 9)),
        (reply({}, 403, x_ratelimit_remaining=7), (False, False, None)),
        (reply({"parameters": {"retry_after": 4}}, 429), (True, False, 4)),
        (reply({"details": [{"retryDelay": "1.5s"}]}, 429), (True, False, 1.5)),
        (reply({"code": "idempotency_key_in_use"}, 409), (True, True, None)),
        (reply({"__type": "a.v1#ThrottlingException"}, 400), (True, False, None)),
        (reply(b"<Error><Code>Throttling</Code></Error>", 400), (True, False, None)),
        (reply({"message": "Throttling is not a setting"}, 400), (False, False, None)),
        (reply({}, 409, stripe_should_retry="true"), (True, False, None)),
        (reply({}, 400, x_should_retry="false"), (False, False, None)),
        (reply({}, 423, retry_after=2), (True, False, 2)),
        (reply({}, 425), (True, False, None)),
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


@pytest.mark.parametrize(
    ("answer", "idempotent", "expected"),
    [
        (reply({"error": "the request is still in progress"}, 409), True, (True, True, None)),
        (reply(b"", 409), True, (True, True, None)),
        (reply(b"", 409), False, (False, False, None)),
        (reply({"error": "that email is in use"}, 409), True, (False, False, None)),
        (reply({"error": "idempotency key has other arguments"}, 409), True, (False, False, None)),
        (reply({"error": "locked"}, 409, retry_after=2), False, (True, False, 2)),
        (reply({"error": "Please try again in 250ms."}, 429), False, (True, False, 0.25)),
        (reply(b"Please try again in 30 seconds.", 503), False, (True, True, None)),
        (reply({"ok": False, "retry_after": 7}), False, (True, False, 7)),
    ],
)
async def test_a_conflict_or_a_delay_is_read_for_what_it_is(
    call, server, answer, idempotent, expected
):
    server.answer = lambda _: answer
    with pytest.raises(ToolError) as caught:
        await call(method="POST", idempotent=idempotent, error_when="!result.ok", retry_when="true")
    error = caught.value
    assert (error.retryable, error.maybe_applied, error.retry_after) == expected


@pytest.mark.parametrize("separator", [" ", "|"])
async def test_an_item_that_would_arrive_as_two_is_refused_unsent(call, server, separator):
    parameters = {"towns": {"to": "query", "separator": separator}}
    with pytest.raises(ToolError, match="would arrive as several"):
        await call({"towns": ["Leeds", f"New{separator}York"]}, parameters=parameters)
    assert server.requests == []
