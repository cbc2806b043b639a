"""Which defaults hold work up, and the line of reach.toml that would raise each."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from reach_contracts.chat import MODEL_PREFIX
from reach_contracts.config import Config, Tool
from reach_contracts.status import Holdup
from reach_core.domain.limits.lanes import read_lane, slots_of

_NOTICED_AFTER_SECONDS = 1
_ROUND_NUMBERS = (10, 20, 50, 100, 200, 500, 1000)
MOST_COUNTED = 10_000


class CallQueue(NamedTuple):
    trunk: str
    waiting: int
    running: int
    oldest: float  # seconds


class StepQueue(NamedTuple):
    agent: str
    replicas: int
    ready: int  # up to `MOST_COUNTED`
    running: int
    oldest: float


def holdups(
    config: Config, calls: Iterable[CallQueue], steps: Iterable[StepQueue], owed: Counter[str]
) -> Iterator[Holdup]:
    """`owed` counts each agent's unfinished steps."""
    by_tool = defaultdict[str, list[CallQueue]](list)
    for queue in calls:
        for bucket in read_lane(queue.trunk).buckets:
            if bucket.startswith("tool:"):
                by_tool[bucket.removeprefix("tool:")].append(queue)
    held = Counter[str]()  # the calls of each agent
    for name, queues in sorted(by_tool.items()):
        if (tool := config.tools.get(name)) and (holdup := _at_tool(name, tool, queues)):
            yield holdup
            for queue in queues:
                held[read_lane(queue.trunk).agent] += queue.waiting + queue.running
    for line in steps:
        if holdup := _at_agent(config, line, min(held[line.agent], owed[line.agent])):
            yield holdup


def _at_tool(name: str, tool: Tool, queues: list[CallQueue]) -> Holdup | None:
    waiting, slots = sum(each.waiting for each in queues), slots_of(tool)
    is_full = sum(each.running for each in queues) >= slots
    waits_long = any(each.waiting and each.oldest >= _NOTICED_AFTER_SECONDS for each in queues)
    if tool.concurrency or not (is_full and waits_long):
        return None
    return Holdup(
        problem=f"{name} gets {slots} calls at once by default, which holds back {waiting:,} more",
        table=_table_of(name, tool),
        concurrency=_enough_for(waiting + slots),
    )


def _at_agent(config: Config, queue: StepQueue, behind_tools: int) -> Holdup | None:
    """Steps that a tool holds back are parked. They would need slots once it no longer did."""
    agent = config.agents.get(queue.agent)
    if not agent or "concurrency" in agent.model_fields_set:
        return None
    slots = agent.concurrency * queue.replicas
    if behind_tools > slots:
        wanted, effect = behind_tools, f"would then hold back {behind_tools - slots:,} more"
    elif queue.ready and queue.running >= slots and queue.oldest >= _NOTICED_AFTER_SECONDS:
        over = "over " * (queue.ready >= MOST_COUNTED)
        wanted, effect = queue.ready + slots, f"holds back {over}{queue.ready:,} more"
    else:
        return None
    return Holdup(
        problem=f"agent {queue.agent} runs {slots} steps at once by default, which {effect}",
        table=f"[agents.{queue.agent}]",
        concurrency=_enough_for(wanted / queue.replicas),
    )


def _enough_for(wanted: float) -> int:
    return next((each for each in _ROUND_NUMBERS if each >= wanted), _ROUND_NUMBERS[-1])


def _table_of(name: str, tool: Tool) -> str:
    if tool.kind == "model":
        return f"[models.{_key(name.removeprefix(MODEL_PREFIX))}]"
    table = f"[tools.{_key(name)}]"
    # The live config does not say whether it was listed alone, or with all of its server's.
    if tool.kind == "mcp" and tool.tool and name.endswith(suffix := f".{tool.tool}"):
        server = _key(name.removesuffix(suffix))
        return f"[tools.{server}.overrides.{_key(tool.tool)}] (or {table}, if you have that)"
    return table


def _key(name: str) -> str:
    return name if name.isascii() and name.isidentifier() else json.dumps(name, ensure_ascii=False)
