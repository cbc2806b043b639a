"""Ends the commands of a core that was killed, and so could not end them itself.

The warden is this file run as a program, on the standard library alone. It reads the process
groups that start and end, and kills what is left when its input closes.
"""

import contextlib
import os
import signal
import subprocess
import sys


class Warden:
    def __init__(self) -> None:
        self._groups: set[int] = set()
        self._process: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        """Unless it is running. In a session of its own, a signal to the core's group spares it."""
        if self._process and self._process.poll() is None:
            return
        self.close()
        self._process = subprocess.Popen(
            [sys.executable, "-IS", __file__],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            env={name: value for name, value in os.environ.items() if name == "LD_LIBRARY_PATH"},
            start_new_session=True,
        )
        for group in self._groups:
            self._tell(group)

    def watch(self, group: int) -> None:
        self.start()
        self._groups.add(group)
        self._tell(group)

    def release(self, group: int) -> None:
        self._groups.discard(group)
        self._tell(-group)

    def retire_if_idle(self) -> None:
        if self._process and not self._groups:
            self._process.kill()  # so as not to wait for one that is still starting
            self.close()

    def close(self) -> None:
        process, self._process = self._process, None
        if process:
            process.communicate()

    def _tell(self, change: int) -> None:
        if self._process and self._process.stdin:
            with contextlib.suppress(BrokenPipeError):  # the next `start` tells a new one
                self._process.stdin.write(b"%d\n" % change)


def _keep_watch() -> None:
    groups: set[int] = set()
    for change in map(int, sys.stdin):
        (groups.add if change > 0 else groups.discard)(abs(change))
    for group in groups:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(group, signal.SIGKILL)


if __name__ == "__main__":
    _keep_watch()
