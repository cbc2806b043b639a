"""`.eml` and mbox files, as a format for `reach submit --file`."""

import codecs
import re

from reach_agents.formats import Batch, InputFile, Record

from .mail_marks import HEADER, SEPARATOR, is_mail
from .mime import key_of, parse_headers
from .sheets import refusal


def read(file: InputFile) -> Batch | None:
    if not is_mail(file):
        return None
    from .mails import Notice, data_of, read_mail

    if file.columns or file.ignored or file.encoding:
        raise refusal(f"{file.name} is mail, which takes no --map, --ignore or --encoding")
    records: dict[str, Record] = {}
    notes = []
    for where, raw in _messages(file).items():
        if isinstance(order := read_mail(raw), Notice):
            notes.append(f"No order in {where}: {order.summary}.")
        elif order.mail:
            record = Record(where, data_of(order), key_of(order.mail.id), universal=True)
            if (first := records.setdefault(order.mail.id, record)).data != record.data:
                notes.append(f"Left out {where}: it differs from {first.where}, but has its ID.")
            elif order.mail.unread:
                notes.append(f"A person must look at {where}: {'; '.join(order.mail.unread)}.")
    return Batch(list(records.values()), notes)


def _messages(file: InputFile) -> dict[str, bytes]:
    content = file.content.removeprefix(codecs.BOM_UTF8).lstrip()
    if SEPARATOR.match(content):
        return {
            f"{file.name} message {number}": re.sub(rb"(?m)^>(>*From )", rb"\1", raw)
            for number, raw in enumerate(SEPARATOR.split(content)[1:], 1)
        }
    if not any(name in parse_headers(content) for name in ("From", "Subject", "Message-ID")):
        raise refusal(f"{file.name} has no mail headers; save the whole message again, as .eml")
    if content.startswith(b"From ") and re.search(rb"\nFrom .*\n%s" % HEADER, content):
        raise refusal(f'{file.name} has "From " lines with no time; export it again as mbox')
    return {file.name: content}
