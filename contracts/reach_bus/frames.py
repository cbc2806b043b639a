"""The wire format. A message is a frame of JSON lines, so a bad item spoils only itself.

To the core: `{"id", "op", "body"}`, with a `token` if it is sent for someone else.
From it: `{"id", "ok" | "error" | "pending"}` or `{"step"}`.
"""

from typing import Any

import orjson
from pydantic import BaseModel

from reach_bus.batching import MAX_BATCH_BYTES
from reach_contracts.errors import Failure
from reach_contracts.payloads import MAX_DEPTH, MAX_RESULT_BYTES, decode, encode
from reach_contracts.requests import Request

CONTENT_TYPE = "application/x-ndjson"
_ENVELOPE_DEPTH = 8
# With the rest of its frame it stays under 16 MiB, past which RabbitMQ 4 closes the channel.
_MAX_REPLY_BYTES = 14 << 20
# A full batch with the largest request at its end; several times the lines that a sender batches.
MAX_FRAME_BYTES = MAX_RESULT_BYTES + 2 * MAX_BATCH_BYTES
MAX_FRAME_LINES = 4096


class Pending(BaseModel):
    """An interim reply: the core has the request, and the answer will take a while."""

    reason: str
    healthy: bool = True  # if not, the sender's patience keeps running out
    call_id: str | None = None
    item_id: str | None = None
    park_after: float | None = None  # seconds until a step should give up its slot


def pack(lines: list[bytes]) -> bytes:
    return b"\n".join(lines)


def unpack(frame: bytes) -> list[bytes]:
    return frame.split(b"\n")


def too_large(frame: bytes) -> bool:
    return len(frame) > MAX_FRAME_BYTES or frame.count(b"\n") >= MAX_FRAME_LINES


def request_line(request_id: int, request: Request[Any], token: str | None = None) -> bytes:
    body = encode(request, "the request", MAX_RESULT_BYTES, MAX_DEPTH + _ENVELOPE_DEPTH)
    bearer = "" if token is None else f'"token":{encode(token, "the token", 512)},'
    return f'{{"id":{request_id},{bearer}"op":"{type(request).__name__}","body":{body}}}'.encode()


def read_request(line: bytes) -> tuple[int, str, object, str | None]:
    match decode(line):
        case {"id": int(request_id), "op": str(op), "body": body, **more} if (
            0 <= request_id < 1 << 53
        ):
            return request_id, op, body, str(more["token"]) if "token" in more else None
    raise ValueError("a request needs an id, an op and a body")


def reply_line(request_id: int, reply: object) -> bytes:
    kind = "error" if type(reply) is Failure else "pending" if type(reply) is Pending else "ok"
    line = render({"id": request_id, kind: reply})
    if len(line) <= _MAX_REPLY_BYTES:
        return line
    message = f"the answer is {len(line):,} bytes, over the limit of {_MAX_REPLY_BYTES:,}"
    return reply_line(request_id, Failure(code="too_large", message=f"{message}; ask for less"))


def step_line(delivery: object) -> bytes:
    return render({"step": delivery})


def render(value: object) -> bytes:
    """Stored JSON passes through unparsed, as `orjson.Fragment`."""
    return orjson.dumps(value, default=_plain, option=orjson.OPT_PASSTHROUGH_DATACLASS)


def _plain(value: Any) -> object:
    if isinstance(value, BaseModel):
        return orjson.Fragment(value.model_dump_json(by_alias=True))
    return value.to_wire()
