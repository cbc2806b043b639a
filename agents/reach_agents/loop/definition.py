"""`Loop`: instructions, a model and an output type."""

import asyncio
from dataclasses import replace
from datetime import date
from functools import partial
from typing import Any, Generic, Self, cast

from pydantic import TypeAdapter, ValidationError

from reach_agents.context import Context
from reach_agents.loop.aides import Aides, Named
from reach_agents.loop.answer_form import AnswerForm, Check
from reach_agents.loop.memory import LONGEST_TEXT, MOST_RUNNING, Exchange, Memory, Running, clip
from reach_agents.loop.outcome import Action, AnswerT, Outcome
from reach_agents.loop.prompt import Observation, Transcript
from reach_agents.loop.rounds import ChainedRounds
from reach_agents.loop.router import Caller
from reach_agents.loop.settings import Settings
from reach_agents.loop.slow_calls import Ending
from reach_agents.loop.turn import Stopped, Turn
from reach_contracts.calls import ASK
from reach_contracts.chat import model_tool
from reach_contracts.errors import ReachError, ToolError, explain
from reach_contracts.events import Event

_TOOLS_REMEMBERED = 3


class Loop(Generic[AnswerT]):
    """Make one beside the agent, and `await loop.run(ctx, request)` in an async handler."""

    def __init__(
        self,
        model: str,
        instructions: str,
        *,
        output: type[AnswerT] = cast(Any, str),  # noqa: B008
        **settings: Any,
    ) -> None:
        try:
            self.settings = Settings(model=model, instructions=instructions, **settings)
        except ValidationError as error:
            raise ReachError("invalid_loop", f"Loop: {explain(error)}") from None
        self._output = output
        self._form = AnswerForm(output)

    def but(self, **changes: Any) -> Self:
        """The same loop with other settings."""
        return type(self)(**self.settings.model_dump() | changes, output=self._output)

    async def run(
        self,
        ctx: Context,
        request: str,
        *,
        check: Check[AnswerT] | None = None,
        hand_over: bool = True,
    ) -> Outcome[AnswerT]:
        """Answer a request. If the model cannot, park until a person does, unless told not to.

        `check` says what is wrong with an answer, and the model is asked to correct it.
        """
        return await self._run(ctx, request, _memory_of(ctx), None, check, hand_over)

    async def resume(
        self,
        ctx: Context,
        event: Event,
        *,
        check: Check[AnswerT] | None = None,
        hand_over: bool = True,
    ) -> Outcome[AnswerT]:
        """Have the model report on a `slow` call, given the event in which it ended."""
        ending, memory = Ending.of(event.data), _memory_of(ctx)
        request, ended = ending.request(memory), ending.observation(memory)
        memory.running = [each for each in memory.running if each.id != ending.id]
        outcome = await self._run(ctx, request, memory, ended, check, hand_over)
        # The result itself may hold what is not for whoever follows the task.
        news = {"status": "failed" if ending.error else "finished", "answer": outcome.answer}
        ctx.progress({"tool": ending.tool, "call": ending.id} | news)
        return outcome

    async def converse(
        self,
        call: Caller,
        request: str,
        memory: Memory,
        today: date,
        check: Check[AnswerT] | None = None,
    ) -> Outcome[AnswerT]:
        """One turn with any way of making calls, and with no person to fall back on."""
        transcript = Transcript(self.settings.instructions, today, memory, request)
        return await self._play(call, lambda _: call, transcript, check)

    async def _run(
        self,
        ctx: Context,
        request: str,
        memory: Memory,
        ended: Observation | None,
        check: Check[AnswerT] | None,
        hand_over: bool,
    ) -> Outcome[AnswerT]:
        settings, question_key = self.settings, f"hand-over-{ctx.uuid()}"
        call = ChainedRounds(
            ctx, model_tool(settings.model), request, stream=settings.stream, slow=settings.slow
        )
        transcript = Transcript(settings.instructions, ctx.now().date(), memory, request, ended)
        outcome = await self._play(
            call, lambda name: partial(ctx.call, name=name), transcript, check
        )
        if outcome.stop:
            call.retract_answer()
        if outcome.stop and hand_over:
            answer = await self._hand_over(ctx, request, outcome, question_key)
            if answer is not None:
                outcome.memory.recent[-1].answer = clip(answer, LONGEST_TEXT)
            outcome = replace(outcome, answer=answer)
        return replace(outcome, memory_key=_memory_key(ctx))

    async def _play(
        self, call: Caller, named: Named, transcript: Transcript, check: Check[AnswerT] | None
    ) -> Outcome[AnswerT]:
        request, memory = transcript.request, transcript.memory
        aides = Aides(named, self.settings, request)
        turn = Turn(call, self.settings, transcript, self._form, check, aides)
        try:
            answer, stop = await turn.play(), None
        except Stopped as stopped:
            answer, stop = None, stopped.stop
        asked, said, line = await asyncio.gather(
            aides.keepable(request),
            aides.keepable("(none)" if stop else answer),
            aides.line(memory),
        )
        memory = memory.after(Exchange.of(str(asked), _calls_in(turn.trace), said), line)
        used = [action.tool for action in reversed(turn.trace) if action.effect]
        memory.tools = list(dict.fromkeys(used + memory.tools))[:_TOOLS_REMEMBERED]
        memory.low_scores = turn.observer.low_scores
        started = [
            Running.of(each.accepted, each.tool, each.args, each.effect, request)
            for each in turn.trace
            if each.accepted
        ]
        memory.running = [*memory.running, *started][-MOST_RUNNING:]
        return Outcome(answer, stop, turn.trace, turn.rounds, memory, "memory")

    async def _hand_over(
        self, ctx: Context, request: str, outcome: Outcome[AnswerT], key: str
    ) -> AnswerT | None:
        assert outcome.stop
        adapter = TypeAdapter(self._output)
        trace = [each.model_dump(exclude_none=True) for each in outcome.trace]
        question = {
            "question": f"Answer for the model, which stopped: {outcome.stop.detail}",
            "schema": adapter.json_schema(),
            "context": {
                "request": clip(request, 20_000),
                "earlier": outcome.memory.within(0, 10).lines[:-1],
                "reason": outcome.stop.reason,
                "partial": outcome.stop.partial,
                "writes": [each.tool for each in outcome.writes],
                "trace": trace,
            },
        }
        try:
            # Under a key, so that a rerun whose last reads differ does not ask a second time.
            return adapter.validate_python((await ctx.call(ASK, question, key=key)).data)
        except ToolError as error:
            if error.code != "rejected":
                raise
            return None


def _memory_key(ctx: Context) -> str:
    return f"{ctx.agent}_memory"


def _memory_of(ctx: Context) -> Memory:
    try:
        return Memory.model_validate(ctx.task.data.get(key := _memory_key(ctx)) or {})
    except ValidationError as error:
        problem = f"the task's {key!r} is the loop's own; keep other data elsewhere"
        raise ToolError("invalid_data", f"{problem} ({explain(error)})") from None


def _calls_in(trace: list[Action]) -> list[str]:
    return [
        f"{each.tool} {clip(each.args, 160)}{' (accepted)' * bool(each.accepted)}"
        for each in trace
        if each.effect and (each.ref or each.accepted)
    ]
