"""The log files of a stack: one for each name, bounded in size."""

import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from reach_runtime.state_folder import StateFolder

MAX_LOG_BYTES = 5_000_000
_TAIL_LINES = 20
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
    """Move the end of each full log to NAME.old. Writers keep their file, so it is cut in place."""
    for path in state.logs.glob("*.log"):
        if path.stat().st_size > MAX_LOG_BYTES:
            with path.open("r+b") as log, path.with_suffix(".old").open("wb") as old:
                log.seek(-MAX_LOG_BYTES, os.SEEK_END)
                log.readline()
                shutil.copyfileobj(log, old)
                log.truncate(0)


class LogReader:
    """Each `read` gives the lines written since the last one, merged by time."""

    def __init__(self, state: StateFolder, name: str | None = None) -> None:
        self._state = state
        self._name = name
        self._offsets: dict[Path, int] = {}

    def skip_history(self) -> None:
        self._offsets = {path: path.stat().st_size for path in self._files()}

    def read(self) -> list[Line]:
        lines = [line for path in self._files() for line in self._new_lines(path)]
        return sorted(lines, key=lambda line: line.time)

    def _files(self) -> list[Path]:
        return [
            path for path in self._state.logs.glob("*.log") if self._name in (None, log_name(path))
        ]

    def _new_lines(self, path: Path) -> Iterator[Line]:
        old = path.with_suffix(".old")
        earlier = old.read_bytes() if path not in self._offsets and old.exists() else b""
        offset = self._offsets.get(path, 0)
        with path.open("rb") as log:
            offset = log.seek(offset if offset <= path.stat().st_size else 0)
            written = log.read()
        whole_lines = written[: written.rfind(b"\n") + 1]
        self._offsets[path] = offset + len(whole_lines)
        time = ""
        for text in (earlier + whole_lines).decode(errors="replace").split("\n"):
            # A line with no time of its own, as in a traceback, stays behind the one before it.
            if found := _TIME.search(text):
                time = "T".join(found.groups())
            if text.strip():
                yield Line(time, log_name(path), text)
