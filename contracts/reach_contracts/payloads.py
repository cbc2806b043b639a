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
MAX_DEPTH = 64
_HUGE_NUMBER = b"0" * 4000  # near the most digits that Python will read back
_DIGITS_AS_ZERO = bytes.maketrans(b"123456789", b"0" * 9)
_ALL_BUT_MARKS = bytes(set(range(256)) - set(b"[{NI"))  # what opens a level, a NaN or an Infinity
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
            f"{what} is {len(text):,} bytes, over the limit of {limit:,}; "
            "keep large values elsewhere and pass a reference",
        )
    # These suspicions are cheap to raise and rare, so most values are never parsed again.
    marks = text.translate(None, _ALL_BUT_MARKS)
    if (
        len(marks) > depth
        or (marks.strip(b"[{") and (b"NaN" in text or b"Infinity" in text))
        or (len(text) > len(_HUGE_NUMBER) and _HUGE_NUMBER in text.translate(_DIGITS_AS_ZERO))
    ):
        _check_shape(text, what, depth)
    return text.decode()


def _check_shape(text: bytes, what: str, depth: int) -> None:
    too_deep = ReachError("too_deep", f"{what} is nested more than {depth} levels; flatten it")
    try:
        level = [from_json(text, allow_inf_nan=False)]
    except ValueError as error:
        if "recursion" in str(error):  # the parser has one type of error, and no code
            raise too_deep from None
        raise ReachError(
            "invalid_data", f"{what} holds NaN, Infinity or a huge number; use null or text"
        ) from None
    for _ in range(depth):
        level = [
            child
            for parent in level
            if isinstance(parent, dict | list)
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, dict | list)
        ]
        if not level:
            return
    raise too_deep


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
