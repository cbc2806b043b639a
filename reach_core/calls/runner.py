"""Runs the calls that this core has admitted, and hands their outcomes to the writer."""

import asyncio
from collections.abc import Callable

import structlog

from reach_contracts.errors import ReachError, ToolError
from reach_contracts.payloads import MAX_RESULT_BYTES, decode, encode
from reach_contracts.requests import Lane
from reach_contracts.tasks import User
from reach_contracts.tools import ToolContext
from reach_core.calls import outcomes
from reach_core.connectors import Connectors
from reach_core.connectors.base import Invocation
from reach_core.rules import RuleBook
from reach_core.store.records import OpenCall
from reach_core.store.unit import Change, Unit

log = structlog.get_logger()


class Runner:
    def __init__(
        self, rules: RuleBook, connectors: Connectors, store: Callable[[Change, Lane, int], None]
    ) -> None:
        self._rules = rules
        self._connectors = connectors
        self._store = store
        self._tasks: set[asyncio.Task[None]] = set()
        # Named in heartbeats until their outcomes are stored.
        self.held: dict[str, int] = {}

    def start(self, call: OpenCall, send_at: float) -> None:
        self.held[call.id] = call.tries
        task = asyncio.create_task(self._run(call, send_at))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _run(self, call: OpenCall, send_at: float) -> None:
        if (delay := send_at - asyncio.get_running_loop().time()) > 0:
            await asyncio.sleep(delay)
        outcome: str | ToolError
        try:
            outcome = await self._invoke(call, send_at)
        except ToolError as error:
            outcome = error

        def decide(unit: Unit) -> None:
            unit.after_commit.append(lambda: self._release(call))
            _conclude(unit, call, outcome)

        self._store(
            Change(decide, call.task_id, call_ids=[call.id]),
            "urgent" if call.priority == 0 else "work",
            len(outcome) if isinstance(outcome, str) else 0,
        )

    def _release(self, call: OpenCall) -> None:
        if self.held.get(call.id) == call.tries:
            del self.held[call.id]

    async def _invoke(self, call: OpenCall, send_at: float) -> str:
        config = self._rules.current.config
        if not (tool := config.tools.get(call.tool)):
            raise ToolError("unknown_tool", f"tool {call.tool!r} was removed from reach.toml")
        user = User.model_validate_json(call.acts_for) if call.acts_for else None
        context = ToolContext(call.id, call.agent, call.task_id, call.trace_id, call.test, user)
        invocation = Invocation(call.tool, decode(call.args), context, send_at + tool.timeout)
        try:
            async with asyncio.timeout_at(invocation.deadline):
                result = await self._connectors.run(config, tool, invocation)
            return encode(result, f"the result of {call.tool!r}", MAX_RESULT_BYTES)
        except ToolError:
            raise
        except TimeoutError:
            message = f"{call.tool!r} did not answer within {tool.timeout:g} s"
            raise ToolError(
                "timeout", message, retryable=True, maybe_applied=invocation.sent
            ) from None
        except ReachError as error:
            raise ToolError(error.code, error.message, maybe_applied=invocation.sent) from None
        except (Exception, SystemExit, asyncio.CancelledError) as error:
            log.warning(
                "tool failed",
                tool=call.tool,
                task=call.task_id,
                trace=call.trace_id,
                exc_info=error,
            )
            raise ToolError(
                "tool_failed",
                f"{call.tool!r} raised {type(error).__name__}: {error}",
                retryable=True,
                maybe_applied=invocation.sent,
            ) from None


def _conclude(unit: Unit, sent: OpenCall, outcome: str | ToolError) -> None:
    call = unit.open_calls.get(sent.id)
    if not call or call.tries != sent.tries:
        return
    if isinstance(outcome, str):
        # Even if this core was given up for dead, a result is better than a doubt.
        outcomes.succeed(unit, call, outcome)
    elif call.holder == unit.core:
        outcomes.went_wrong(unit, call, outcome)
