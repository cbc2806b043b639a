"""GraphQL, with a base URL from the environment and a token in a header of its own."""

import pytest

from reach_contracts.errors import ToolError
from tests.support.http_server import reply

QUERY = "query ($id: ID!) { order(id: $id) { name } }"


async def test_arguments_are_only_variables_and_errors_are_failures(call, server):
    await call({"id": 7, "query": "mutation { wipe }"}, graphql=QUERY)
    [request] = server.requests
    variables = {"id": 7, "query": "mutation { wipe }"}
    assert (request.method, request.json) == ("POST", {"query": QUERY, "variables": variables})
    server.answer = lambda _: reply({"errors": [{"message": "no such field"}]})
    with pytest.raises(ToolError, match="no such field"):
        await call(graphql=QUERY)


async def test_the_base_url_may_come_from_the_environment(call, server, monkeypatch):
    server.answer = lambda _: reply({"access_token": "token-one"})
    auth = {"kind": "oauth2", "token_url": "/token", "header": "X-Token", "client_id": "app"}
    keys = {"base_url": {"env": "API_URL"}, "auth": auth | {"client_secret": {"env": "API_KEY"}}}
    monkeypatch.setenv("API_KEY", "open-sesame")
    for value in ("", "example.com"):
        monkeypatch.setenv("API_URL", value)
        with pytest.raises(ToolError, match="API_URL"):
            await call(**keys)
    monkeypatch.setenv("API_URL", f"{server.url}/v1/")
    await call(**keys)
    grant, request = server.requests
    assert (grant.target, request.headers["x-token"]) == ("/v1/token", "token-one")
    assert "authorization" not in request.headers
