"""Loads a unit and saves what changed in it.

The lock order is: names, tasks by id, calls without a task by id, their rows, spending,
then `head`.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from itertools import accumulate
from typing import get_args

from reach_core.db.pool import Connection
from reach_core.db.together import Statement, Write, read_together, write_together
from reach_core.domain import causes
from reach_core.domain.batch import decide
from reach_core.domain.retries import forerunners_of
from reach_core.domain.rows import (
    FinishedCall,
    Item,
    Name,
    NotLoaded,
    OpenCall,
    Row,
    Spending,
    Step,
    TaskRow,
    Timer,
)
from reach_core.domain.tasks import crowding
from reach_core.domain.timer_kinds import TimerKind
from reach_core.domain.traffic import Standings, standings, traffic_between
from reach_core.domain.unit import Change, Unit
from reach_core.store import log
from reach_core.store.columns import columns_of
from reach_core.store.pasts import load_pasts
from reach_core.store.spending import load_spending
from reach_core.store.tables import (
    RowT,
    fetch_rows,
    records_of,
    replaced,
    replacements,
    rows_of,
    upserts,
)
from reach_core.store.unheard import load_unheard
from reach_runtime.statements import statements_beside

SQL = statements_beside(__file__)
SQL["lock_tasks"] = SQL["lock_tasks"].format(
    columns=columns_of(TaskRow).listed(input="CASE WHEN id = ANY($2::text[]) THEN input END")
)
# These are loaded to be counted and undone, not replayed.
for _query in ("writes_by_task", "live_writes"):
    SQL[_query] = SQL[_query].format(
        columns=columns_of(FinishedCall).listed(
            args="CASE WHEN task_id = ANY($2::text[]) THEN args END", result="NULL::json"
        )
    )
_TIMER_KINDS = get_args(TimerKind)
InFull = dict[str, set[str]]  # for each kind of row, the crowded tasks that need all of them


async def apply(connection: Connection, unit: Unit, changes: list[Change]) -> tuple[Unit, int]:
    """Load, decide and save. Returns the unit, which may be a fresh one, and `save`'s value."""
    in_full: InFull = {}
    while True:
        storage = Storage(connection, unit, in_full)
        try:
            await storage.load(changes)
            decide(unit, changes)
        except NotLoaded as wanted:
            for rows in wanted.rows:
                # Of all tasks the second time, or a batch could start again for each of them.
                in_full[rows] = set(unit.tasks) if rows in in_full else {wanted.task_id}
            unit = Unit(unit.now, unit.rules, unit.core)
        else:
            return unit, await storage.save()


