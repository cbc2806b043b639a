"""Users' JSON: its limits, and the one way that it becomes text."""

import hashlib
import json
from collections.abc import Callable
from functools import partial
from typing import Any

from pydantic_core import PydanticSerializationError, from_json, to_json

from reach_contracts.errors import ReachError

Data = dict[str, Any]

MAX_DATA_BYTES = 1 << 20
# Half of RabbitMQ 4's message limit, so that a result and its envelope always fit in a frame.
MAX_RESULT_BYTES = 8 << 20
MAX_PROMPT_BYTES = 7 << 20  # a photo of 5 MB in base64, within a request's limit
HEAVY_BYTES = 128 << 10  # a larger request waits its turn to be sent
MAX_DEPTH = 64
_HUGE_NUMBER = b"0" * 4000  # near the most digits that Python will read back
_DIGITS_AS_ZERO = bytes.maketrans(b"123456789", b"0" * 9)
_ALL_BUT_MARKS = bytes(set(range(256)) - set(b"[{NI"))  # what opens a level, a NaN or an Infinity
_ALL_BUT_SHAPE = bytes(set(range(256)) - set(b'[]{}"'))
_BRACES_AS_BRACKETS = bytes.maketrans(b"{}", b"[]")
_to_json = partial(to_json, inf_nan_mode="constants")  # so that they are seen, and refused


def encode(
    value: object,
    what: str,
    limit: int = MAX_DATA_BYTES,
    depth: int = MAX_DEPTH,
    render: Callable[[Any], bytes] = _to_json,
) -> str:
    """Render `value` as JSON, or refuse it. Models, decimals and dates are welcome."""
    try:
        text = render(value)
    except (PydanticSerializationError, ValueError) as error:
        raise ReachError("invalid_data", f"{what} cannot be written as JSON: {error}") from None
    if len(text) > limit:
        raise ReachError(
            "too_large",
            f"the size of {what} is {len(text):,} bytes, over the limit of {limit:,}; "
            "keep large values elsewhere and pass a reference",
        )
    # These suspicions are cheap to raise and rare, so most values are never read again.
    marks = text.translate(None, _ALL_BUT_MARKS)
    if len(marks) > depth and _is_deeper(text, depth):
        raise ReachError("too_deep", f"{what} is nested more than {depth} levels; flatten it")
    if (marks.strip(b"[{") and (b"NaN" in text or b"Infinity" in text)) or (
        len(text) > len(_HUGE_NUMBER) and _HUGE_NUMBER in text.translate(_DIGITS_AS_ZERO)
    ):
        try:
            decode(text)
        except ValueError:
            message = f"{what} holds NaN, Infinity or a huge number; use null or text"
            raise ReachError("invalid_data", message) from None
    return text.decode()


def _is_deeper(text: bytes, depth: int) -> bool:
    """Goes by the brackets outside strings, which is several times faster than parsing."""
    unescaped = text.replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = unescaped.translate(_BRACES_AS_BRACKETS, _ALL_BUT_SHAPE).replace(b'""', b"")
    brackets = b"".join(marks.split(b'"')[::2])
    for _ in range(depth):
        brackets = brackets.replace(b"[]", b"")  # the innermost level
    return bool(brackets)


def decode(text: str | bytes) -> Any:
    return from_json(text, allow_inf_nan=False)


def merge(base: str, changes: str) -> str:
    """Shallowly merge two JSON objects, both as text."""
    if changes == "{}":
        return base
    return to_json(from_json(base) | from_json(changes)).decode()


_canonical = json.JSONEncoder(sort_keys=True, separators=(",", ":")).encode


def fingerprint(*parts: object) -> str:
    """A hash of plain JSON values that does not depend on the order of keys."""
    return hashlib.blake2b(_canonical(parts).encode(), digest_size=16).hexdigest()
