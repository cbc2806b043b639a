"""`Loop`: instructions, a model and an output type."""

from dataclasses import replace
from datetime import date
from typing import Any, Generic, Self, cast

from pydantic import TypeAdapter, ValidationError

from reach_agents.context import Context
from reach_agents.loop.answer_form import AnswerForm, Check
from reach_agents.loop.memory import Exchange, Memory, clip
from reach_agents.loop.outcome import Action, AnswerT, Outcome
from reach_agents.loop.prompt import Transcript
from reach_agents.loop.rounds import ChainedRounds
from reach_agents.loop.router import Caller
from reach_agents.loop.settings import Settings
from reach_agents.loop.turn import Stopped, Turn
from reach_contracts.calls import ASK
from reach_contracts.chat import model_tool
from reach_contracts.errors import ReachError, ToolError, explain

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
        key, question_key = f"{ctx.agent}_memory", f"hand-over-{ctx.uuid()}"
        try:
            memory = Memory.model_validate(ctx.task.data.get(key) or {})
        except ValidationError as error:
            problem = f"the task's {key!r} is the loop's own; keep other data elsewhere"
            raise ToolError("invalid_data", f"{problem} ({explain(error)})") from None
        call = ChainedRounds(
            ctx, model_tool(self.settings.model), request, stream=self.settings.stream
        )
        outcome = await self.converse(call, request, memory, ctx.now().date(), check)
        if outcome.stop:
            call.retract_answer()
        if outcome.stop and hand_over:
            answer = await self._hand_over(ctx, request, outcome, question_key)
            if answer is not None:
                outcome.memory.recent[-1] = _exchange(request, outcome.trace, answer)
            outcome = replace(outcome, answer=answer)
        return replace(outcome, memory_key=key)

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
        turn = Turn(call, self.settings, transcript, self._form, check)
        try:
            answer, stop = await turn.play(), None
        except Stopped as stopped:
            answer, stop = None, stopped.stop
        memory = memory.after(_exchange(request, turn.trace, "(none)" if stop else answer))
        used = [action.tool for action in reversed(turn.trace) if action.effect]
        memory.tools = list(dict.fromkeys(used + memory.tools))[:_TOOLS_REMEMBERED]
        memory.low_scores = turn.observer.low_scores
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


def _exchange(request: str, trace: list[Action], answer: object) -> Exchange:
    calls = [f"{each.tool} {clip(each.args, 160)}" for each in trace if each.ref and each.effect]
    return Exchange.of(request, calls, answer)
