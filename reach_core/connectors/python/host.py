"""Inside a tool process: loads users' functions, and runs the calls that the core sends."""

import asyncio
import contextlib
import contextvars
import faulthandler
import importlib
import inspect
import math
import mmap
import os
import signal
import socket
import sys
import threading
import time
import types
from collections.abc import Awaitable, Generator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import structlog
import uvloop
from pydantic_core import from_json

from reach_contracts.errors import ReachError
from reach_contracts.payloads import MAX_RESULT_BYTES, Data, encode
from reach_contracts.requests import Request
from reach_contracts.requests.base import reply_reader
from reach_contracts.tasks import User
from reach_core.connectors.python import wire
from reach_core.connectors.python.functions import Function
from reach_core.connectors.python.sharing import Footprint, Project
from reach_runtime.logs import configure_logging
from reach_runtime.redaction import adopt, scrub
from reach_runtime.tool_tasks import ToolTasks
from reach_runtime.tools import ToolContext

log = structlog.get_logger()
_THREADS = 64  # for each tool
_EXIT_SECONDS = 3


@dataclass(slots=True)
class _Call:
    slot: int
    name: str
    deadline: float  # on the monotonic clock, which all of a machine's processes share
    context: ToolContext


class _Interrupted(BaseException):
    """Not an `Exception`, which a tool's retry loop would swallow."""


class _Host:
    def __init__(self, link: socket.socket, marks: mmap.mmap) -> None:
        self._link = link
        self._marks = marks
        self._loop = asyncio.get_running_loop()
        self._lines = wire.Lines()
        self._sending = threading.Lock()
        self._importing = threading.Lock()
        self._functions: dict[str, Function] = {}
        self._threads: dict[str, ThreadPoolExecutor] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._asks: dict[int, Future[tuple[Data | None, str] | None]] = {}
        self._ask_numbers = count()
        self._dismissed = asyncio.Event()
        self._on_loop_since = math.inf

    async def serve(self) -> None:
        signal.signal(wire.INTERRUPT, self._interrupt)
        self._send(wire.line("born", 0, os.getpid()))
        self._loop.add_reader(self._link, self._receive)
        self._link.setblocking(True)  # which the loop has just undone, and `_send` needs
        await self._dismissed.wait()

    def _receive(self) -> None:
        chunk = b""
        with contextlib.suppress(ConnectionError):
            chunk = self._link.recv(1 << 18)
        if not chunk:
            self._leave()
        for kind, slot, body in map(from_json, self._lines.feed(chunk)):
            if kind == "call":
                self._start(slot, *body)
            elif kind == "load":
                threading.Thread(target=self._load, args=(slot, *body), daemon=True).start()
            elif kind == "ping":
                self._send(wire.line("pong", 0))
            elif kind == "leave":
                self._leave()
            elif kind == "secrets":
                adopt(body)
            elif kind == "overdue":
                # Its threads cannot be stopped, so later calls get others.
                if threads := self._threads.pop(body, None):
                    threads.shutdown(wait=False)
            elif (ask := self._asks.pop(slot)).set_running_or_notify_cancel():
                ask.set_result(body)

    def _interrupt(self, *_: object) -> None:
        if time.monotonic() > self._on_loop_since + wire.BLOCKED_SECONDS:
            raise _Interrupted

    def _leave(self) -> None:
        signal.alarm(_EXIT_SECONDS)  # time for `atexit`, but not for a thread that hangs
        self._loop.remove_reader(self._link)
        self._dismissed.set()

    def _send(self, line: bytes) -> None:
        """At once and from any thread: an outcome that waited for a batch could be lost."""
        with self._sending, contextlib.suppress(ConnectionError):
            self._link.sendall(line)

    def _load(self, slot: int, target: str, survey: list[str] | None) -> None:
        """`survey` lists every tool's target, when the core wants this one described."""
        try:
            with self._importing:
                function = self._functions[target] = Function(resolve_name(target))
            project = Project(survey or [target])
            found: Data = {"sources": {file: wire.checksum(file) for file in project.files()}}
            if survey:
                footprint = Footprint(function.function, project)
                found["footprint"] = (footprint.reached, footprint.changing)
                found["declarations"] = function.declarations()
            self._send(wire.line("result", slot, found))
        except BaseException as error:
            problem = ReachError("unloadable", f"{type(error).__name__}: {error}")
            self._send(wire.line("error", slot, wire.error_fields(problem)))

    def _start(
        self,
        slot: int,
        target: str,
        name: str,
        deadline: float,
        args: Data,
        facts: list[Any],
        trace: dict[str, str],
    ) -> None:
        call = _Call(slot, name, deadline, self._context(slot, *facts))
        function, scope = self._functions[target], contextvars.Context()
        if trace:
            scope.run(_continue_trace, trace)
        if function.is_async:
            self._spawn(call, self._invoke_later(call, function, args), scope)
            return
        if name not in self._threads:
            self._threads[name] = ThreadPoolExecutor(_THREADS, name)
        self._threads[name].submit(scope.run, self._run_in_thread, call, function, args)

    def _context(
        self, slot: int, key: str, agent: str, task: str, trace: str, test: bool, *rest: Any
    ) -> ToolContext:
        acts_for, (workflows, writes, called_at) = rest
        user = User.model_validate(acts_for) if acts_for else None
        send = partial(self._ask, slot, key) if workflows else None
        tasks = ToolTasks(send, workflows, writes, test, user, key, called_at)
        return ToolContext(key, agent, task, trace, test, user, tasks)

    def _invoke(self, call: _Call, function: Function, args: Data, mark: int) -> object:
        keywords = function.keywords(call.name, args, call.context)
        # Marked before the clock is read: a core that finds no mark after the deadline can then be
        # sure that the call will never start.
        self._marks[call.slot] = mark
        if time.monotonic() >= call.deadline:
            self._marks[call.slot] = wire.UNSENT
            raise TimeoutError
        return function.function(**keywords)

    async def _invoke_later(self, call: _Call, function: Function, args: Data) -> object:
        started: Any = self._invoke(call, function, args, wire.ON_LOOP)
        return await self._marking(call.slot, started)

    def _run_in_thread(self, call: _Call, function: Function, args: Data) -> None:
        try:
            result = self._invoke(call, function, args, wire.IN_THREAD)
        except BaseException as error:
            self._send(_failure(call, error))
            return
        # An async function behind a plain decorator looks sync until it is called.
        if inspect.isawaitable(result):
            rest = self._marking(call.slot, result)
            self._loop.call_soon_threadsafe(self._spawn, call, rest, contextvars.copy_context())
        else:
            self._send(_success(call, result))

    def _spawn(self, call: _Call, work: Awaitable[object], scope: contextvars.Context) -> None:
        task = self._loop.create_task(self._finish(call, work), context=scope)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _finish(self, call: _Call, work: Awaitable[object]) -> None:
        try:
            async with asyncio.timeout(call.deadline - time.monotonic()):
                result = await work
        except BaseException as error:
            self._send(_failure(call, error))
        else:
            self._send(_success(call, result))

    @types.coroutine
    def _marking(self, slot: int, work: Awaitable[object]) -> Generator[Any, Any, object]:
        """Await it, with a mark for as long as it has the loop, so that a block has a name."""
        steps: Any = work if inspect.isgenerator(work) else work.__await__()
        resume, given = steps.send, None
        while True:
            self._marks[slot], self._on_loop_since = wire.ON_LOOP, time.monotonic()
            try:
                awaited = resume(given)
            except StopIteration as end:
                return end.value
            finally:
                self._marks[slot], self._on_loop_since = wire.AWAITING, math.inf
            try:
                resume, given = steps.send, (yield awaited)
            except BaseException as error:
                resume, given = steps.throw, error

    async def _ask(self, slot: int, key: str, request: Request[Any]) -> Any:
        """For `ctx.tasks`. A sync tool asks from an event loop in a thread of its own."""
        number = next(self._ask_numbers)
        body = encode(request, "the request", MAX_RESULT_BYTES, 100, Request.to_json)
        answer = self._asks[number] = Future()
        self._send(wire.line("ask", slot, (number, key, type(request).__name__, body)))
        if not (answered := await asyncio.wrap_future(answer)):
            raise TimeoutError("the call is over, so it reaches tasks no longer")
        error, reply = answered
        if error:
            raise wire.read_error(error)
        return reply_reader(type(request))(reply.encode())


