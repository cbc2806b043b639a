"""Loads what only a retry needs to know. A task's relatives are read, and not locked."""

from reach_core.db.pool import Connection
from reach_core.domain.pasts import Ancestor, Past, PastChild, PastEntry
from reach_core.domain.unit import Change, Unit
from reach_runtime.statements import statements_beside

SQL = statements_beside(__file__)


async def load_pasts(connection: Connection, unit: Unit, changes: list[Change]) -> None:
    wanted = {change.task_id for change in changes if change.past}
    pasts = {}
    for task in unit.tasks.values():
        timers = task.timers_in_hand
        if task.id in wanted or (timers and any(timer.kind == "respawned" for timer in timers)):
            task.past = pasts[task.id] = Past([], [], [])
    if ids := list(pasts):
        for id, *entry in await connection.fetch(SQL["entries"], ids):
            pasts[id].entries.append(PastEntry(*entry))
        for id, *child in await connection.fetch(SQL["children"], ids):
            pasts[id].children.append(PastChild(*child))
        for id, *ancestor in await connection.fetch(SQL["ancestors"], ids):
            pasts[id].ancestors.append(Ancestor(*ancestor))
