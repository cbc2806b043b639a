"""What may refuse a call. Each check raises, or returns what it has established."""

from datetime import timedelta
from typing import NamedTuple

from reach_contracts.calls import CALL_OFF, DELEGATE, HOLD_LIMIT, WAIT, WAITING_TOOLS
from reach_contracts.chat import argument_limit
from reach_contracts.config import Tool
from reach_contracts.errors import Failure, ReachError, suggest
from reach_contracts.payloads import Data, encode, fingerprint
from reach_contracts.requests.working import Call
from reach_contracts.usage import Usage
from reach_core.domain import audit
from reach_core.domain.callers import Caller
from reach_core.domain.calls import arguments, matches
from reach_core.domain.items import open_item
from reach_core.domain.payers import Payer
from reach_core.domain.permissions import condition_variables
from reach_core.domain.rows import OpenCall, Step, TaskRow
from reach_core.domain.rules import Rules
from reach_core.domain.unit import Unit


class Asked(NamedTuple):
    request: Call
    caller: Caller
    agent: str  # whose grants apply
    tool: str  # by its own name, and not an alias
    ids: list[str]  # under that name, then under each that it may have had before a rename


class Checked(NamedTuple):
    """A call that its agent may make, with all its arguments."""

    asked: Asked
    tool: Tool
    task: TaskRow | None
    step: Step | None
    user: str | None
    variables: Data  # what expressions about it can see
    args: str
    estimate: Usage
    memo: str | None

    @property
    def needs_journal(self) -> bool:
        """Only a rerun can have decided differently, and only a key can name an undone write."""
        if self.asked.tool in WAITING_TOOLS:
            return True  # to put its task in the background
        if self.task and self.step and (self.step.runs > 1 or self.task.retries):
            return self.tool.effect == "write" or matches.is_answer(self.asked.tool, self.tool)
        return bool(self.step and self.asked.request.key and self.tool.effect == "write")

    @property
    def payer(self) -> Payer:
        return Payer(self.asked.agent, self.task.id if self.task else None, self.user)

    @property
    def is_test(self) -> bool:
        return bool(self.task and self.step and (self.task.test or self.step.simulated))

    @property
    def run(self) -> int | None:
        return self.step.lease if self.step else self.asked.request.occurrence


def identify(rules: Rules, request: Call, caller: Caller) -> Asked:
    agent, name = request.agent or caller.name, rules.config.present_name(request.tool)
    aliases = tool.aliases if (tool := rules.tools.get(name)) else ()
    return Asked(request, caller, agent, name, [request.id_as(agent, n) for n in (name, *aliases)])


def fence(unit: Unit, asked: Asked) -> tuple[TaskRow, Step] | tuple[None, None]:
    if not (claim := asked.request.step):
        return None, None
    task = unit.tasks.get(claim.task_id) if asked.caller.role == "agent" else None
    if not task or not (step := task.running_step(asked.caller.name, claim)):
        raise ReachError("late_attempt", "this run no longer holds its step")
    return task, step


def authorize(rules: Rules, asked: Asked, task: TaskRow | None) -> Tool:
    request, caller, agent, name, _ = asked
    permissions = rules.permissions
    if caller.role == "agent" and (agent != caller.name or (request.user and task)):
        raise ReachError("denied", f"agent {caller.name!r} can call only as itself")
    if caller.role == "agent" and request.user:
        permissions.check_acting_for(agent, request.user)
    if caller.role != "agent" and not request.agent:
        raise ReachError("invalid_request", "name the agent whose grants apply: --as AGENT")
    if name not in rules.tools:
        hint = suggest(name, permissions.tools_of(agent))
        raise ReachError("unknown_tool", f"no tool is named {name!r}; {hint}")
    permissions.conditions(agent, name)
    if not task:
        permissions.check_priority(caller.role, caller.name, request.priority)
    # Repeats could match only by position, so one more item would shift every write after it.
    if request.name and request.occurrence and task and rules.tools[name].effect == "write":
        raise ReachError(
            "invalid_request",
            f"this step has already named a call to {name!r} {request.name!r}; "
            "give each write its own name, such as one with its item's id",
        )
    if name == CALL_OFF:
        raise ReachError("denied", f"only the core calls {name!r}, to undo a delegation")
    if name == HOLD_LIMIT:
        permissions.check_use(agent, request.args.get("name"), in_step=bool(task))
    if request.announce:
        permissions.check_emit(agent, request.announce)
    return rules.tools[name]


