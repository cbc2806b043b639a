"""Following one task."""

import asyncio
from datetime import UTC, datetime

from fastapi import APIRouter, Response

from reach_coordinator.api.access import Reach
from reach_coordinator.console.actions import buttons_of
from reach_coordinator.console.cards import Shown, groups_of
from reach_coordinator.console.headlines import headline_of, headlines_of
from reach_coordinator.console.pages import Page, PageRoute
from reach_coordinator.console.timeline import USES, replies_of, timeline_of

router = APIRouter(prefix="/tasks", route_class=PageRoute)
_PAGE = 50
_TIMELINE_ROWS = 300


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
    items = list({item.id: item for item in waiting + decided}.values())
    return page(
        "task",
        task=task,
        headline=headline_of(config, task),
        timeline=timeline_of(task, items, datetime.now(UTC), newest=not before),
        before=before,
        uses=USES,
        groups=await groups_of(reach, waiting, shown),
        buttons=buttons_of(config, task),
        children=headlines_of(config, children[:_PAGE]),
        more_children=len(children) > _PAGE,
        moved_at=task.history[-1].at if task.history and not before else None,
        replies=replies_of(task),
    )
