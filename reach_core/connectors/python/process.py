"""A tool process as its core sees it: starting it, and asking things of it."""

import asyncio
import contextlib
import mmap
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from pydantic_core import from_json, to_json

from reach_bus.coalescer import Coalescer
from reach_contracts.errors import ReachError
from reach_contracts.payloads import Data
from reach_contracts.requests.base import REQUESTS
from reach_core.connectors.base import Invocation
from reach_core.connectors.python import wire
from reach_runtime.redaction import guarded
from reach_runtime.tool_tasks import scope_of

LOAD_SECONDS = 30


class Nursery:
    """The core's end of `nursery.py`, which is started when it is first needed."""

    def __init__(self) -> None:
        self._running: tuple[subprocess.Popen[bytes], socket.socket] | None = None

    def fork(self, *files: int) -> None:
        if not self._running or self._running[0].poll() is not None:
            self.close()
            ours, theirs = socket.socketpair()
            with theirs:
                program = [sys.executable, "-Pum", f"{__package__}.nursery", str(theirs.fileno())]
                process = subprocess.Popen(
                    [*program, *sys.path],
                    stdin=subprocess.DEVNULL,
                    stdout=2,  # what a tool prints goes to the log, and not into a command's output
                    pass_fds=[theirs.fileno()],
                    start_new_session=True,  # Ctrl-C is for the core, which drains first
                )
            self._running = process, ours
        socket.send_fds(self._running[1], [b"+"], files)

    def close(self) -> None:
        """Kills whichever tool processes are left."""
        if self._running:
            (process, link), self._running = self._running, None
            link.close()
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(1)


@dataclass(slots=True, eq=False)
class Job:
    """A call, or else the loading of a function. It is open until the process answers or ends."""

    slot: int
    deadline: float
    call: Invocation | None
    ended: asyncio.Future[None]
    outcome: tuple[str, Any] | None = None
    final_mark: int = wire.UNSENT
    asks: list[asyncio.Task[Any]] = field(default_factory=list)


