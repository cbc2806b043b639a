"""A real SMTP server on loopback, which wants a login."""

import asyncio
from email import message_from_bytes, policy

from aiosmtpd.smtp import SMTP, AuthResult


class MailServer:
    """`mails` has each message, and `recipients` the addresses on its envelope.

    `refusal` is its answer to every recipient. With `hangs_up`, a mail is kept and not confirmed.
    `tls` is a context for the whole connection, and `starttls` one that a client must ask for.
    """

    def __init__(self, tls=None, starttls=None):
        self.mails, self.recipients = [], []
        self.refusal, self.hangs_up = None, False
        self._tls, self._starttls = tls, starttls

    async def __aenter__(self):
        loop = asyncio.get_running_loop()
        self._server = await loop.create_server(self._session, "127.0.0.1", 0, ssl=self._tls)
        port = self._server.sockets[0].getsockname()[1]
        self.env = {
            "SMTP_URL": f"{'smtps' if self._tls else 'smtp'}://127.0.0.1:{port}",
            "SMTP_USERNAME": "shop",
            "SMTP_PASSWORD": "mail-password",
            "MAIL_FROM": "Quill and Kettle <orders@example.com>",
        }
        return self

    async def __aexit__(self, *_):
        self._server.close()

    def _session(self):
        return SMTP(
            self,
            hostname="mail.example.com",
            authenticator=self._log_in,
            auth_require_tls=False,
            tls_context=self._starttls,
            require_starttls=True,
        )

    def _log_in(self, server, session, envelope, mechanism, login):
        return AuthResult(success=tuple(login) == (b"shop", b"mail-password"), handled=False)

    async def handle_RCPT(self, server, session, envelope, address, options):
        if refusal := self.refusal if session.authenticated else "530 5.7.0 Log in first":
            return refusal
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        self.mails.append(message_from_bytes(envelope.content, policy=policy.default))
        self.recipients.append(envelope.rcpt_tos)
        if self.hangs_up:
            server.transport.abort()
        return "250 OK"
