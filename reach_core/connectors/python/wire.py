"""What passes between a core and a tool process.

A socket carries lines of JSON, each `[kind, slot, body]`. A request keeps its slot until it is
answered. The slot is also a byte of shared memory, which marks how far the call has got, so the
core can tell even if the process is frozen or dead.
"""

import contextlib
import os
import signal
import zlib
from pathlib import Path
from typing import Any

from pydantic_core import to_json

from reach_contracts.errors import ReachError, ToolError

SLOTS = 1 << 20
UNSENT, IN_THREAD, AWAITING, ON_LOOP = range(4)

INTERRUPT = signal.SIGUSR2  # ends the call that has had the event loop for this long:
BLOCKED_SECONDS = 1

# Comes before what the nursery says of a process, which may have died in mid-line. JSON has none.
BREAK = b"\0"


def line(kind: str, slot: int, body: object = None) -> bytes:
    return to_json((kind, slot, body)) + b"\n"


class Lines:
    """Gathers a stream's chunks into whole lines."""

    def __init__(self) -> None:
        self._rest: list[bytes] = []

    def feed(self, chunk: bytes) -> list[bytes]:
        self._rest.append(chunk)
        if b"\n" not in chunk:
            return []
        *lines, rest = b"".join(self._rest).split(b"\n")
        self._rest = [rest]
        return [each.rpartition(BREAK)[2] for each in lines]


def error_fields(error: ReachError) -> dict[str, Any]:
    fields = error.failure.model_dump()
    if isinstance(error, ToolError):
        fields |= {"maybe_applied": error.maybe_applied, "retry_after": error.retry_after}
    return fields


def read_error(fields: dict[str, Any]) -> ReachError:
    return (ToolError if "maybe_applied" in fields else ReachError)(**fields)


def kill(pid: int) -> None:
    """A tool process, and the programs that it has started."""
    for send in (os.killpg, os.kill):  # it may be too young to have a group
        with contextlib.suppress(ProcessLookupError, PermissionError):
            return send(pid, signal.SIGKILL)
    return None


def checksum(file: str) -> int | None:
    try:
        return zlib.crc32(Path(file).read_bytes())
    except OSError:
        return None
