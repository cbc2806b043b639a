"""The parent of a core's tool processes.

It imports what they all need, once, so that each is forked in milliseconds and shares that memory.
It runs no user's code, so nothing keeps it from killing them when the core's end of its socket
closes, as that does even on SIGKILL.
"""

import contextlib
import gc
import os
import select
import signal
import socket
import sys

from reach_core.connectors.python import wire
from reach_runtime.startup import import_quickly


def main() -> None:
    core = socket.socket(fileno=int(sys.argv[1]))
    os.set_inheritable(core.fileno(), False)
    sys.path += [each for each in sys.argv[2:] if each not in sys.path]
    usual = gc.get_threshold()
    import_quickly()
    from reach_core.connectors.python import host

    gc.freeze()  # or a collection in a child would copy every page
    gc.set_threshold(*usual)  # a tool's garbage counts towards its `max_memory_mb`
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: None)  # a core that is told to stop still needs its tools
    if born := _Nursery(core).serve():
        host.main(*born)


class _Nursery:
    def __init__(self, core: socket.socket) -> None:
        self._core = core
        self._children: dict[int, socket.socket] = {}
        self._woken, self._alarm = socket.socketpair()
        self._alarm.setblocking(False)
        signal.set_wakeup_fd(self._alarm.fileno())
        signal.signal(signal.SIGCHLD, lambda *_: None)

    def serve(self) -> tuple[socket.socket, int] | None:
        """Returns a socket and a file of marks in each child, and nothing once the core is gone."""
        while True:
            if self._woken in select.select([self._core, self._woken], [], [])[0]:
                self._woken.recv(4096)
                self._reap()
                continue
            if not (files := socket.recv_fds(self._core, 1, 2)[1]):
                break
            link, marks = socket.socket(fileno=files[0]), files[1]
            link.set_inheritable(False)
            if not (pid := os.fork()):
                self._leave()
                return link, marks
            os.close(marks)
            self._children[pid] = link
        for pid in self._children:
            wire.kill(pid)
        for pid in self._children:
            os.waitpid(pid, 0)
        return None

    def _reap(self) -> None:
        while self._children and (ended := os.waitpid(-1, os.WNOHANG))[0]:
            news = wire.line("ended", 0, os.waitstatus_to_exitcode(ended[1]))
            with self._children.pop(ended[0]) as link, contextlib.suppress(OSError):
                link.send(wire.BREAK + news, socket.MSG_DONTWAIT)

    def _leave(self) -> None:
        os.setpgid(0, 0)
        signal.set_wakeup_fd(-1)
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        for each in (self._core, self._woken, self._alarm, *self._children.values()):
            each.close()


if __name__ == "__main__":
    main()
