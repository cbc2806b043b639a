"""Keeps a turn's stored rounds together when its instructions are edited."""

from reach_agents.context import Context
from reach_contracts.calls import CallResult
from reach_contracts.payloads import Data, fingerprint


class ChainedRounds:
    """Makes a turn's calls, and names each round after the first for the reply before it.

    Only the first round is then compared with its stored prompt. If its reply is kept, so are all
    that followed from it.
    """

    def __init__(self, ctx: Context, model_tool: str, request: str) -> None:
        self._ctx = ctx
        self._model_tool = model_tool
        self._request = request
        self._next_name: str | None = None
        self._names_rounds: bool | None = None

    async def __call__(self, tool: str, args: Data, /, *, key: str | None = None) -> CallResult:
        if tool != self._model_tool:
            return await self._ctx.call(tool, args, key=key)
        if self._next_name and self._names_rounds is None:
            # A step whose later rounds were stored without names must find them again.
            self._names_rounds = await self._ctx.patched("reach.loop.named-rounds")
        name = self._next_name if self._names_rounds else None
        result = await self._ctx.call(tool, args, key=key, name=name)
        self._next_name = fingerprint(self._next_name or self._request, result.data)
        return result