def _success(call: _Call, result: object) -> bytes:
    try:
        text = encode(result, f"the result of {call.name!r}", MAX_RESULT_BYTES)
    except ReachError as error:
        return wire.line("unusable", call.slot, wire.error_fields(error))
    except BaseException as error:  # a generator's body runs only now
        return _failure(call, error)
    return b'["result",%d,%b]\n' % (call.slot, text.encode())


def _failure(call: _Call, error: BaseException) -> bytes:
    if isinstance(error, TimeoutError):
        return wire.line("timeout", call.slot)
    if isinstance(error, _Interrupted):
        message = f"{call.name!r} was interrupted, because it blocked other tools' event loop"
        error = ReachError("timeout", message, retryable=True)
    if not isinstance(error, ReachError):
        about = {"tool": call.name, "task": call.context.task_id, "trace": call.context.trace_id}
        log.warning("tool failed", **about, exc_info=error)
        code = "unavailable" if isinstance(error, ConnectionError) else "tool_failed"
        message = f"{call.name!r} raised {type(error).__name__}"
        with contextlib.suppress(Exception):  # its `__str__` is the user's code too
            message += f": {error}"
        error = ReachError(code, message, retryable=True)
    return wire.line("error", call.slot, wire.error_fields(error))


def _continue_trace(headers: dict[str, str]) -> None:
    from opentelemetry import context
    from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

    context.attach(TraceContextTextMapPropagator().extract(headers))


def main(link: socket.socket, marks_file: int) -> None:
    marks = mmap.mmap(marks_file, wire.SLOTS)
    os.close(marks_file)
    with contextlib.suppress(OSError):  # short of memory, Linux should pick this and not the core
        Path("/proc/self/oom_score_adj").write_text("500")
    configure_logging(scrub)
    faulthandler.enable()
    sys.path.insert(0, str(Path.cwd()))
    importlib.invalidate_caches()

    async def serve() -> None:
        await _Host(link, marks).serve()

    uvloop.run(serve())
