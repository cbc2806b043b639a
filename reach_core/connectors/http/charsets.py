"""The charset of a body. Labels such as `gb2312` stand for wider sets, which browsers know."""

from functools import lru_cache

import httpx2
from w3lib.encoding import html_body_declared_encoding, read_bom, resolve_encoding, to_unicode


def text_of(body: bytes, content_type: str) -> str:
    """A byte order mark decides, then the header, then an XML or HTML document's own word."""
    label = _label_in(content_type)
    declared = resolve_encoding(label)
    if declared in (None, "replacement") and (unusual := _known_to_python(label)):
        return body.decode(unusual, "replace").removeprefix("\ufeff")
    marked, mark = read_bom(body)
    media_type = content_type.partition(";")[0].strip().lower()
    if not declared and media_type == "text/html":
        declared = html_body_declared_encoding(body)
    elif not declared and media_type.endswith("xml"):
        declared = html_body_declared_encoding(body[: body.find(b"?>", 0, 1024) + 2])
    return to_unicode(body.removeprefix(mark or b""), marked or declared or "utf-8")


def encoding_to_send(content_type: str) -> str:
    """Python's own where it knows the label: a browser's would send more than was declared."""
    label = _label_in(content_type)
    return _known_to_python(label) or resolve_encoding(label) or "utf-8"


@lru_cache(maxsize=64)  # reading it takes longer than decoding a usual answer
def _label_in(content_type: str) -> str:
    head = httpx2.Response(200, headers=[(b"content-type", content_type.encode())])
    return (head.charset_encoding or "").strip("' ")


@lru_cache(maxsize=64)
def _known_to_python(label: str) -> str | None:
    try:
        "".encode(label)
    except (LookupError, ValueError):
        return None
    return label
