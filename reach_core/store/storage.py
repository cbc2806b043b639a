"""Loads a unit and saves what changed in it, with one statement for each table.

The lock order is: names, tasks by id, calls without a task by id, their rows, spending,
then `head`.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import fields
from functools import cache
from itertools import accumulate
from operator import attrgetter
from typing import Any, TypeVar

from reach_core.db.pool import Connection
from reach_core.db.queries import queries_beside
from reach_core.store.records import (
    FinishedCall,
    Item,
    Name,
    OpenCall,
    Row,
    Spending,
    Step,
    TaskRow,
    Timer,
)
from reach_core.store.unit import Change, Unit

SQL = queries_beside(__file__)
RowT = TypeVar("RowT", bound=Row)


class Storage:
    def __init__(self, connection: Connection, unit: Unit) -> None:
        self._connection = connection
        self._unit = unit
        self._steps: list[Step] = []
        self._timers: list[Timer] = []
        self._open_calls: list[OpenCall] = []

    async def load(self, changes: list[Change]) -> None:
        await self._load_tasks(changes)
        for change in changes:
            if change.prepare:
                change.prepare(self._unit, change)
        await self._load_calls(changes)
        await self._load_extras(changes)
        await self._load_spending(changes)

    async def save(self) -> None:
        unit = self._unit
        tasks = unit.tasks.values()
        await self._upsert("tasks", tasks)
        await self._run("insert_names", unit.new_names)
        await self._replace("steps", self._steps, [s for task in tasks for s in task.steps])
        await self._replace("timers", self._timers, [t for task in tasks for t in task.timers])
        await self._run("insert_timers", [_values(timer) for timer in unit.mail])
        await self._run("post_to_children", [_values(timer) for timer in unit.mail_to_children])
        await self._replace("open_calls", self._open_calls, unit.open_calls.values())
        await self._upsert("calls", unit.finished_calls.values())
        await self._upsert("items", unit.items.values())
        await self._upsert("spending", unit.spending.values())
        await self._run("lapse_calls", [_values(step) for step in unit.lapsed])

    async def _load_tasks(self, changes: list[Change]) -> None:
        unit = self._unit
        ids = [change.task_id for change in changes if change.task_id]
        whole = [change.task_id for change in changes if change.task_id and change.whole]
        if names := [name for change in changes for name in change.names]:
            await self._run("lock_keys", names)
            for record in await self._connection.fetch(SQL["find_names"], names):
                name = Name(*record)
                unit.names.setdefault(name.name, []).append(name)
                ids.append(name.task_id)
                whole.append(name.task_id)
        unit.tasks = {row.id: row for row in await self._fetch(TaskRow, "lock_tasks", ids, whole)}
        # A statement of its own: the one that waited for the locks sees older steps.
        self._steps = await self._fetch(Step, "lock_steps", list(unit.tasks))
        for step in self._steps:
            unit.tasks[step.task_id].steps.append(step)
            unit.agents_to_serve.add(step.agent)

    async def _load_calls(self, changes: list[Change]) -> None:
        unit = self._unit
        lone = [_lineage(c.call_ids[0])[0] for c in changes if c.call_ids and not c.task_id]
        await self._run("lock_keys", lone)
        ids = [each for c in changes for call_id in c.call_ids for each in _lineage(call_id)]
        wanted = {change.task_id for change in changes if change.journal}
        for task in unit.tasks.values():
            task.journal = task.background or task.id in wanted or not task.has_calls
        journals = [task.id for task in unit.tasks.values() if task.journal and task.has_calls]

        found = await self._fetch(OpenCall, "lock_calls_by_id", ids)
        found += await self._fetch(OpenCall, "lock_calls_by_task", journals)
        unit.open_calls = {call.id: call for call in found}
        self._open_calls = list(unit.open_calls.values())
        for call in self._open_calls:
            if call.task_id:
                unit.tasks[call.task_id].calls.append(call)

        ids = [call_id for call_id in ids if call_id not in unit.open_calls]
        writes = await self._fetch(FinishedCall, "writes_by_task", journals)
        whole = await self._fetch(FinishedCall, "finished_calls_by_id", ids)
        unit.finished_calls = {call.id: call for call in writes + whole}
        for write in writes:
            unit.tasks[write.task_id or ""].writes.append(unit.finished_calls[write.id])
        memos = list({change.memo for change in changes if change.memo})
        unit.memos = {c.memo or "": c for c in await self._fetch(FinishedCall, "memos", memos)}

    async def _load_extras(self, changes: list[Change]) -> None:
        unit = self._unit
        whole = {change.task_id for change in changes if change.whole}
        ids = [task.id for task in unit.tasks.values() if task.has_extras or task.id in whole]
        self._timers = await self._fetch(Timer, "timers_by_task", ids)
        for timer in self._timers:
            unit.tasks[timer.task_id].timers.append(timer)
        endings = Counter(timer.task_id for timer in self._timers if timer.kind == "child_ended")
        parents = [each for each, count in endings.items() if count >= unit.tasks[each].children]
        for child in await self._fetch(TaskRow, "latest_children", parents):
            unit.tasks[child.parent_id or ""].ended_children.append(child)
        item_ids = [change.item_id for change in changes if change.item_id]
        item_ids += [call.item_id for call in self._open_calls if call.item_id]
        found = await self._fetch(Item, "open_items_by_task", ids)
        found += await self._fetch(Item, "items_by_id", item_ids)
        unit.items = {item.id: item for item in found}
        for item in unit.items.values():
            if item.task_id and not item.closed_at:
                unit.tasks[item.task_id].items.append(item)

    async def _load_spending(self, changes: list[Change]) -> None:
        spenders = {change.spender for change in changes}
        spenders |= {call.agent for call in self._open_calls if call.tokens or call.money}
        agents = self._unit.rules.config.agents
        budgeted = sorted(name for name in agents.keys() & spenders if name and agents[name].budget)
        rows = await self._fetch(Spending, "lock_spending", budgeted)
        self._unit.spending = {row.agent: row for row in rows}

    async def _fetch(self, kind: type[RowT], query: str, *keys: Sequence[str]) -> list[RowT]:
        if not keys[0]:
            return []
        records = await self._connection.fetch(SQL[query], *keys)
        return [kind(*record[:-1], loaded=record) for record in records]

    async def _upsert(self, table: str, rows: Iterable[Row]) -> None:
        new, changed, addresses = [], [], []
        for row in rows:
            values = _values(row)
            if row.loaded is None:
                new.append(values)
            elif values != row.loaded[:-1]:
                changed.append(values)
                addresses.append(row.loaded[-1])
        await self._run(f"update_{table}", changed, addresses)  # first: it may free an id
        await self._run(f"insert_{table}", new)

    async def _replace(self, table: str, before: Iterable[Row], after: Iterable[Row]) -> None:
        """For queue tables: a changed row is deleted and inserted, as PostgreSQL would anyway."""
        stale, fresh = set(before), []
        for row in after:
            values = _values(row)
            if row.loaded is not None and values == row.loaded[:-1]:
                stale.remove(row)
            else:
                fresh.append(values)
        await self._run(f"delete_{table}", [row.loaded[-1] for row in stale])
        await self._run(f"insert_{table}", fresh)

    async def _run(self, query: str, *arrays: Sequence[object]) -> None:
        if arrays[0]:
            await self._connection.execute(SQL[query], *arrays)


def _lineage(call_id: str) -> list[str]:
    return list(accumulate(call_id.split("~"), "{}~{}".format))


def _values(row: Any) -> Any:
    return _columns(row.__class__)(row)


@cache
def _columns(kind: Any) -> "attrgetter[Any]":
    return attrgetter(*(column.name for column in fields(kind) if not column.kw_only))
