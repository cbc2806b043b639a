"""Tokens for one task's output. They are signed and not stored, so making one costs no write."""

import hmac
import math
import time
from datetime import UTC, datetime

from reach_contracts.errors import ReachError
from reach_contracts.output import TaskToken
from reach_contracts.requests.streaming import CreateTaskToken, ReadOutput
from reach_core.db.pool import Pool
from reach_core.domain.callers import Caller
from reach_core.domain.unit import no_such_task
from reach_core.queries import watchers
from reach_core.queries.followers import Followers
from reach_core.store.rulebook import RuleBook


class TaskTokens:
    """`secret` is one that every core has and no client does."""

    def __init__(self, pool: Pool, rules: RuleBook, secret: str, followers: Followers) -> None:
        self._pool = pool
        self._rules = rules
        self._secret = secret.encode()
        self._followers = followers

    async def create(self, request: CreateTaskToken, _: Caller) -> TaskToken:
        if not await self._pool.fetchval(watchers.SQL["exists"], request.task_id):
            raise no_such_task(request.task_id)
        expiry = math.ceil(time.time() + request.expires)
        return TaskToken(
            task_id=request.task_id,
            token=self._signed(request.task_id, str(expiry)),
            expires_at=datetime.fromtimestamp(expiry, UTC),
        )

    def follow(self, request: ReadOutput, caller: Caller) -> object:
        if request.token is not None:
            expiry = request.token.partition(".")[0]
            good = self._signed(request.task_id, expiry)
            if not hmac.compare_digest(request.token.encode(), good.encode()):
                raise ReachError("unauthorized", "this is not a token for this task")
            if int(expiry) <= time.time():
                raise ReachError("unauthorized", "the task's token has expired; get a new one")
        return self._followers.add(request, caller)

    def _signed(self, task_id: str, expiry: str) -> str:
        # The installation's id is random, which a broker's password may not be.
        claim = f"output\n{self._rules.current.installation}\n{task_id}\n{expiry}"
        signature = hmac.new(self._secret, claim.encode(), "sha256")
        return f"{expiry}.{signature.hexdigest()[:40]}"