def complete(
    unit: Unit, asked: Asked, tool: Tool, task: TaskRow | None, step: Step | None
) -> Checked:
    request, user, memo = asked.request, task.acts_for if task else None, None
    if request.user and not task:
        user = encode(request.user, "the user", 16_384)
    variables = condition_variables(asked.agent, request.args, user, task)
    args = variables["args"] = arguments.complete(unit.rules, unit.now, asked.tool, variables)
    text = encode(args, "the call's arguments", argument_limit(asked.tool))
    if tool.cache or tool.stale:
        viewer = [asked.agent, tool.row_filter, tool.mask] if tool.screened else []
        memo = fingerprint(asked.tool, args, user, viewer)
    return Checked(asked, tool, task, step, user, variables, text, tool.estimate(variables), memo)


def authorize_wait(rules: Rules, call: Checked) -> None:
    name, agent, args = call.asked.tool, call.asked.agent, call.variables["args"]
    if not call.task:
        raise ReachError("invalid_request", f"only a handler can call {name!r}")
    if name == DELEGATE:
        rules.permissions.check_spawn(agent, args["workflow"])
    elif name == WAIT:
        if not call.task.workflow:
            raise ReachError("invalid_request", "this event belongs to no task that could get more")
        for event_type in args["types"]:
            rules.permissions.check_subscribe(agent, event_type)


def revoked(
    rules: Rules, call: OpenCall, args: Data, task: TaskRow | None = None
) -> Failure | None:
    """For a call that has waited: why its agent may no longer make it, if so."""
    if call.role != "call":
        return None
    name = rules.config.present_name(call.tool)
    variables = condition_variables(call.agent, args, call.acts_for, task)
    unknown = () if task else ("task",)
    try:
        rules.permissions.check_as_far_as_known(call.agent, name, variables, *unknown)
    except ReachError as denial:
        return denial.failure
    return None


def lockout(unit: Unit, call: Checked) -> None:
    task, policy = call.task, unit.rules.config.core
    if not task or call.tool.effect == "read":
        return
    period = timedelta(seconds=policy.lockout)
    if call.tool.destructive and not (task.locked_until and task.locked_until > unit.now):
        recent = [at for at in task.destroyed_at or () if at > unit.now - period]
        task.destroyed_at = [*recent, unit.now]
        if len(recent) >= policy.destructive_calls:
            task.destroyed_at, task.locked_until = None, unit.now + period
            summary = f"{call.asked.agent} made {len(recent) + 1} destructive calls; task locked"
            open_item(unit, "alert", summary, {"tool": call.asked.tool}, task=task)
    if task.locked_until and task.locked_until > unit.now:
        raise ReachError(
            "locked",
            f"after repeated destructive calls this task takes no write until "
            f"{task.locked_until:%H:%M:%S} UTC, or until its alert is resolved",
        )


def refuse(unit: Unit, asked: Asked, refusal: ReachError) -> Failure:
    request, caller, agent, name, _ = asked
    # `forget` finds a row by its task or its user, so a run that lost its step leaves no data.
    task_id, args, user = None, None, None
    if refusal.code != "late_attempt":
        tool, text = unit.rules.tool(name), encode(request.args, "the arguments", 1 << 30, 128)
        args = audit.redacted(text, tool.redact if tool else ())
        task_id = request.step.task_id if request.step else None
        user = request.user.id if request.user and not task_id else None
    code = refusal.code
    audit.record(
        unit, caller.label, "denial", name, code, task_id, agent=agent, args=args, user=user
    )
    return refusal.failure
