"""An IMAP folder, opened read-only: no flag is set, and nothing is moved."""

import os
import ssl
from contextlib import suppress
from datetime import datetime
from typing import Any, NamedTuple

from imapclient import IMAPClient  # type: ignore[import-untyped]
from imapclient.exceptions import IMAPClientError, LoginError  # type: ignore[import-untyped]

from reach_agents import ToolError
from reach_fulfillment.files.mime import MAX_MAIL_BYTES

from .servers import SILENCE_SECONDS, server_in, unset

_PORTS = {"imap": 143, "imaps": 993}
_MOST_AT_ONCE = 200
_UIDS_SEARCHED = 20_000  # the answer is one line, and imaplib refuses a very long one
_TROUBLE = (OSError, IMAPClientError)


class Letter(NamedTuple):
    raw: bytes  # cut one byte past the largest that is read
    arrived: datetime
    discarded: bool


class Unfetchable(Exception):
    """The server is there, and will not give this mail."""


class Folder:
    """Its methods block."""

    def __init__(self) -> None:
        example = "imaps://mail.example.com/INBOX, with the login in IMAP_USERNAME"
        self._server = server_in("IMAP_URL", _PORTS, example)
        self._username = os.environ.get("IMAP_USERNAME", "")
        self._path = self._server.path or "INBOX"
        if not self._username:
            raise unset("IMAP_USERNAME", "orders@example.com, and IMAP_PASSWORD")
        self.name = f"{self._username}@{self._server.host}/{self._path}"
        self.validity, self.next_uid, self.newest = self._open()

    def close(self) -> None:
        with suppress(*_TROUBLE):
            self._client.logout()
        with suppress(*_TROUBLE):
            self._client.shutdown()

    def after(self, uid: int) -> tuple[list[int], int]:
        """The next few UIDs, and the one up to which there are no others."""
        last = min(uid + _UIDS_SEARCHED, self.newest)
        try:
            found = sorted(self._client.search(["UID", f"{uid + 1}:{last}"]))
        except _TROUBLE as error:
            raise _failure(error) from None
        uids = found[:_MOST_AT_ONCE]
        return uids, last if uids == found else uids[-1]

    def heads(self, uids: list[int]) -> dict[int, bytes]:
        """The headers that tell mails apart, of as many as the server gives."""
        with suppress(Unfetchable):
            found = self._fetch(uids, ["BODY.PEEK[HEADER.FIELDS (MESSAGE-ID FROM DATE SUBJECT)]"])
            return {uid: _body(items) for uid, items in found.items()}
        return {}

    def letter(self, uid: int) -> Letter | None:
        """None if it has been taken out of the folder meanwhile."""
        wanted = ["FLAGS", "INTERNALDATE", f"BODY.PEEK[]<0.{MAX_MAIL_BYTES + 1}>"]
        if not (items := self._fetch([uid], wanted).get(uid)):
            return None
        if not ((raw := _body(items)) and items.get(b"INTERNALDATE")):
            raise Unfetchable("it came empty")
        discarded = bool({b"\\Deleted", b"\\Draft"} & set(items.get(b"FLAGS", ())))
        return Letter(raw, items[b"INTERNALDATE"], discarded)

    def _fetch(self, uids: list[int], items: list[str]) -> dict[int, dict[bytes, Any]]:
        # Some servers hang up over a damaged mail, so a new connection tells it from an outage.
        for _ in range(2):
            try:
                return dict(self._client.fetch(uids, items))
            except _TROUBLE as error:
                problem = str(error)
            self.close()
            if self._open()[0] != self.validity:
                raise ToolError("unavailable", f"{self.name} was renumbered", retryable=True)
        raise Unfetchable(problem)

    def _open(self) -> tuple[int, int | None, int]:
        host, port, _, tls, starttls = self._server
        context = ssl.create_default_context()
        try:
            self._client = client = IMAPClient(
                host, port, ssl=tls, ssl_context=context, timeout=SILENCE_SECONDS
            )
        except (*_TROUBLE, UnicodeError) as error:
            raise _failure(error) from None
        try:
            client.normalise_times = False
            if starttls:
                client.starttls(context)
            client.login(self._username, os.environ.get("IMAP_PASSWORD", ""))
            facts = client.select_folder(self._path, readonly=True)
            newest = max(client.search(["UID", "*"]), default=0) if facts[b"EXISTS"] else 0
        except (*_TROUBLE, UnicodeError) as error:
            self.close()
            raise _failure(error) from None
        return facts[b"UIDVALIDITY"], facts.get(b"UIDNEXT"), newest


def _body(items: dict[bytes, Any]) -> bytes:
    return next((value for name, value in items.items() if name.startswith(b"BODY[")), None) or b""


def _failure(error: Exception) -> ToolError:
    if isinstance(error, UnicodeError):
        return unset("IMAP_URL, IMAP_USERNAME and IMAP_PASSWORD", "imaps://HOST, all in ASCII")
    if isinstance(error, LoginError):
        return ToolError("refused", f"check IMAP_USERNAME and IMAP_PASSWORD: {error}")
    lasting = isinstance(error, ssl.SSLCertVerificationError)
    problem = f"cannot read the folder in IMAP_URL: {error}"
    return ToolError("unavailable", problem, retryable=not lasting)
