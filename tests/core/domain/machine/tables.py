"""The core's tables in memory, behind its real `Storage`, so a change sees only what it loads."""

import itertools
import re
from collections import Counter, namedtuple

from reach_core.domain.rows import FinishedCall, Item, OpenCall, Step, TaskRow, Timer
from reach_core.store import storage, tables
from reach_core.store.columns import columns_of

KINDS = (TaskRow, Step, Timer, OpenCall, FinishedCall, Item)
RECORDS = {kind: namedtuple(kind.table, columns_of(kind).names) for kind in KINDS}
NAMED = {text: name for name, text in storage.SQL.items()}
PARAMETER = re.compile(r"\$\d+")
WRITES = {
    PARAMETER.sub("$", tables._statement(verb, kind)): (verb, kind)
    for verb in ("insert", "update", "delete")
    for kind in KINDS
}
# Each query that only picks rows: its table, and the column that it picks by.
PICKS = {
    "lock_tasks": (TaskRow, "id"),
    "lock_steps": (Step, "task_id"),
    "lock_next_steps": (Step, "task_id"),
    "next_timers": (Timer, "task_id"),
    "live_writes": (FinishedCall, "task_id"),
    "timers_by_task": (Timer, "task_id"),
    "open_items_by_task": (Item, "task_id"),
    "items_by_id": (Item, "id"),
    "lock_calls_by_id": (OpenCall, "id"),
    "lock_calls_by_task": (OpenCall, "task_id"),
    "finished_calls_by_id": (FinishedCall, "id"),
    "writes_by_task": (FinishedCall, "task_id"),
}


def _first(found, most, group, order):
    taken = Counter()
    for at, row in sorted(found, key=lambda each: getattr(each[1], order)):
        taken[row.task_id, getattr(row, group)] += 1
        if taken[row.task_id, getattr(row, group)] <= most:
            yield at, row


def _live(calls, owners, seqs, stems):
    for at, row in calls:
        due = [c for _, c in calls if (c.task_id, c.undo_state) == (row.task_id, "due")]
        if (
            (row.task_id, row.step) in zip(owners, seqs, strict=True)
            or row.undo_state == "started"
            or (row in due and row.finished_at == max(c.finished_at for c in due))
            or row.adopted
            or row.id.startswith(tuple(stems))
        ):
            yield at, row


class Tables:
    """Stands in for a connection. Rows are immutable, so a shallow copy is a backup."""

    def __init__(self):
        self.rows = {kind: {} for kind in KINDS}
        self.names = []
        self.occurrences = Counter()
        self._addresses = itertools.count()

    def backup(self):
        rows = {kind: dict(rows) for kind, rows in self.rows.items()}
        return rows, list(self.names), self.occurrences

    def restore(self, backup):
        self.rows, self.names, self.occurrences = backup

    def __getitem__(self, kind):
        return list(self.rows[kind].values())

    def add(self, kind, *values):
        self.rows[kind][next(self._addresses)] = RECORDS[kind](*values)

    def set(self, kind, row, **values):
        address = next(address for address, each in self.rows[kind].items() if each is row)
        self.rows[kind][address] = changed = row._replace(**values)
        return changed

    async def fetch(self, query, keys, *more):
        if reads := re.findall(r"SELECT read FROM \((.*?\n)\) read", query, re.S):
            alone = [PARAMETER.sub("$1", read) for read in reads]
            return [[await self.fetch(*each) for each in zip(alone, (keys, *more), strict=True)]]
        if (name := NAMED[query]) == "find_names":
            return [each for each in self.names if each.name in keys]
        if name == "count_occurrences":
            new = list(zip(keys, *more, strict=True))
            self.occurrences = self.occurrences + Counter(new)
            return [(*each, self.occurrences[each]) for each in set(new)]
        kind, column = PICKS[name]
        found = [(at, row) for at, row in self.rows[kind].items() if getattr(row, column) in keys]
        if name == "lock_tasks":
            found = [(at, r if r.id in more[0] else r._replace(input=None)) for at, r in found]
        elif name == "lock_next_steps":
            found = _first(found, more[0], "agent", "seq")
        elif name == "next_timers":
            kinds, now, most = more
            found = [(at, row) for at, row in found if row.kind in kinds]
            later = [(at, row) for at, row in found if row.due_at > now]
            found = [each for each in found if each not in later]
            found += _first(later, most or len(later), "kind", "due_at")
        elif name == "open_items_by_task":
            found = [(at, row) for at, row in found if not row.closed_at]
        elif name in ("writes_by_task", "live_writes"):
            whole, reruns, *live = more
            found = list(_live(found, *live)) if live else found
            found = [
                (at, row._replace(result=None, args=row.args if row.task_id in whole else None))
                for at, row in found
                if (row.effect == "write" and row.source) or (row.binding and row.task_id in reruns)
            ]
        return [(*row, at) for at, row in found]

    async def fetchval(self, query, *args):
        for part in re.findall(r"write_\d+ AS \((.*?\n) RETURNING 1\)", query, re.S):
            own = [args[int(each[1:]) - 1] for each in PARAMETER.findall(part)]
            if "INTO names" in part:
                self.names += own[0]
            else:
                self._write(*WRITES[PARAMETER.sub("$", part)], *own)
        return 1  # the version of the rules

    async def execute(self, query, *args):
        if NAMED[query] == "lapse_calls":
            for step in args[0]:
                self._lapse(RECORDS[Step](*step))
        else:
            assert NAMED[query] == "lock_keys"

    def _write(self, verb, kind, values, addresses=()):
        rows, columns = self.rows[kind], columns_of(kind)
        for number, each in enumerate(values):
            if verb == "delete":
                del rows[each]
            elif verb == "insert":
                self.add(kind, *each)
            else:
                new = dict(zip(columns.names, each, strict=True))
                changes = {name: new[name] for name in columns.changeable}
                rows[addresses[number]] = rows[addresses[number]]._replace(**changes)
        if "id" in columns.names:
            assert len({row.id for row in rows.values()}) == len(rows), f"an id twice: {kind.table}"

    def _lapse(self, step):
        done, open = (
            [c for c in self[kind] if (c.task_id, c.step) == (step.task_id, step.seq)]
            for kind in (FinishedCall, OpenCall)
        )
        fixed = [c for c in done if c.binding] + [
            c for c in open if c.effect == "write" or c.item_id
        ]
        for call in done:
            is_last = all(call.finished_at > other.created_at for other in fixed)
            if not call.binding and call.lease is not None and is_last:
                self.set(FinishedCall, call, id=f"{call.id}/{next(self._addresses)}", lease=None)
