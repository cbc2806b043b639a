"""Finding tasks, and acting on many at once."""

import asyncio
import sys
from dataclasses import asdict, dataclass
from typing import Annotated

from fastapi import APIRouter, Depends, Header, Response

from reach_agents import Client, ReachError, Task
from reach_agents.bulk import refusals_of
from reach_contracts.config import Config
from reach_contracts.errors import Failure
from reach_contracts.payloads import Data
from reach_contracts.tasks import StateCount
from reach_coordinator.api.access import Reach
from reach_coordinator.console import documents
from reach_coordinator.console.forms import Form, Outcome
from reach_coordinator.console.headlines import headlines_of
from reach_coordinator.console.pages import Page, PageRoute
from reach_coordinator.console.wording import short_id, without_commands

router = APIRouter(prefix="/tasks", route_class=PageRoute)
_PAGE = 50
_PAGES_REMEMBERED = 30
_REFUSALS_SHOWN = 5
_ONLY = {"real": False, "test": True}


@dataclass
class _Filters:
    """As they are written in the page's address."""

    q: str = ""
    workflow: str = ""
    state: str = ""
    unfinished: str = ""
    only: str = ""
    parent: str = ""

    @property
    def asked(self) -> Data:
        """As `Client.tasks` takes them."""
        if self.only not in ("", *_ONLY):
            raise ReachError("invalid_request", "`only` must be real or test")
        words = self.q.strip()
        return {
            "search" if any(map(str.isalnum, words)) else "key": words or None,
            "workflow": self.workflow or None,
            "state": self.state or None,
            "parent_id": self.parent or None,
            "unfinished": True if self.unfinished else None,
            "test": _ONLY.get(self.only),
        }

    def total(self, config: Config, counts: list[StateCount]) -> int | None:
        """If the census can tell."""
        if self.q.strip() or self.parent:
            return None
        return sum(
            {"real": c.tasks - c.tests, "test": c.tests}.get(self.only, c.tasks)
            for c in counts
            if self.workflow in ("", c.workflow) and self.state in ("", c.state)
            if not self.unfinished or f"{c.workflow}.{c.state}" in config.open_states
        )


Filters = Annotated[_Filters, Depends()]


@router.get("")
async def tasks_page(
    page: Page,
    reach: Reach,
    filters: Filters,
    before: str = "",
    trail: str = "",
    reach_shown: Annotated[str, Header()] = "",
) -> Response:
    """`trail` has the `before` of each page that led here, so that Newer retraces them."""
    asked = filters.asked
    config, counts, found, named = await asyncio.gather(
        reach.config(),
        reach.counts(),
        reach.tasks(**asked, before=before or None, limit=_PAGE + 1),
        _named(reach, asked),
    )
    top = before or (_just_after(found[0]) if found else "")
    # Rows that new tasks pushed off a full page would be met again on the next, so it holds still.
    if held := not before and len(found) > _PAGE and "" < reach_shown < top:
        top = reach_shown
        found = await reach.tasks(**asked, before=top, limit=_PAGE + 1)
    steps = trail.split()
    first = not steps
    tasks = named * first + [t for t in found[:_PAGE] if t.id not in {each.id for each in named}]
    flows = [flow for name, flow in config.workflows.items() if filters.workflow in ("", name)]
    workflows = {*config.workflows, *(each.workflow for each in counts), filters.workflow}
    onwards = " ".join([*steps, top][-_PAGES_REMEMBERED:])
    return page(
        "tasks",
        headlines=headlines_of(config, tasks),
        filters=asdict(filters),
        total=filters.total(config, counts),
        top=top,
        held=held,
        before=before,
        newer={"before": steps[-1], "trail": " ".join(steps[:-1])} if steps else None,
        older={"before": found[_PAGE - 1].id, "trail": onwards} if len(found) > _PAGE else None,
        newest=steps[0] if steps else top,
        documents=sorted({name for flow in flows for name in flow.documents}),
        workflows=sorted(workflows - {""}),
        states=sorted({*(s for flow in flows for s in flow.all_states), filters.state} - {""}),
    )


async def _named(reach: Client, asked: Data) -> list[Task]:
    """Those whose key or alias is the very text, which go before others that have its words."""
    words = asked.get("search")
    return await reach.tasks(**asked, key=words[:512]) if words else []


def _just_after(task: Task) -> str:
    """The `before` of a page that starts with this task."""
    return f"{int(task.id, 16) + 1:032x}"


@router.post("")
async def act_on_many(form: Form, reach: Reach, filters: Filters, before: str = "") -> Outcome:
    """On the ticked tasks, or on all that match and are no newer than the page showed."""
    verb, _, document = form.get("do", "").partition(" ")
    asked: Data = filters.asked | {"before": before or None, "limit": sys.maxsize}
    ids = [name.removeprefix("task-") for name in form if name.startswith("task-")]
    whole = "whole" in form
    if not (ids or whole):
        raise ReachError("invalid_request", "Select some tasks first.")
    match verb:
        case "cancel":
            if whole:
                ids = [task.id for task in await reach.tasks(**Data(asked, unfinished=True))]
            return _report("Cancelled", len(ids), await refusals_of(ids, reach.cancel))
        case "retry" if whole:
            done = await reach.retry_all(**asked)
            return _report("Retried", len(done.retried) + len(done.refused), done.refused)
        case "retry":
            return _report("Retried", len(ids), await refusals_of(ids, reach.retry))
        case "print" if whole:
            return await documents.printed(reach, document, await _due(reach, document, asked))
        case "print":
            tasks = await asyncio.gather(*(reach.task(id, limit=1) for id in ids))
            return await documents.printed(reach, document, tasks)
    raise ReachError("invalid_request", "choose what to do: cancel, retry or print")


async def _due(reach: Client, document: str, asked: Data) -> list[Task]:
    """State by state, so that a long history is not read for a day's orders."""
    return [
        task
        for name, workflow in (await reach.config()).workflows.items()
        if document in workflow.documents and asked["workflow"] in (None, name)
        for state in workflow.documents[document].states
        if asked["state"] in (None, state)
        for task in await reach.tasks(**Data(asked, workflow=name, state=state))
    ]


def _report(done: str, tried: int, refused: dict[str, Failure]) -> Outcome:
    tasks = f"{tried:,} task{'s' * (tried != 1)}"
    if not refused:
        return {"said": f"{done} {tasks}"}
    lines = [f"{done} {tried - len(refused):,} of {tasks}. Left alone:"]
    lines += [
        f"{short_id(id)}: {without_commands(failure.message)}"
        for id, failure in sorted(refused.items())[:_REFUSALS_SHOWN]
    ]
    if len(refused) > _REFUSALS_SHOWN:
        lines.append(f"and {len(refused) - _REFUSALS_SHOWN:,} more")
    raise ReachError("conflict", "\n".join(lines))
