"""Sending a test event."""

from typing import Any

from fastapi import APIRouter, Response

from reach_coordinator.api.access import Reach
from reach_coordinator.console.forms import Form, Outcome
from reach_coordinator.console.pages import Page, PageRoute
from reach_coordinator.intake.typed import json_value

router = APIRouter(prefix="/inject", route_class=PageRoute)


@router.get("")
async def inject_page(page: Page, reach: Reach, task: str = "") -> Response:
    config = await reach.config()
    flows = sorted(config.workflows.items(), key=lambda pair: not pair[1].default)
    starts = [f"{name}.{flow.start}" for name, flow in flows]
    heard = {
        pattern
        for agent in page.status.agents
        for pattern in agent.subscriptions
        if not {"*", "#"} & set(pattern)
    }
    types = sorted({*config.state_events, *config.events, *heard})
    return page("inject", types=types, first=starts[0] if starts and not task else "", task=task)


@router.post("")
async def inject(form: Form, reach: Reach) -> Outcome:
    written = form.get("data", "").strip() or "{}"
    # Like `reach submit TEXT`.
    data = json_value(written, "the data") if written[0] in "{[" else {"text": written}
    priority: Any = form.get("priority", "normal")
    task = await reach.inject(
        form.get("type", "").strip(),
        data,
        task_id=form.get("task", "").strip() or None,
        priority=priority,
    )
    return {"go": f"/tasks/{task.id}"}
