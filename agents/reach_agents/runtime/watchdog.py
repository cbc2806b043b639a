"""Frees the event loop from a handler that blocks it, and with it every other step."""

import asyncio
import faulthandler
import signal
import threading
import time

_STALL_SECONDS = 2
_GRACE_SECONDS = 5


class Blocked(BaseException):
    """Not an `Exception`, so that a handler's own retry loop does not swallow it."""


class Watchdog:
    """Made on the loop's thread, which must be the main one. Another calls `check` each second."""

    def __init__(self, agent: str, limit: float) -> None:
        self._agent = agent
        self._limit = limit
        self._loop = asyncio.get_running_loop()
        self._turned = True  # whether the loop has come round since the last check
        self._task: object = None
        self._since = time.monotonic()
        signal.signal(signal.SIGUSR2, self._interrupt)

    @property
    def stalled(self) -> bool:
        return self._blocked_for() > _STALL_SECONDS

    def check(self) -> None:
        task = asyncio.current_task(self._loop)
        if self._turned or task is not self._task:
            self._turned, self._task, self._since = False, task, time.monotonic()
            self._loop.call_soon_threadsafe(setattr, self, "_turned", True)
            # For code that no signal reaches, or that holds the GIL: print the stacks, and exit.
            faulthandler.dump_traceback_later(self._limit + _GRACE_SECONDS, exit=True)
        elif self._blocked_for() > self._limit:
            signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGUSR2)

    def close(self) -> None:
        faulthandler.cancel_dump_traceback_later()

    def _blocked_for(self) -> float:
        return 0 if self._turned else time.monotonic() - self._since

    def _interrupt(self, *_: object) -> None:
        if self._blocked_for() > self._limit and asyncio.current_task(self._loop) is self._task:
            raise Blocked(
                f"the handler blocked the event loop for over {self._limit:g} s; make it a plain "
                f"`def`, use asyncio.to_thread, or raise agents.{self._agent}.max_block"
            )
