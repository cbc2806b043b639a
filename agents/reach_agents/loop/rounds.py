"""Keeps a turn's stored rounds together when its instructions are edited."""

import re
from collections.abc import Mapping

from reach_agents.context import Context
from reach_agents.loop.delegation import as_call, outcome_of
from reach_agents.loop.router import ANSWER
from reach_agents.provenance import PROVENANCE
from reach_agents.toolbox import legal_name
from reach_contracts.calls import WORKFLOW_PREFIX, CallResult
from reach_contracts.output import Streaming
from reach_contracts.payloads import Data, fingerprint
from reach_contracts.requests.streaming import WholeReply

_ANSWERS = Streaming(tool=legal_name(ANSWER), argument="answer")
_PROVENANCE = re.compile(f',"{PROVENANCE.pattern}')


class ChainedRounds:
    """Makes a turn's calls, and names each round after the first for the reply before it.

    Only the first round is then compared with its stored prompt. If its reply is kept, so are all
    that followed from it.
    """

    def __init__(
        self, ctx: Context, model_tool: str, request: str, *, stream: bool, slow: Mapping[str, str]
    ) -> None:
        self._slow = slow
        self._ctx = ctx
        self._model_tool = model_tool
        self._request = request
        self._streaming = _ANSWERS if stream else None
        self._answer: str | None = None  # the last round, if it showed an answer
        self._next_name: str | None = None
        self._names_rounds: bool | None = None

    async def __call__(self, tool: str, args: Data, /, *, key: str | None = None) -> CallResult:
        if tool in self._slow:
            return await self._start(tool, args)
        if tool.startswith(WORKFLOW_PREFIX):
            ended = await self._ctx.call(*as_call(tool, args))
            return ended.model_copy(update={"data": outcome_of(ended.data, args)})
        if tool != self._model_tool:
            return await self._ctx.call(tool, args, key=key)
        name = self._next_name if self._next_name and await self.names_rounds() else None
        if self._names_rounds is False:
            args = args | {"messages": [*map(_as_it_was_stored, args["messages"])]}
        self.retract_answer()
        result = await self._ctx.call(tool, args, key=key, name=name, stream=self._streaming)
        if self._streaming and _shows_an_answer(result):
            self._answer = result.id
        self._next_name = fingerprint(self._next_name or self._request, result.data)
        return result

    async def names_rounds(self) -> bool:
        """False for a step whose later rounds were stored without names: it must find them."""
        if self._names_rounds is None:
            self._names_rounds = await self._ctx.patched("reach.loop.named-rounds")
        return self._names_rounds

    async def _start(self, tool: str, args: Data) -> CallResult:
        id = await self._ctx.start(*as_call(tool, args), event=self._slow[tool])
        self._ctx.progress({"tool": tool, "call": id, "status": "accepted"})
        trace_id = self._ctx.task.trace_id
        return CallResult(
            id=id, tool=tool, data=None, source="started", age=0, latency=0, trace_id=trace_id
        )

    def retract_answer(self) -> None:
        """The turn goes on, or has been stopped, so an answer that was shown was not accepted."""
        if self._answer:
            self._ctx.retract(self._answer)
        self._answer = None


def _as_it_was_stored(message: Data) -> Data:
    """A round with no name is found by its prompt, which then told nothing of a result's age."""
    if message["role"] != "tool":
        return message
    return message | {"content": _PROVENANCE.sub("", message["content"], count=1)}


def _shows_an_answer(result: CallResult) -> bool:
    """A remark that comes with calls to tools is none, and stands."""
    if not WholeReply.of(result, _ANSWERS).text:
        return False
    calls = result.data["choices"][0]["message"].get("tool_calls")
    return not calls or any(call["function"].get("name") == _ANSWERS.tool for call in calls)
