"""One step, run as a replica runs it, with its journal standing in for the core."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Executor
from typing import Any, NoReturn

from pydantic import BaseModel

from reach_agents.agent import Agent
from reach_agents.check.ledger import Asked, Comparison, Ledger
from reach_agents.runtime.step_run import StepRun
from reach_contracts.calls import ALERT, HOLD_LIMIT, PATCHED, CallResult
from reach_contracts.differences import GRACE_SECONDS, brief
from reach_contracts.errors import Pending, ReachError, last_line
from reach_contracts.journals import (
    Divergence,
    DivergenceKind,
    Journal,
    Journals,
    ShownCall,
    StoredCall,
)
from reach_contracts.requests import Request
from reach_contracts.requests.streaming import Show
from reach_contracts.requests.working import Call, Commit

_MOST_SHOWN = 20
_SLICES = 25


class Verdict(BaseModel):
    number: int  # the step's place in its page
    found: list[Divergence]


class _Frontier(Exception):
    """The journal does not say how this call would end."""


class Trial:
    def __init__(self, page: Journals, journal: Journal) -> None:
        self._journal = journal
        self._ledger = Ledger(page, journal)
        self._found: list[Divergence] = []
        self._commit: Commit | None = None
        self._unknown: list[str] = []  # why the run could go no further, though a real one would
        self._is_decided = False  # it has met a conflict that a person already knows of
        self._met_stored_error = False

    async def run(self, agent: Agent, threads: Executor) -> list[Divergence]:
        ended, delivery = asyncio.Event(), self._journal.delivery
        text = delivery.model_dump_json().encode()
        StepRun(agent, delivery.step, text, self, threads, lambda _: ended.set())
        await ended.wait()
        self._judge_the_end(self._commit or Commit(step=delivery.step))
        return self._found

    def ask(
        self,
        request: Request[Any],
        patience: float,
        on_pending: Callable[[Pending], None] | None = None,
    ) -> asyncio.Future[Any]:
        return asyncio.create_task(self._reply(request, on_pending))

    def tell(self, request: Request[Any]) -> None:
        """Nothing was sent, so there is nothing to withdraw."""

    async def _reply(self, request: Request[Any], wait: Callable[[Pending], None] | None) -> object:
        if isinstance(request, Commit):
            self._commit = request
            return "stored"
        if isinstance(request, Show):
            return "stored"
        assert isinstance(request, Call) and wait
        try:
            return await self._answer(self._ledger.identify(request))
        except _Frontier:
            await self._let_other_branches_ask()
            wait(Pending(reason="frontier", call_id="0" * 32, park_after=0))
            return await asyncio.get_running_loop().create_future()

    async def _let_other_branches_ask(self) -> None:
        # In slices, so that time spent on the page's other steps does not use the moment up.
        for _ in range(_SLICES):
            if self._ledger.unmatched:
                await asyncio.sleep(GRACE_SECONDS / _SLICES)

    async def _answer(self, asked: Asked) -> CallResult:
        ledger = self._ledger
        if stored := ledger.match(asked):
            return self._replay(asked, stored)
        if asked.name == PATCHED:
            return self._made_up(asked, not ledger.unmatched)
        if asked.name == ALERT:
            return self._made_up(asked, None)
        if candidates := ledger.obstacles(asked) or ledger.earlier_answers(asked):
            if not ledger.compare(asked, candidates).is_twin:
                await self._let_other_branches_ask()
            if obstacles := ledger.obstacles(asked):
                return self._conflict(asked, ledger.compare(asked, obstacles))
            if answers := ledger.earlier_answers(asked):
                self._asked_again(asked, ledger.compare(asked, answers))
        what = "`ctx.limit`" if asked.name == HOLD_LIMIT else f"a new call to {asked.name}"
        self._unknown.append(what)
        raise _Frontier

    def _replay(self, asked: Asked, stored: StoredCall) -> CallResult:
        self._is_decided |= stored.status in ("held", "replacing")
        self._met_stored_error = bool(stored.error)
        if asked.request.announce:
            return self._made_up(asked, None).model_copy(update={"id": stored.id})
        if error := stored.error:
            raise ReachError(error.code, error.message, retryable=error.retryable)
        if stored.result:
            return stored.result
        if stored.args is None:
            self._note("unchecked", "its journal is too large to be replayed to the end")
        raise _Frontier

    def _conflict(self, asked: Asked, compared: Comparison) -> CallResult:
        stored, decision = compared.stored, self._journal.precedents.get(compared.likeness)
        same_tool = stored.tool == asked.name
        if compared.is_twin or (decision == "resolve" and same_tool):
            return self._replay(asked, self._ledger.adopt(asked, stored))
        if decision:
            self._is_decided = True
        else:
            wish = "it with other arguments" if same_tool else asked.name
            made = "called" if stored.status == "done" else "waits to call"
            summary = f"it {made} {stored.tool}, but now wants {wish}"
            self._compared("conflict", summary, asked, compared)
        raise _Frontier

    def _asked_again(self, asked: Asked, compared: Comparison) -> NoReturn:
        summary = f"its call to {asked.name} has changed, and no write rests on the answer"
        self._compared("asked_again", summary, asked, compared)
        raise _Frontier

    def _judge_the_end(self, commit: Commit) -> None:
        left = list(self._ledger.unmatched.values())
        if commit.unhandled:
            self._note("unhandled", "no handler takes this event any more")
        elif self._found or self._is_decided:
            return
        elif commit.error:
            # Neither a step that was failing already, nor one that lets a tool's refusal through.
            if not self._journal.failed and (left or not self._met_stored_error):
                self._note("raises", last_line(commit.error))
        elif self._unknown:
            if any(call.weight == "write" for call in left):
                summary = (
                    f"the replay stops at {self._unknown[0]}, short of writes that it has made"
                )
                self._note("unchecked", summary)
        else:
            for call in left:
                if call.status in ("approval", "question"):
                    fate = f"is gone, but its {call.status} is open until you reject it"
                elif call.weight == "write":
                    fate = "stands, and will hold up any new write"
                else:
                    continue
                summary = f"its call to {call.tool} {fate}"
                self._note("dropped", summary, stored=_shown(call.tool, call.args))

    def _compared(
        self, kind: DivergenceKind, summary: str, asked: Asked, compared: Comparison
    ) -> None:
        self._note(
            kind,
            summary,
            stored=_shown(compared.stored.tool, compared.stored.args),
            asked=_shown(asked.name, compared.args),
            difference=[each.shown() for each in compared.found[:_MOST_SHOWN]],
            likeness=compared.likeness,
        )

    def _note(self, kind: DivergenceKind, summary: str, **detail: Any) -> None:
        self._found.append(Divergence.of(self._journal, kind, summary, **detail))

    def _made_up(self, asked: Asked, data: object) -> CallResult:
        return CallResult(
            id=asked.request.id_as("", asked.name),
            tool=asked.name,
            data=data,
            source="started" if asked.request.announce else "live",
            age=0,
            latency=0,
            trace_id=self._journal.delivery.task.trace_id,
        )


def _shown(tool: str, args: object) -> ShownCall:
    return ShownCall(tool=tool, args=brief(args))
