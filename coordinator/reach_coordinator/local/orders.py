"""How commands reach the one supervisor of a folder: a lock, and orders and replies as files.

Files, because a socket's path may be at most 107 bytes long.
"""

import asyncio
import contextlib
import fcntl
from collections.abc import AsyncIterator, Callable, Iterator
from pathlib import Path

from pydantic import BaseModel

from reach_contracts.errors import Failure, ReachError
from reach_contracts.names import new_id
from reach_runtime.state_folder import StateFolder, write_private


class Order(BaseModel):
    """Every order also makes the processes follow the live configuration."""

    apply: bool = False
    moves: dict[str, str] | None = None
    renames: dict[str, str] | None = None
    restart: str | None = None
    core_replicas: int | None = None


class Reply(BaseModel):
    failure: Failure | None


@contextlib.asynccontextmanager
async def in_charge(state: StateFolder) -> AsyncIterator[None]:
    """Be the only one who starts and stops this folder's processes."""
    state.create()
    with state.lock_file.open("a") as lock:
        for _ in range(10):  # `is_supervised` takes the lock for an instant
            with contextlib.suppress(BlockingIOError):
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            await asyncio.sleep(0.02)
        else:
            raise ReachError("already_running", "this project's stack is running: `reach down`")
        yield


def is_supervised(state: StateFolder) -> bool:
    try:
        with state.lock_file.open() as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except FileNotFoundError:
        return False
    except BlockingIOError:
        return True
    return False


@contextlib.contextmanager
def posted(state: StateFolder, order: Order) -> Iterator[Path]:
    path = state.run / f"{new_id()}.order"
    write_private(path, order.model_dump_json())
    try:
        yield path
    finally:
        path.unlink(missing_ok=True)
        path.with_suffix(".reply").unlink(missing_ok=True)


async def outcome(state: StateFolder, order: Path, starting: Callable[[], bool]) -> None:
    """Wait until the order is carried out. `starting` says if a supervisor is on its way."""
    reply = order.with_suffix(".reply")
    while (starting() or is_supervised(state)) and not reply.exists():
        await asyncio.sleep(0.03)
    if not reply.exists():
        raise ReachError("unavailable", "the stack stopped meanwhile; see `reach logs supervisor`")
    if failure := Reply.model_validate_json(reply.read_bytes()).failure:
        raise ReachError(failure.code, failure.message)


async def give(state: StateFolder, order: Order) -> None:
    with posted(state, order) as path:
        await outcome(state, path, lambda: False)


def waiting(state: StateFolder) -> dict[Path, Order]:
    orders = {}
    for path in sorted(state.run.glob("*.order")):
        with contextlib.suppress(FileNotFoundError):
            orders[path] = Order.model_validate_json(path.read_bytes())
    return orders


def answer(order: Path, error: ReachError | None) -> None:
    if order.exists():
        reply = Reply(failure=error.failure if error else None)
        write_private(order.with_suffix(".reply"), reply.model_dump_json())
        order.unlink(missing_ok=True)
