"""Calls wait in lanes: one for each agent and set of buckets.

A lane is a JSON list of its agent and these names:

    mail, tool:email.send   a limit, or a tool's own: its `concurrency`, or else the default
    mail/HASH               one part of a limit that is split with `per`
    mail#HASH               a party: one value of `fair_by` at that bucket
    #HASH                   one customer's retries and fallbacks at one tool

Those with a hash belong to one customer, and are called gates. It is a hash because a bucket
outlives a task that is forgotten.
"""

import json
import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from reach_contracts.calls import HOLD_LIMIT
from reach_contracts.config import LimitConfig, Tool
from reach_contracts.errors import ReachError
from reach_contracts.expressions import evaluate
from reach_contracts.payloads import decode, fingerprint
from reach_core.domain.permissions import condition_variables
from reach_core.domain.rows import OpenCall, TaskRow
from reach_core.domain.rules import Rules

_SLOTS_BY_DEFAULT = {"read": 5, "write": 2}
# In a name or a whole lane. A tool's name may hold a slash too, but only after `tool:`.
_HASH = re.compile(r'((?:^|")[^":]*/|#)[0-9a-f]{32}')


class Lane(NamedTuple):
    agent: str
    names: list[str]
    buckets: list[str]  # limits and their parts
    gates: list[str]


def lane_of(
    rules: Rules, call: OpenCall, task: TaskRow | None, parent: OpenCall | None
) -> str | None:
    """A call made for a `parent` is its customer's, unless its own limits name one."""
    if not (tool := rules.tool(call.tool)):
        return None
    limits = [decode(call.args)["name"]] if call.tool == HOLD_LIMIT else tool.limits
    names = {each for limit in limits for each in _names_at(rules, limit, call, task)}
    if tool.concurrency or (tool.remote and not names):
        names.add(f"tool:{call.tool}")
    if customer := _customer(names):
        if call.started_at:
            names.add(_retries(call.tool, customer))
    elif parent and (inherited := customer_of(parent)):
        parties = {f"{bucket}#{fingerprint(inherited)}" for bucket in names}
        names |= parties | {_retries(call.tool, _customer(parties) or inherited)}
    return json.dumps([call.agent, *sorted(names)]) if names else None


@lru_cache(10_000)
def read_lane(lane: str) -> Lane:
    agent, *names = json.loads(lane)
    buckets = [name for name in names if "#" not in name]
    return Lane(agent, names, buckets, [name for name in names if _HASH.search(name)])


def trunk_of(name: str) -> str:
    """What the lanes, or the gates, of all customers have in common."""
    return _HASH.sub(r"\1", name)


def has_customers(trunk: str) -> bool:
    return any(name != limit_name(name) for name in read_lane(trunk).names)


def customer_of(call: OpenCall) -> str | None:
    """Whose call it is, as far as `per` and `fair_by` tell."""
    gates = read_lane(call.lane).gates if call.lane else []
    return _customer(gates) or next(iter(gates), None)


def retries_of(call: OpenCall) -> list[str]:
    """The gate that its next try must pass, if it has a customer."""
    customer = customer_of(call)
    return [customer if customer[0] == "#" else _retries(call.tool, customer)] if customer else []


def own_buckets(lane: str) -> list[str]:
    """What can be slowed for one customer alone; with no customer, all of the lane."""
    _, names, _, gates = read_lane(lane)
    values = {gate.partition("#")[2] for gate in gates if "#" in gate[1:]}
    return [gate for gate in gates if not values or gate[-32:] in values] or names


def limit_name(bucket: str) -> str:
    name = bucket.partition("#")[0]
    return name if name.startswith("tool:") else name.partition("/")[0]


def limit_of(rules: Rules, bucket: str) -> LimitConfig | None:
    """None if it has been removed while calls waited for it."""
    name = limit_name(bucket)
    if name.startswith("tool:"):
        tool = rules.tool(name.removeprefix("tool:"))
        return _only(slots_of(tool)) if tool else None
    return rules.config.limits.get(name)


def slots_of(tool: Tool) -> int:
    """At its own limit."""
    return tool.concurrency or _SLOTS_BY_DEFAULT[tool.effect]


@lru_cache(1000)
def _only(slots: int) -> LimitConfig:
    return LimitConfig(concurrency=slots)


def limits_of(rules: Rules, lane: str) -> dict[str, LimitConfig]:
    buckets = read_lane(lane).buckets
    return {limit_name(each): limit for each in buckets if (limit := limit_of(rules, each))}


def _customer(names: Iterable[str]) -> str:
    return " ".join(sorted(name for name in names if name[0] != "#" and _HASH.search(name)))


def _retries(tool: str, customer: str) -> str:
    return f"#{fingerprint(tool, customer)}"


def _names_at(rules: Rules, name: str, call: OpenCall, task: TaskRow | None) -> list[str]:
    limit = rules.config.limits.get(name)
    if not limit:
        return [name]
    bucket = f"{name}/{_value(limit.per, call, task)}" if limit.per else name
    return [bucket, f"{bucket}#{_value(limit.fair_by, call, task)}"] if limit.fair_by else [bucket]


def _value(expression: str, call: OpenCall, task: TaskRow | None) -> str:
    args = decode(call.args)
    if call.tool == HOLD_LIMIT:
        args = args.get("args", {})
    try:
        value = evaluate(expression, condition_variables(call.agent, args, call.acts_for, task))
    except ReachError:
        value = None  # all such calls share one value, rather than escape the limit
    return fingerprint(str(value))
