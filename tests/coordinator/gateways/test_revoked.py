"""A token that a gateway has just served, and that is then revoked."""

import httpx2
import pytest

from reach_contracts.names import new_id
from tests.support.model_server import says

CHAT = {"model": "chat", "messages": [{"role": "user", "content": "Hi"}]}
PING = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
REFUND = {"name": "orders.refund", "arguments": {"order": "revoked", "amount": 1}}


@pytest.mark.parametrize(
    ("path", "body", "headers"),
    [
        ("/v1/chat/completions", CHAT, {}),
        ("/v1/chat/completions", CHAT | {"stream": True}, {}),
        ("/v1/chat/completions", CHAT, {"Reach-Priority": "none"}),
        ("/v1/chat/completions", {}, {}),
        ("/mcp", PING, {}),
        ("/mcp", PING | {"method": "tools/call", "params": REFUND}, {}),
    ],
)
async def test_it_is_refused_at_once_and_calls_nothing(stack, url, models, path, body, headers):
    models.script("chat", says("Hi"))
    token = await stack.reach.create_token(name := f"t{new_id()}", agent="clerk")
    async with httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"}) as http:
        assert (await http.post(f"{url}/v1/chat/completions", json=CHAT)).status_code == 200
        await stack.reach.revoke_token(name)
        calls = "SELECT (SELECT count(*) FROM calls) + (SELECT count(*) FROM open_calls)"
        before = await stack.sql(calls)
        assert (await http.post(url + path, json=body, headers=headers)).status_code == 401
    assert await stack.sql(calls) == before
