"""One request, round by round, until the model answers or must be stopped."""

import asyncio
from typing import Any, Generic

from reach_agents.chat import CUT_OFF, Reply, chat
from reach_agents.loop import observer
from reach_agents.loop.actor import Actor
from reach_agents.loop.aides import Aides
from reach_agents.loop.answer_form import AnswerForm, Check
from reach_agents.loop.memory import clip
from reach_agents.loop.outcome import Action, AnswerT, Reason, Stop
from reach_agents.loop.prompt import Observation, Prompt, Round, Transcript
from reach_agents.loop.rounds import ChainedRounds
from reach_agents.loop.router import (
    ANSWER,
    DESCRIBING,
    ESCALATE,
    ESCALATING,
    PAGING,
    SEARCHING,
    Caller,
    Router,
)
from reach_agents.loop.settings import Settings
from reach_agents.toolbox import ToolCall
from reach_contracts.calls import ALERT, DESCRIBE_TOOL
from reach_contracts.chat import model_tool
from reach_contracts.errors import ReachError

ASSUMED_WINDOW = 32_000  # for a model whose `context_window` is not set
_NO_CALL = "text alone reaches nobody; call a tool, or give your answer with reach__answer"


class Stopped(Exception):
    def __init__(self, stop: Stop) -> None:
        self.stop = stop


