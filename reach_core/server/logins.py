"""Each agent's and operator's own broker user.

A password is derived from the core's broker password and a stored salt, so it can be handed out
again although PostgreSQL keeps only its hash.
"""

import hmac

from reach_bus.topology import Broker
from reach_bus.users import BrokerUsers, password_hash
from reach_contracts.errors import ReachError, suggest
from reach_contracts.names import new_id
from reach_contracts.requests.operating import Credentials
from reach_contracts.status import Login
from reach_core.db.pool import Pool
from reach_core.domain.callers import Caller
from reach_core.store.audit import record_in
from reach_core.store.rulebook import RuleBook
from reach_runtime.statements import statements_beside

SQL = statements_beside(__file__)


class Logins:
    def __init__(self, pool: Pool, rules: RuleBook, broker: Broker, users: BrokerUsers) -> None:
        self._pool = pool
        self._rules = rules
        self._broker = broker
        self._users = users
        self.stale = True

    async def credentials(self, request: Credentials, caller: Caller) -> Login:
        rules = await self._rules.fresh()
        username = rules.username(request.kind, request.name)
        if username not in rules.identities:
            hint = suggest(request.name, getattr(rules.config, f"{request.kind}s"))
            raise ReachError(
                "not_found", f"the live config has no {request.kind} {request.name!r}; {hint}"
            )
        if (
            request.rotation
            and rules.identities[username].name == caller.name
            and request.kind == "operator"
        ):
            raise ReachError(
                "denied",
                "rotating your own login would cut you off before the answer; use another admin's",
            )
        salt = await self._pool.fetchval(SQL["salt"], username, new_id(), request.rotation)
        secret = hmac.new(self._broker.password.encode(), f"{username} {salt}".encode(), "sha256")
        password = secret.hexdigest()[:40]
        hashed = password_hash(password, bytes.fromhex(salt[-8:]))
        await self._pool.execute(SQL["set_hash"], username, salt, hashed)
        if request.rotation:
            await record_in(self._pool, caller.label, "rotate_login", request.name, of=request.kind)
        await self.reconcile()
        return Login(username=username, password=password)

    def mark_stale(self) -> None:
        self.stale = True

    async def reconcile(self) -> None:
        """Make the broker's users those of the live config, as after it came back empty."""
        self.stale = False
        try:
            async with self._pool.acquire() as connection, connection.transaction():
                await connection.execute(SQL["one_core_at_a_time"])
                version = await connection.fetchval(SQL["rules_version"])
                rules = await self._rules.at_least(version, connection)
                rows = await connection.fetch(SQL["keep_only"], list(rules.identities))
                await self._users.reconcile({row[0]: row[1] for row in rows})
        except BaseException:
            self.stale = True
            raise
