"""Every part of a mail is its text, a sheet, harmless, or something for a person to open."""

from dataclasses import dataclass, field
from email.message import EmailMessage
from pathlib import PurePath
from typing import cast

from reach_agents.formats import InputFile
from reach_fulfillment.parsing.mail_html import shows_more_than_words

from .mime import content_of, header, ids_in, one_line, text_of

MAX_TEXT = 100_000
_LARGEST_LOGO = 50_000
_BODIES = ("text/plain", "text/html")
_SHEET_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xls", ".ods")
_SHEET_TYPES = ("text/csv", "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet")
_SIGNATURES_AND_CARDS = {
    "application/pkcs7-signature",
    "application/x-pkcs7-signature",
    "application/pgp-signature",
    "application/pgp-keys",
    "text/vcard",
    "text/x-vcard",
    "text/directory",
}


@dataclass
class Contents:
    texts: list[str] = field(default_factory=list)
    is_html: bool = False
    sheets: list[InputFile] = field(default_factory=list)
    forwarded: list[str] = field(default_factory=list)  # Message-IDs
    row_names: list[tuple[str, str]] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)

    def add(self, part: EmailMessage, *, related: bool = False, repeats: bool = False) -> None:
        """`repeats` is for an alternative whose words another has given."""
        kind, name = part.get_content_type(), one_line(part.get_filename() or "")[:200]
        if part.is_multipart():
            self._add_parts(part, related, repeats)
        elif _is_body(part):
            if not repeats:
                self._add_text(part)
        elif kind in _SHEET_TYPES or PurePath(name).suffix.lower() in _SHEET_SUFFIXES:
            self.sheets.append(InputFile(name or "sheet.csv", content_of(part)))
        elif not _is_harmless(part, related):
            self.unread.append(f"the attachment {name or 'with no name'} ({kind}) was not read")
        if part.defects:
            self.unread.append("the mail is damaged or cut short, so some of it may be missing")

    def _add_parts(self, part: EmailMessage, related: bool, repeats: bool) -> None:
        kind, parts = part.get_content_type(), cast(list[EmailMessage], part.get_payload())
        if kind.startswith("message/"):
            for inner in parts:
                self.forwarded += ids_in(inner, "Message-ID")
                who = header(inner, "From") or "nobody"
                self.unread.append(f"it forwards a mail from {who}, which may be an old order")
                self.texts.append(header(inner, "Subject"))
                self.add(inner)
            return
        # The others are walked too: Apple Mail puts attachments inside the HTML alternative.
        chosen = (
            max(parts, key=_faithfulness) if parts and kind == "multipart/alternative" else None
        )
        for inner in parts:
            is_other = chosen is not None and inner is not chosen
            self.add(
                inner, related=related or kind == "multipart/related", repeats=repeats or is_other
            )

    def _add_text(self, part: EmailMessage) -> None:
        # One more than fits, so that the whole is seen to be too long.
        if text := text_of(part, 4 * MAX_TEXT + 4):
            self.texts.append(text)
            self.is_html |= part.get_content_type() == "text/html"


def _is_body(part: EmailMessage) -> bool:
    return part.get_content_type() in _BODIES and not (part.is_attachment() or part.get_filename())


def _faithfulness(part: EmailMessage) -> tuple[bool, ...]:
    """Plain text is best, unless it would show struck or hidden words as any others."""
    said = {e.get_content_type(): e for e in part.walk() if _is_body(e) and content_of(e).strip()}
    html = said.get("text/html")
    marked = html is not None and shows_more_than_words(text_of(html, 4 * MAX_TEXT))
    return marked, *(kind in said for kind in _BODIES)


def _is_harmless(part: EmailMessage, related: bool) -> bool:
    if part.get_content_type() in _SIGNATURES_AND_CARDS:
        return True
    is_inline = "Content-ID" in part and (related or not part.is_attachment())
    is_image = part.get_content_maintype() == "image"
    return is_image and is_inline and len(content_of(part)) <= _LARGEST_LOGO
