"""What a mail's headers say of who wrote it: a person, or a program that orders nothing."""

import re
from email.message import EmailMessage
from typing import Literal

from .mime import header, ids_in

Kind = Literal["our own mail", "bounce", "report", "auto-reply", "newsletter", "automatic mail"]

OWN_ID_PREFIX = "reach-shop."
_DAEMON = re.compile(r"\b(mailer-daemon|postmaster)(@|$)", re.IGNORECASE)
_FORWARD = re.compile(r"(fwd?|wg|tr|rv|转发) ?[:：]", re.IGNORECASE)
_AWAY = re.compile(
    r"(automatic reply|auto[- ]?(reply|response)|out of office( autoreply)?|automatische antwort"
    r"|réponse automatique|respuesta automática|自动[回答]复) ?[:：]",
    re.IGNORECASE,
)


def kind_of(mail: EmailMessage) -> Kind | None:
    """None for a mail that may be an order."""
    if any(id.startswith(OWN_ID_PREFIX) for id in ids_in(mail, "Message-ID")):
        return "our own mail"
    if mail.get_content_type() == "multipart/report":
        return "bounce" if _reports_failure(mail) else "report"
    if (
        "X-Failed-Recipients" in mail
        or "X-MS-Exchange-Message-Is-Ndr" in mail
        or _DAEMON.search(header(mail, "From"))
    ):
        return "bounce"
    if _is_auto_reply(mail):
        return "auto-reply"
    if header(mail, "Return-Path") == "<>":
        return "automatic mail"
    if _word(mail, "Precedence") in ("bulk", "junk") and not _is_generated(mail):
        return "newsletter" if "List-Unsubscribe" in mail else "automatic mail"
    return None


def doubts_about(mail: EmailMessage) -> list[str]:
    """Why a mail that may be an order should not ship unseen."""
    signs = {
        "a program sent it, and not a person": _is_generated(mail),
        "it came through a mailing list": _word(mail, "Precedence") == "list",
        "the mail server marked it as spam": _word(mail, "X-Spam-Flag") == "yes",
        "its sender failed the mail server's DMARC check, and may be forged": is_forged(mail),
    }
    return [doubt for doubt, seen in signs.items() if seen]


def is_forged(mail: EmailMessage) -> bool:
    return bool(re.search(r"\bdmarc=fail", header(mail, "Authentication-Results").lower()))


def _is_generated(mail: EmailMessage) -> bool:
    return _word(mail, "Auto-Submitted") not in ("", "no")


def _is_auto_reply(mail: EmailMessage) -> bool:
    subject = header(mail, "Subject")
    # Exchange marks an absence notice as it does what a rule forwards or redirects.
    by_exchange = (
        _is_generated(mail)
        and _word(mail, "X-Auto-Response-Suppress") == "all"
        and "In-Reply-To" in mail
        and not ("Resent-From" in mail or _FORWARD.match(subject))
    )
    return (
        by_exchange
        or _word(mail, "Auto-Submitted") in ("auto-replied", "auto-notified")
        or "auto_reply" in (_word(mail, "Precedence"), _word(mail, "X-Precedence"))
        or any(name in mail for name in ("X-Autoreply", "X-Autorespond"))
        or bool(_AWAY.match(subject))
    )


def _reports_failure(mail: EmailMessage) -> bool:
    """A report may also tell of a delay, a delivery or a reading."""
    actions = {_word(part, "Action") for part in mail.walk()} - {""}
    if actions:
        return "failed" in actions
    return "delivery-status" in str(mail.get_param("report-type")).lower()


def _word(mail: EmailMessage, name: str) -> str:
    return re.split(r"[\s;(]", header(mail, name).lower())[0]
