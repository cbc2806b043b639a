"""Tools that run outside the core: two sound ones, three bad ones, and, as a program, a command."""

import asyncio
import contextlib
import http.client
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

SHOP = "RECEIVER"
LINGER_SECONDS = 0.3  # so that a crash next door would find a write unanswered


def stamp(ref: str, choice: int) -> None:
    _die_if_armed("before_write")
    _post("/stamp", ref, choice)
    _die_if_armed("after_write")
    time.sleep(LINGER_SECONDS)


async def seal(ref: str, choice: int) -> None:
    await asyncio.to_thread(_post, "/seal", ref, choice)
    await asyncio.sleep(LINGER_SECONDS)


def hang() -> None:
    time.sleep(60)


async def block() -> None:
    time.sleep(12)


def crash() -> None:
    time.sleep(LINGER_SECONDS / 2)
    os._exit(86)


def _post(path, ref, choice):
    with contextlib.closing(http.client.HTTPConnection(SHOP.removeprefix("http://"))) as shop:
        shop.request("POST", path, json.dumps({"ref": ref, "choice": choice}))
        if (status := shop.getresponse().status) != 200:
            raise RuntimeError(f"the shop answered {status}")


def _die_if_armed(point):
    """The launcher cannot reach in here, so a file arms it. Only one process can remove that."""
    with contextlib.suppress(FileNotFoundError):
        Path(f"{point}.armed").unlink()
        signal.raise_signal(signal.SIGKILL)


if __name__ == "__main__":
    _post("/script", sys.argv[1], int(sys.argv[2]))
    subprocess.Popen(["sleep", "15"])  # it holds our output open past the tool's timeout
