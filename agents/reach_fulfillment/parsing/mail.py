"""What the sender wrote this time: no markup, headers or quoted mail."""

import re
from typing import NamedTuple

from .grammar import binds
from .mail_html import text_of
from .tokens import clean

_HTML = re.compile(
    r"</(?:div|p|td|body|html|span|li|b|a|strong|s|strike|del|blockquote)>|<br\b", re.I
)
_FIELD = (
    r"[ \t*]*(?:from|to|cc|bcc|date|sent|subject|reply-to|importance"
    r"|发件人|收件人|抄送|日期|发送时间|时间|主题|寄件者|主旨)\*? ?[:：]"
)
_SENDER = r"[ \t*]*(?:from|发件人|寄件者)\*? ?[:：]"
_HEADERS = re.compile(rf"\s*(?=(?:{_FIELD}.*\n){{0,5}}{_SENDER})(?:{_FIELD}.*(?:\n|$))+", re.I)
# Beside "From:", a "To:" may still be where the goods go.
_ADDRESSED = re.compile(r"^(?:to|收件人) ?[:：](?!.*@).*[\d,].*\n?", re.I | re.M)
_SUBJECT = re.compile(r"^[ \t*]*(?:subject|主题|主旨)\*? ?[:：](.*)\n?", re.I | re.M)
_FORWARDED = re.compile(
    r"^[- ]*(?:(?:begin )?forwarded message|转发的?邮件(?:信息)?)[-:： ]*$", re.I | re.M
)
_ATTRIBUTION = (
    r"(?:on (?=.{0,120}\d|.{0,9}day).{5,200}(?:\n.{0,120})?wrote|.{0,120}@.{0,80} wrote"
    r"|.{0,160}写道|le .{5,160}a écrit ?|am .{5,160}schrieb.{0,80})[:：]"
)
_QUOTED = re.compile(
    rf"^(?P<by>(?:> ?)?{_ATTRIBUTION}\s{{0,9}}\n|> ?{_SENDER}.*\n(?=> ?{_FIELD}))?"
    r"(?:[ \t]*>.*(?:\n|$))+",
    re.I | re.M,
)
# A line with an empty box, or with plain text's ways to strike out.
_CROSSED = re.compile(r"^.*(?:\[[ _\xa0]{0,3}\]|\( {1,3}\)|[☐□⬜◻\u0336]|~~\w).*$", re.M)
# Whoever answers inside a quoted mail puts their name or initials first.
_INSERTED = re.compile(
    r"(?:[\[【](?!(?i:cid|image|mailto|https?|external|ext|logo)\b)"
    r"[^\W\d_]+(?: [^\W\d_]+)?[\]】:：]"
    r"|^[> ]*(?:\([A-Z][A-Za-z]+\)"
    r"|(?!P?PS|PO|NB|RE|FW|CC|TO|VAT|TEL|FAX|SKU|QTY|REF)[A-Z]{2,3} ?[:>]))"
    r" *\w.*",
    re.M,
)
_HISTORY = re.compile(
    rf"^(?:{_ATTRIBUTION} *$|[-_ ]{{2,40}}(?:original message|原始邮件|原邮件|回复的原邮件)"
    rf"|{_SENDER}.*\n\n?{_FIELD})",
    re.I | re.M,
)
# A header that holds only names, addresses or a date, and the parts of it that say nothing.
_ENVELOPE = re.compile(rf"^(?={_FIELD})(?![ \t*]*(?:subject|主题|主旨)).*?[:：](.*)", re.I | re.M)
_MAILBOX = re.compile(r"(?:^|(?<=[;,]))[^<>\[;,]{0,80}[<\[]\S+@[^\s>\]]+[>\]]|\S+@\S+")
_BETWEEN_HEADERS = re.compile(rf"^{_FIELD}.*\n(?!{_FIELD})(.+)(?=\n{_FIELD})", re.I | re.M)
# With no ">" to mark a quoted mail, an answer typed into it looks like a part of it.
_COUNTERMAND = re.compile(
    r"(?:^|(?<=[.?!] ))(?:(?:no|yes|actually|but|please)[, ]{1,2}){0,3}"
    r"(?:hold (?:off|fire|on|until|till|it|this|that|the order)|wait (?:until|till|for m[ey])"
    r"|not (?:yet|until|till|before)|only (?:if|after|once|when) (?:i|we)"
    r"|(?:do not|don'?t) (?:send|ship|dispatch)|cancel (?:it|this|that|the|my|our))\b.*"
    r"|(?:先别|先不要?|暂不|不要)[发寄].*",
    re.I | re.M,
)
_REPLY = re.compile(r"\s*(?:re|回复|答复) ?[:：]", re.I)
_FORWARD = re.compile(r"\s*(?:fwd?|转发) ?[:：]", re.I)


