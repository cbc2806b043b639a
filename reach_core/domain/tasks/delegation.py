"""A child that a call waits for. It is no part of a join, and its call counts as a write."""

import orjson

from reach_contracts.errors import ReachError
from reach_contracts.payloads import Data, decode, encode, fingerprint
from reach_contracts.requests.working import Spawn
from reach_core.domain.calls import gates, states
from reach_core.domain.rows import OpenCall, ShownTask, Step, TaskRow
from reach_core.domain.tasks import children, runaways, steps
from reach_core.domain.unit import Unit


def start_child(unit: Unit, parent: TaskRow, step: Step, call: OpenCall) -> None:
    if excess := runaways.cap_reached(unit.rules, parent, step):
        if step.status != "dead":
            steps.stop_runaway(unit, parent, step, excess)
        states.withdraw(unit, call)
        return
    spawn = Spawn.model_construct(**decode(call.args))
    try:
        children.check_spawns(unit, parent, step, [spawn])
    except ReachError as refusal:
        states.fail(unit, call, refusal.failure)
        return
    call.started_at = unit.now
    parent.events += 1
    if parent.retries and (known := children.respawn(unit, parent, step, spawn, delegated=True)):
        call.target = known
        return
    child = children.make_child(unit, parent, spawn, test=call.test)
    child.parent_id, child.trace_id, child.delegated = parent.id, parent.trace_id, True
    # The call's key outlives a restore, so the keys of the child's writes do too.
    child.origin = fingerprint(call.key, "child")
    call.target = child.id
    parent.children_since = parent.children_since or unit.now
    children.begin_child(unit, parent, step, child)


def delegate_ended(unit: Unit, parent: TaskRow, news: Data) -> None:
    """The child has sent only what it has changed. Its call knows the rest."""
    for call in [c for c in parent.calls if c.status == "child" and c.target == news["id"]]:
        args = decode(call.args)
        child = ShownTask(
            workflow=args["workflow"],
            key=None,
            test=call.test,
            parent_id=parent.id,
            trace_id=parent.trace_id,
            acts_for=call.acts_for,
            input=encode(args["data"], "the child's data"),
            **news,
        )
        failed = unit.rules.has_failed(child.workflow, child.state)
        states.succeed(unit, call, orjson.dumps(child.to_wire() | {"failed": failed}).decode())


def abandon(unit: Unit, parent: TaskRow, call: OpenCall) -> None:
    """Its effect is to be undone, and there is no need to let the child finish first."""
    child_id, call.target = call.target, None
    if child_id:
        gates.call_off(unit, parent, child_id)
    states.withdraw(unit, call)