class Turn(Generic[AnswerT]):
    def __init__(
        self,
        call: Caller,
        settings: Settings,
        transcript: Transcript,
        form: AnswerForm[AnswerT],
        check: Check[AnswerT] | None,
        aides: Aides,
    ) -> None:
        self.rounds = 0
        self.observer = observer.Observer(transcript.memory.low_scores)
        self._call = call
        self._settings = settings
        self._transcript = transcript
        self._form = form
        self._check = check
        self._router = Router(call, settings)
        self._actor = Actor(call, self._router, transcript.memory.running)
        self._aides = aides
        self._partial: object = None
        self.trace = self._actor.trace

    async def play(self) -> AnswerT:
        """The model's answer. Raises `Stopped` if a person must take over."""
        settings, failures, remark = self._settings, 0, ""
        budget = await self._budget()
        await self._router.begin(self._transcript.memory.tools)
        if ended := self._transcript.ended:
            await self._take_in(ended)
        while self.rounds < settings.max_rounds:
            await self._router.route(self._query(remark))
            prompt = await self._compose(budget)
            reply = await self._ask(prompt)
            remark = reply.text.strip()
            self._partial = remark or self._partial
            match await self._calls_in(reply):
                case []:
                    seen = [self._refuse(None, ReachError("no_call", _NO_CALL))]
                case [call] if call.name == ANSWER:
                    self._partial = call.args.get("answer", self._partial)
                    try:
                        return self._form.accept(call, self.trace, self._check)
                    except ReachError as error:
                        seen = [self._refuse(call, error)]
                case calls:
                    seen = await self._act(calls, prompt)
            # Servers refuse an assistant's message that has neither text nor calls.
            said = reply.message if reply.tool_calls else reply.message | {"content": remark or "…"}
            self._transcript.rounds.append(Round(said, seen))
            errors = [each.action.error.message for each in seen if each.action.error]
            failures = failures + 1 if errors else 0
            if failures > settings.corrections:
                raise self._stop("errors", f"it could not put this right: {errors[0]}")
        raise self._out_of_rounds()

    async def _calls_in(self, reply: Reply[Any]) -> list[ToolCall]:
        """Plain text is a call that answers. A reply that was cut off stops the turn."""
        cut_off = reply.finish_reason == "length" and all(call.error for call in reply.tool_calls)
        plain = None if reply.tool_calls else self._form.as_call(reply.text.strip())
        if not (cut_off or plain):
            return reply.tool_calls
        # Such a step went on from this reply, perhaps to a write that now waits for approval.
        if isinstance(self._call, ChainedRounds) and not await self._call.names_rounds():
            return reply.tool_calls
        if cut_off or not plain:
            raise self._stop("model_failed", CUT_OFF, "cut_off")
        return [plain]

    async def _take_in(self, ended: Observation) -> None:
        self.trace.append(ended.action)
        if tool := await self._router.recall(ended.action.tool):
            ended.policy = tool.view
        await self._aides.shorten(ended)

    async def _budget(self) -> int | None:
        """None where routing or compression is off: what is sent whole cannot be made to fit."""
        settings = self._settings
        if not (settings.routing and settings.compression):
            return None
        if settings.budget:
            return settings.budget
        model = await self._call(DESCRIBE_TOOL, {"name": model_tool(settings.model)})
        return int(model.data.get("context_window") or ASSUMED_WINDOW) // 4

    def _query(self, remark: str) -> str:
        """A follow-up such as "the other one" means little without the request before it."""
        before = [clip(turn.request, 200) for turn in self._transcript.memory.recent[-1:]]
        parts = [clip(self._transcript.request, 600), clip(remark, 200), *before]
        return "\n".join(filter(None, parts)) or "?"

    async def _compose(self, budget: int | None) -> Prompt:
        settings, router = self._settings, self._router
        last = self.rounds + 1 == settings.max_rounds
        candidates = [] if last else router.candidates
        whole = {c.name for c in candidates if c.name in router.opened or not settings.routing}
        own = [self._form.tool, ESCALATING]
        if not last:
            own += [SEARCHING] * router.has_more
            own += [DESCRIBING] * any(c.is_large and c.name not in whole for c in candidates)
            own += [PAGING] * (settings.compression and any(each.ref for each in self.trace))
        # In a thread, as the view of a result of megabytes would hold up the agent's other steps.
        prompt = await asyncio.to_thread(
            self._transcript.fit,
            [each.definition(whole=each.name in whole) for each in candidates],
            own,
            budget=budget,
            compress=settings.compression,
            last=last,
        )
        if not prompt:
            raise self._stop("too_long", f"the prompt cannot be cut to its {budget:,} tokens")
        return prompt

    async def _ask(self, prompt: Prompt) -> Reply[Any]:
        options: dict[str, Any] = {"tool_choice": "required"} | self._settings.chat
        try:
            reply: Reply[Any] = await chat(
                self._call, self._settings.model, prompt.messages, tools=prompt.tools, **options
            )
        except ReachError as error:
            if error.retryable:  # the step's next attempt carries on from here
                raise
            raise self._stop("model_failed", error.message, error.code) from None
        self.rounds += 1
        return reply

    async def _act(self, calls: list[ToolCall], prompt: Prompt) -> list[Observation]:
        for call in calls:
            if call.name == ESCALATE:
                self._partial = call.args.get("partial") or self._partial
                raise self._stop("escalated", str(call.args.get("reason") or "it gave no reason"))
        if self.rounds == self._settings.max_rounds:
            raise self._out_of_rounds()
        if tool := self._actor.circling(calls):
            raise self._stop("repeats", f"it asked for nearly the same call of {tool} three times")
        seen = await self._actor.perform(self.rounds, calls, {tool.name for tool in prompt.tools})
        judging = self._aides.judge([each.action for each in seen], prompt.tools)
        await asyncio.gather(judging, *map(self._aides.shorten, seen))
        for each in seen:
            if each.action.score is not None and self.observer.alarmed_by(each.action.score):
                await self._alert()
        return seen

    async def _alert(self) -> None:
        summary = f"model {self._settings.model} made {observer.RUN} poor tool choices in a row"
        scores = [each.model_dump(include={"step", "tool", "score"}) for each in self.trace]
        await self._call(ALERT, {"summary": summary, "detail": {"choices": scores}})

    def _refuse(self, call: ToolCall | None, error: ReachError) -> Observation:
        args = call.args if call else {}
        self.trace.append(Action(step=self.rounds, tool=ANSWER, args=args, error=error.failure))
        return Observation(call.id if call else None, self.trace[-1])

    def _out_of_rounds(self) -> Stopped:
        return self._stop("max_rounds", f"it had no answer after {self.rounds} rounds")

    def _stop(self, reason: Reason, detail: str, code: str | None = None) -> Stopped:
        stop = Stop(reason=reason, detail=clip(detail, 400), partial=self._partial, code=code)
        return Stopped(stop)
