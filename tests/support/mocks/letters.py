"""Mail as mail programs write it."""

from email import policy
from email.message import EmailMessage

ORDER = "Please send 2 kettles to London"


def letter(id="one@example.org", text=ORDER, files=(), **headers):
    """`files` are (name, type, content). An underscore in a header's name is a hyphen."""
    mail = EmailMessage(policy.SMTP)
    usual = {"From": "Nora Quill <Nora@Example.org>", "To": "orders@example.com"}
    usual |= {"Subject": "Order", "Message_ID": id and f"<{id}>"}
    for name, value in (usual | headers).items():
        if value:
            mail[name.replace("_", "-")] = value
    mail.set_content(text)
    for name, kind, content in files:
        mail.add_attachment(content, *kind.split("/"), filename=name)
    return mail


def report(about, action="failed", id="report@example.net"):
    """A delivery report on the mail with that Message-ID, as RFC 3464 has it."""
    return f"""\
Return-Path: <>
From: Mail Delivery System <MAILER-DAEMON@example.net>
Subject: Undelivered Mail Returned to Sender
Message-ID: <{id}>
Auto-Submitted: auto-replied
Content-Type: multipart/report; report-type=delivery-status; boundary=b

--b

{ORDER}
--b
Content-Type: message/delivery-status

Reporting-MTA: dns; example.net

Final-Recipient: rfc822; nora@example.org
Action: {action}
--b
Content-Type: text/rfc822-headers

Message-ID: {about}
--b--
""".encode()
