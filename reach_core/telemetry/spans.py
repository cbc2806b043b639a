"""The core's part of a trace: tasks, their moves, and each try of a call."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from reach_contracts.config.policy import ToolPolicy
from reach_core.domain.rows import OpenCall
from reach_core.domain.unit import Unit
from reach_core.telemetry import gen_ai
from reach_runtime import tracing
from reach_runtime.spans import Span, step_subject


def trace_moves(unit: Unit) -> None:
    if not (tracer := tracing.tracer):
        return
    for move in (entry for entry in unit.entries if entry.kind == "move"):
        task = unit.tasks[move.task_id]
        moment = Span(
            f"enter {move.type}",
            task.trace_id,
            task.id,
            {"task.id": task.id, "agent": move.agent, "from": move.previous},
        )
        tracer.record(moment, unit.now, unit.now)
        was_open = not move.previous or unit.rules.workflow(task.workflow).states.get(move.previous)
        if task.final and move.seq == task.entered and was_open:
            whole = Span(
                f"task {task.workflow}",
                task.trace_id,
                task.parent_id,
                {"task.id": task.id, "state": task.state, "test": task.test},
                subject=task.id,
            )
            tracer.record(whole, task.created_at, unit.now)


def trace_call(call: OpenCall, tool: ToolPolicy) -> AbstractContextManager[None]:
    if not (tracer := tracing.tracer):
        return nullcontext()

    @contextmanager
    def described() -> Iterator[None]:
        with tracer.during(_span_of(call)):
            tracer.annotate(gen_ai.of_call(call, tool))
            yield

    return described()


def trace_result(tool: ToolPolicy, result: object) -> None:
    if tracing.tracer:
        tracing.tracer.annotate(gen_ai.of_result(tool, result))


def _span_of(call: OpenCall) -> Span:
    parent = call.task_id
    if call.task_id and call.step and call.lease:
        parent = step_subject(call.task_id, call.agent, call.step, call.lease)
    waited = call.started_at and call.queued_at and call.started_at - call.queued_at
    return Span(
        f"{call.role} {call.tool}",
        call.trace_id,
        parent,
        {
            "task.id": call.task_id,
            "agent": call.agent,
            "effect": call.effect,
            "try": call.tries,
            "waited_ms": round(waited.total_seconds() * 1000) if waited else 0,
        },
    )
