"""Calls to `/v1` that name the user they are for."""

import json

import httpx2
import pytest

from reach_coordinator.testing import Stack
from tests.core.domain.calls.test_limits import reach
from tests.support.model_server import ModelServer, says

CONFIG = """
users."*".budget = { tokens = 60, per = "1d" }

[agents.portal]
may_call = ["model.chat"]
may_act_for = ["shop-*"]
"""


@pytest.fixture(scope="module")
async def portal(services, tmp_path_factory):
    async with ModelServer() as models:
        files = {"reach.toml": CONFIG + models.table("chat", "max_tokens = 10")}
        async with Stack(services, tmp_path_factory.mktemp("project"), files) as stack:
            models.script("chat", *[says("Hi")] * 10)
            token = await stack.reach.create_token("portal", agent="portal")
            headers = {"Authorization": f"Bearer {token}"}
            url = await stack.start_server()
            async with httpx2.AsyncClient(base_url=url, headers=headers, timeout=60) as http:
                yield stack, http


async def ask(http, user):
    body = {"model": "chat", "messages": [{"role": "user", "content": "Hello"}]}
    answer = await http.post("/v1/chat/completions", json=body, headers={"Reach-User": user})
    return answer.status_code


async def test_each_user_is_charged_and_stopped_apart(portal):
    stack, http = portal
    users = ["shop-a", "shop-a", "shop-a", "shop-%E6%9D%8E"]
    assert [await ask(http, user) for user in users] == [200, 200, 429, 200]
    viewer = {"Authorization": f"Bearer {await stack.reach.create_token('viewer', 'viewer')}"}
    rows = (await http.get("/api/usage?by=user", headers=viewer)).json()
    assert [(row["name"], row["tokens"]) for row in rows] == [("shop-a", 60), ("shop-李", 30)]
    shown = await reach(stack, "usage", "--by", "agent", "--user", "shop-李", "--json")
    assert json.loads(shown)["tokens"] == 30


@pytest.mark.parametrize(("user", "status"), [("boss", 403), ("", 400), ("shop-%FF", 400)])
async def test_a_user_must_be_granted_and_readable(portal, user, status):
    assert await ask(portal[1], user) == status


async def test_an_agent_cannot_make_its_user_an_admin(portal):
    _, http = portal
    call = {"tool": "model.chat", "args": {}, "user": {"id": "shop-b", "admin": True}}
    answer = await http.post("/api/tools/call", json=call)
    assert (answer.status_code, "nothing more" in answer.text) == (403, True)
