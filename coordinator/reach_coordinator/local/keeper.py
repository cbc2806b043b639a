"""Keeps one process running."""

import asyncio
import contextlib
import signal
import time

from structlog.typing import FilteringBoundLogger

from reach_contracts.errors import ReachError
from reach_coordinator.local.children import Child

_FIRST_PAUSE_SECONDS = 0.1
_LONGEST_PAUSE_SECONDS = 10
# A handler may be what ends an agent. It takes several deaths to find, and other work waits.
_LONGEST_AGENT_PAUSE_SECONDS = 2
_STEADY_SECONDS = 3  # a process that served this long is not in a crash loop


class Keeper:
    def __init__(self, child: Child, log: FilteringBoundLogger) -> None:
        self.child = child
        self.started = False
        self.failure: ReachError | None = None
        self._log = log.bind(kind=child.kind, name=child.name)
        self._hurry = asyncio.Event()
        self._keeping = asyncio.create_task(self._keep())

    def forgive(self) -> None:
        """Forget the last failure and try again now: its cause may have been fixed."""
        if self.failure:
            self.failure = None
            self._hurry.set()

    async def stop(self) -> None:
        self._keeping.cancel()
        await asyncio.wait([self._keeping])
        # A server that is still booting may not hear a request to stop, and has nothing to lose.
        await (self.child.stop() if self.started else self.child.kill())
        self._log.info("stopped")

    async def _keep(self) -> None:
        is_agent = self.child.kind == "agent"
        longest = _LONGEST_AGENT_PAUSE_SECONDS if is_agent else _LONGEST_PAUSE_SECONDS
        pause = _FIRST_PAUSE_SECONDS
        while True:
            if await self._run_once() > _STEADY_SECONDS:
                pause = _FIRST_PAUSE_SECONDS
            self._log.warning("ended; restarting", code=self.child.exit_code, in_seconds=pause)
            self._hurry.clear()
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(pause):
                    await self._hurry.wait()
            pause = min(pause * 2, longest)

    async def _run_once(self) -> float:
        """Returns the seconds for which it served."""
        try:
            await self.child.start()
        except ReachError as error:
            self.failure = error
        except OSError as error:
            self.failure = ReachError("start_failed", f"cannot start {self.child.name}: {error}")
        else:
            return await self._watch()
        self._log.error("cannot start", error=self.failure.message)
        return 0

    async def _watch(self) -> float:
        self.started, began = True, time.monotonic()
        self._log.info("started", pid=self.child.pid)
        while self.child.pid:
            await asyncio.sleep(0.1)
        self.started = False
        if self.child.exit_code != -signal.SIGKILL:  # which is never the program's own doing
            self.failure = self.child.failure()
        return time.monotonic() - began
