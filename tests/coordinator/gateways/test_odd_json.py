"""Values that JSON allows, or nearly, and that the core may not be able to store."""

import httpx2
import pytest

from tests.support.model_server import says

ODD = ["NaN", "1e999", "9" * 40, '"\\ud800"', '"\\u0000"', "[" * 150 + "]" * 150]


@pytest.mark.parametrize("value", ODD, ids=lambda value: value[:8])
async def test_an_odd_value_is_served_or_refused_but_breaks_nothing(url, tokens, models, value):
    models.script("chat", says("Hi"))
    chat = '{"model": "chat", "messages": [{"role": "user", "content": ODD}]}'
    call = (
        '{"jsonrpc": "2.0", "id": 1, "method": "tools/call",'
        ' "params": {"name": "shelf.n1", "arguments": {"colour": [ODD]}}}'
    )
    headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}

    async def post(agent, path, body):
        async with httpx2.AsyncClient(headers=headers) as http:
            bearer = {"Authorization": f"Bearer {tokens[agent]}"}
            return await http.post(url + path, content=body.replace("ODD", value), headers=bearer)

    assert (await post("clerk", "/v1/chat/completions", chat)).status_code in (200, 400)
    answer = await post("librarian", "/mcp", call)
    assert answer.status_code == 400 or answer.json()["result"]["isError"]
