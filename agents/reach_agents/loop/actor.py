"""Carrying out the calls of one round."""

import asyncio
from collections.abc import Collection, Sequence

from reach_agents.loop import guards, observer
from reach_agents.loop.memory import Running
from reach_agents.loop.outcome import Action
from reach_agents.loop.prompt import Observation
from reach_agents.loop.router import ANSWER, Caller, Router
from reach_agents.loop.slow_calls import ACCEPTED
from reach_agents.provenance import provenance
from reach_agents.toolbox import ToolCall
from reach_contracts.calls import DESCRIBE_TOOL, SEARCH_TOOLS
from reach_contracts.errors import Failure, ReachError
from reach_contracts.payloads import fingerprint

MOST_AT_ONCE = 16


class Actor:
    def __init__(self, call: Caller, router: Router, running: Sequence[Running]) -> None:
        self.trace: list[Action] = []
        self._call = call
        self._router = router
        self._running = {each.sameness for each in running}

    def circling(self, calls: Sequence[ToolCall]) -> str | None:
        """The tool, if one of these calls would be the third of its kind."""
        earlier = list(self.trace)
        for action in (self._intent(0, call) for call in calls[:MOST_AT_ONCE]):
            if action.tool != ANSWER and guards.repeats(action, earlier) + 1 >= guards.MOST_ALIKE:
                return action.tool
            earlier.append(action)
        return None

    async def perform(
        self, step: int, calls: Sequence[ToolCall], offered: Collection[str]
    ) -> list[Observation]:
        """All at once. They are recorded in the model's order, whichever ends first."""
        start = len(self.trace)
        seen = []
        for place, call in enumerate(calls):
            action = self._intent(step, call)
            if problem := call.error or self._objection(action, place):
                action.error = Failure(code="bad_call", message=problem)
            self.trace.append(action)
            seen.append(Observation(call.id, action))
        sound = [each for each in seen if not each.action.error]
        await asyncio.gather(*(self._send(e) for e in sound if not _finds_tools(e.action)))
        for each in sound:  # in turn, as their order is that of the tools in the next prompt
            if _finds_tools(each.action):
                await self._send(each)
        for place, each in enumerate(seen[:MOST_AT_ONCE], start):
            self._learn_from(each, self.trace[:place], offered)
        return seen

    def _intent(self, step: int, call: ToolCall) -> Action:
        tool = self._router.named(call.name)
        return Action(step=step, tool=call.name, args=call.args, effect=tool and tool.effect)

    def _objection(self, action: Action, place: int) -> str | None:
        if place >= MOST_AT_ONCE:
            return f"not run: make at most {MOST_AT_ONCE} calls at once"
        if action.tool == ANSWER:
            return "not taken: answer on its own, once you have read the other results"
        accepted = {fingerprint(each.tool, each.args) for each in self.trace if each.accepted}
        if fingerprint(action.tool, action.args) in self._running | accepted:
            return "not run: exactly this call is under way, and you will be given its result"
        if action.effect == "write" and any(
            (other.tool, other.args) == (action.tool, action.args) and not other.error
            for other in self.trace
        ):
            return "not run: you have already made exactly this write"
        return None

    async def _send(self, seen: Observation) -> None:
        action = seen.action
        try:
            if action.tool == SEARCH_TOOLS:
                seen.data = await self._router.find(action.args["query"])
            elif action.tool == DESCRIBE_TOOL:
                seen.data = await self._router.open(action.args["name"])
            else:
                result = await self._call(action.tool, action.args)
                if result.source == "started":
                    seen.data, action.accepted = ACCEPTED, result.id
                else:
                    seen.data, action.ref = result.data, result.id
                    seen.provenance = provenance(result)
        except ReachError as error:
            action.error = error.failure

    def _learn_from(
        self, seen: Observation, earlier: Sequence[Action], offered: Collection[str]
    ) -> None:
        action = seen.action
        if tool := self._router.named(action.tool):
            self._router.kept.setdefault(tool.name, tool)
            seen.policy = tool.view
            if action.error and action.error.code in ("bad_call", "invalid_arguments"):
                self._router.opened.add(tool.name)
        if action.tool != ANSWER:
            action.score = observer.score(
                self._router.rank(action.tool) if action.tool in offered else None,
                failed=bool(action.error),
                repeats=guards.repeats(action, earlier),
            )


def _finds_tools(action: Action) -> bool:
    return action.tool in (SEARCH_TOOLS, DESCRIBE_TOOL)
