"""What the sender wrote this time: no markup, headers or quoted mail."""

import re
from typing import NamedTuple

from .tokens import clean

_HTML = re.compile(r"</(?:div|p|td|body|html|span|li|b|a|strong)>|<br\b", re.I)
_BLOCKS = "p, div, br, tr, li, table, hr, h1, h2, h3, h4, h5, h6"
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
_QUOTED = re.compile(rf"^(?:{_ATTRIBUTION}\s{{0,9}}\n)?(?:[ \t]*>.*(?:\n|$))+", re.I | re.M)
_HISTORY = re.compile(
    rf"^(?:{_ATTRIBUTION} *$|[-_ ]{{2,40}}(?:original message|原始邮件|原邮件|回复的原邮件)"
    rf"|{_SENDER}.*\n\n?{_FIELD})",
    re.I | re.M,
)
_REPLY = re.compile(r"\s*(?:re|回复|答复) ?[:：]", re.I)
_FORWARD = re.compile(r"\s*(?:fwd?|转发) ?[:：]", re.I)


class Mail(NamedTuple):
    subject: str
    body: str
    is_reply: bool


def read_mail(message: str) -> Mail:
    subject, body = _opened(clean(message))
    if _HTML.search(body):
        body = clean(_text_of(body))
    # A forwarded order is read together with the words that cover it.
    marker = _FORWARDED.search(body) or (_FORWARD.match(subject) and _HISTORY.search(body))
    if marker:
        rest = re.sub(r"^> ?", "", body[marker.start() :], flags=re.M)
        inner, rest = _opened(re.sub(rf"\A(?!{_SENDER}).*\n", "", rest, flags=re.I))
        subject, body = f"{subject} {inner}".strip(), f"{body[: marker.start()]}\n{rest}"
    fresh = _QUOTED.sub("\n", body)
    if history := _HISTORY.search(fresh):
        fresh = fresh[: history.start()]
    return Mail(subject, fresh, fresh != body or bool(_REPLY.match(subject)))


def _opened(text: str) -> tuple[str, str]:
    """The subject, and what follows the headers."""
    text = text.lstrip("\n")
    headers = _HEADERS.match(text) or _SUBJECT.match(text)
    if not headers:
        return "", text
    subject = _SUBJECT.search(headers[0])
    rest = "".join(_ADDRESSED.findall(headers[0])) + text[headers.end() :]
    return subject[1].strip() if subject else "", rest


def _text_of(html: str) -> str:
    from selectolax.lexbor import LexborHTMLParser

    tree = LexborHTMLParser(" ".join(html.split()))
    tree.strip_tags(["head", "style", "script", "s", "del", "strike"])
    for selector, before, after in (
        ("blockquote", "\n\ue000", "\ue001\n"),
        ("td, th", "", "\t"),
        (_BLOCKS, "\ue002", "\ue002"),
    ):
        for node in tree.css(selector):
            node.insert_before(before)
            node.insert_after(after)
    text = re.sub("[ \ue002]*\t[ \ue002]?\ue002?(?=[^\ue002 ])", "\t", tree.text())
    lines, depth = [], 0
    for line in re.split("[\n\ue002]", text):
        depth += line.count("\ue000")
        if words := line.strip(" \t\xa0\ue000\ue001"):
            lines.append("> " * min(depth, 1) + words)
        depth -= line.count("\ue001")
    return "\n".join(lines)
