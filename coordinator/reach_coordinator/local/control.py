"""Starting and stopping a stack from outside its supervisor."""

import asyncio
import subprocess

from reach_coordinator.local import orders
from reach_coordinator.local.environment import program
from reach_coordinator.local.logs import log_file
from reach_coordinator.local.records import GRACE_SECONDS, STOP_ORDER, end_leftovers, live_records
from reach_runtime.state_folder import StateFolder


async def start_detached(state: StateFolder, core_replicas: int, first: orders.Order) -> None:
    """Leave a supervisor running, and return when its stack is ready."""
    state.create()
    command = program(
        "reach_coordinator.local", state.project, core_replicas, first.model_dump_json()
    )
    with (
        orders.posted(state, orders.Order()) as ready,
        log_file(state, "supervisor", "supervisor").open("ab") as log,
    ):
        supervisor = subprocess.Popen(
            command,
            cwd=state.project,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
        try:
            await orders.outcome(state, ready, lambda: supervisor.poll() is None)
        except asyncio.CancelledError:
            supervisor.terminate()
            supervisor.wait()
            raise


async def stop(state: StateFolder) -> bool:
    """Stop all of a folder's processes, supervised or not. Returns whether there were any."""
    if not state.path.exists():
        return False
    records = live_records(state)
    for record in records:
        if record.kind == "supervisor":
            await record.end(GRACE_SECONDS * len(STOP_ORDER))
    async with orders.in_charge(state):
        state.withdraw_addresses()
        await end_leftovers(state)
    return bool(records)
