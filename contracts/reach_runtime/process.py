"""How a long-running process of ours is set up."""

import asyncio
import contextlib
import gc
import os
import resource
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


def allow_many_connections() -> None:
    """Shells allow 1,024 open files, and a core may have more calls than that in flight."""
    allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    with contextlib.suppress(ValueError):  # macOS may grant less than it states
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(allowed, min(most, 1 << 16)), most))
