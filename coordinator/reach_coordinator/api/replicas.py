"""An agent in any language: claim, heartbeat, call and commit."""

import asyncio
from typing import Literal

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field

from reach_agents import ReachError, ToolError
from reach_contracts.calls import CallResult
from reach_contracts.errors import Pending
from reach_contracts.events import Delivery, StepRef
from reach_contracts.names import Key
from reach_contracts.payloads import Data, fingerprint
from reach_contracts.requests import streaming, working
from reach_contracts.status import Identity, Process
from reach_coordinator.api.access import Caller, Reach
from reach_coordinator.api.bodies import Body, JsonRoute, taking

router = APIRouter(prefix="/work", tags=["working"], route_class=JsonRoute)


@taking(working.Hello, "patterns")
class Greeting(Body): ...


class FromReplica(Body):
    session: Key = Field(description="Any text that is new for each start of the process")
    process: Process = Process(host="http", pid=0)

    def fields(self, agent: Identity) -> Data:
        """With a session that no other agent could have chosen."""
        return dict(self) | {"session": fingerprint(agent.name, self.session)}


@taking(working.Claim, "limit wait")
class StepsWanted(FromReplica): ...


@taking(working.Heartbeat, "leaving")
class StepsHeld(FromReplica):
    steps: list[StepRef] = Field(default=[], max_length=10_000)


@taking(working.Call, "tool args occurrence key name announce priority stream", args={})
class StepCall(Body):
    step: StepRef


@taking(streaming.Progress, "data name occurrence")
class StepProgress(Body):
    step: StepRef


class Shown(BaseModel):
    outcome: Literal["stored", "late", "full"]


class Parked(BaseModel):
    """The call faces a long wait. Commit `parked_on`; the step comes back when the call ends."""

    parked_on: list[str]
    reason: str
    item_id: str | None


class Effects(working.Commit, Body):
    """How a handler ended: with its effects, with an error, or parked on calls."""


class Outcome(BaseModel):
    outcome: Literal["stored", "superseded", "refused", "late"]


@router.post("/hello")
async def hello(reach: Reach, caller: Caller, body: Greeting) -> working.Welcome:
    """Take only these of the events that the agent is granted."""
    return await reach.send(working.Hello(agent=caller.name, **dict(body)))


@router.post("/claim")
async def claim(reach: Reach, caller: Caller, body: StepsWanted) -> list[Delivery]:
    """Ready steps. With `wait`, it holds on for up to a second before it answers with none."""
    deliveries = await reach.send(working.Claim(**body.fields(caller)))
    for delivery in deliveries:
        if delivery.event.data is None:
            delivery.event.data = delivery.task.data
    return deliveries


@router.post("/heartbeat")
async def heartbeat(reach: Reach, caller: Caller, body: StepsHeld) -> list[StepRef]:
    """Name every step held, once a second; the rest is taken back. Answers with those lost."""
    return await reach.send(working.Heartbeat(**body.fields(caller), accepting=False))


@router.post("/call", responses={202: {"model": Parked}})
async def call_in_step(
    reach: Reach, caller: Caller, body: StepCall, response: Response
) -> CallResult | Parked:
    """Use a tool within a step. Sending it again gives the stored result."""
    if caller.role != "agent":
        raise ReachError("denied", "only an agent holds a step; use /api/tools/call")
    request = working.Call(**dict(body))
    try:
        async with asyncio.timeout(None) as patience:
            waiting = Pending(reason="")

            def on_pending(pending: Pending) -> None:
                nonlocal waiting
                if not patience.expired():
                    waiting, now = pending, asyncio.get_running_loop().time()
                    delay = pending.park_after
                    patience.reschedule(None if delay is None else now + delay)

            result = await reach.send(request, on_pending)
    except TimeoutError:
        response.status_code = 202
        return Parked(
            parked_on=[str(waiting.call_id)], reason=waiting.reason, item_id=waiting.item_id
        )
    except ReachError as error:
        raise ToolError(error.code, error.message, retryable=error.retryable) from None
    if request.stream and (reply := streaming.WholeReply.of(result, request.stream)).text:
        await reach.send(streaming.Show(step=body.step, reports=[reply]))
    return result


@router.post("/progress")
async def progress(reach: Reach, body: StepProgress) -> Shown:
    """Show this to the task's readers at once. Sent again, or by a replay, it is shown once."""
    report = streaming.Progress(kind="progress", **body.model_dump(exclude={"step"}))
    return Shown(outcome=await reach.send(streaming.Show(step=body.step, reports=[report])))


@router.post("/commit")
async def commit(reach: Reach, body: Effects) -> Outcome:
    """End a step: with its effects, with an `error`, or parked. Its effects are stored once."""
    return Outcome(outcome=await reach.send(working.Commit(**dict(body))))
