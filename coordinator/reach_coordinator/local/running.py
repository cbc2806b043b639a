"""A stack's life in the process that supervises it."""

import asyncio
import contextlib
import os
import signal
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from pathlib import Path
from typing import Any

import structlog

from reach_agents.project import load_config
from reach_contracts.errors import ReachError
from reach_coordinator.local import logs, orders
from reach_coordinator.local.access import Access
from reach_coordinator.local.children import Child
from reach_coordinator.local.environment import SERVER_SETTINGS
from reach_coordinator.local.outside import check_reachable, outside_servers
from reach_coordinator.local.records import Record, end_leftovers
from reach_coordinator.local.services import Services
from reach_coordinator.local.supervisor import Settings, Supervisor
from reach_runtime.state_folder import StateFolder

_LOG_FORMAT: list[structlog.typing.Processor] = [
    structlog.processors.add_log_level,
    structlog.processors.TimeStamper(fmt="iso"),
    structlog.processors.JSONRenderer(ensure_ascii=False),
]


@contextlib.asynccontextmanager
async def running_stack(
    folder: Path, core_replicas: int = 1, first: orders.Order | None = None
) -> AsyncIterator[None]:
    """Enter when the servers, cores and agents of a project are live; stop them all on exit.

    `first` has the moves and renames with which reach.toml is applied.
    If the project is deleted meanwhile, the task that entered is cancelled.
    """
    state = StateFolder(folder)
    load_config(state.project)
    async with contextlib.AsyncExitStack() as exits:
        await exits.enter_async_context(orders.in_charge(state))
        record = Record.write(state, "supervisor", "supervisor", os.getpid())
        exits.callback(record.erase, state)
        state.withdraw_addresses()
        await end_leftovers(state)
        settings, servers, access = await _choose_servers(state)

        log_file = logs.log_file(state, "supervisor", "supervisor").open("a", encoding="utf-8")
        log = structlog.wrap_logger(
            structlog.WriteLogger(exits.enter_context(log_file)), _LOG_FORMAT
        )
        supervisor = Supervisor(state, settings, servers, access, log)
        exits.push_async_callback(supervisor.stop)
        exits.callback(_withdraw, state, record)
        await exits.enter_async_context(_meanwhile(_tend(state, record, asyncio.current_task())))
        start = {"apply": True, "core_replicas": core_replicas}
        await supervisor.obey((first or orders.Order()).model_copy(update=start))
        await exits.enter_async_context(_meanwhile(_take_orders(state, supervisor)))
        yield


async def supervise(
    folder: Path,
    core_replicas: int,
    when_ready: Callable[[], Awaitable[object]],
    first: orders.Order | None = None,
) -> bool:
    """Run a stack until `when_ready` returns. False if Ctrl-C or `reach down` came first."""

    async def run() -> None:
        async with running_stack(folder, core_replicas, first):
            await when_ready()

    running = asyncio.create_task(run())
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        under_nohup = number == signal.SIGHUP and signal.getsignal(number) == signal.SIG_IGN
        if not under_nohup:
            asyncio.get_running_loop().add_signal_handler(number, _cancel_once, running)
    with contextlib.suppress(asyncio.CancelledError):
        await running
    return not running.cancelled()


async def _choose_servers(state: StateFolder) -> tuple[Settings, list[Child], Access]:
    if settings := outside_servers(state):
        await check_reachable(settings)
        return lambda: settings, [], Access.of(state)
    own = Services(state.project)
    await own.prepare()

    def own_settings() -> dict[str, str]:
        urls = (own.database_url, own.amqp_url, own.management_url)
        return dict(zip(SERVER_SETTINGS, urls, strict=True))

    return own_settings, [own.rabbitmq, own.postgres], own.access


async def _take_orders(state: StateFolder, supervisor: Supervisor) -> None:
    while True:
        for path, order in orders.waiting(state).items():
            refusal = None
            try:
                await supervisor.obey(order)
            except ReachError as error:
                refusal = error
            except OSError as error:
                refusal = ReachError("start_failed", str(error))
            orders.answer(path, refusal)
        await supervisor.follow_ports()
        await asyncio.sleep(0.1)


async def _tend(state: StateFolder, record: Record, host: asyncio.Task[Any] | None) -> None:
    while record.file(state).exists():
        with contextlib.suppress(OSError):
            logs.rotate(state)
        await asyncio.sleep(1)
    # With the records gone, no command could find these processes to stop them.
    if host:
        _cancel_once(host)


def _withdraw(state: StateFolder, record: Record) -> None:
    if record.file(state).exists():  # else the folder may be a new project's
        state.withdraw_addresses()


def _cancel_once(task: asyncio.Task[Any]) -> None:
    """A second Ctrl-C must not cut the clean-up short."""
    if not task.cancelling():
        task.cancel()


@contextlib.asynccontextmanager
async def _meanwhile(job: Coroutine[None, None, None]) -> AsyncIterator[None]:
    task = asyncio.create_task(job)
    try:
        yield
    finally:
        task.cancel()
        await asyncio.wait([task])
