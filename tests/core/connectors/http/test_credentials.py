import asyncio
import hashlib
import hmac
from base64 import b64encode

import pytest

from reach_contracts.errors import ToolError
from reach_runtime.redaction import scrub
from tests.support.http_server import HttpServer, reply

SECRET = {"env": "SHOP_SECRET"}
BASIC = b64encode(b"ann:open-sesame").decode()


@pytest.fixture(autouse=True)
def secret(monkeypatch):
    monkeypatch.setenv("SHOP_SECRET", "open-sesame")


@pytest.mark.parametrize(
    ("auth", "header", "value"),
    [
        ({"kind": "api_key", "key": SECRET}, "x-api-key", "open-sesame"),
        (
            {"kind": "api_key", "key": SECRET, "to": "cookie", "name": "k"},
            "cookie",
            "k=open-sesame",
        ),
        ({"kind": "bearer", "token": SECRET}, "authorization", "Bearer open-sesame"),
        (
            {"kind": "basic", "username": "ann", "password": SECRET},
            "authorization",
            f"Basic {BASIC}",
        ),
    ],
)
async def test_credentials_are_sent_and_never_echoed(call, server, auth, header, value):
    server.answer = lambda request: reply(request.headers[header], 400)
    with pytest.raises(ToolError, match=r"\[secret\]"):
        await call(auth=auth)
    assert server.requests[0].headers[header] == value


async def test_an_argument_cannot_replace_the_key(call, server):
    await call({"k": "mine"}, auth={"kind": "api_key", "key": SECRET, "to": "query", "name": "k"})
    assert server.requests[0].target == "/?k=open-sesame"


async def test_a_key_pair_signs_the_request_as_sent(call, server):
    auth = {"kind": "hmac", "key_id": "shop", "secret": SECRET}
    await call({"id": "a b", "n": 1}, method="POST", url="/x/{id}?v=1", auth=auth)
    [sent] = server.requests
    facts = [
        "POST",
        sent.target,
        sent.headers["x-timestamp"],
        hashlib.sha256(sent.body).hexdigest(),
    ]
    signature = hmac.digest(b"open-sesame", "\n".join(facts).encode(), "sha256").hex()
    assert (sent.headers["x-key-id"], sent.headers["x-signature"]) == ("shop", signature)


async def test_each_user_has_their_own_credentials(call, server, tmp_path):
    (tmp_path / "users").mkdir()
    (tmp_path / "users/ann").write_text("token-of-ann\n")
    (tmp_path / "master").write_text("master-token")
    auth = {"kind": "bearer", "token": {"file": f"{tmp_path}/users/{{user}}"}}
    await call(auth=auth, user="ann")
    for user in (None, "bob", "../master"):
        with pytest.raises(ToolError):
            await call(auth=auth, user=user)
    assert [each.headers["authorization"] for each in server.requests] == ["Bearer token-of-ann"]


@pytest.fixture
async def issuer():
    async with HttpServer() as issuer:
        issuer.life = 3600
        issuer.answer = lambda _: reply(
            {"access_token": f"issued-{len(issuer.requests)}", "expires_in": issuer.life}
        )
        client = {"client_id": "ann", "client_secret": SECRET, "scopes": ["a", "b"]}
        issuer.auth = {"kind": "oauth2", "token_url": issuer.url, **client}
        yield issuer


async def test_many_calls_share_one_token_and_one_refresh(call, server, issuer):
    server.answer = lambda sent: reply({}, 401 if sent.headers["authorization"][-1] == "1" else 200)
    await asyncio.gather(*(call(auth=issuer.auth) for _ in range(20)))
    first, _ = issuer.requests
    assert first.body == b"grant_type=client_credentials&scope=a+b"
    assert first.headers["authorization"] == f"Basic {BASIC}"
    assert scrub("issued-2") == "[secret]"


async def test_an_expired_token_is_replaced_before_use(call, server, issuer):
    issuer.life = 0
    await call(auth=issuer.auth)
    await call(auth=issuer.auth)
    assert [each.headers["authorization"][-1] for each in server.requests] == ["1", "2"]


async def test_a_second_401_is_final(call, server, issuer):
    server.answer = lambda _: reply({}, 401)
    with pytest.raises(ToolError) as caught:
        await call(auth=issuer.auth)
    assert (caught.value.code, caught.value.retryable) == ("unauthorized", False)
    assert len(server.requests) == 2


@pytest.mark.parametrize(("status", "code"), [(400, "unauthorized"), (500, "server_error")])
async def test_a_failed_login_leaves_no_doubt_about_the_write(call, run, issuer, status, code):
    issuer.answer = lambda _: reply({}, status)
    with pytest.raises(ToolError) as caught:
        await call(auth=issuer.auth, method="POST")
    assert (caught.value.code, caught.value.maybe_applied, run.last.sent) == (code, False, False)
