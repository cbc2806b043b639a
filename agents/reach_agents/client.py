"""Drive an installation: submit, watch, decide, configure."""

from typing import Any

from reach_agents.bulk import retry_all
from reach_agents.requests import Requests
from reach_contracts.payloads import Data
from reach_contracts.replays import Replay
from reach_contracts.tasks import Retried


class Client(Requests):
    """Use as `async with Client() as reach`. Calls made together travel together.

    A request outlasts restarts of the broker and of cores for `patience` seconds, then raises a
    retryable `ReachError`. It may still have been stored: repeat it with the same key.
    """

    async def retry_all(
        self, *, from_state: str | None = None, data: Data | None = None, **filters: Any
    ) -> Retried:
        """Retry each failed task that `tasks(**filters)` lists. A refusal stops no other."""
        return await retry_all(self, filters, from_state, data)

    async def replay(self, task_id: str, *, timeout: float = 60) -> Replay:
        """Rerun a task as a test against today's agents, and compare. Nothing real changes."""
        from reach_agents.rehearsal.replays import replay

        return await replay(self, task_id, timeout)
