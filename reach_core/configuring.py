"""Changing the rules while everything runs."""

from collections.abc import Iterator

from pydantic import ValidationError

from reach_contracts.config import Config
from reach_contracts.errors import ReachError, explain
from reach_contracts.names import topics_overlap
from reach_contracts.payloads import Data
from reach_contracts.requests.operating import Apply, GetConfig
from reach_contracts.requests.working import Hello, Welcome
from reach_contracts.status import Applied
from reach_core.callers import Caller
from reach_core.connectors import Connectors
from reach_core.db.pool import Connection, Pool
from reach_core.db.queries import queries_beside
from reach_core.logins import Logins
from reach_core.rules import RuleBook, lock_rules

SQL = queries_beside(__file__)


class Configuring:
    def __init__(self, pool: Pool, rules: RuleBook, connectors: Connectors, logins: Logins) -> None:
        self._pool = pool
        self._rules = rules
        self._connectors = connectors
        self._logins = logins

    async def show(self, _: GetConfig, __: Caller) -> object:
        return _as_written((await self._rules.fresh()).config)

    async def apply(self, request: Apply, caller: Caller) -> Applied:
        return await self.make_live(request.config, caller.label, dry_run=request.dry_run)

    async def make_live(self, written: Data, by: str, *, dry_run: bool = False) -> Applied:
        new = await self._resolve(written)
        async with self._pool.acquire() as connection, connection.transaction():
            if not dry_run:
                await lock_rules(connection)
            version, stored = await connection.fetchrow(SQL["latest"]) or (0, "{}")
            old = Config.model_validate_json(stored)
            changes = list(differences(old, new))
            await _refuse_to_strand_work(connection, old, new)
            if changes and not dry_run:
                text = new.model_dump_json(by_alias=True, exclude_unset=True)
                version = await connection.fetchval(SQL["store"], text, by)
                await connection.execute(SQL["audit"], by, version, changes)
                await connection.execute(SQL["forget_subscriptions"], _resubscribing(old, new))
        await self._rules.fresh()
        if old.agents.keys() - new.agents.keys() or old.operators.keys() - new.operators.keys():
            self._logins.stale = True
        return Applied(version=version, changes=changes)

    async def hello(self, request: Hello, caller: Caller) -> Welcome:
        if request.agent != caller.name:
            raise ReachError(
                "wrong_login",
                f"the code is agent {request.agent!r}, but it logged in as {caller.name!r}; "
                "make Agent(NAME) match [agents.NAME] in reach.toml",
            )
        rules = await self._rules.fresh()
        if rules.subscriptions.get(caller.name) != request.patterns:
            async with self._pool.acquire() as connection, connection.transaction():
                await lock_rules(connection)
                await connection.execute(SQL["subscribe"], caller.name, request.patterns)
        granted = rules.permissions.grants(caller.name).may_subscribe
        return Welcome(
            ungranted=[
                p for p in request.patterns if not any(topics_overlap(p, g) for g in granted)
            ]
        )

    async def _resolve(self, written: Data) -> Config:
        """Fill in what the tools declare about themselves, and check the whole again."""
        try:
            config = Config.model_validate(written)
            tools = await self._connectors.describe(config)
            return Config.model_validate(_as_written(config.model_copy(update={"tools": tools})))
        except ValidationError as error:
            raise ReachError("invalid_config", f"reach.toml: {explain(error)}") from None


def differences(old: Config, new: Config) -> Iterator[str]:
    before, after = old.model_dump(by_alias=True), new.model_dump(by_alias=True)
    for section, entries in after.items():
        for name in before[section] | entries:
            was, now = before[section].get(name), entries.get(name)
            if was == now:
                continue
            if isinstance(was, dict) and isinstance(now, dict):
                keys = ", ".join(key for key in was | now if was.get(key) != now.get(key))
                yield f"change {section}.{name}: {keys}"
            else:
                verb = "add" if was is None else "remove" if now is None else "change"
                yield f"{verb} {section}.{name}"


def _as_written(config: Config) -> Data:
    return config.model_dump(mode="json", by_alias=True, exclude_unset=True)


def _resubscribing(old: Config, new: Config) -> list[str]:
    """Agents whose code is about to change: until it says hello, they are owed all they may get."""
    return [
        name
        for name, was in old.agents.items()
        if not (now := new.agents.get(name))
        or (was.may_subscribe, was.run) != (now.may_subscribe, now.run)
    ]


async def _refuse_to_strand_work(connection: Connection, old: Config, new: Config) -> None:
    def open_states(config: Config) -> set[str]:
        return {
            event_type
            for event_type, (name, state) in config.state_events.items()
            if config.workflows[name].moves_from(state)
        }

    stranded = []
    if states := list(open_states(old) - open_states(new)):
        for state, count in await connection.fetch(SQL["tasks_in"], states):
            stranded.append(f"{count} tasks are in {state}, which would be removed or made final")
    if agents := list(old.agents.keys() - new.agents.keys()):
        for agent, count in await connection.fetch(SQL["steps_of"], agents):
            stranded.append(f"agent {agent!r} would be removed with {count} open steps")
    if stranded:
        raise ReachError("in_use", f"{'; '.join(stranded)}; let them finish or cancel them first")
