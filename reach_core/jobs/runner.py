"""Runs the calls that this core has admitted, and hands their outcomes to the writer."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial

import structlog

from reach_contracts.calls import HOLD_LIMIT
from reach_contracts.config import Tool
from reach_contracts.errors import ReachError, ToolError
from reach_contracts.payloads import Data, decode
from reach_contracts.requests import Track
from reach_contracts.tasks import User
from reach_core.connectors import Connectors
from reach_core.connectors.base import Invocation
from reach_core.domain.calls import checks, outcomes, states
from reach_core.domain.limits.lanes import customer_of, limits_of
from reach_core.domain.limits.punctuality import Punctuality
from reach_core.domain.rows import OpenCall
from reach_core.domain.rules import Rules
from reach_core.domain.unit import Change, Unit
from reach_core.jobs.audiences import Audiences
from reach_core.jobs.breaker import Breakers
from reach_core.jobs.loopback import Loopback
from reach_core.jobs.results import checked_result, succeed_with_drift
from reach_core.store.rulebook import RuleBook
from reach_core.telemetry.metrics import Tally
from reach_core.telemetry.spans import trace_call, trace_result
from reach_runtime.redaction import scrub
from reach_runtime.tool_tasks import ToolTasks
from reach_runtime.tools import ToolContext

log = structlog.get_logger()
Conclusion = Callable[[Unit, OpenCall], None]


class Runner:
    def __init__(
        self,
        rules: RuleBook,
        connectors: Connectors,
        store: Callable[[Change, Track, int], None],
        tally: Tally,
        loopback: Loopback,
        audiences: Audiences,
    ) -> None:
        self._rules = rules
        self._connectors = connectors
        self._store = store
        self._tally = tally
        self._loopback = loopback
        self._audiences = audiences
        self._breakers: defaultdict[str, Breakers] = defaultdict(Breakers)
        self._drifted: set[str] = set()
        self._punctuality = Punctuality()
        self._tasks: set[asyncio.Task[None]] = set()
        # Named in heartbeats until their outcomes are stored.
        self.held: dict[str, OpenCall] = {}

    def start(self, call: OpenCall, send_at: float) -> None:
        self.held[call.id] = call
        task = asyncio.create_task(self._run(call, send_at))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _run(self, sent: OpenCall, send_at: float) -> None:
        if (delay := send_at - time.monotonic()) > 0:
            await asyncio.sleep(delay)
        try:
            conclude, result = await self._attempt(sent, send_at)
        except Exception as error:
            log.error("a call's outcome could not be read", tool=sent.tool, exc_info=error)
            trouble = ToolError("internal", f"the core failed: {error!r}", maybe_applied=True)
            conclude, result = partial(outcomes.went_wrong, error=trouble), ""

        def decide(unit: Unit) -> None:
            call = unit.open_calls.get(sent.id)
            # Even if this core was given up for dead, a result is better than a doubt.
            if call and call.tries == sent.tries and (result or call.holder == unit.core):
                conclude(unit, call)

        def release() -> None:
            if self.held.get(sent.id) is sent:
                del self.held[sent.id]

        change = Change(decide, sent.task_id, call_ids=[sent.id], memo=sent.memo, then=release)
        self._store(change, "urgent" if sent.priority == 0 else "work", len(result))

    async def _obstacle(
        self, rules: Rules, call: OpenCall, tool: Tool, args: Data, send_at: float
    ) -> Conclusion | None:
        """What becomes of a call that may not be sent after all."""
        if call.target and call.target != rules.target_of(call.tool):
            return outcomes.retargeted
        if call.started_at != call.created_at and (denial := checks.revoked(rules, call, args)):
            return partial(outcomes.give_up, failure=denial)
        loaded = await self._connectors.warm_up(tool)
        if loaded and time.monotonic() > send_at + tool.timeout / 2:
            return outcomes.requeue  # for a new deadline, since loading has used this one up
        # All that waited for a load are late together, which must not pass for the usual.
        punctuality = Punctuality() if loaded else self._punctuality
        if call.lane and punctuality.missed(
            limits_of(rules, call.lane).values(), call.tokens, send_at, time.monotonic()
        ):
            return outcomes.requeue
        if wait := self._breakers[call.tool].wait(customer_of(call), time.monotonic()):
            down = ToolError("circuit_open", f"{call.tool!r} is down; try later", retryable=True)
            return partial(outcomes.sit_out, seconds=wait, cause=down)
        return None

    async def _attempt(self, call: OpenCall, send_at: float) -> tuple[Conclusion, str]:
        rules = self._rules.current
        if not (tool := rules.tool(call.tool)):
            gone = ToolError("unknown_tool", f"tool {call.tool!r} is no longer in reach.toml")
            return partial(outcomes.went_wrong, error=gone), ""
        if call.tool == HOLD_LIMIT:
            self._tally.count_wait(call)
            return states.hold, ""
        args = decode(call.args)
        if obstacle := await self._obstacle(rules, call, tool, args, send_at):
            return partial(outcomes.turned_back, go_on=obstacle), ""
        breakers, customer = self._breakers[call.tool], customer_of(call)
        self._tally.count_wait(call)
        context = self._context(call, tool)
        invocation = Invocation(call.tool, args, context, send_at + tool.timeout)
        try:
            with trace_call(call, tool):
                value = await self._invoke(rules, call, tool, invocation)
                trace_result(tool, value)
        except ToolError as error:
            # A receiver's complaint may quote what this user is not to see.
            error.message = f"{call.tool!r} failed" if tool.screened else scrub(error.message)
            pause = breakers.record(customer, call.id, error, time.monotonic())
            if invocation.spent:
                heard = bool(invocation.audience and invocation.audience.has_heard())
                spent = invocation.spent
                return partial(outcomes.broke_off, error=error, spent=spent, heard=heard), ""
            widespread = error.code == "rate_limited" and breakers.throttles_everyone(
                customer, time.monotonic()
            )
            go_on: Conclusion = partial(outcomes.went_wrong, error=error, widespread=widespread)
            if pause and not (error.maybe_applied and call.effect == "write"):
                go_on = partial(outcomes.sit_out, seconds=pause, cause=error)
            if outcomes.may_be_billed(tool, error, time.monotonic() - send_at):
                go_on = partial(outcomes.went_unanswered, error=error, go_on=go_on)
            return go_on, ""
        breakers.record(customer, call.id, None, 0)
        try:
            result, drift = checked_result(rules, call, tool, value)
        except ReachError as error:
            error.message = scrub(error.message)
            return partial(states.fail_after_effect, failure=error.failure), "null"
        # Once for a tool, or one loose document would bury the inbox.
        if drift and call.tool not in self._drifted:
            log.warning("a result strays from its schema", tool=call.tool)
            if call.task_id and not call.test:
                self._drifted.add(call.tool)
                return partial(succeed_with_drift, result=result, drift=drift), result
        return partial(states.succeed, result=result), result

    def _context(self, call: OpenCall, tool: Tool) -> ToolContext:
        user = User.model_validate_json(call.acts_for) if call.acts_for else None
        facts = (call.key, call.agent, call.task_id, call.trace_id, call.test, user)
        if tool.kind != "python" or not tool.workflows:
            return ToolContext(*facts)
        send, writes = partial(self._loopback.ask, call.agent), call.effect == "write"
        called_at = call.created_at.timestamp()
        tasks = ToolTasks(send, tool.workflows, writes, call.test, user, call.key, called_at)
        return ToolContext(*facts, tasks)

    async def _invoke(
        self, rules: Rules, call: OpenCall, tool: Tool, invocation: Invocation
    ) -> object:
        try:
            async with (
                self._audiences.of(call, tool) as invocation.audience,
                asyncio.timeout(invocation.deadline - time.monotonic()),
            ):
                return await self._connectors.run(rules.config, tool, invocation)
        except ToolError:
            raise
        except ReachError as error:
            code, message, retryable = error.code, error.message, error.retryable
        except TimeoutError:
            code, retryable = "timeout", True
            message = f"{call.tool!r} did not answer within {tool.timeout:g} s"
            if invocation.sent and invocation.unstoppable and call.effect == "write":
                code, message = outcomes.STILL_RUNNING, f"{message}, and it runs on"
        except (Exception, SystemExit, asyncio.CancelledError) as error:
            log.warning(
                "tool failed",
                tool=call.tool,
                task=call.task_id,
                trace=call.trace_id,
                exc_info=error,
            )
            code = "unavailable" if isinstance(error, ConnectionError) else "tool_failed"
            message, retryable = f"{call.tool!r} raised {type(error).__name__}: {error}", True
        raise ToolError(code, message, retryable=retryable, maybe_applied=invocation.sent)