class ToolProcess:
    def __init__(self, nursery: Nursery, on_end: "Callable[[ToolProcess], None]") -> None:
        self.pid: int | None = None
        self.jobs: dict[int, Job] = {}
        self.loads: dict[str, asyncio.Task[Data | str]] = {}
        self.sources: dict[str, int | None] = {}
        self.fate = ""  # why it ended
        self.killed = False
        self._pings = 0
        self._dismissed = False
        self._on_end = on_end
        self._loop = asyncio.get_running_loop()
        self._free_slots: list[int] = []
        self._secrets: set[str] = set()
        self._outbox = Coalescer(self._flush)
        link, theirs = socket.socketpair()
        with theirs, tempfile.TemporaryFile() as file:
            file.truncate(wire.SLOTS)
            self._marks = mmap.mmap(file.fileno(), wire.SLOTS)
            nursery.fork(theirs.fileno(), file.fileno())
        self._streams = asyncio.create_task(asyncio.open_unix_connection(sock=link))
        self.running = asyncio.create_task(self._listen())

    def load(self, target: str, survey: list[str] | None = None) -> asyncio.Task[Data | str]:
        """What the process found, or else why it could not load the function."""
        if target not in self.loads:
            job = self._open("load", (target, survey), time.monotonic() + LOAD_SECONDS, None)
            self.loads[target] = asyncio.create_task(self._loaded(job))
        return self.loads[target]

    def start(self, target: str, call: Invocation, trace: dict[str, str]) -> Job:
        who = call.context
        facts = (who.idempotency_key, who.agent, who.task_id, who.trace_id, who.test, who.user)
        body = (
            target,
            call.name,
            call.deadline,
            call.args,
            (*facts, scope_of(who.tasks)[1]),
            trace,
        )
        return self._open("call", body, call.deadline, call)

    def mark(self, job: Job) -> int:
        return job.final_mark if job.outcome else self._marks[job.slot]

    def tell(self, kind: str, slot: int, body: object) -> None:
        line = wire.line(kind, slot, body)
        self._outbox.add(line, len(line))

    def ping(self) -> int:
        """Returns how many pings in a row its event loop has left unanswered."""
        if not self._pings:
            self.tell("ping", 0, None)
        self._pings += 1
        return self._pings - 1

    def interrupt(self) -> None:
        """End the call that blocks its event loop, and count pings afresh."""
        self._pings = 1
        if self.pid:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.pid, wire.INTERRUPT)

    def dismiss(self) -> None:
        """Have it leave in good order."""
        if not self._dismissed:
            self._dismissed = True
            self.tell("leave", 0, None)

    def kill(self, why: str) -> None:
        self.fate, self.killed = self.fate or why, True
        if self.pid:
            wire.kill(self.pid)

    def _open(self, kind: str, body: object, deadline: float, call: Invocation | None) -> Job:
        if not guarded() <= self._secrets:
            self._secrets = set(guarded())
            self.tell("secrets", 0, self._secrets)
        slot = self._free_slots.pop() if self._free_slots else len(self.jobs)
        job = Job(slot, deadline, call, self._loop.create_future())
        if self._marks.closed:
            job.outcome = ("ended", self.fate)
            job.ended.set_result(None)
        else:
            self.jobs[slot], self._marks[slot] = job, wire.UNSENT
            self.tell(kind, slot, body)
        return job

    def _close(self, job: Job, kind: str, body: object) -> None:
        job.final_mark, job.outcome = self._marks[job.slot], (kind, body)
        del self.jobs[job.slot]
        self._free_slots.append(job.slot)
        for ask in job.asks:
            ask.cancel()
        if not job.ended.done():
            job.ended.set_result(None)

    async def _loaded(self, job: Job) -> Data | str:
        await asyncio.wait([job.ended], timeout=LOAD_SECONDS)
        match job.outcome:
            case ("result", dict(found)):
                self.sources = found["sources"] | self.sources
                return found
            case ("error", fields):
                return str(fields["message"])
            case ("ended", _):
                return f"its process {self.fate} during the import"
        return f"the import has not ended after {LOAD_SECONDS} s; move slow work into the function"

    async def _flush(self, lines: list[bytes]) -> None:
        _, writer = await self._streams
        if not writer.is_closing():
            writer.write(b"".join(lines))

    async def _listen(self) -> None:
        (reader, writer), lines = await self._streams, wire.Lines()
        try:
            while chunk := await reader.read(1 << 18):
                for kind, slot, body in map(from_json, lines.feed(chunk)):
                    if kind == "born":
                        self.pid = body
                        if self.killed:
                            wire.kill(body)
                    elif kind == "pong":
                        self._pings = 0
                    elif kind == "ended":
                        self.fate, self.pid = self.fate or _fate(body), None
                        return
                    elif kind == "ask":
                        self._ask(self.jobs.get(slot), *body)
                    else:
                        self._close(self.jobs[slot], kind, body)
        except (OSError, ValueError, LookupError, TypeError):
            pass  # its socket broke, or a tool has written to it
        finally:
            if self.pid:
                wire.kill(self.pid)
            self.fate, self.pid = self.fate or "ended", None
            self._on_end(self)
            for job in list(self.jobs.values()):
                self._close(job, "ended", self.fate)
            writer.close()
            self._marks.close()

    def _ask(self, job: Job | None, number: int, key: str, name: str, body: str) -> None:
        """Pass on a request of `ctx.tasks`, for as long as its call lasts."""
        call = job.call if job and time.monotonic() < job.deadline else None
        send = call and call.context.idempotency_key == key and scope_of(call.context.tasks)[0]
        if not (job and send):
            self.tell("answer", number, None)
            return

        async def ask() -> tuple[Data | None, str]:
            try:
                async with asyncio.timeout(job.deadline - time.monotonic()):
                    reply = await send(REQUESTS[name].model_validate_json(body))
            except ReachError as error:
                return wire.error_fields(error), ""
            return None, to_json(reply).decode()

        def answer(task: asyncio.Task[Any]) -> None:
            job.asks.remove(task)
            failed = task.cancelled() or task.exception()
            self.tell("answer", number, None if failed else task.result())

        job.asks.append(asyncio.create_task(ask()))
        job.asks[-1].add_done_callback(answer)


def _fate(code: int) -> str:
    if code >= 0:
        return f"exited with status {code}"
    return f"died of signal {-code} ({signal.strsignal(-code)})"
