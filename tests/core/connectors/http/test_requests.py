import asyncio
import re

import pytest
from pydantic import ValidationError

from reach_contracts.config import Config
from reach_contracts.errors import ToolError
from tests.support.http_server import HttpServer, reply


async def test_arguments_not_in_the_url_are_the_json_body(call, server):
    assert await call({"id": 7, "to": "安"}, method="post", url="/a/{id}") == {"ok": True}
    [sent] = server.requests
    assert (sent.method, sent.target, sent.json) == ("POST", "/a/7", {"to": "安"})
    assert "idempotency-key" not in sent.headers


async def test_they_are_the_query_of_a_get(call, server):
    await call({"q": "a&b=c #", "on": True, "none": None, "t": [1, 2], "f": {"a": 1}}, url="/?v=1")
    assert server.requests[0].target == "/?v=1&q=a%26b%3Dc%20%23&on=true&t=1&t=2&f%5Ba%5D=1"


async def test_an_argument_cannot_overrule_the_query_of_the_url(call, server):
    keys = {"base_url": f"{server.url}?region=eu", "url": "/?shop=north"}
    for args in {"shop": "south"}, {"region": "us"}, {"shop": ["north", "south"]}:
        with pytest.raises(ToolError, match="the tool's URL sets"):
            await call(args, **keys)
    await call({"shop": "north"}, **keys)
    assert [each.target for each in server.requests] == ["/?shop=north&region=eu"]


async def test_text_stays_text_in_the_url(call, server):
    await call({"a": "../b?c#%2e", "q": "x&y={a}"}, url="/files/{a}?q={q}")
    assert server.requests[0].target == "/files/..%2Fb%3Fc%23%252e?q=x%26y%3D%7Ba%7D"


@pytest.mark.parametrize(
    "args", [{"a": ".."}, {"a": "."}, {"a": ""}, {}, {"a": 1, "h": "x\r\ny: z"}]
)
async def test_what_cannot_stay_text_is_refused_unsent(call, server, args):
    with pytest.raises(ToolError) as refusal:
        await call(args, url="/files/{a}", parameters={"h": "header"})
    assert refusal.value.code == "invalid_arguments"
    assert not server.connections


async def test_each_argument_goes_where_it_is_mapped(call, server):
    parameters = {
        "who": {"to": "header", "name": "X-Who"},
        "ids": {"to": "query", "separator": ","},
        "seen": "cookie",
        "rows": "body",
    }
    args = {"who": "Zoë", "ids": [1, 2], "seen": "a; b=c", "rows": [1]}
    await call(args, method="PUT", parameters=parameters, idempotency_header="X-Once")
    [sent] = server.requests
    assert (sent.query, sent.json) == ({"ids": "1,2"}, [1])
    assert (sent.headers["x-who"], sent.headers["cookie"]) == ("Zoë", "seen=a%3B%20b%3Dc")
    assert sent.headers["x-once"] == "key-1"


async def test_cookies_are_not_kept_but_connections_are(call, server):
    server.answer = lambda _: reply({}, set_cookie="session=ann")
    await call()
    await call()
    assert "cookie" not in server.requests[1].headers
    assert len(server.connections) == 1


async def test_a_connection_that_the_server_closed_is_not_written_to(call, server):
    await call()
    await server.hang_up()
    assert await call(method="POST") == {"ok": True}
    assert len(server.requests) == 2


@pytest.mark.parametrize("method", ["PUT", "DELETE", "POST"])
async def test_a_write_that_gets_no_answer_leaves_once(call, server, method):
    await call()
    server.answer = lambda _: None
    with pytest.raises(ToolError) as lost:
        await call(method=method)
    assert lost.value.maybe_applied
    assert [each.method for each in server.requests] == ["GET", method]


async def test_hundreds_of_calls_to_one_server_are_all_in_flight(call, server):
    everyone = asyncio.Barrier(300)

    async def answer(_):
        await everyone.wait()
        return reply({})

    server.answer = answer
    assert await asyncio.gather(*(call() for _ in range(300))) == [{}] * 300


async def test_many_and_long_headers_are_read(call, server):
    headers = {f"x_{n}": n for n in range(300)} | {"content_security_policy": "a" * 30_000}
    server.answer = lambda _: reply({}, **headers)
    assert await call() == {}


async def test_an_answer_that_is_not_http_is_reported_without_the_query(call, server):
    server.answer = lambda _: b"SSH-2.0\r\n\r\n"
    with pytest.raises(ToolError, match="lost the connection") as garbled:
        await call({"who": "ann"})
    assert "ann" not in garbled.value.message


async def test_only_other_hosts_go_through_a_proxy(call, server, monkeypatch):
    async with HttpServer() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", "")
        await call()
        await call(base_url="http://shop.invalid")
    assert [each.target for each in server.requests] == ["/"]
    assert [each.target for each in proxy.requests] == ["http://shop.invalid/"]


@pytest.mark.parametrize(
    ("keys", "problem"),
    [
        ({"url": "/a"}, "give a whole URL"),
        ({"url": "/a", "connection": "shpo"}, "did you mean 'shop'"),
        ({"url": "http://b.invalid", "connection": "shop"}, "give only the path"),
        ({"url": "http://{host}/a"}, "may not choose the host"),
        ({"url": "http://me:word@a.invalid"}, "keep credentials out"),
        ({"url": "http://a.invalid/b#c"}, "nothing after a #"),
        ({"url": "/b#c", "connection": "shop"}, "nothing after a #"),
        ({"url": "a.invalid/b"}, "start it with http://"),
        ({"url": "http://a.invalid", "paginate": {"by": "page"}}, 'effect = "read"'),
    ],
)
def test_a_mistake_in_the_config_names_its_remedy(keys, problem):
    connections = {"shop": {"base_url": "http://a.invalid"}}
    with pytest.raises(ValidationError, match=re.escape(problem)):
        Config.model_validate(
            {"connections": connections, "tools": {"t": {"kind": "http", **keys}}}
        )
