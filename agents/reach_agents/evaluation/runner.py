"""Playing cases through a loop, in this process, with an agent's grants."""

import asyncio
import time
from datetime import UTC, datetime
from typing import Any

from reach_agents.client import Client
from reach_agents.evaluation.cases import Case, Suite
from reach_agents.evaluation.sandbox import Sandbox
from reach_agents.evaluation.scores import CaseResult, judge
from reach_agents.loop import Loop
from reach_agents.loop.memory import Memory, clip
from reach_contracts.config import Config
from reach_contracts.errors import ReachError

VARIANTS = {
    "both": {"routing": True, "compression": True},
    "routing": {"routing": True, "compression": False},
    "compression": {"routing": False, "compression": True},
    "neither": {"routing": False, "compression": False},
}
# These would fail every case alike, and say nothing of the model.
_SETUP_FAULTS = ("unauthorized", "missing_secret", "not_found", "quota_exhausted", "over_budget")


class Evaluation:
    def __init__(self, reach: Client, config: Config, suite: Suite, loop: Loop[Any]) -> None:
        suite.check(config)
        self._reach = reach
        self._config = config
        self._suite = suite
        self._loop = loop

    async def run(self, variant: str, *, concurrency: int = 4) -> list[CaseResult]:
        loop, slots = self._loop.but(**VARIANTS[variant]), asyncio.Semaphore(concurrency)

        async def play(case: Case) -> CaseResult:
            async with slots:
                return await self._play(loop, variant, case)

        try:
            async with asyncio.TaskGroup() as group:
                playing = [group.create_task(play(case)) for case in self._suite.cases]
        except* ReachError as errors:
            raise errors.exceptions[0] from None
        return [each.result() for each in playing]

    async def _play(self, loop: Loop[Any], variant: str, case: Case) -> CaseResult:
        sandbox = Sandbox(self._reach, self._config, self._suite, case.stubs)
        memory, rounds, judgements, began = Memory(), 0, [], time.perf_counter()
        for request in case.requests:
            outcome = await loop.converse(sandbox, request.say, memory, datetime.now(UTC).date())
            if outcome.stop and outcome.stop.code in _SETUP_FAULTS:
                raise ReachError(outcome.stop.code, outcome.stop.detail)
            memory, rounds = outcome.memory, rounds + outcome.rounds
            judgements.append(judge(request, outcome))
        faults = [fault for each in judgements for fault in each.faults]
        return CaseResult(
            name=case.name or clip(case.say, 60),
            variant=variant,
            success=not faults,
            right_tools=[each.right_tools for each in judgements],
            right_arguments=[right for each in judgements for right in each.right_arguments],
            faults=faults,
            rounds=rounds,
            prompt_tokens=sandbox.prompt_tokens,
            output_tokens=sandbox.output_tokens,
            seconds=time.perf_counter() - began,
            cost=sandbox.cost,
        )