class Storage:
    def __init__(self, connection: Connection, unit: Unit, in_full: InFull | None = None) -> None:
        self._connection = connection
        self._unit = unit
        self._in_full = in_full or {}
        self._crowded: set[str] = set()
        self._steps: list[Step] = []
        self._timers: list[Timer] = []
        self._open_calls: list[OpenCall] = []
        self._standings: Standings = {}
        self._sought: set[str] = set()  # the ids of calls
        self._named: list[FinishedCall] = []

    async def load(self, changes: list[Change]) -> None:
        await self._load_tasks(changes)
        # Under every id, or a call could move from open to finished unseen, while we wait for it.
        lone = [_lineage(id)[0] for c in changes if not c.task_id for id in c.call_ids]
        await self._run("lock_keys", lone)
        await self._load_steps_and_named_calls(changes)
        for change in changes:
            if change.prepare:
                change.prepare(self._unit, change)
        await self._load_calls(changes)
        await self._load_extras(changes)
        await load_pasts(self._connection, self._unit, changes)
        await load_unheard(self._connection, self._unit, changes)
        await self._load_unheard_steps()
        await load_spending(self._connection, self._unit, changes)

    async def save(self) -> int:
        """Holds `head` from here on. Returns the version of the rules that are live under it."""
        unit = self._unit
        tasks, calls = unit.tasks.values(), unit.open_calls.values()
        await self._count_occurrences([task for task in tasks if task.uncounted])
        steps = [step for task in tasks for step in task.steps_in_hand]
        timers = [timer for task in tasks for timer in task.timers_in_hand]
        gone, new = replaced(Step, self._steps, steps)
        unit.agents_to_serve.update(step.agent for step in gone)  # it may have freed a slot
        writes = [
            *upserts(TaskRow, tasks),
            Write("names", SQL["insert_names"], [unit.new_names]),
            *replacements(Step, gone, new),
            *replacements(Timer, *replaced(Timer, self._timers, timers + unit.mail)),
            *replacements(OpenCall, *replaced(OpenCall, self._open_calls, calls)),
            *upserts(FinishedCall, unit.finished_calls.values()),
            *upserts(Item, unit.items.values()),
            *upserts(Spending, unit.spending.values()),
        ]
        if unit.mail_to_children or unit.lapsed:  # both have to see those writes
            await write_together(self._connection, *writes)
            await self._run("post_to_children", records_of(Timer, unit.mail_to_children))
            await self._run("lapse_calls", records_of(Step, unit.lapsed))
            writes.clear()
        unit.traffic = traffic_between(self._standings, standings(calls))
        unit.limits_to_serve |= bool(unit.traffic.waiting or unit.throttled or unit.corrections)
        return int(await write_together(self._connection, *writes, then=log.append(unit)))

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
        _drop_unloaded(unit.tasks.values(), "input")
        self._crowded = {id for id, task in unit.tasks.items() if task.crowded}

    async def _load_steps_and_named_calls(self, changes: list[Change]) -> None:
        """Apart from the tasks: the statement that waited for their locks sees older rows."""
        unit, (plain, crowded) = self._unit, self._split(self._unit.tasks, "steps")
        ahead = await self._fetch(Step, "lock_next_steps", crowded, crowding.STEPS_AHEAD)
        for (task_id, _), count in Counter((step.task_id, step.agent) for step in ahead).items():
            if count == crowding.STEPS_AHEAD:
                unit.tasks[task_id].partial |= {"steps"}
        steps = await self._seek_calls(changes, Statement(SQL["lock_steps"], [plain]))
        self._take_steps(rows_of(Step, steps) + ahead)

    async def _seek_calls(self, changes: list[Change], first: Statement) -> Sequence[object]:
        """Loads the calls that the changes have named since last time. Returns `first`'s rows."""
        named = {each for c in changes for call_id in c.call_ids for each in _lineage(call_id)}
        ids, self._sought = list(named - self._sought), named | self._sought
        records, still_open, finished = await read_together(
            self._connection,
            first,
            Statement(SQL["lock_calls_by_id"], [ids]),
            Statement(SQL["finished_calls_by_id"], [ids]),
        )
        self._open_calls += rows_of(OpenCall, still_open)
        self._named += rows_of(FinishedCall, finished)
        return records

    async def _load_unheard_steps(self) -> None:
        """A wait may end the step of the event that it takes. As many more then become next."""
        wanted = []
        for task in map(self._unit.task, self._crowded):
            if task.unheard and "steps" in task.partial:
                for agent in {step.agent for step in task.steps_in_hand if step.runs}:
                    last = max(step.seq for step in task.steps_in_hand if step.agent == agent)
                    seqs = {each.entry.seq for each in task.unheard}
                    wanted += [(task.id, agent, last, len(seqs), seq) for seq in seqs]
        if wanted:
            columns = zip(*wanted, strict=True)
            self._take_steps(await self._fetch(Step, "lock_later_steps", *columns))

    def _take_steps(self, steps: list[Step]) -> None:
        self._steps += steps
        for step in steps:
            self._unit.tasks[step.task_id].steps_in_hand.append(step)

    async def _load_calls(self, changes: list[Change]) -> None:
        unit = self._unit
        wanted = {change.task_id for change in changes if change.journal}
        for task in unit.tasks.values():
            task.journal = task.background or task.id in wanted or not task.has_calls
        journals = [task.id for task in unit.tasks.values() if task.journal and task.has_calls]

        others = await self._seek_calls(changes, Statement(SQL["lock_calls_by_task"], [journals]))
        unit.open_calls = {call.id: call for call in self._open_calls + rows_of(OpenCall, others)}
        self._open_calls = list(unit.open_calls.values())
        self._standings = standings(self._open_calls)
        for call in self._open_calls:
            if call.task_id:
                unit.tasks[call.task_id].calls_in_hand.append(call)

        writes = await self._fetch_writes(journals, changes)
        named = [call for call in self._named if call.id not in unit.open_calls]
        unit.finished_calls = {call.id: call for call in writes + named}
        for write in writes:
            task, wrote = unit.tasks[write.task_id or ""], write.effect == "write" and write.source
            rows = task.writes_in_hand if wrote else task.answers_in_hand
            rows.append(unit.finished_calls[write.id])
        memos = list({change.memo for change in changes if change.memo})
        unit.memos = {c.memo or "": c for c in await self._fetch(FinishedCall, "memos", memos)}

    async def _fetch_writes(self, task_ids: list[str], changes: list[Change]) -> list[FinishedCall]:
        whole = [change.task_id for change in changes if change.task_id and change.whole]
        plain, crowded = self._split(task_ids, "writes")
        reruns = [step.task_id for step in self._steps if step.runs > 1]
        writes = await self._fetch(FinishedCall, "writes_by_task", plain, whole, reruns)
        owners, seqs, partial = [], [], set(crowded)
        ids = [id for change in changes if change.task_id in partial for id in change.call_ids]
        for task in map(self._unit.task, crowded):
            task.partial |= {"writes"}
            ids += [call.id for call in task.calls]
            steps = [step for step in task.steps_in_hand if step.runs]
            begun = {seq for step in steps for seq in (step.seq, *forerunners_of(task, step))}
            for seq in begun | {call.step for call in task.calls if call.step}:
                owners.append(task.id)
                seqs.append(seq)
        writes += await self._fetch(
            FinishedCall,
            "live_writes",
            crowded,
            whole,
            reruns,
            owners,
            seqs,
            list({_lineage(id)[0] for id in ids}),
        )
        _drop_unloaded(writes, "args", "result")
        return writes

    async def _load_timers(self, task_ids: list[str]) -> None:
        unit, (plain, crowded) = self._unit, self._split(task_ids)
        most = crowding.TIMERS_AHEAD
        ahead = await self._fetch(Timer, "next_timers", crowded, _TIMER_KINDS, unit.now, most)
        later = Counter((timer.task_id, timer.kind) for timer in ahead if timer.due_at > unit.now)
        for task_id, kind in (each for each, count in later.items() if count == most):
            if task_id in self._in_full.get(kind, ()):
                ahead = [each for each in ahead if (each.task_id, each.kind) != (task_id, kind)]
                ahead += await self._fetch(Timer, "next_timers", [task_id], [kind], unit.now, None)
            else:
                unit.tasks[task_id].partial |= {kind}
        self._timers = await self._fetch(Timer, "timers_by_task", plain) + ahead
        for timer in self._timers:
            unit.tasks[timer.task_id].timers_in_hand.append(timer)

    async def _load_extras(self, changes: list[Change]) -> None:
        unit = self._unit
        whole = {change.task_id for change in changes if change.whole}
        ids = [
            task.id
            for task in unit.tasks.values()
            if task.has_extras
            or task.id in whole
            or unit.rules.is_removed(task.workflow, task.state)
        ]
        await self._load_timers(ids)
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

    async def _count_occurrences(self, tasks: list[TaskRow]) -> None:
        if not (new := [(task.id, kind) for task in tasks for _, kind in task.uncounted]):
            return
        totals = defaultdict[str, dict[str, int]](dict)
        counted = await self._connection.fetch(SQL["count_occurrences"], *zip(*new, strict=True))
        for task_id, kind, count in counted:
            totals[task_id][kind] = count
        for task in tasks:
            causes.number_uncounted(task, totals[task.id])

    def _split(self, task_ids: Collection[str], rows: str = "") -> tuple[list[str], list[str]]:
        """Those that have all such rows loaded, and those that have only the next."""
        crowded = self._crowded.intersection(task_ids).difference(self._in_full.get(rows, ()))
        return [id for id in task_ids if id not in crowded], sorted(crowded)

    async def _fetch(self, kind: type[RowT], query: str, *keys: object) -> list[RowT]:
        return await fetch_rows(self._connection, kind, SQL[query], *keys)

    async def _run(self, query: str, *arrays: Sequence[object]) -> None:
        if arrays[0]:
            await self._connection.execute(SQL[query], *arrays)


def _drop_unloaded(rows: Iterable[Row], *columns: str) -> None:
    """So that reading one raises, where None would pass for its value."""
    for row in rows:
        for column in columns:
            if getattr(row, column) is None:
                delattr(row, column)


def _lineage(call_id: str) -> list[str]:
    return list(accumulate(call_id.split("~"), "{}~{}".format))
