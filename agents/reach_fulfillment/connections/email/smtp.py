"""The tool that sends one mail."""

import hashlib
import os
import smtplib
import ssl
from contextlib import closing, suppress
from email import policy
from email.errors import MessageError
from email.headerregistry import Address
from email.message import EmailMessage
from email.utils import formatdate

from pydantic import BaseModel

from reach_agents import ToolContext, ToolError, tool
from reach_fulfillment.files.mail_kinds import OWN_ID_PREFIX

from .servers import SILENCE_SECONDS, server_in, unset

_PORTS = {"smtp": 587, "smtps": 465}


class Sent(BaseModel):
    message_id: str


@tool(timeout="3m", backoff="5s", redact=["text"])
def send(to: str, subject: str, text: str, context: ToolContext) -> Sent:
    """Mail plain text to one address."""
    sender, recipient = _sender(), _recipient(to.strip())
    digest = hashlib.sha256(context.idempotency_key.encode()).hexdigest()[:32]
    message = EmailMessage(policy.SMTP.clone(cte_type="7bit"))
    message["From"], message["To"] = sender, recipient
    # "=?" would start an encoded word, in which a line break can hide.
    message["Subject"] = " ".join(subject.replace("=?", "= ?").split())
    message["Date"] = formatdate(usegmt=True)
    message["Message-ID"] = id = f"<{OWN_ID_PREFIX}{digest}@{sender.domain}>"
    message["Auto-Submitted"] = "auto-generated"
    message.set_content(text)
    with closing(_connect()) as server:
        try:
            server.send_message(message, sender.addr_spec, [recipient.addr_spec])
        except (
            smtplib.SMTPSenderRefused,
            smtplib.SMTPRecipientsRefused,
            smtplib.SMTPNotSupportedError,
        ) as error:
            raise _before_data(error) from None
        except OSError as error:
            problem = f"the mail server did not confirm the mail to {to}: {error}"
            raise ToolError("unconfirmed", problem, maybe_applied=True) from None
        with suppress(OSError):
            server.quit()
    return Sent(message_id=id)


def _sender() -> Address:
    with suppress(ValueError, IndexError, MessageError):
        [sender] = policy.SMTP.header_factory("From", os.environ.get("MAIL_FROM", "")).addresses
        if sender.domain:
            return Address(sender.display_name, sender.username, sender.domain)
    raise unset("MAIL_FROM", "Your Shop <orders@example.com>")


def _recipient(to: str) -> Address:
    with suppress(ValueError, IndexError, MessageError):
        if (address := Address(addr_spec=to)).addr_spec == to and address.domain:
            return address
    raise ToolError("bad_address", f"{to!r} is not one email address; tell the customer by hand")


def _connect() -> smtplib.SMTP:
    example = "smtp://mail.example.com:587, with the login in SMTP_USERNAME"
    host, port, _, tls, starttls = server_in("SMTP_URL", _PORTS, example)
    context = ssl.create_default_context()
    server: smtplib.SMTP | None = None
    try:
        if tls:
            server = smtplib.SMTP_SSL(host, port, timeout=SILENCE_SECONDS, context=context)
        else:
            server = smtplib.SMTP(host, port, timeout=SILENCE_SECONDS)
            if starttls:
                server.starttls(context=context)
        server.ehlo_or_helo_if_needed()
        if username := os.environ.get("SMTP_USERNAME"):
            server.login(username, os.environ.get("SMTP_PASSWORD", ""))
    except (OSError, UnicodeError) as error:
        if server:
            server.close()
        raise _before_data(error) from None
    return server


def _before_data(error: Exception) -> ToolError:
    """Nothing was sent. It is worth a retry if the server was away, or said 4xx."""
    if isinstance(error, smtplib.SMTPRecipientsRefused):
        error = smtplib.SMTPResponseException(*next(iter(error.recipients.values())))
    if isinstance(error, smtplib.SMTPResponseException):
        said = f"the mail server answered {error.smtp_code}: {os.fsdecode(error.smtp_error)}"
        return ToolError("refused", said, retryable=error.smtp_code < 500)
    if isinstance(error, UnicodeError):
        return unset("SMTP_URL, SMTP_USERNAME and SMTP_PASSWORD", "smtp://HOST, all in ASCII")
    lasting = isinstance(error, smtplib.SMTPNotSupportedError | ssl.SSLCertVerificationError)
    problem = f"cannot use the mail server in SMTP_URL: {error}"
    return ToolError("unavailable", problem, retryable=not lasting)
