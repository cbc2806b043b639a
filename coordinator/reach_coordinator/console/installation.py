"""The installation as a whole: its workflows, agents, tools and limits."""

import asyncio
from datetime import UTC, datetime

from fastapi import APIRouter, Response

from reach_agents import ReachError
from reach_contracts.config import Config
from reach_contracts.errors import suggest
from reach_coordinator.api.access import Reach
from reach_coordinator.console.forms import Outcome
from reach_coordinator.console.graph import lay_out
from reach_coordinator.console.headlines import headlines_of
from reach_coordinator.console.pages import Page, PageRoute
from reach_coordinator.console.plots import plots_of

router = APIRouter(route_class=PageRoute)
_TOOLS_SHOWN = 200
_WINDOWS = {"5m": 300, "15m": 900, "1h": 3600}


@router.get("/")
async def overview_page(page: Page, reach: Reach) -> Response:
    config, counts, latest = await asyncio.gather(
        reach.config(), reach.counts(), reach.tasks(limit=8)
    )
    flows = config.workflows
    return page(
        "overview",
        workflows=[(name, flow, lay_out(flow)) for name, flow in flows.items()],
        counts={(each.workflow, each.state): each for each in counts},
        total=sum(each.tasks - each.tests for each in counts),
        unfinished=sum(
            each.tasks - each.tests
            for each in counts
            if f"{each.workflow}.{each.state}" in config.open_states
        ),
        tests=sum(each.tests for each in counts),
        latest=headlines_of(config, latest),
    )


@router.get("/agents")
async def agents_page(page: Page, reach: Reach) -> Response:
    return page("agents", grants=(await reach.config()).agents)


@router.post("/agents/{name}/pause")
async def pause(reach: Reach, name: str) -> Outcome:
    await reach.pause(name)
    return {"said": f"{name} is paused"}


@router.post("/agents/{name}/resume")
async def resume(reach: Reach, name: str) -> Outcome:
    await reach.resume(name)
    return {"said": f"{name} is taking steps again"}


@router.get("/tools")
async def tools_page(page: Page, reach: Reach, q: str = "") -> Response:
    config, words = await reach.config(), q.casefold().split()
    found = [
        (name, tool)
        for name, tool in sorted(config.tools.items())
        for text in [" ".join([name, tool.one_line, *tool.tags]).casefold()]
        if all(word in text for word in words)
    ]
    shown = [(name, tool, _callers(config, name)) for name, tool in found[:_TOOLS_SHOWN]]
    return page("tools", tools=shown, total=len(found), q=q)


@router.get("/tools/{name:path}")
async def tool_page(page: Page, reach: Reach, name: str) -> Response:
    config = await reach.config()
    if name not in config.tools:
        raise ReachError("unknown_tool", f"no tool {name!r}; {suggest(name, config.tools)}")
    return page("tool", name=name, tool=config.tools[name], callers=_callers(config, name))


def _callers(config: Config, tool: str) -> dict[str, str]:
    """Each agent that may call it, and on what condition, if any."""
    return {name: " or ".join(when) for name, when in config.callers_of(tool).items()}


@router.get("/limits")
async def limits_page(page: Page, reach: Reach, last: str = "5m") -> Response:
    if last not in _WINDOWS:
        raise ReachError("invalid_request", f"`last` is one of: {', '.join(_WINDOWS)}")
    limits, now = await reach.limits(history=_WINDOWS[last]), datetime.now(UTC)
    plotted = [(limit, *plots_of(limit, _WINDOWS[last], now)) for limit in limits]
    return page("limits", limits=plotted, last=last, windows=_WINDOWS)
