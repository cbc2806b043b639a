"""The log files of a stack: one for each name, bounded in size."""

import ctypes
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from reach_runtime.state_folder import StateFolder

MAX_LOG_BYTES = 5_000_000
_TAIL_LINES = 20
_COLLAPSE_RANGE = 0x08
_MARK_BYTES = 256
_TIME = re.compile(r"(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d:\d\d\.\d+)")


class Line(NamedTuple):
    time: str
    name: str
    text: str


def log_file(state: StateFolder, kind: str, name: str) -> Path:
    return state.logs / (f"agent.{name}.log" if kind == "agent" else f"{kind}.log")


def log_name(path: Path) -> str:
    return path.stem.removeprefix("agent.")


def text_since(path: Path, offset: int) -> str:
    """The last few lines written after `offset`."""
    lines = path.read_bytes()[offset:].decode(errors="replace").splitlines()
    return "\n".join(lines[-_TAIL_LINES:]) or "(nothing)"


def rotate(state: StateFolder) -> None:
    """Move each full log's lines to NAME.old. Writers keep their file, so it is cut in place."""
    for path in state.logs.glob("*.log"):
        if (status := path.stat()).st_size > MAX_LOG_BYTES:
            with path.open("r+b", buffering=0) as log, path.with_suffix(".old").open("wb") as old:
                whole_blocks = (status.st_size - 1) // status.st_blksize * status.st_blksize
                log.seek(max(status.st_size - MAX_LOG_BYTES, 0))
                log.readline()
                old.write(log.read(whole_blocks - log.tell()))
                old.flush()
                if not _cut_head(log.fileno(), whole_blocks):
                    shutil.copyfileobj(log, old)
                    log.truncate(0)


def _cut_head(descriptor: int, length: int) -> bool:
    """Unlike a copy and a truncation, it cannot miss a write. Only ext4 and XFS can do it."""
    fallocate = getattr(ctypes.CDLL(None), "fallocate", None)
    span = ctypes.c_int64(0), ctypes.c_int64(length)
    return fallocate is not None and fallocate(descriptor, _COLLAPSE_RANGE, *span) == 0


class LogReader:
    """Each `read` gives the lines written since the last one, merged by time."""

    def __init__(self, state: StateFolder, name: str | None = None) -> None:
        self._state = state
        self._name = name
        # How far each was read, and the bytes before that: if they differ, it has been cut.
        self._places: dict[Path, tuple[int, bytes]] = {}

    def skip_history(self) -> None:
        for path in self._files():
            self._unread(path)

    def read(self) -> list[Line]:
        lines = [line for path in self._files() for line in self._new_lines(path)]
        return sorted(lines, key=lambda line: line.time)

    def _files(self) -> list[Path]:
        return [
            path for path in self._state.logs.glob("*.log") if self._name in (None, log_name(path))
        ]

    def _unread(self, path: Path) -> bytes:
        offset, mark = self._places.get(path, (0, b""))
        with path.open("rb") as log:
            log.seek(max(offset - len(mark), 0))
            if not mark or log.read(len(mark)) != mark:
                log.seek(0)
            start, written = log.tell(), log.read()
        written = written[: written.rfind(b"\n") + 1]
        offset = start + len(written)
        if not start and (old := path.with_suffix(".old")).exists():
            written = old.read_bytes() + written
            written = written[: written.rfind(b"\n") + 1]
        if not start and mark:
            written = written.rpartition(mark)[2]
        self._places[path] = offset, (mark + written)[-_MARK_BYTES:]
        return written

    def _new_lines(self, path: Path) -> Iterator[Line]:
        time = ""
        for text in self._unread(path).decode(errors="replace").split("\n"):
            # A line with no time of its own, as in a traceback, stays behind the one before it.
            if found := _TIME.search(text):
                time = "T".join(found.groups())
            if text.strip():
                yield Line(time, log_name(path), text)
