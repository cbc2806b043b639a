"""Who gets through which door."""

import asyncio
import re
from urllib.parse import urlsplit

import httpx2
import pytest
from fastapi.routing import iter_route_contexts

from reach_coordinator.server.app import create_app

NO_SUCH_ID = "0" * 32
STEP = {"task_id": NO_SUCH_ID, "seq": 1, "lease": 1}
PUBLIC = {"GET /healthz", "GET /readyz", "GET /login", "POST /login"}

ADMINS = {"admin"}
OPERATORS = ADMINS | {"operator"}
VIEWERS = OPERATORS | {"viewer"}
AGENTS = {"agent"}
# Who may use a route, and a valid body. By default viewers may GET, and operators may POST.
RIGHTS = {
    **dict.fromkeys(("GET /mcp", "POST /mcp", "DELETE /mcp"), (AGENTS, None)),
    **dict.fromkeys(("GET /v1/{path:path}", "POST /v1/{path:path}"), (AGENTS, None)),
    "POST /webhooks/{name}": (set(), None),
    "POST /logout": (VIEWERS | AGENTS, None),
    "POST /inbox/{item_id}": (OPERATORS, "offer=true"),
    "POST /tasks/{task_id}/print/{name}": (VIEWERS, None),  # it only reads
    "GET /api/openapi.json": (VIEWERS | AGENTS, None),
    "GET /api/whoami": (VIEWERS | AGENTS, None),
    "GET /api/tasks/{task_id}/recording": (OPERATORS, None),
    "POST /api/tasks": (OPERATORS, {}),
    "POST /api/tasks/{task_id}/cancel": (OPERATORS, None),
    "POST /api/tasks/{task_id}/prioritize": (OPERATORS, {"priority": "low"}),
    "POST /api/tasks/{task_id}/forget": (ADMINS, None),
    "POST /api/tasks/retry": (OPERATORS, {"filter": {"user": "nobody"}}),
    "POST /api/users/forget": (ADMINS, {"user": "nobody"}),
    "POST /api/tasks/{task_id}/elapse": (OPERATORS, {"time": "1s"}),
    "POST /api/tasks/{task_id}/replay": (OPERATORS, None),
    "POST /api/events": (OPERATORS, {"type": "a.b"}),
    "POST /api/cloudevents": (OPERATORS, None),
    "POST /api/inject": (OPERATORS, {"type": "a.b"}),
    "POST /api/inbox/{item_id}/decide": (OPERATORS, {"decision": "approve"}),
    "POST /api/tools/call": (OPERATORS | AGENTS, {"tool": "fail", "agent": "worker"}),
    "POST /api/tools/search": (OPERATORS | AGENTS, {"query": "note", "agent": "worker"}),
    "POST /api/work/hello": (AGENTS, {"patterns": ["job.new"]}),
    "POST /api/work/claim": (AGENTS, {"session": "walk", "wait": False}),
    "POST /api/work/heartbeat": (AGENTS, {"session": "walk", "leaving": True}),
    "POST /api/work/call": (AGENTS, {"step": STEP, "tool": "fail"}),
    "POST /api/work/progress": (AGENTS, {"step": STEP, "data": {}}),
    "POST /api/tasks/{task_id}/token": (OPERATORS, None),
    "OPTIONS /api/tasks/{task_id}/output": (VIEWERS | AGENTS, None),
    "POST /api/work/commit": (AGENTS, {"step": STEP}),
    "POST /api/pause": (OPERATORS, {}),
    "POST /api/resume": (OPERATORS, {}),
    "PUT /api/config": (ADMINS, {"config": {}, "dry_run": True}),
    "POST /api/credentials": (ADMINS, {"name": "worker"}),
    "GET /api/tokens": (ADMINS, None),
    "POST /api/tokens": (ADMINS, {"name": "walked", "role": "viewer"}),
    "DELETE /api/tokens/{name}": (ADMINS, None),
}


def routes():
    for route in iter_route_contexts(create_app("amqp://unused").routes):
        for method in sorted((route.methods or {"GET", "POST"}) - {"HEAD"}):
            yield f"{method} {route.path}"


async def status_of(client, route, **options):
    method, path = route.split()
    path = re.sub(r"\{.*?\}", NO_SUCH_ID, path.replace("{name}", "nameless"))
    needed = {"by": "agent"} if path == "/api/usage" else {}
    async with client.stream(method, path, params=needed, **options) as response:
        return response.status_code


async def test_every_route_lets_in_only_the_roles_that_it_is_for(stack, http):
    revoked = {"Authorization": f"Bearer {await stack.reach.create_token('gone', 'admin')}"}
    assert await status_of(http["nobody"], "GET /api/counts", headers=revoked) == 200
    await stack.reach.revoke_token("gone")
    assert await status_of(http["nobody"], "GET /api/unknown", headers=revoked) == 401
    wrong = []
    for route in {*routes(), "GET /api/unknown", "POST /api/unknown"} - PUBLIC:
        for headers in ({}, revoked):
            status = await status_of(http["nobody"], route, content=b"{broken", headers=headers)
            wrong += [(route, headers, status)] * (status != 401)
    for route in (each for each in routes() if each not in PUBLIC):
        allowed, body = RIGHTS.get(route, (VIEWERS if "GET " in route else OPERATORS, None))
        sent = {"content" if isinstance(body, str) else "json": body}
        for role in sorted(VIEWERS | AGENTS):
            status = await status_of(http[role], route, **sent)
            refused = status in (401, 403)
            # A form of the console is checked before the core is asked, and none is sent here.
            unjudged = status == 422 and " /api/" not in route
            if status >= 500 or (refused == (role in allowed) and not unjudged):
                wrong.append((route, role, status))
    assert not wrong, str(wrong)
    assert set(RIGHTS) <= set(routes())


async def test_a_stranger_is_refused_before_the_body_is_sent(url):
    reader, writer = await asyncio.open_connection("127.0.0.1", urlsplit(url).port)
    writer.write(b"POST /api/tasks HTTP/1.1\r\nHost: x\r\nContent-Length: 999999999\r\n\r\n")
    assert b" 401 " in await asyncio.wait_for(reader.readline(), 10)
    writer.close()


async def test_probes_need_no_token(http):
    for path in ("/healthz", "/readyz"):
        assert (await http["nobody"].get(path)).json() == {"ok": True}


@pytest.mark.parametrize("token", [b"", b"reach_wrong", b"x" * 5000, b"\xff" * 80, b'"\\'])
async def test_a_malformed_token_is_an_unknown_one(http, token):
    headers = {"Authorization": (b"Bearer " + token).strip()}
    assert (await http["nobody"].get("/api/tasks", headers=headers)).status_code == 401


async def test_a_login_needs_both_its_halves_and_holds_on_every_server(stack, url):
    token = await stack.reach.create_token("halved", "operator")
    async with httpx2.AsyncClient(trust_env=False) as browser:
        answer = await browser.post(f"{url}/login", data={"token": token}, headers={"Origin": url})
        half, whoami = answer.json()["login"], f"{await stack.start_server()}/api/whoami"
        await browser.post(f"{url}/login", data={"token": token}, headers={"Origin": whoami})
        assert (await browser.get(whoami, headers={"Reach-Login": half})).json()["name"] == "halved"
        for wrong in ("", half[:-2], f"{half}00", f"{half[:-1]}g", "."):
            assert (await browser.get(whoami, headers={"Reach-Login": wrong})).status_code == 401
        browser.cookies.clear()
        assert (await browser.get(whoami, headers={"Reach-Login": half})).status_code == 401
