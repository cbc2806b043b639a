"""One mail as an order, or as a notice that it is none. The same bytes always read the same."""

import hashlib
import html
import re
from datetime import UTC, datetime
from email.message import EmailMessage
from typing import Any

from pydantic import BaseModel

from reach_agents import ReachError
from reach_fulfillment.submissions import Mail, Submission

from .attached_sheets import odd_titles, read_sheet
from .mail_kinds import OWN_ID_PREFIX, Kind, doubts_about, is_forged, kind_of
from .mail_parts import MAX_TEXT, Contents
from .mime import MAX_MAIL_BYTES, content_of, header, ids_in, key_of, one_line, parse, parse_headers

_LONGEST_ID = 300
_MOST_IN_THREAD = 20
_MOST_UNREAD = 20
_LONGEST_REASON = 500
_ADDRESS = re.compile(r"[\w.+'=&-]{1,64}@[\w-]+(\.[\w-]+)+")
_OWN_ID = re.compile(rf"<({re.escape(OWN_ID_PREFIX)}\w{{1,64}}@[\w.-]{{1,255}})>".encode())


class Notice(BaseModel):
    """A mail that starts no order."""

    kind: Kind
    id: str
    sender: str
    subject: str
    about: str | None = None  # the key of our own mail that it answers, an alias of an order

    @property
    def summary(self) -> str:
        return f'{self.kind} from {self.sender or "nobody"}, "{self.subject}"'


def data_of(order: Submission) -> dict[str, Any]:
    return order.model_dump(mode="json", exclude_defaults=True)


def read_mail(raw: bytes) -> Submission | Notice:
    """What cannot be read is an order for a person."""
    mail, contents = _opened(raw)
    id, subject = _id_of(mail), header(mail, "Subject")
    if kind := kind_of(mail):
        ours = _OWN_ID.search(raw)
        about = key_of(ours[1].decode()) if ours else None
        return Notice(kind=kind, id=id, sender=header(mail, "From"), subject=subject, about=about)
    order = _order(subject, header(mail, "From"), contents)
    name, sender = _sender(mail)
    earlier = [*ids_in(mail, "References"), *ids_in(mail, "In-Reply-To"), *contents.forwarded]
    thread = list(dict.fromkeys(map(_short, earlier)))  # oldest first
    reasons = dict.fromkeys([*doubts_about(mail), *contents.unread])
    order.mail = Mail(
        id=id,
        sender=sender,
        name=name,
        sent_at=_sent_at(mail),
        replies_to=thread[:1] + thread[1:][1 - _MOST_IN_THREAD :],
        unread=[one_line(each[:_LONGEST_REASON]) for each in reasons][:_MOST_UNREAD],
        row_names=contents.row_names,
    )
    return order


def mark_of(raw: bytes, *, whole: bool) -> bytes | None:
    """What copies of a mail share, and another that reuses its Message-ID does not.

    None if that takes the `whole` mail, and `raw` is only headers.
    """
    mail = parse_headers(raw)
    if not (ids := ids_in(mail, "Message-ID")) and not whole:
        return None
    id = ids[0] if ids else _id_of(_opened(raw)[0])
    facts = [id, *(header(mail, name) for name in ("From", "Date", "Subject"))]
    return hashlib.sha256("\n".join(facts).encode()).digest()[:16]


def _opened(raw: bytes) -> tuple[EmailMessage, Contents]:
    why = f"it is over {MAX_MAIL_BYTES // 2**20} MiB"
    if len(raw) <= MAX_MAIL_BYTES:
        try:
            mail, contents = parse(raw), Contents()
            contents.add(mail)
            return mail, contents
        except ReachError as error:
            why = error.message
        except (ValueError, LookupError, TypeError):
            why = "it is malformed"
    return parse_headers(raw), Contents(unread=[f"the mail was not read: {why}"])


def _order(subject: str, sender: str, contents: Contents) -> Submission:
    order, texts = Submission(), contents.texts
    if len(contents.sheets) > 1:
        names = ", ".join(sheet.name for sheet in contents.sheets)
        contents.unread.append(f"it has several sheets attached, and none was read: {names}")
    elif contents.sheets:
        sheet = read_sheet(contents.sheets[0])
        contents.unread += [*sheet.unread, *odd_titles(sheet, sender)]
        contents.row_names = sheet.row_names
        order = Submission(**dict(sheet.details))
        if goods := order.text:
            # First, so that they are not taken for part of a signature or a quoted reply.
            as_html = "".join(f"<div>{html.escape(line)}</div>\n" for line in goods.splitlines())
            texts = [as_html if contents.is_html else goods, *texts]
    text = "\n\n".join(filter(None, [f"Subject: {subject}", *texts]))
    if len(text) > MAX_TEXT:
        contents.unread.append(f"only its first {MAX_TEXT:,} characters were read")
    order.text = text[:MAX_TEXT]
    if "\ufffd" in order.text:
        contents.unread.append("some of its characters could not be decoded")
    return order


def _id_of(mail: EmailMessage) -> str:
    if ids := ids_in(mail, "Message-ID"):
        return _short(ids[0])
    # Only what no road changes: servers add headers, and files have line endings of their own.
    digest = hashlib.sha256()
    for name in ("From", "To", "Date", "Subject"):
        digest.update(f"{header(mail, name)}\n".encode())
    for part in mail.walk():
        digest.update(content_of(part).replace(b"\r", b"").strip())
    return digest.hexdigest()[:32]


def _short(id: str) -> str:
    return id if len(id.encode()) <= _LONGEST_ID else hashlib.sha256(id.encode()).hexdigest()[:32]


def _sender(mail: EmailMessage) -> tuple[str | None, str | None]:
    """Tracking goes to this address, so it is From's, and only if that is one and plausible."""
    senders = [each for value in mail.get_all("From", [])[:2] for each in value.addresses]
    if len(senders) != 1:
        return None, None
    address = one_line(senders[0].addr_spec).lower()
    sound = _ADDRESS.fullmatch(address) and not is_forged(mail)
    return one_line(senders[0].display_name)[:200] or None, address if sound else None


def _sent_at(mail: EmailMessage) -> datetime | None:
    sent: datetime | None = getattr(mail["Date"], "datetime", None)
    return sent and (sent if sent.tzinfo else sent.replace(tzinfo=UTC))
