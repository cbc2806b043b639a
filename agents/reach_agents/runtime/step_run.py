"""One run of a step: its handlers, then its commit."""

import asyncio
import contextvars
import math
import traceback
from collections.abc import Callable
from concurrent.futures import Executor
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import structlog
from pydantic import ValidationError

from reach_agents.agent import Agent, Handler
from reach_agents.context import Context, Effects, SyncContext
from reach_agents.runtime.watchdog import Blocked, Watchdog
from reach_agents.step_calls import Core, StepCalls
from reach_contracts.errors import ReachError, ToolError, explain, printable
from reach_contracts.events import Delivery, Event, StepRef
from reach_contracts.requests.working import Commit
from reach_runtime import tracing
from reach_runtime.spans import Span, step_subject

log = structlog.get_logger()


class _WrongEvent(Exception):
    """The event does not fit the handler's model, so another attempt cannot help."""


class StepRun:
    """Holds little while it waits, for its turn and then for the core's answer to its commit."""

    def __init__(
        self,
        agent: Agent,
        step: StepRef,
        delivery: bytes,
        rpc: Core,
        threads: Executor,
        on_end: Callable[["StepRun"], None],
        watchdog: Watchdog | None = None,
    ) -> None:
        self.step = step
        self._agent = agent
        self._rpc = rpc
        self._threads = threads
        self._on_end = on_end
        self._watchdog = watchdog
        self._calls: StepCalls | None = None  # while its handlers run
        self._urgent = False
        self._interrupted = False
        self._refused = False
        self._task: asyncio.Task[None] | None = asyncio.create_task(self._run(delivery))

    def interrupt(self) -> None:
        """Stop the handlers: the step is parking, or is no longer ours."""
        if self._task and not self._interrupted:
            self._interrupted = True
            if self._calls:
                self._calls.close()
                self._task.cancel()

    async def _run(self, delivery: bytes) -> None:
        commit = None
        try:
            if not self._interrupted:
                commit = await self._decide(Delivery.model_validate_json(delivery))
        finally:
            self._task = None
            if commit:
                self._store(commit)
            else:
                self._on_end(self)

    def _store(self, commit: Commit) -> None:
        try:
            self._rpc.ask(commit, math.inf).add_done_callback(self._answered)
        except ReachError as error:
            self._fail_instead(error)

    def _answered(self, answer: asyncio.Future[Any]) -> None:
        try:
            if not answer.cancelled() and (outcome := answer.result()) != "stored":
                log.warning("the step's effects were not stored", outcome=outcome)
        except ReachError as error:
            self._fail_instead(error)
        else:
            self._on_end(self)

    def _fail_instead(self, error: ReachError) -> None:
        log.warning("the step's commit was refused", error=error.code)
        if self._refused:
            self._on_end(self)
        else:
            self._refused = True
            self._store(self._failure(error))

    async def _decide(self, delivery: Delivery) -> Commit | None:
        """How the run ends; None if the step was taken from it."""
        task = delivery.task
        structlog.contextvars.bind_contextvars(
            task=task.id, step=f"{self._agent.name}:{self.step.seq}", trace=task.trace_id
        )
        self._urgent = task.priority == "urgent"
        if delivery.crashed and self._watchdog:
            self._watchdog.beware(self)
        calls = self._calls = StepCalls(self._rpc, delivery, self.interrupt)
        commit = None
        try:
            with self._span(delivery):
                effects = await self._handle(delivery, calls)
            commit = self._commit(**effects.stored)
        except BaseException as error:  # even sys.exit() in a handler fails only its step
            if not self._interrupted:
                log.warning("handler failed", attempt=delivery.attempt, exc_info=error)
                commit = self._failure(error)
        self._calls = None
        calls.close()
        await calls.output_sent()  # or the task could end, and its readers leave, without it
        if self._interrupted:
            return self._commit(parked_on=calls.parked_on) if calls.parked_on else None
        return commit

    def _span(self, delivery: Delivery) -> AbstractContextManager[None]:
        if not tracing.tracer:
            return nullcontext()
        step, agent = self.step, self._agent.name
        return tracing.tracer.during(
            Span(
                f"handle {delivery.event.type}",
                delivery.task.trace_id,
                step.task_id,
                {"task.id": step.task_id, "agent": agent, "attempt": delivery.attempt},
                step_subject(step.task_id, agent, step.seq, step.lease),
            )
        )

    async def _handle(self, delivery: Delivery, calls: StepCalls) -> Effects:
        event: Event[Any] = delivery.event
        if event.data is None:
            event.data = dict(delivery.task.data)
        effects = Effects()
        parts = (self._agent.name, delivery, effects, calls)
        if not (handlers := self._agent.handlers_for(event.type)):
            effects.stored["unhandled"] = True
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
        return effects

    def _failure(self, error: BaseException) -> Commit:
        if isinstance(error, _WrongEvent):
            return self._commit(error=printable(str(error)), retryable=False)
        # Running the handler again would only repeat a call that must not be retried.
        retryable = not isinstance(error, ToolError) or error.retryable
        retryable = retryable and not isinstance(error, Blocked)  # or stall its neighbours again
        trace = printable("".join(traceback.format_exception(error)))
        return self._commit(error=trace, retryable=retryable)

    def _commit(self, **outcome: Any) -> Commit:
        return Commit(step=self.step, urgent=self._urgent, **outcome)


def _as_wanted(event: Event[Any], handler: Handler) -> Event[Any]:
    if handler.typed_event is None:
        return event
    try:
        return handler.typed_event.model_validate(event.__dict__)
    except ValidationError as error:
        raise _WrongEvent(
            f"event {event.type!r} does not fit {handler.typed_event.__name__}: {explain(error)}"
        ) from None
