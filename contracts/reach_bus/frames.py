"""The wire format. A message is a frame of lines, so a bad item spoils only itself.

    to the core    id, request's name, token or nothing, body
    from the core  id, `ok` or `error` or `pending`, body
                   task's id and seq and lease, `step`, body
                   nothing, `news`, body: to another core

Tabs part the fields. The token and the body are JSON. A body is left unread until it is needed, so
that a batch waits as bytes, and not as thousands of objects that would crowd the CPU's cache.
"""

import re
from collections.abc import Callable, Sequence
from typing import Any

import orjson
from pydantic_core import to_json

from reach_bus.coalescer import MAX_BATCH_BYTES
from reach_contracts.errors import Failure, Pending
from reach_contracts.events import StepRef
from reach_contracts.payloads import MAX_DEPTH, MAX_RESULT_BYTES, decode, encode
from reach_contracts.requests import Request

CONTENT_TYPE = "text/tab-separated-values"
_ENVELOPE_DEPTH = 8
# With the rest of its frame it stays under 16 MiB, past which RabbitMQ 4 closes the channel.
_MAX_REPLY_BYTES = 14 << 20
# A full batch with the largest request at its end; several times the lines that a sender batches.
MAX_FRAME_BYTES = MAX_RESULT_BYTES + 2 * MAX_BATCH_BYTES
MAX_FRAME_LINES = 4096
_REQUEST_HEAD = re.compile(rb'([0-9]{1,15})\t(\w{1,64})\t("[^\t]{0,510}")?\t')

# An id, the request's name, the token of whoever it is sent for, and the body.
RawRequest = tuple[int, str, str | None, bytes]
Send = Callable[[str, bytes], None]  # a line, to a private queue


def pack(lines: list[bytes]) -> bytes:
    return b"\n".join(lines)


def unpack(frame: bytes) -> list[bytes]:
    return frame.split(b"\n")


def too_large(frame: bytes) -> bool:
    return len(frame) > MAX_FRAME_BYTES or frame.count(b"\n") >= MAX_FRAME_LINES


def request_line(request_id: int, request: Request[Any], token: str | None = None) -> bytes:
    depth = MAX_DEPTH + _ENVELOPE_DEPTH
    body = encode(request, "the request", MAX_RESULT_BYTES, depth, Request.to_json)
    bearer = "" if token is None else encode(token, "the token", 512)
    return f"{request_id}\t{type(request).__name__}\t{bearer}\t{body}".encode()


def read_request(line: bytes) -> RawRequest:
    if not (head := _REQUEST_HEAD.match(line)):
        raise ValueError("a request is an id, a name, a token or nothing, and a body, with tabs")
    request_id, name, token = head.groups()
    return int(request_id), name.decode(), decode(token) if token else None, line[head.end() :]


def reply_line(request_id: int, reply: object) -> bytes:
    kind = b"error" if type(reply) is Failure else b"pending" if type(reply) is Pending else b"ok"
    try:
        body = render(reply)
    except Exception as error:
        message = f"the request was carried out, but its answer cannot be written: {error!a}"
        return reply_line(request_id, Failure(code="internal", message=message))
    if len(body) <= _MAX_REPLY_BYTES:
        return b"%d\t%b\t%b" % (request_id, kind, body)
    message = f"the answer is {len(body):,} bytes, over the limit of {_MAX_REPLY_BYTES:,}"
    return reply_line(request_id, Failure(code="too_large", message=f"{message}; ask for less"))


def step_line(claim: Sequence[Any], delivery: object) -> bytes:
    task_id, seq, lease = claim
    return b"%b %d %d\tstep\t%b" % (task_id.encode(), seq, lease, render(delivery))


def news_line(news: object) -> bytes:
    return b"\tnews\t%b" % render(news)


def read_step(head: bytes) -> StepRef:
    task_id, seq, lease = head.split()
    return StepRef(task_id.decode(), int(seq), int(lease))


def render(value: object) -> bytes:
    """Stored JSON passes through unparsed, as `orjson.Fragment`."""
    try:
        return _dumps(value)
    except orjson.JSONEncodeError:
        return _dumps(_with_integers_spelled(value))


def _dumps(value: object) -> bytes:
    return orjson.dumps(value, default=_plain, option=orjson.OPT_PASSTHROUGH_DATACLASS)


def _with_integers_spelled(value: Any) -> object:
    """orjson refuses one that needs more than 64 bits."""
    if hasattr(value, "to_wire"):
        value = value.to_wire()
    if isinstance(value, dict):
        return {key: _with_integers_spelled(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [*map(_with_integers_spelled, value)]
    return orjson.Fragment(str(value)) if type(value) is int else value


def _plain(value: Any) -> object:
    if hasattr(value, "to_wire"):
        return value.to_wire()
    return orjson.Fragment(to_json(value, inf_nan_mode="null"))
