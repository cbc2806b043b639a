"""Calls wait in lanes: one for each agent and set of limits."""

import json

from reach_contracts.config import Config
from reach_core.store.records import OpenCall


def lane_of(config: Config, call: OpenCall) -> str | None:
    tool = config.tools.get(call.tool)
    return json.dumps([call.agent, *sorted(set(tool.limits))]) if tool and tool.limits else None


def buckets_of(lane: str) -> list[str]:
    return list(json.loads(lane)[1:])
