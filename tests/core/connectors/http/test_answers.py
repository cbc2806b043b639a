import asyncio
import gzip
import socket

import pytest

from reach_contracts.errors import ToolError
from tests.support.http_server import HttpServer, reply

JSON = {"content_type": "application/json"}
FAILURES = {
    "400": (reply({}, 400), "bad_request", False, False),
    "401": (reply({}, 401), "unauthorized", False, False),
    "403": (reply({}, 403), "unauthorized", False, False),
    "408": (reply({}, 408), "unavailable", True, False),
    "410": (reply({}, 410), "not_found", False, False),
    "429": (reply({}, 429), "rate_limited", True, False),
    "500": (reply({}, 500), "server_error", True, True),
    "502": (reply({}, 502), "unavailable", True, True),
    "503": (reply({}, 503), "unavailable", True, True),
    "503 with a wait": (reply({}, 503, retry_after=1), "rate_limited", True, False),
    "503 with a wait in its body": (reply({"retry_after": 1}, 503), "unavailable", True, True),
    "504": (reply({}, 504), "unavailable", True, True),
    "redirect": (reply({}, 307, location="/b"), "redirected", False, True),
    "hang-up": (None, "unavailable", True, True),
    "broken JSON": (reply(b"{", **JSON), "bad_response", False, True),
    "an error page": (reply(b"Fatal error: out of memory", **JSON), "bad_response", False, True),
    "broken gzip": (reply(b"plain", content_encoding="gzip"), "bad_response", False, True),
    "inflates": (
        reply(gzip.compress(b"0" * 9_000_000), content_encoding="gzip"),
        "too_large",
        False,
        True,
    ),
}


async def failure(awaitable):
    with pytest.raises(ToolError) as caught:
        await awaitable
    return caught.value


@pytest.mark.parametrize("case", FAILURES)
async def test_a_failure_says_whether_to_retry_and_whether_it_may_have_applied(call, server, case):
    answer, *expected = FAILURES[case]
    server.answer = lambda _: answer
    error = await failure(call(method="POST"))
    assert [error.code, error.retryable, error.maybe_applied] == expected
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("header", "wait"), [("7", 7), ("Wed, 21 Oct 2015 07:28:00 GMT", 0), ("soon", None)]
)
async def test_the_wait_that_a_server_asks_for_is_passed_on(call, server, header, wait):
    server.answer = lambda _: reply({"why": "slow down"}, 429, retry_after=header)
    error = await failure(call())
    assert error.retry_after == wait
    assert "slow down" in error.message


async def test_a_refused_connection_had_no_effect(call, run):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        error = await failure(call(base_url=f"http://127.0.0.1:{deaf.getsockname()[1]}"))
    assert (error.code, error.maybe_applied, run.last.sent) == ("unavailable", False, False)


@pytest.mark.parametrize(("scheme", "sent"), [("http", True), ("https", False)])
async def test_a_timeout_counts_as_sent_only_once_connected(call, run, server, scheme, sent):
    await call()
    server.answer = lambda _: asyncio.sleep(1)
    # The server speaks no TLS, so that handshake never ends.
    with pytest.raises(TimeoutError):
        await call(base_url=server.url.replace("http", scheme), timeout=0.4)
    assert run.last.sent is sent
    server.answer = lambda _: reply("fresh")
    assert await call() == "fresh"


@pytest.mark.parametrize(
    ("answer", "result"),
    [
        (reply(status=204), None),
        (reply(b"\xef\xbb\xbf[1]", **JSON), [1]),
        (reply("好".encode("gbk"), content_type="text/plain; charset=gbk"), "好"),
        (reply("ไทย".encode("cp874"), content_type="text/plain; charset=windows-874"), "ไทย"),
        (reply(rb'["\ud83d", "\ud83d\ude00", "\\ud83d"]', **JSON), ["\ufffd", "😀", r"\ud83d"]),
        (reply("Köln 日".encode()[:-1], content_type="text/html"), "Köln \ufffd"),
        (reply(b"\0", content_type="image/png"), {"content_type": "image/png", "base64": "AA=="}),
    ],
)
async def test_a_body_is_read_by_its_type(call, server, answer, result):
    server.answer = lambda _: answer
    assert await call() == result


