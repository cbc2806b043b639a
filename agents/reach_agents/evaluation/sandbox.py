"""Stands between a loop and the core: reads and the model are real, and nothing else is."""

from collections.abc import Sequence
from decimal import Decimal

from reach_agents.client import Client
from reach_agents.evaluation.cases import Suite
from reach_agents.rehearsal.scenario import Given
from reach_contracts.calls import DESCRIBE_TOOL, READ_RESULT, SEARCH_TOOLS, CallResult, Stub
from reach_contracts.chat import estimate_prompt, estimate_tokens
from reach_contracts.config import Config
from reach_contracts.config.models import ModelTool
from reach_contracts.errors import ToolError
from reach_contracts.names import new_id
from reach_contracts.payloads import Data
from reach_contracts.stubs import take_stub
from reach_contracts.token_counts import TokenCount, reported_tokens

_DONE = {"ok": True}
_LOOKUPS = (SEARCH_TOOLS, DESCRIBE_TOOL, READ_RESULT)


class Sandbox:
    def __init__(self, reach: Client, config: Config, suite: Suite, stubs: Sequence[Given]) -> None:
        self.prompt_tokens = 0
        self.output_tokens = 0
        self.cost = Decimal(0)
        self._reach = reach
        self._tools = config.tools
        self._suite = suite
        # A case's own stubs hide the file's from the calls that they fit.
        self._stubs = [
            [Stub(**dict(given)).model_dump() for given in each] for each in (stubs, suite.stubs)
        ]

    async def __call__(self, tool: str, args: Data, /, *, key: str | None = None) -> CallResult:
        for stubs in self._stubs:
            stub, stubs[:] = take_stub(stubs, tool, self._suite.agent, args)
            if stub and stub["error"]:
                raise ToolError(**stub["error"])
            if stub:
                return _pretend(tool, stub["result"])
        declared = self._tools.get(tool)
        # A call that needs approval would leave an item in the real inbox.
        harmless = declared and declared.effect == "read" and not declared.approval
        if not (harmless or tool in _LOOKUPS):
            shown = declared.simulate if declared else None
            return _pretend(tool, _DONE if shown is None else shown)
        result = await self._reach.call(tool, args, agent=self._suite.agent, user=self._suite.user)
        if isinstance(declared, ModelTool):
            self._count(declared, args, result.data)
        return result

    def _count(self, model: ModelTool, request: Data, completion: Data) -> None:
        count = reported_tokens(completion) or TokenCount(
            input=estimate_prompt(request),
            output=estimate_tokens(completion["choices"][0]["message"]),
        )
        self.prompt_tokens += count.input
        self.output_tokens += count.output
        self.cost += model.prices.of(count).money


def _pretend(tool: str, data: object) -> CallResult:
    id = new_id()
    return CallResult(
        id=id, tool=tool, data=data, source="simulated", age=0, latency=0, trace_id=id
    )
