"""The way in for every call. `runner` sends it, and `outcomes` stores how it ended."""

from reach_contracts.config import Tool
from reach_contracts.errors import ReachError, suggest
from reach_contracts.payloads import decode, encode, fingerprint
from reach_contracts.requests.working import Call
from reach_contracts.tasks import PRIORITIES
from reach_core.callers import Caller
from reach_core.calls import outcomes
from reach_core.calls.reporting import outcome_of
from reach_core.calls.simulation import simulated_result
from reach_core.store.records import OpenCall, TaskRow
from reach_core.store.unit import LATER, Change, Unit
from reach_core.tasks import steps


def call(request: Call, caller: Caller) -> Change:
    agent = _acting_agent(request, caller)
    call_id = _identify(request, agent)

    def decide(unit: Unit) -> object:
        task = _fence(unit, request, agent)
        tool = _authorize(unit, request, agent)
        args = _validate(unit, request, tool)
        if (earlier := _replay(unit, call_id, request, caller)) is not None:
            return earlier
        intent = _record(unit, call_id, request, agent, tool, args, task, caller)
        if intent.test and intent.effect == "write":
            outcomes.succeed(unit, intent, simulated_result(tool), "simulated")
        else:
            outcomes.enqueue(unit, intent)
        return LATER

    return Change(decide, request.step.task_id if request.step else None, call_ids=[call_id])


def _acting_agent(request: Call, caller: Caller) -> str:
    if caller.role == "agent":
        if request.agent not in (None, caller.name) or request.user:
            raise ReachError("denied", f"agent {caller.name!r} can call only as itself")
        return caller.name
    if request.step or not request.agent:
        raise ReachError("invalid_request", "name the agent whose grants apply: --as AGENT")
    return request.agent


def _identify(request: Call, agent: str) -> str:
    """The same id on every rerun and resend. It is also the tool's idempotency key."""
    if request.key:
        scope = request.step.task_id if request.step else ["lone", agent]
        return fingerprint(scope, request.tool, request.key)
    if not (step := request.step):
        raise ReachError("invalid_request", "a call outside a step needs a key")
    return fingerprint(
        step.task_id, step.seq, agent, request.tool, request.args, request.occurrence
    )


def _fence(unit: Unit, request: Call, agent: str) -> TaskRow | None:
    if not request.step:
        return None
    task = unit.tasks.get(request.step.task_id)
    if not task or not steps.running(task, agent, request.step):
        raise ReachError("late_attempt", "this run no longer holds its step")
    return task


def _authorize(unit: Unit, request: Call, agent: str) -> Tool:
    tools = unit.rules.config.tools
    if request.tool not in tools:
        raise ReachError(
            "unknown_tool", f"no tool is named {request.tool!r}; {suggest(request.tool, tools)}"
        )
    unit.rules.permissions.check_call(agent, request.tool)
    return tools[request.tool]


def _validate(unit: Unit, request: Call, tool: Tool) -> str:
    args = encode(request.args, "the call's arguments")
    if problems := unit.rules.problems(tool.input_schema, request.args):
        raise ReachError("invalid_arguments", f"bad arguments for {request.tool!r}: {problems}")
    return args


def _replay(unit: Unit, call_id: str, request: Call, caller: Caller) -> object:
    """The stored outcome of this call, or LATER if it is under way; None if it is new."""
    earlier = unit.open_calls.get(call_id) or unit.finished_calls.get(call_id)
    if not earlier:
        return None
    if request.step:
        earlier.lease = request.step.lease
    elif decode(earlier.args) != request.args:
        raise ReachError("conflict", f"key {request.key!r} was used with other arguments")
    if not isinstance(earlier, OpenCall):
        return outcome_of(earlier, unit.now, replayed=True)
    earlier.asker, earlier.request_id = caller.queue, caller.request_id
    unit.calls_to_report.append(earlier)
    return LATER


def _record(
    unit: Unit,
    call_id: str,
    request: Call,
    agent: str,
    tool: Tool,
    args: str,
    task: TaskRow | None,
    caller: Caller,
) -> OpenCall:
    user = encode(request.user, "the user", 16_384) if request.user else None
    intent = unit.open_calls[call_id] = OpenCall(
        id=call_id,
        task_id=task.id if task else None,
        agent=agent,
        step=request.step.seq if request.step else None,
        lease=request.step.lease if request.step else None,
        tool=request.tool,
        effect=tool.effect,
        test=task.test if task else False,
        trace_id=task.trace_id if task else call_id,
        created_at=unit.now,
        args=args,
        acts_for=task.acts_for if task else user,
        priority=task.priority if task else PRIORITIES.index(request.priority),
        asker=caller.queue,
        request_id=caller.request_id,
    )
    if task:
        task.has_calls = True
        task.calls.append(intent)
    return intent
