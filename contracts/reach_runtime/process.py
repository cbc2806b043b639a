"""How a long-running process of ours is set up."""

import asyncio
import contextlib
import gc
import os
import signal
from pathlib import Path


def stop_signal() -> asyncio.Event:
    """Set on SIGTERM or Ctrl-C."""
    stop = asyncio.Event()
    for signal_number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(signal_number, stop.set)
    return stop


def report_health() -> None:
    """Touch REACH_HEALTH_FILE, whose age a container's probe reads. A failure fails the probe."""
    if path := os.environ.get("REACH_HEALTH_FILE"):
        with contextlib.suppress(OSError):
            Path(path).touch()


def collect_garbage_rarely() -> None:
    """A batch keeps thousands of objects alive for a moment; by default each is scanned in vain."""
    gc.freeze()
    gc.set_threshold(50_000)
