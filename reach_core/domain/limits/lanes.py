"""Calls wait in lanes: one for each agent and set of buckets.

A bucket is a limit (`mail`), one part of a split limit (`mail/HASH`), or the default limit of a
tool that names none (`tool:email.send`).
"""

import json
from functools import lru_cache

from reach_contracts.calls import HOLD_LIMIT
from reach_contracts.config import LimitConfig
from reach_contracts.errors import ReachError
from reach_contracts.expressions import evaluate
from reach_contracts.payloads import decode, fingerprint
from reach_core.domain.permissions import condition_variables
from reach_core.domain.rows import OpenCall, TaskRow
from reach_core.domain.rules import Rules

_BY_DEFAULT = {"read": LimitConfig(concurrency=5), "write": LimitConfig(concurrency=2)}


def lane_of(rules: Rules, call: OpenCall, task: TaskRow | None) -> str | None:
    if not (tool := rules.tool(call.tool)):
        return None
    limits = [decode(call.args)["name"]] if call.tool == HOLD_LIMIT else tool.limits
    buckets = {_bucket(rules, name, call, task) for name in limits}
    if not buckets and tool.remote:
        buckets = {f"tool:{call.tool}"}
    return json.dumps([call.agent, *sorted(buckets)]) if buckets else None


@lru_cache(10_000)
def read_lane(lane: str) -> tuple[str, list[str]]:
    agent, *buckets = json.loads(lane)
    return agent, buckets


def limit_name(bucket: str) -> str:
    return bucket if bucket.startswith("tool:") else bucket.partition("/")[0]


def limit_of(rules: Rules, bucket: str) -> LimitConfig | None:
    """None if it has been removed while calls waited for it."""
    if bucket.startswith("tool:"):
        tool = rules.tool(bucket.removeprefix("tool:"))
        return _BY_DEFAULT[tool.effect] if tool else None
    return rules.config.limits.get(limit_name(bucket))


def limits_of(rules: Rules, lane: str) -> dict[str, LimitConfig]:
    buckets = read_lane(lane)[1]
    return {limit_name(each): limit for each in buckets if (limit := limit_of(rules, each))}


def _bucket(rules: Rules, name: str, call: OpenCall, task: TaskRow | None) -> str:
    limit = rules.config.limits.get(name)
    if not limit or not limit.per:
        return name
    args = decode(call.args)
    if call.tool == HOLD_LIMIT:
        args = args.get("args", {})
    try:
        part = evaluate(limit.per, condition_variables(call.agent, args, call.acts_for, task))
    except ReachError:
        part = None  # all such calls share one part, rather than escape the limit
    # A hash, because the bucket outlives a task that is forgotten.
    return f"{name}/{fingerprint(str(part))}"
