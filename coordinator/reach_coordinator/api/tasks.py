"""Tasks, and the events that are sent to them."""

from typing import Annotated

from fastapi import APIRouter, Header, Query, Response

from reach_agents import ReachError
from reach_contracts.audit import Forgotten
from reach_contracts.events import Published
from reach_contracts.names import Key, Word
from reach_contracts.payloads import Data
from reach_contracts.replays import Recording, Replay
from reach_contracts.requests import operating
from reach_contracts.tasks import Retried, StateCount, Submitted, Task, TaskDetail
from reach_contracts.units import Seconds
from reach_coordinator.api.access import Caller, Reach
from reach_coordinator.api.bodies import Body, JsonRoute, taking

router = APIRouter(tags=["tasks"], route_class=JsonRoute)

IdempotencyKey = Annotated[Key | None, Header(description="In place of the body's key or id")]
Timeout = Annotated[float, Query(gt=0, le=300, description="Seconds")]


@taking(operating.ForgetUser, "user")
class UserToForget(Body): ...


@taking(operating.Submit, "workflow data key priority user test scope", workflow=None, data={})
class NewTask(Body): ...


@taking(operating.Publish, "type data task_id key workflow", data={})
class NewEvent(Body):
    id: Key | None = None


@taking(operating.Inject, "type data task_id live user key priority stubs", data={})
class Injection(Body): ...


@taking(operating.Prioritize, "priority")
class NewPriority(Body): ...


class Resumption(Body):
    from_state: Word | None = None
    data: Data | None = None


class Resumptions(Resumption):
    filter: operating.TaskFilter


class Elapsed(Body):
    time: Seconds


@router.post("/tasks", status_code=201, responses={200: {"model": Submitted}})
async def submit(
    reach: Reach, body: NewTask, response: Response, idempotency_key: IdempotencyKey = None
) -> Submitted:
    """Start a task; it is stored before the answer. A repeat under its key answers 200."""
    task = await reach.submit(**body.filled(key=idempotency_key))
    if task.outcome != "created":
        response.status_code = 200
    return task


@router.get("/tasks")
async def list_tasks(reach: Reach, query: Annotated[operating.ListTasks, Query()]) -> list[Task]:
    """Newest first. Pass a page's last id as `before`, until a page is empty."""
    return await reach.send(query)


@router.get("/counts")
async def counts(reach: Reach) -> list[StateCount]:
    """The number of tasks in each state that has any."""
    return await reach.counts()


@router.get("/tasks/{task_id}")
async def get_task(
    reach: Reach, task_id: Key, before: str | None = None, limit: int = operating.MAX_TIMELINE
) -> TaskDetail:
    """With its newest `limit` events and calls. If `earlier` is set, pass it as `before`."""
    return await reach.task(task_id, before=before, limit=limit)


@router.get("/tasks/{task_id}/wait", responses={202: {"model": Task}})
async def wait(
    reach: Reach, task_id: Key, response: Response, timeout: Timeout = 30, settled: bool = False
) -> Task:
    """The task once it is final or at rest; or after `timeout`, as it is then, with 202."""
    try:
        return await reach.wait(task_id, timeout=timeout, settled=settled)
    except TimeoutError:
        response.status_code = 202
        return await reach.task(task_id)


@router.post("/tasks/{task_id}/cancel")
async def cancel(reach: Reach, task_id: Key) -> Task:
    return await reach.cancel(task_id)


@router.post("/tasks/{task_id}/retry")
async def retry(reach: Reach, task_id: Key, body: Resumption | None = None) -> Task:
    """Have a failed task go on. Writes that stand are not repeated."""
    return await reach.retry(task_id, **dict(body or {}))


@router.post("/tasks/retry")
async def retry_all(reach: Reach, caller: Caller, body: Resumptions) -> Retried:
    """Retry each failed task that matches the filter. An empty filter matches all."""
    if caller.role not in operating.Retry.senders:  # with no match, the core would not be asked
        raise ReachError("denied", f"{caller.role} {caller.name!r} may not retry tasks")
    return await reach.retry_all(from_state=body.from_state, data=body.data, **dict(body.filter))


@router.post("/tasks/{task_id}/prioritize")
async def prioritize(reach: Reach, task_id: Key, body: NewPriority) -> Task:
    return await reach.prioritize(task_id, **dict(body))


@router.post("/tasks/{task_id}/forget")
async def forget(reach: Reach, task_id: Key) -> list[str]:
    """Erase the data of a finished task and its children. Answers with their ids."""
    return await reach.forget(task_id)


@router.post("/users/forget")
async def forget_user(reach: Reach, body: UserToForget) -> Forgotten:
    """Erase a user's finished tasks, and the calls made for them outside any task."""
    return await reach.forget_user(dict(body)["user"])


@router.post("/tasks/{task_id}/elapse")
async def elapse(reach: Reach, task_id: Key, body: Elapsed) -> list[float]:
    """Bring a test task's timers nearer. Answers with the seconds left to each."""
    return await reach.elapse(task_id, body.time)


@router.get("/tasks/{task_id}/recording")
async def recording(reach: Reach, task_id: Key) -> Recording:
    return await reach.recording(task_id)


@router.post("/tasks/{task_id}/replay")
async def replay(reach: Reach, task_id: Key, timeout: Timeout = 60) -> Replay:
    """Rerun a task as a test against today's agents, and compare."""
    await reach.recording(task_id)  # a viewer is refused here, before a whole family is read
    return await reach.replay(task_id, timeout=timeout)


@router.post("/events")
async def publish(
    reach: Reach, body: NewEvent, idempotency_key: IdempotencyKey = None
) -> Published:
    """Send a real outside event. One id counts once."""
    return await reach.publish(**body.filled(id=idempotency_key))


@router.post("/inject")
async def inject(reach: Reach, body: Injection) -> Task:
    """Send a test event. `WORKFLOW.STATE` starts a test task in that state."""
    return await reach.inject(**dict(body))
