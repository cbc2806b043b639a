"""Finding tasks, and following one."""

import asyncio
from datetime import UTC, datetime

from fastapi import APIRouter, Response

from reach_agents.history import task_if_any
from reach_coordinator.api.access import Reach
from reach_coordinator.console.actions import buttons_of
from reach_coordinator.console.cards import Shown, groups_of
from reach_coordinator.console.forms import Outcome
from reach_coordinator.console.pages import Page, PageRoute
from reach_coordinator.console.timeline import USES, timeline_of

router = APIRouter(prefix="/tasks", route_class=PageRoute)
_PAGE = 50
_TIMELINE_ROWS = 300


@router.get("")
async def tasks_page(
    page: Page,
    reach: Reach,
    q: str = "",
    workflow: str = "",
    state: str = "",
    parent: str = "",
    before: str = "",
) -> Response:
    q = q.strip()
    config, counts, found, by_id = await asyncio.gather(
        reach.config(),
        reach.counts(),
        reach.tasks(
            workflow=workflow or None,
            state=state or None,
            key=q or None,
            parent_id=parent or None,
            before=before or None,
            limit=_PAGE + 1,
        ),
        task_if_any(reach, q.lower()),
    )
    here = [each for each in counts if workflow in ("", each.workflow)]
    flows = [flow for name, flow in config.workflows.items() if workflow in ("", name)]
    return page(
        "tasks",
        tasks=list({task.id: task for task in [by_id, *found[:_PAGE]] if task}.values()),
        older=found[_PAGE - 1].id if len(found) > _PAGE else None,
        total=None if q or parent else sum(c.tasks for c in here if state in ("", c.state)),
        filters={"q": q, "workflow": workflow, "state": state, "parent": parent},
        before=before,
        workflows=sorted({*config.workflows, *(each.workflow for each in counts), workflow} - {""}),
        states=sorted({*(each for flow in flows for each in flow.all_states), state} - {""}),
    )


@router.get("/{task_id}")
async def task_page(
    page: Page, reach: Reach, shown: Shown, task_id: str, before: str = ""
) -> Response:
    task, config, children, waiting, decided = await asyncio.gather(
        reach.task(task_id, before=before or None, limit=_TIMELINE_ROWS),
        reach.config(),
        reach.tasks(parent_id=task_id, limit=_PAGE + 1),
        reach.inbox(task_id=task_id),
        reach.inbox(task_id=task_id, closed=True),
    )
    workflow = config.workflows.get(task.workflow)
    items = list({item.id: item for item in waiting + decided}.values())
    return page(
        "task",
        task=task,
        timeline=timeline_of(task, items, datetime.now(UTC), newest=not before),
        before=before,
        uses=USES,
        groups=await groups_of(reach, waiting, shown),
        buttons=[each for each in buttons_of(config, task).values() if each.allowed],
        children=children[:_PAGE],
        more_children=len(children) > _PAGE,
        cancellable=workflow and not task.final and task.state not in workflow.too_late_to_cancel,
    )


@router.post("/{task_id}/cancel")
async def cancel(reach: Reach, task_id: str) -> Outcome:
    await reach.cancel(task_id)
    return {"said": "Cancelled"}
