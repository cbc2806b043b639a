import asyncio
import ssl
from unittest.mock import Mock

import pytest
import trustme

from reach_agents import ToolError
from reach_fulfillment.connections.email import servers, smtp
from tests.support.mocks.smtp import MailServer


@pytest.fixture
async def server():
    async with MailServer() as server:
        yield server


@pytest.fixture
def send(monkeypatch):
    def send(server, to="nora@example.com", subject="Hello", text="Hello", key="one", **env):
        for name, value in (server.env | env).items():
            monkeypatch.setenv(name, value)
        return asyncio.to_thread(smtp.send, to, subject, text, Mock(idempotency_key=key))

    return send


async def test_text_adds_no_header_and_a_resend_keeps_its_id(server, send):
    subject = "1001\r\nBcc: a@example.com =?utf-8?q?=0D=0ABcc:_b@example.com?="
    for key in ("one", "one", "two"):
        await send(server, subject=subject, text="王芳\n.\nRCPT TO:<c@example.com>", key=key)
    first, again, other = server.mails
    assert server.recipients == [["nora@example.com"]] * 3
    assert "Bcc" not in first
    assert first.get_content().splitlines() == ["王芳", ".", "RCPT TO:<c@example.com>"]
    assert first["Message-ID"] == again["Message-ID"] != other["Message-ID"]


@pytest.mark.parametrize(
    "to", ["a@example.com, b@example.com", "a@example.com\nBcc: b@example.com", "nora", "a@", ""]
)
async def test_only_one_address_is_a_recipient(server, send, to):
    with pytest.raises(ToolError, match="not one email address"):
        await send(server, to)


@pytest.mark.parametrize(
    ("refusal", "env", "said", "retryable"),
    [
        ("450 Try later", {}, "450", True),
        ("550 No such user", {}, "550", False),
        (None, {"SMTP_PASSWORD": "wrong"}, "535", False),
        (None, {"SMTP_URL": ""}, "SMTP_URL", False),
        (None, {"MAIL_FROM": "The Shop"}, "MAIL_FROM", False),
    ],
)
async def test_a_failure_before_data_sent_nothing(server, send, refusal, env, said, retryable):
    server.refusal = refusal
    with pytest.raises(ToolError, match=said) as raised:
        await send(server, **env)
    assert (raised.value.retryable, raised.value.maybe_applied) == (retryable, False)
    assert not server.mails


async def test_an_unconfirmed_mail_may_have_gone(server, send):
    server.hangs_up = True
    with pytest.raises(ToolError) as raised:
        await send(server)
    assert raised.value.maybe_applied


async def test_a_distant_server_must_offer_tls_unless_the_url_says_not(server, send, monkeypatch):
    monkeypatch.setattr(servers, "_LOOPBACK", ())
    with pytest.raises(ToolError, match="STARTTLS"):
        await send(server)
    await send(server, SMTP_URL=server.env["SMTP_URL"] + "?tls=off")
    assert len(server.mails) == 1


@pytest.mark.parametrize("kind", ["tls", "starttls"])
async def test_a_certificate_must_be_trusted(send, monkeypatch, kind):
    monkeypatch.setattr(servers, "_LOOPBACK", ())
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    async with MailServer(**{kind: context}) as server:
        with pytest.raises(ToolError, match="CERTIFICATE_VERIFY_FAILED"):
            await send(server)
        with authority.cert_pem.tempfile() as trusted:
            await send(server, SSL_CERT_FILE=trusted)
    assert len(server.mails) == 1