class Mail(NamedTuple):
    """`unsure` may or may not be meant: hidden, unticked, struck out or typed inside a quotation.

    `marked` are the ">" blocks that nobody is said to have written. Neither is in the `body`.
    """

    subject: str
    body: str
    is_reply: bool
    unsure: list[str]
    marked: list[str]


def read_mail(message: str) -> Mail:
    subject, body, remarks = _opened(clean(message))
    hidden: list[str] = []
    if _HTML.search(body):
        body, hidden = text_of(body)
        body = clean(body)
    # A forwarded order is read together with the words that cover it.
    marker = _FORWARDED.search(body) or (_FORWARD.match(subject) and _HISTORY.search(body))
    if marker:
        rest = re.sub(r"^> ?", "", body[marker.start() :], flags=re.M)
        inner, rest, more = _opened(re.sub(rf"\A(?!{_SENDER}).*\n", "", rest, flags=re.I))
        remarks += more
        subject, body = f"{subject} {inner}".strip(), f"{body[: marker.start()]}\n{rest}"
    fresh, quoted, unattributed = _split(body)
    remarks += _INSERTED.findall(quoted) or _unmarked_remarks(quoted)
    return Mail(
        subject,
        _CROSSED.sub("", fresh),
        bool(quoted or _REPLY.match(subject)),
        _plain([*hidden, *_CROSSED.findall(fresh), *remarks]),
        _plain(unattributed),
    )


def _split(body: str) -> tuple[str, str, list[str]]:
    """What is new, what is quoted, and each ">" block before anyone is said to have written it."""
    quoted: list[str] = []
    unattributed: list[str] = []
    history = _HISTORY.search(body)

    def taken(block: re.Match[str]) -> str:
        is_sure = quoted or block["by"] or (history and history.start() < block.start())
        (quoted if is_sure else unattributed).append(block[0])
        return "\n"

    fresh = _QUOTED.sub(taken, body)
    cut = rest.start() if (rest := _HISTORY.search(fresh)) else len(fresh)
    return fresh[:cut], "".join([*quoted, fresh[cut:]]), unattributed


def _unmarked_remarks(quoted: str) -> list[str]:
    unmarked = re.sub(r"^[ \t]*>.*", "", quoted, flags=re.M)
    return list(dict.fromkeys(_remarks_in_headers(unmarked) + _COUNTERMAND.findall(unmarked)))


def _remarks_in_headers(text: str) -> list[str]:
    """Names and dates have capitals, so it is the other words that may set a condition."""
    return [
        value
        for value in _ENVELOPE.findall(text) + _BETWEEN_HEADERS.findall(text)
        if _COUNTERMAND.search(rest := _MAILBOX.sub("", value).strip(" *(-"))
        or (len(words := re.findall(r"\b[a-z]+\b", rest)) > 1 and binds(words))
    ]


def _plain(parts: list[str]) -> list[str]:
    lines = (re.sub(r"^[ \t>]+", "", clean(part), flags=re.M) for part in parts)
    return [" ".join(each.split()) for each in lines if re.search(r"[^\W_]", each)]


def _opened(text: str) -> tuple[str, str, list[str]]:
    """The subject, what follows the headers, and any remark that was typed into them."""
    text = text.lstrip("\n")
    headers = _HEADERS.match(text) or _SUBJECT.match(text)
    if not headers:
        return "", text, []
    subject = _SUBJECT.search(headers[0])
    rest = "".join(_ADDRESSED.findall(headers[0])) + text[headers.end() :]
    remarks = _remarks_in_headers(_ADDRESSED.sub("", headers[0]))
    return subject[1].strip() if subject else "", rest, remarks
