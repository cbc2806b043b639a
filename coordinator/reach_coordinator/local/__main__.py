"""The supervisor that `reach up --detach` leaves running."""

import asyncio
import sys
from pathlib import Path

import uvloop

from reach_contracts.errors import ReachError
from reach_coordinator.local import orders
from reach_coordinator.local.running import supervise
from reach_runtime.state_folder import StateFolder

project, core_replicas = Path(sys.argv[1]), int(sys.argv[2])
first = orders.Order.model_validate_json(sys.argv[3])
try:
    uvloop.run(supervise(project, core_replicas, asyncio.Event().wait, first))
except ReachError as error:
    # If another supervisor won the folder, it answers the waiting commands.
    if error.code != "already_running":
        for order in orders.waiting(StateFolder(project)):
            orders.answer(order, error)
        sys.exit(f"error: {error.message}")
