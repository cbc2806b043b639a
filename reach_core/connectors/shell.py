"""Commands as tools. No shell reads the arguments: each stays within its word of a fixed argv."""

import asyncio
import contextlib
import errno
import json
import os
import re
import signal
import time
from typing import cast

from reach_contracts.config import Config, Tool
from reach_contracts.config.programs import ShellTool, placeholders
from reach_contracts.errors import ToolError
from reach_contracts.payloads import Data, decode
from reach_core.connectors.base import Connector, Invocation
from reach_core.connectors.children import environment, executable
from reach_core.connectors.declarations import arguments_schema, filled_in
from reach_core.connectors.shell_warden import Warden
from reach_core.connectors.shell_words import command_words, filled
from reach_runtime.redaction import scrub

# Output is scrubbed before it is cut, because half a secret is no longer recognised.
_LONGEST_SECRET = 1 << 16
_LAST_WORDS_SECONDS = 1
_STARTS_A_VALUE = re.compile(r'\s*([{\[",]|(-?\d[\d.eE+-]*|true|false|null)\s*$)', re.MULTILINE)


class _Run(asyncio.SubprocessProtocol):
    """Keeps the start of a command's output. asyncio's `Process` would wait for its end."""

    def __init__(self, limit: int) -> None:
        self.exited, self.silent = asyncio.Event(), asyncio.Event()
        self._limit = limit
        self._kept = {1: bytearray(), 2: bytearray()}
        self._open = {1, 2}

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        self._kept[fd] += data[: self._limit + _LONGEST_SECRET - len(self._kept[fd])]

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        self._open.discard(fd)
        if not self._open:
            self.silent.set()

    def process_exited(self) -> None:
        self.exited.set()

    def output(self, fd: int) -> tuple[str, bool]:
        """What it printed there, and whether there was more."""
        text = self._kept[fd].decode("utf-8-sig", "replace")
        if len(self._kept[fd]) <= self._limit:
            return text, False
        return scrub(text).encode()[: self._limit].decode(errors="ignore"), True


class ShellConnector(Connector[ShellTool]):
    def __init__(self) -> None:
        self._warden = Warden()

    async def tidy(self, config: Config) -> None:
        self._warden.retire_if_idle()

    async def close(self) -> None:
        await asyncio.to_thread(self._warden.close)

    async def describe(self, config: Config, name: str, tool: ShellTool) -> dict[str, Tool]:
        arguments: Data = {name: {} for name in placeholders(*tool.argv, tool.stdin)}
        return {name: filled_in(tool, {"input_schema": arguments_schema(arguments)})}

    async def run(self, config: Config, tool: ShellTool, call: Invocation) -> object:
        stdin = filled(tool.stdin, call.args).encode()
        self._warden.start()  # first, so that the command is watched as soon as it can be
        process, run = await _start(tool, call)
        try:
            self._warden.watch(process.get_pid())
            _feed(process, stdin)
            await run.exited.wait()
            left_a_child = _has_members(process.get_pid())
            # A child that it left may stay for good, or be a `tee` with a line to go, or a daemon
            # that has not yet reached its `setsid`.
            with contextlib.suppress(TimeoutError):
                left = call.deadline - time.monotonic()
                async with asyncio.timeout(min(_LAST_WORDS_SECONDS, left / 2)):
                    await run.silent.wait()
                    await _emptied(process.get_pid())
            status = process.get_returncode()
            left_a_child |= not run.silent.is_set()
        finally:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(process.get_pid(), signal.SIGKILL)
            self._warden.release(process.get_pid())
            _close(process)
        (out, more_out), (err, more_err) = run.output(1), run.output(2)
        is_write = tool.effect == "write"
        if status not in tool.exit_codes:
            last_words = scrub(err or out).strip()[-2000:]
            message = f"{call.name!r} exited with {status}: {last_words}"
            raise ToolError("tool_failed", message, maybe_applied=is_write)
        if tool.output == "text":
            return {"stdout": out, "stderr": err, "exit_code": status, "more": more_out or more_err}
        if left_a_child and (own := _json_before_chatter(out)):
            out, more_out = own, False
        code, problem = "too_large", f"printed over {tool.max_bytes:,} bytes; raise max_bytes"
        try:
            if not more_out:
                return decode(out)
        except ValueError as error:
            code, problem = "tool_failed", f"did not print JSON: {error}"
        unusable = ToolError(code, f"{call.name!r} {problem}")
        if is_write:
            return unusable  # its exit says that it took effect
        raise unusable


def _has_members(group: int) -> bool:
    try:
        os.killpg(group, 0)
    except (ProcessLookupError, PermissionError):
        return False
    return True


async def _emptied(group: int) -> None:
    while _has_members(group):  # no event tells of leaving a group
        await asyncio.sleep(0.01)


def _json_before_chatter(text: str) -> str | None:
    """The value that it starts with, unless what follows could be more of the command's own."""
    text = text.lstrip()
    try:
        value, end = json.JSONDecoder().raw_decode(text)
    except (ValueError, RecursionError):
        return None
    is_whole = isinstance(value, dict | list) or text.startswith(("\n", "\r"), end)
    return text[:end] if is_whole and not _STARTS_A_VALUE.match(text, end) else None


async def _start(tool: ShellTool, call: Invocation) -> tuple[asyncio.SubprocessTransport, _Run]:
    argv = [executable(tool, tool.argv[0]), *command_words(tool.argv[1:], call.args)]
    env = environment(tool) | {"REACH_IDEMPOTENCY_KEY": call.context.idempotency_key}
    call.sending()
    try:
        return await asyncio.get_running_loop().subprocess_exec(
            lambda: _Run(tool.max_bytes), *argv, cwd=tool.cwd, env=env, start_new_session=True
        )
    except OSError as error:
        code = "too_large" if error.errno == errno.E2BIG else "tool_failed"
        raise ToolError(code, f"{tool.argv[0]!r} cannot start in {tool.cwd!r}: {error}") from None


def _feed(process: asyncio.SubprocessTransport, data: bytes) -> None:
    stdin = cast(asyncio.WriteTransport, process.get_pipe_transport(0))
    # A command may exit without reading; uvloop tells of that with a RuntimeError.
    with contextlib.suppress(ConnectionError, RuntimeError):
        stdin.write(data)
    stdin.close()


def _close(process: asyncio.SubprocessTransport) -> None:
    stdin = cast(asyncio.WriteTransport | None, process.get_pipe_transport(0))
    if stdin and stdin.get_write_buffer_size():
        stdin.abort()  # closing would wait for a reader
    process.close()
