"""One run of a step: its handlers, then its commit."""

import asyncio
import contextvars
import math
import traceback
from concurrent.futures import Executor
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import structlog
from pydantic import ValidationError

from reach_agents.agent import Agent, Handler
from reach_agents.calling import StepCalls
from reach_agents.context import Context, Effects, SyncContext
from reach_bus.rpc import Rpc
from reach_contracts import tracing
from reach_contracts.errors import ReachError, ToolError, explain, printable
from reach_contracts.events import Delivery, Event
from reach_contracts.requests.working import Commit

log = structlog.get_logger()


class _WrongEvent(Exception):
    """The event does not fit the handler's model, so another attempt cannot help."""


class StepRun:
    def __init__(self, agent: Agent, delivery: Delivery, rpc: Rpc, threads: Executor) -> None:
        self.step = delivery.step
        self._agent = agent
        self._delivery = delivery
        self._rpc = rpc
        self._threads = threads
        self._effects = Effects()
        self._calls = StepCalls(rpc, delivery, self.interrupt)
        self._interrupted = False
        self._handling = True
        self.task = asyncio.create_task(self._run())

    def interrupt(self) -> None:
        """Stop the handlers: the step is parking, or is no longer ours."""
        if self._handling and not self._interrupted:
            self._interrupted = True
            self._calls.close()
            self.task.cancel()

    async def _run(self) -> None:
        step, task = self.step, self._delivery.task
        structlog.contextvars.bind_contextvars(
            task=task.id, step=f"{self._agent.name}:{step.seq}", trace=task.trace_id
        )
        try:
            with self._span():
                await self._handle()
            commit = self._commit(**self._effects.stored)
        except BaseException as error:  # even sys.exit() in a handler fails only its step
            commit = self._commit() if self._interrupted else self._failure(error)
        self._handling = False
        self._calls.close()
        if self._interrupted:
            if not self._calls.parked_on:
                return
            commit = self._commit(parked_on=self._calls.parked_on)
        try:
            outcome = await self._rpc.ask(commit, math.inf)
        except ReachError as error:
            outcome = await self._rpc.ask(self._failure(error), math.inf)
        if outcome != "stored":
            log.warning("the step's effects were not stored", outcome=outcome)

    def _span(self) -> AbstractContextManager[None]:
        if not tracing.tracer:
            return nullcontext()
        step, agent, delivery = self.step, self._agent.name, self._delivery
        return tracing.tracer.during(
            tracing.Span(
                f"handle {delivery.event.type}",
                delivery.task.trace_id,
                step.task_id,
                {"task.id": step.task_id, "agent": agent, "attempt": delivery.attempt},
                tracing.step_subject(step.task_id, agent, step.seq, step.lease),
            )
        )

    async def _handle(self) -> None:
        event: Event[Any] = self._delivery.event
        if event.data is None:
            event.data = dict(self._delivery.task.data)
        parts = (self._agent.name, self._delivery, self._effects, self._calls)
        if not (handlers := self._agent.handlers_for(event.type)):
            self._effects.stored["unhandled"] = True
        for handler in handlers:
            if handler.is_async:
                await handler.function(_as_wanted(event, handler), Context(*parts))
            else:
                await asyncio.get_running_loop().run_in_executor(
                    self._threads,
                    contextvars.copy_context().run,
                    handler.function,
                    _as_wanted(event, handler),
                    SyncContext(*parts),
                )

    def _failure(self, error: BaseException) -> Commit:
        log.warning("handler failed", attempt=self._delivery.attempt, exc_info=error)
        if isinstance(error, _WrongEvent):
            return self._commit(error=printable(str(error)), retryable=False)
        # Running the handler again would only repeat a call that must not be retried.
        retryable = not isinstance(error, ToolError) or error.retryable
        trace = printable("".join(traceback.format_exception(error)))
        return self._commit(error=trace, retryable=retryable)

    def _commit(self, **outcome: Any) -> Commit:
        return Commit(step=self.step, urgent=self._delivery.task.priority == "urgent", **outcome)


def _as_wanted(event: Event[Any], handler: Handler) -> Event[Any]:
    if handler.typed_event is None:
        return event
    try:
        return handler.typed_event.model_validate(event.__dict__)
    except ValidationError as error:
        raise _WrongEvent(
            f"event {event.type!r} does not fit {handler.typed_event.__name__}: {explain(error)}"
        ) from None
