"""A mail's bytes as a tree of parts, within limits, and the words of its headers and parts."""

import re
from contextlib import suppress
from email import message_from_bytes, policy
from email.message import EmailMessage
from typing import Any, cast

from reach_agents import ReachError
from reach_agents.formats import InputFile

from .sheets import refusal

KEY_PREFIX = "mail:"
MAX_MAIL_BYTES = 10 * 2**20
MAX_HEADER_BYTES = 2**17
_MOST_PARTS = 100
_DEEPEST = 10
_LONGEST_HEADER = 2_000  # the library's parsers take quadratic time on some
# Senders name these, and write the larger set.
_SUPERSETS = {
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "iso-8859-1": "cp1252",
    "ks_c_5601-1987": "cp949",
    "shift_jis": "cp932",
}


class _Policy(policy.EmailPolicy):
    def header_fetch_parse(self, name: str, value: str) -> Any:
        try:
            return super().header_fetch_parse(name, value[:_LONGEST_HEADER])
        except Exception:  # odd headers raise IndexError, AttributeError, RecursionError and more
            return super().header_fetch_parse(name, "")


class _Part(EmailMessage):
    """Counts as the parser builds the tree, so that parsing stops at a limit."""

    above: tuple["_Part", ...] = ()
    parts = 0

    def attach(self, payload: Any) -> None:
        payload.above = (*self.above, self)
        payload.above[0].parts += 1
        if payload.above[0].parts > _MOST_PARTS or len(payload.above) > _DEEPEST:
            raise refusal(f"it has over {_MOST_PARTS} parts, or over {_DEEPEST} levels of them")
        super().attach(payload)


_POLICY = _Policy(message_factory=_Part)


def parse(raw: bytes) -> EmailMessage:
    return cast(EmailMessage, message_from_bytes(raw, policy=_POLICY))


def parse_headers(raw: bytes) -> EmailMessage:
    return parse(re.split(rb"\n\r?\n", raw[:MAX_HEADER_BYTES], maxsplit=1)[0] + b"\n\n")


def header(part: EmailMessage, name: str) -> str:
    return one_line(str(part.get(name, "")))


def ids_in(part: EmailMessage, name: str) -> list[str]:
    """Message-IDs without their brackets. The library would cut a malformed one short."""
    written = " ".join(value for key, value in part.raw_items() if key.lower() == name.lower())
    ids = re.findall(r"<([^<>]+)>", written) or re.findall(r"^\s*(\S+@\S+)\s*$", written[:1000])
    return [id for each in ids if (id := one_line(each).replace(" ", ""))]


def key_of(message_id: str) -> str:
    return KEY_PREFIX + message_id.strip("<>")


def one_line(text: str) -> str:
    """Safe to store and to print. Raw bytes in a header are taken for UTF-8."""
    text = re.sub(r"[\ud800-\udc7f\udd00-\udfff]", "\ufffd", text)
    text = text.encode(errors="surrogateescape").decode(errors="replace")
    return " ".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text).split())


def content_of(part: EmailMessage) -> bytes:
    return cast(bytes | None, part.get_payload(decode=True)) or b""


def text_of(part: EmailMessage, most_bytes: int) -> str:
    """What cannot be decoded becomes U+FFFD."""
    text = _decoded(content_of(part)[:most_bytes], part.get_content_charset("us-ascii"))
    text = re.sub(r"[\0\ud800-\udfff]", "\ufffd", re.sub(r"\r\n?", "\n", text))
    if str(part.get_param("format")).lower() == "flowed":
        text = _unflowed(text, drops_space=str(part.get_param("delsp")).lower() == "yes")
    return text.lstrip("\ufeff").strip()


def _decoded(content: bytes, charset: str) -> str:
    if charset != "us-ascii":
        with suppress(LookupError, ValueError):
            return content.decode(_SUPERSETS.get(charset, charset), "replace")
    with suppress(UnicodeError):
        return content.decode()
    with suppress(ReachError):
        return InputFile("", content).text()
    return content.decode(errors="replace")


def _unflowed(text: str, *, drops_space: bool) -> str:
    """RFC 3676: a line that ends in a space goes on in the next, if that is quoted as deeply."""
    pieces: list[str] = []
    open_depth = None
    for line in text.split("\n"):
        words = line.lstrip(">")
        depth, words = len(line) - len(words), words.removeprefix(" ")
        if depth != open_depth or words == "-- ":
            pieces.append("\n" + ">" * depth + " " * bool(depth))
        goes_on = words.endswith(" ") and words != "-- "
        pieces.append(words[:-1] if goes_on and drops_space else words)
        open_depth = depth if goes_on else None
    return "".join(pieces)
