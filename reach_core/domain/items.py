"""Opening and closing inbox items."""

from collections.abc import Mapping

from reach_contracts.inbox import ItemKind
from reach_contracts.names import new_id
from reach_contracts.payloads import MAX_DEPTH, MAX_RESULT_BYTES, encode
from reach_core.domain.rows import Item, OpenCall, Step, TaskRow
from reach_core.domain.unit import Unit


def open_item(
    unit: Unit,
    kind: ItemKind,
    summary: str,
    detail: Mapping[str, object],
    *,
    task: TaskRow | None = None,
    step: Step | None = None,
    call: OpenCall | None = None,
) -> Item:
    about = {"summary": summary[:500], "detail": detail}
    item = Item(
        id=new_id(),
        task_id=task.id if task else None,
        kind=kind,
        about=encode(about, "an inbox item", MAX_RESULT_BYTES, 2 * MAX_DEPTH),
        agent=step.agent if step else call.agent if call else None,
        step=step.seq if step else None,
        call_id=call.id if call else None,
        test=bool(task and task.test),
        opened_at=unit.now,
    )
    unit.items[item.id] = item
    if task:
        task.items.append(item)
    if call:
        call.item_id = item.id
    return item


def close_item(unit: Unit, item: Item) -> None:
    """With no decision recorded, the item has simply lapsed."""
    if not item.closed_at:
        item.closed_at = unit.now
        if item.task_id:
            unit.tasks[item.task_id].items.remove(item)