@pytest.mark.parametrize(
    ("text", "encoding", "media_type"),
    [
        ('<?xml version="1.0" encoding="ISO-8859-1"?><a>Köln</a>', "latin-1", "text/xml"),
        ("<?xml version='1.0' encoding='GBK'?><a>上海</a>", "gbk", "application/soap+xml"),
        ('<?xml version="1.0" encoding="GBK"?><a>上海</a>', "utf-8", "text/xml; charset=utf-8"),
        ('<?xml version="1.0" encoding="utf-16"?><a>Köln</a>', "utf-16", "application/xml"),
        ('<?xml version="1.0" encoding="utf-16"?><a>Köln</a>', "utf-8", "application/xml"),
        ('<?xml version="1.0" encoding="unheard-of"?><a>Köln</a>', "utf-8", "application/xml"),
        ('<?xml version="1.0"?><a encoding="base64">Köln</a>', "utf-8", "application/xml"),
        ('<?xml version="1.0"?><a><![CDATA[ö]]></a>', "utf-16-le", "application/xml"),
        ('<!-- <meta charset="gbk"> --><meta charset="utf-8">Köln', "utf-8", "text/html"),
        ('<meta charset="hex">Köln', "utf-8", "text/html"),
        ("朱镕基", "gbk", "text/plain; charset=gb2312"),
        ("①髙橋", "cp932", "text/plain; charset=x-sjis"),
        ("€5", "cp1252", "application/csv; charset=iso-8859-1"),
        ('<a><![CDATA[<meta charset="iso-8859-1">]]>Köln</a>', "utf-8", "application/atom+xml"),
        ("<meta charset=latin1>Köln", "utf-8", 'text/csv; name="xml.html"; charset=utf8mb4'),
        ("Müller", "cp850", "text/csv; charset=IBM850"),
        ("Müller", "utf-8", "text/csv; charset=hex"),
        ("Müller", "utf-32", "text/csv; charset=UTF-32"),
        ("주문 12", "iso2022_kr", "text/plain; charset=iso-2022-kr"),
        ("София", "cp1251", "text/plain; charset = 'windows-1251'"),
        ("<html><meta charset=windows-1251><p>София", "cp1251", "text/html"),
        ('<meta charset="windows-1251"> means София', "utf-8", "text/plain"),
        ("Köln", "utf-8-sig", "text/csv; charset=ISO-8859-1"),
    ],
)
async def test_a_document_may_name_its_own_charset(call, server, text, encoding, media_type):
    server.answer = lambda _: reply(text.encode(encoding), content_type=media_type)
    assert await call() == text


@pytest.mark.parametrize(("body", "result"), [(b"OK\n", "OK"), (b" ", None)])
async def test_a_write_whose_receipt_is_no_json_has_succeeded(call, server, body, result):
    server.answer = lambda _: reply(body, 201, **JSON)
    assert await call(method="POST") == result
    for keys in ({"effect": "read"}, {"method": "POST", "error_when": "has(result.error)"}):
        assert (await failure(call(**keys))).code == "bad_response"


@pytest.mark.parametrize(
    ("media_type", "to", "body"),
    [("text/plain", "body", b"Zo\xeb"), ("application/x-www-form-urlencoded", "field", b"a=Zo%EB")],
)
async def test_a_body_is_sent_in_the_charset_that_it_declares(call, server, media_type, to, body):
    keys = {"method": "POST", "content_type": f"{media_type}; charset=ISO-8859-1"}
    await call({"a": "Zoë"}, parameters={"a": to}, **keys)
    refusal = await failure(call({"a": "好"}, parameters={"a": to}, **keys))
    assert ([each.body for each in server.requests], refusal.code) == ([body], "invalid_arguments")


async def test_an_error_inside_a_200_is_an_error(call, server):
    keys = {"error_when": "result.code != 0", "retry_when": "result.code == 9"}
    server.answer = lambda request: reply(request.json)
    assert await call({"code": 0}, method="POST", **keys) == {"code": 0}
    errors = [await failure(call(a, method="POST", **keys)) for a in ({"code": 1}, {"code": 9}, {})]
    assert [(each.code, each.retryable, each.maybe_applied) for each in errors] == [
        ("tool_error", False, False),
        ("tool_error", True, False),
        ("bad_response", False, True),
    ]


def five_rows(request):
    page = int(request.query.get("page") or request.query.get("cursor") or 1)
    following = page + 1 if page < 3 else None
    link = {"link": f'</?page={following}>; rel="next"'} if following else {}
    return reply({"rows": [1, 2, 3, 4, 5][page * 2 - 2 : page * 2], "after": following}, **link)


@pytest.mark.parametrize("by", ["page", "cursor", "link"])
async def test_pages_are_followed_to_the_end_or_to_the_cap(call, server, by):
    server.answer = five_rows
    paginate = {"by": by, "items": "rows", "next": "after"}
    whole = await call(effect="read", paginate=paginate)
    assert whole == {"items": [1, 2, 3, 4, 5], "more": False, "next": None}
    part = await call(effect="read", paginate=paginate | {"max_pages": 2})
    assert part == {"items": [1, 2, 3, 4], "more": True, "next": None if by == "link" else {by: 3}}


async def test_pages_stop_at_the_size_cap_and_can_be_resumed(call, server):
    server.answer = five_rows
    keys = {"effect": "read", "paginate": {"by": "page", "items": "rows"}, "max_bytes": 60}
    first = await call(**keys)
    rest = await call(first["next"], **keys)
    assert (first["items"], rest["items"], rest["more"]) == ([1, 2, 3, 4], [5], False)


async def test_a_link_to_another_server_is_not_followed(call, server):
    async with HttpServer() as other:
        server.answer = lambda _: reply([1], link=f'<{other.url}/2>; rel="next"')
        result = await call(effect="read", paginate={"by": "link"})
    assert (result["items"], result["more"], other.requests) == ([1], True, [])
