"""Making a config or a pause live on every core at once."""

import asyncio
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta

from pydantic import ValidationError

from reach_contracts.config import Config
from reach_contracts.config.scopes import shared_secrets, unknown_names
from reach_contracts.errors import ReachError, explain
from reach_contracts.payloads import Data
from reach_contracts.requests.operating import Apply, GetConfig, Pause
from reach_contracts.status import Applied
from reach_core.admin.in_flight import provide_for_work, warnings_about_calls
from reach_core.admin.readers import check_readers
from reach_core.connectors import Connectors
from reach_core.db.pool import Connection, Pool
from reach_core.domain.callers import Caller
from reach_core.domain.rules import CLOCK, EVERYTHING
from reach_core.queries.watchers import position_before
from reach_core.store.admission import wake_lines
from reach_core.store.audit import record_in
from reach_core.store.rulebook import RuleBook, lock_rules
from reach_runtime.statements import statements_beside

SQL = statements_beside(__file__)


class Configuration:
    def __init__(
        self,
        pool: Pool,
        rules: RuleBook,
        connectors: Connectors,
        on_logins_removed: Callable[[], None],
    ) -> None:
        self._pool = pool
        self._rules = rules
        self._connectors = connectors
        self._on_logins_removed = on_logins_removed

    async def show(self, _: GetConfig, __: Caller) -> object:
        return (await self._rules.fresh()).config.as_written()

    async def apply(self, request: Apply, caller: Caller) -> Applied:
        return await self.make_live(request, caller.label)

    async def make_live(self, request: Apply, by: str) -> Applied:
        new = await self._resolve(request.config)
        async with self._pool.acquire() as connection, connection.transaction():
            await connection.execute("SAVEPOINT trial")
            await lock_rules(connection)
            version, stored = await connection.fetchrow(SQL["latest"]) or (0, "{}")
            old = Config.model_validate_json(stored)
            moved, stranded = await provide_for_work(connection, old, new, request)
            moved += await warnings_about_calls(connection, old, new)
            changes = [*differences(old, new), *moved]
            if stranded:
                raise ReachError(
                    "in_use", "\n".join([*stranded, "The changes would be:", *changes])
                )
            if request.dry_run or not changes:
                await connection.execute("ROLLBACK TO trial")
                return Applied(version=version, changes=changes)
            text = new.model_dump_json(by_alias=True, exclude_unset=True)
            version = await connection.fetchval(SQL["store"], text, by)
            await record_in(connection, by, "apply", "reach.toml", changes=changes[:100])
            await connection.execute(
                SQL["forget_agents"], _resubscribing(old, new), list(new.agents)
            )
            await _start_backfills(connection, old, new)
            await wake_lines(connection, old, new)
        await self._rules.fresh()
        if old.agents.keys() - new.agents.keys() or old.operators.keys() - new.operators.keys():
            self._on_logins_removed()
        return Applied(version=version, changes=changes)

    async def pause(self, request: Pause, caller: Caller) -> list[str]:
        rules, agent = await self._rules.fresh(), request.agent
        if agent:
            rules.permissions.grants(agent)
        async with self._pool.acquire() as connection, connection.transaction():
            await lock_rules(connection)
            paused = set(await connection.fetchval(SQL["pauses"]))
            if request.paused:
                paused.add(agent or EVERYTHING)
            elif agent and EVERYTHING in paused:
                paused = {*rules.config.agents, CLOCK} - {agent}
            else:
                paused = paused - {agent} if agent else set()
            paused = paused if paused != {CLOCK} else set()
            await connection.execute(SQL["set_pauses"], list(paused))
            action = "pause" if request.paused else "resume"
            await record_in(connection, caller.label, action, agent or EVERYTHING)
        return sorted((await self._rules.fresh()).paused)

    async def _resolve(self, written: Data) -> Config:
        """Fill in what the tools declare about themselves, and check the whole again."""
        try:
            config = Config.model_validate(written)
            tools = await self._connectors.describe(config)
            await asyncio.to_thread(check_readers, config)
            for name, trigger in config.triggers.items():
                if trigger.tool in tools and tools[trigger.tool].effect != "read":
                    problem = f"{trigger.tool!r} is a write, and a watcher may only read"
                    raise ReachError("invalid_config", f"reach.toml: triggers.{name}: {problem}")
            config = Config.model_validate(config.model_copy(update={"tools": tools}).as_written())
        except ValidationError as error:
            raise ReachError("invalid_config", f"reach.toml: {explain(error)}") from None
        if faults := [*unknown_names(config), *shared_secrets(config)]:
            lines = (f"reach.toml: {where}: {what}" for where, what in faults[:20])
            raise ReachError("invalid_config", "\n".join(lines))
        return config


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


def _resubscribing(old: Config, new: Config) -> list[str]:
    """Agents whose code is about to change: until it says hello, they are owed all they may get."""
    return [
        name
        for name, was in old.agents.items()
        if not (now := new.agents.get(name))
        or (was.may_subscribe, was.run) != (now.may_subscribe, now.run)
    ]


async def _start_backfills(connection: Connection, old: Config, new: Config) -> None:
    for name in new.agents.keys() - old.agents.keys():
        if (since := new.agents[name].since) is not None:
            if not isinstance(since, datetime):
                since = datetime.now(UTC) - timedelta(seconds=since)
            position = await position_before(connection, since)
            live = new.agents[name].backfill_writes
            await connection.execute(SQL["backfill"], name, position, live)
