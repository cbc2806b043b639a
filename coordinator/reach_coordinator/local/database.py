"""A project's database, for work that must be done before any core starts."""

import contextlib
from collections.abc import AsyncIterator

from reach_agents.project import database_url, find_project
from reach_contracts.errors import ReachError
from reach_coordinator.local import orders
from reach_coordinator.local.outside import outside_servers
from reach_coordinator.local.postgres import data_folder
from reach_coordinator.local.services import Services
from reach_runtime.state_folder import StateFolder


@contextlib.asynccontextmanager
async def running_database() -> AsyncIterator[str]:
    """Its URL. If it is a stopped local stack's, PostgreSQL alone runs meanwhile."""
    if not (state := _stopped_stack()):
        yield database_url()
        return
    async with orders.in_charge(state):
        await (services := Services(state.project)).prepare()
        try:
            await services.postgres.start()
            yield services.database_url
        finally:
            await services.postgres.stop()


def _stopped_stack() -> StateFolder | None:
    with contextlib.suppress(ReachError):  # no project, or only a database of the user's
        state = StateFolder(find_project())
        has_run = data_folder(state).exists()
        if has_run and not outside_servers(state) and not orders.is_supervised(state):
            return state
    return None
