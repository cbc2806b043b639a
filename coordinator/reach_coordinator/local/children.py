"""One process of the stack, with its log and its record."""

import asyncio
import subprocess
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from reach_contracts.errors import ReachError
from reach_coordinator.local.logs import log_file, text_since
from reach_coordinator.local.records import GRACE_SECONDS, Kind, Record
from reach_runtime.state_folder import StateFolder

START_SECONDS = 90


class Child:
    """Subclasses say in `start` what to run. It may be started again after it has ended."""

    recipe: object = None  # equal for children that are started in the same way

    def __init__(self, state: StateFolder, kind: Kind, name: str | None = None) -> None:
        self.state = state
        self.kind = kind
        self.name = name or kind
        self._log = log_file(state, kind, self.name)
        self._log_start = 0
        self._process: subprocess.Popen[bytes] | None = None
        self._record: Record | None = None

    @property
    def pid(self) -> int | None:
        """None unless it is running."""
        return self._process.pid if self._process and self.exit_code is None else None

    @property
    def exit_code(self) -> int | None:
        return self._process.poll() if self._process else None

    async def start(self) -> None:
        raise NotImplementedError

    async def stop(self) -> None:
        await self._end(GRACE_SECONDS)

    async def kill(self) -> None:
        """End it as a crash would."""
        await self._end(0)

    def failure(self, problem: str | None = None) -> ReachError:
        """Why it is not serving, with the end of what it wrote."""
        who = f"agent {self.name!r}" if self.kind == "agent" else self.name
        problem = problem or f"exited with code {self.exit_code} while starting"
        tail = text_since(self._log, self._log_start)
        return ReachError("start_failed", f"{who} {problem}. The end of {self._log}:\n{tail}")

    async def _spawn(
        self, command: Sequence[str | Path], env: Mapping[str, str], cwd: Path, **options: Any
    ) -> None:
        await Child._end(self, 0)
        # Its own session, so that Ctrl-C reaches only the supervisor, which stops things in order.
        # A file and not a pipe, so that it never blocks on a supervisor that is gone.
        with self._log.open("ab") as log:
            self._log_start = log.tell()
            options = {"stdin": subprocess.DEVNULL, "start_new_session": True, **options}
            try:
                self._process = subprocess.Popen(
                    command, env=env, cwd=cwd, stdout=log, stderr=log, **options
                )
            except (OSError, ValueError) as error:
                raise ReachError("start_failed", f"cannot start {self.name}: {error}") from None
        self._record = Record.write(self.state, self.kind, self.name, self._process.pid)

    async def _until(self, answers: Callable[[], Awaitable[bool]]) -> None:
        deadline = time.monotonic() + START_SECONDS
        while not await answers():
            if self.pid is None:
                raise self.failure()
            if time.monotonic() > deadline:
                await self.kill()
                raise self.failure(f"did not answer within {START_SECONDS} s")
            await asyncio.sleep(0.05)

    async def _end(self, grace: float) -> None:
        if (record := self._record) and (process := self._process):
            await record.end(grace)
            process.poll()
            record.erase(self.state)
            self._record = None
