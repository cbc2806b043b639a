"""What tells a file of mail from any other."""

import codecs
import re
from pathlib import PurePath

from reach_agents.formats import InputFile

from .mime import parse_headers

_SUFFIXES = (".eml", ".mbox", ".mbx")
HEADER = rb"[!-9;-~]+:"
# `mailbox` parts at any line that starts with "From ", and so would cut an order in two where
# the file's writer did not escape one. A true separator has a time, and a header after it.
SEPARATOR = re.compile(rb"(?m)^From .{0,400}\d\d:\d\d.{0,40}\r?\n(?=%s)" % HEADER)


def is_mail(file: InputFile) -> bool:
    """Text with a From: and a Subject: line may be pasted, so it must also have a server's mark."""
    content = file.content.removeprefix(codecs.BOM_UTF8)
    if PurePath(file.name).suffix.lower() in _SUFFIXES or SEPARATOR.match(content):
        return True
    if not re.match(HEADER, content) or content.startswith((b"{", b"[")):
        return False
    headers = parse_headers(content)
    marks = ("Message-ID", "Received", "MIME-Version", "Date")
    return "From" in headers and any(name in headers for name in marks)
