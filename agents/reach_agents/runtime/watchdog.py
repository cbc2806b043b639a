"""Frees the event loop from a handler that blocks it, and with it every other step."""

import asyncio
import faulthandler
import signal
import threading
import time

_STALL_SECONDS = 2
_GRACE_SECONDS = 5
_TICK_SECONDS = 0.1  # of CPU time


class Blocked(BaseException):
    """Not an `Exception`, so that a handler's own retry loop does not swallow it."""


class Watchdog:
    """Made on the loop's thread, which must be the main one. Another calls `check` each second."""

    def __init__(self, agent: str, limit: float, lease: float) -> None:
        self._agent = agent
        self._limit = limit
        self._lease = lease
        self._wary_of: set[object] = set()
        self._fuse = threading.Lock()
        self._loop = asyncio.get_running_loop()
        self._turned = True  # whether the loop has come round since the last check
        self._task: object = None
        self._since = time.monotonic()
        signal.signal(signal.SIGUSR2, self._interrupt)
        signal.signal(signal.SIGVTALRM, self._share_the_gil)
        signal.siginterrupt(signal.SIGVTALRM, False)
        signal.setitimer(signal.ITIMER_VIRTUAL, _TICK_SECONDS, _TICK_SECONDS)

    @property
    def stalled(self) -> bool:
        return self._blocked_for() > _STALL_SECONDS

    def check(self) -> None:
        task = asyncio.current_task(self._loop)
        if self._turned or task is not self._task:
            self._turned, self._task, self._since = False, task, time.monotonic()
            self._loop.call_soon_threadsafe(setattr, self, "_turned", True)
        elif self._blocked_for() > self._limit:
            signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGUSR2)
        self._light_fuse()

    def beware(self, run: object) -> None:
        """Its step has been in a crash, and may be about to freeze this process as well."""
        self._wary_of.add(run)
        self._light_fuse()

    def forget(self, run: object) -> None:
        self._wary_of.discard(run)

    def close(self) -> None:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        faulthandler.cancel_dump_traceback_later()

    def _light_fuse(self) -> None:
        """For code that no signal reaches, or that holds the GIL: print the stacks, and exit."""
        left = self._limit - self._blocked_for()
        # After a lease with no check, and so no heartbeat, the steps are lost anyway. The first
        # time it gets longer, since what it was loading may then be at hand for the rerun.
        left = min(left, self._lease) if self._wary_of else left
        with self._fuse:
            faulthandler.dump_traceback_later(max(left + _GRACE_SECONDS, 0.1), exit=True)

    def _share_the_gil(self, *_: object) -> None:
        """A regular expression or a huge sum lets in signals, but not the thread that checks."""
        if time.monotonic() - self._since > _STALL_SECONDS:
            time.sleep(_TICK_SECONDS / 10)

    def _blocked_for(self) -> float:
        return 0 if self._turned else time.monotonic() - self._since

    def _interrupt(self, *_: object) -> None:
        if self._blocked_for() > self._limit and asyncio.current_task(self._loop) is self._task:
            raise Blocked(
                f"the handler blocked the event loop for over {self._limit:g} s; make it a plain "
                f"`def`, use asyncio.to_thread, or raise agents.{self._agent}.max_block"
            )
