"""A file for each process of a stack, so that any later command can find it and end it."""

import asyncio
import contextlib
import os
import signal
import time
from pathlib import Path
from typing import Literal, Self

import psutil
from pydantic import BaseModel

from reach_runtime.state_folder import StateFolder, write_private

Kind = Literal["supervisor", "agent", "http", "core", "postgres", "rabbitmq", "epmd"]

# Each group needs the later ones in order to drain.
STOP_ORDER: tuple[tuple[Kind, ...], ...] = (
    ("agent",),
    ("http",),
    ("core",),
    ("postgres", "rabbitmq"),
    ("epmd",),
)
GRACE_SECONDS = 40


class Record(BaseModel):
    kind: Kind
    name: str
    pid: int
    started: float  # tells the process from a later one with its pid
    folder_inode: int  # tells the project from a copy of it

    @classmethod
    def write(cls, state: StateFolder, kind: Kind, name: str, pid: int) -> Self:
        started, inode = _start_time(psutil.Process(pid)), state.path.stat().st_ino
        record = cls(kind=kind, name=name, pid=pid, started=started, folder_inode=inode)
        write_private(record.file(state), record.model_dump_json())
        return record

    def file(self, state: StateFolder) -> Path:
        return state.run / f"{self.pid}.process"

    def erase(self, state: StateFolder) -> None:
        self.file(state).unlink(missing_ok=True)

    @property
    def alive(self) -> bool:
        try:
            process = psutil.Process(self.pid)
            return abs(_start_time(process) - self.started) < 0.02 and _runs(process)
        except psutil.Error:
            return False

    async def end(self, grace: float = GRACE_SECONDS) -> None:
        """Ask the process to stop; after `grace` seconds, kill it and all that it started."""
        with contextlib.suppress(psutil.NoSuchProcess, ProcessLookupError):
            if not self.alive:
                return
            process = psutil.Process(self.pid)
            family = [process, *process.children(recursive=True)]
            if grace:
                # On SIGTERM PostgreSQL would wait for every client to leave.
                os.kill(self.pid, signal.SIGINT if self.kind == "postgres" else signal.SIGTERM)
                process.resume()  # a suspended process would not hear
                await _until_gone([process], grace)
            # What a supervisor started has its own record, and is ended in order.
            await _kill([process] if self.kind == "supervisor" else family)


def live_records(state: StateFolder) -> list[Record]:
    records = []
    for path in state.run.glob("*.process"):
        with contextlib.suppress(FileNotFoundError):
            record = Record.model_validate_json(path.read_bytes())
            if record.alive and record.folder_inode == state.path.stat().st_ino:
                records.append(record)
    return sorted(records, key=lambda record: (record.kind, record.name, record.started))


async def end_leftovers(state: StateFolder) -> None:
    """End whatever an earlier supervisor of this folder left running."""
    records = live_records(state)
    for kinds in STOP_ORDER:
        await asyncio.gather(*(record.end() for record in records if record.kind in kinds))
    supervisors = {str(record.pid) for record in records if record.kind == "supervisor"}
    for path in state.run.glob("*.process"):
        if path.stem not in supervisors:
            path.unlink(missing_ok=True)


async def _kill(processes: list[psutil.Process]) -> None:
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()
    await _until_gone(processes, GRACE_SECONDS)


async def _until_gone(processes: list[psutil.Process], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while any(map(_runs, processes)) and time.monotonic() < deadline:
        await asyncio.sleep(0.02)


def _runs(process: psutil.Process) -> bool:
    try:
        # A process shows as a zombie while its other threads, which hold its ports, still end.
        return process.is_running() and (
            process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1
        )
    except psutil.NoSuchProcess:
        return False


def _start_time(process: psutil.Process) -> float:
    """Linux counts from boot, and its boot time moves whenever the clock is set."""
    return process.create_time() - (psutil.boot_time() if psutil.LINUX else 0)
