"""Calls that the core makes on behalf of another: its verify, its fallback and its undo."""

from reach_contracts.chat import argument_limit
from reach_contracts.errors import ReachError, ToolError
from reach_contracts.names import new_id
from reach_contracts.payloads import decode, encode
from reach_contracts.usage import Usage
from reach_core.domain import causes
from reach_core.domain.calls import states
from reach_core.domain.limits import budgets
from reach_core.domain.payers import Payer
from reach_core.domain.permissions import condition_variables
from reach_core.domain.rows import CallRole, FinishedCall, OpenCall
from reach_core.domain.unit import Unit


def link(
    unit: Unit, parent: OpenCall | FinishedCall, role: CallRole, tool: str, args: object
) -> OpenCall:
    """It needs no grant: whoever configured the parent's tool has named it."""
    task = unit.tasks.get(parent.task_id or "")
    origin = parent if isinstance(parent, OpenCall) else task
    assert origin
    call_id = f"{parent.id}~{role}.{new_id()[-12:]}"
    declared = unit.rules.tool(tool)
    text, estimate = encode(args, f"the arguments of {tool!r}", argument_limit(tool)), Usage()
    if declared:
        try:
            variables = condition_variables(parent.agent, decode(text), origin.acts_for, task)
            estimate = declared.estimate(variables)
        except ReachError as error:
            # A model that refuses the request is no way out. A cost that is unknown stops nothing.
            if role == "fallback" and isinstance(error, ToolError):
                raise
    if role == "fallback":
        extra = Usage(estimate.tokens - parent.tokens, estimate.money - parent.money)
        budgets.check(unit, Payer(parent.agent, parent.task_id, origin.acts_for), extra)
    child = OpenCall(
        id=call_id,
        task_id=parent.task_id,
        agent=parent.agent,
        step=None if role == "undo" else parent.step,
        lease=None,
        tool=tool,
        effect=declared.effect if declared else "write",
        test=parent.test,
        trace_id=parent.trace_id,
        created_at=unit.now,
        args=text,
        memo=None,
        tokens=estimate.tokens,
        money=estimate.money,
        key=causes.key_of_link(parent, role, tool),
        acts_for=origin.acts_for,
        priority=origin.priority,
        role=role,
    )
    states.register(unit, child)
    if isinstance(parent, OpenCall):
        states.pause(unit, parent, "linked")
        child.undo_due, child.announce = parent.undo_due and role == "fallback", parent.announce
        child.stream = parent.stream if role == "fallback" else None
    return child
