"""An MCP server with sessions, which restarts, sheds load and fails."""

import asyncio
import json
import socket

import pytest
import uvicorn
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from reach_coordinator.testing import eventually


class Remote:
    def __init__(self):
        self.session, self.unknown_session = 1, 400
        self.refusals, self.ran, self.ended = {}, [], []
        self.release = asyncio.Event()

    async def __call__(self, scope, receive, send):
        await (await self.answer(Request(scope, receive)))(scope, receive, send)

    async def answer(self, request):
        session = request.headers.get("mcp-session-id")
        if request.method != "POST":
            self.ended += [session] * (request.method == "DELETE")
            return Response(status_code=405)
        message = json.loads(await request.body())
        method, params = message["method"], message.get("params", {})
        if refusal := self.refusals.pop(method, None):
            return Response("not now", *refusal)
        if method == "initialize":
            about = {"name": "remote", "version": "1"}
            result = {"protocolVersion": "2025-11-25", "capabilities": {}, "serverInfo": about}
        elif session != str(self.session):
            error = {"code": -32000, "message": "No valid session ID"}
            body = {"jsonrpc": "2.0", "id": None, "error": error}
            return JSONResponse(body, self.unknown_session if session else 400)
        elif method == "tools/list":
            tools = [{"name": name, "inputSchema": {"type": "object"}} for name in "rwt"]
            tools[-1]["execution"] = {"taskSupport": "required"}
            result = {"tools": tools}
        elif method == "tools/call":
            self.ran.append(params["name"])
            if params["arguments"]:
                await self.release.wait()
            result = {"content": [{"type": "text", "text": "done"}]}
        else:
            return Response(status_code=202)
        body = {"jsonrpc": "2.0", "id": message["id"], "result": result}
        return JSONResponse(body, headers={"mcp-session-id": str(self.session)})


@pytest.fixture
async def remote(bench):
    remote = Remote()
    server = uvicorn.Server(uvicorn.Config(remote, lifespan="off", log_config=None))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        serving = asyncio.create_task(server.serve([listener]))
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        await bench.declare(s={"kind": "mcp", "url": url, "overrides": {"r": {"effect": "read"}}})
        yield remote
        remote.release.set()
        await bench.connectors.close()
        server.should_exit = True
        await serving


async def test_a_tool_that_takes_no_plain_call_is_left_out(bench, remote):
    assert bench.config.tools.keys() == {"s.r", "s.w"}


@pytest.mark.parametrize("status", [400, 404])
async def test_a_restarted_server_gets_a_new_session_and_each_call_once(bench, remote, status):
    remote.unknown_session = status
    for tool in "rw":
        remote.session += 1
        assert await bench.call(f"s.{tool}") == "done"
    assert remote.ran == ["r", "w"]


async def test_a_plea_to_wait_is_passed_on_and_only_a_sent_write_is_in_doubt(bench, remote):
    wait = {"Retry-After": "7"}
    for tool, method, refusal, expected in [
        ("w", "tools/call", (429, wait), ("rate_limited", 7, False)),
        ("w", "tools/call", (503, wait), ("rate_limited", 7, False)),
        ("w", "tools/call", (503, {}), ("unavailable", None, True)),
        ("w", "tools/call", (500, {}), ("server_error", None, True)),
        ("r", "tools/call", (503, {}), ("unavailable", None, False)),
        ("w", "initialize", (429, wait), ("rate_limited", 7, False)),
    ]:
        remote.session += method == "initialize"
        remote.refusals[method] = refusal
        error = await bench.refusal(f"s.{tool}")
        assert error.retryable and (error.code, error.retry_after, error.maybe_applied) == expected
    assert remote.ran == []


@pytest.mark.parametrize("status", [429, 401, 400])
async def test_one_callers_failure_leaves_anothers_write_running(bench, remote, status):
    slow = asyncio.create_task(bench.call("s.w", slow=True))
    await eventually(lambda: remote.ran)
    remote.refusals["tools/call"] = (status, {})
    if status == 400:
        assert await bench.call("s.w") == "done"
    else:
        assert not (await bench.refusal("s.w")).maybe_applied
    assert remote.ended == []
    remote.release.set()
    assert await slow == "done"
    await eventually(lambda: len(remote.ended) == (status == 400))


async def test_a_write_takes_one_request_of_the_servers_quota(bench, remote):
    remote.refusals["tools/list"] = (429, {"Retry-After": "1"})
    assert await bench.call("s.w") == "done"
