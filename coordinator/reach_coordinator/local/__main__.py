"""The supervisor that `reach up --detach` leaves running."""

import asyncio
import sys
from pathlib import Path

import uvloop

from reach_runtime.startup import import_quickly


def main(project: Path, core_replicas: int, order: str) -> None:
    import_quickly()
    from reach_contracts.errors import ReachError
    from reach_coordinator.local import orders
    from reach_coordinator.local.running import supervise
    from reach_runtime.process import collect_garbage_rarely
    from reach_runtime.state_folder import StateFolder

    collect_garbage_rarely()
    first = orders.Order.model_validate_json(order)
    try:
        uvloop.run(supervise(project, core_replicas, asyncio.Event().wait, first))
    except ReachError as error:
        # If another supervisor won the folder, it answers the waiting commands.
        if error.code != "already_running":
            for waiting in orders.waiting(StateFolder(project)):
                orders.answer(waiting, error)
            sys.exit(f"error: {error.message}")


main(Path(sys.argv[1]), int(sys.argv[2]), sys.argv[3])
