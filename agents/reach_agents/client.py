"""Drive an installation: submit, watch, decide, configure."""

import asyncio
import copy
import secrets
import time
from collections.abc import AsyncIterator, Callable, Sequence
from datetime import datetime
from typing import Any, Literal, Self, TypeVar

from pydantic import ValidationError

from reach_agents.project import broker_url
from reach_bus.frames import Pending
from reach_bus.rpc import Rpc
from reach_contracts.audit import AuditRow, Verification
from reach_contracts.calls import SEARCH_TOOLS, CallResult, Stub
from reach_contracts.config import Config
from reach_contracts.errors import ReachError, ToolError, explain
from reach_contracts.events import Published
from reach_contracts.inbox import Decision, InboxItem
from reach_contracts.metrics import Metrics
from reach_contracts.names import new_id
from reach_contracts.payloads import Data
from reach_contracts.replays import Recording, Replay
from reach_contracts.requests import Request, operating, working
from reach_contracts.status import Applied, Identity, Login, Status, Token, token_hash
from reach_contracts.tasks import Priority, StateCount, Task, TaskDetail, Transition, User
from reach_contracts.units import Duration
from reach_contracts.usage import LimitStatus, UsageRow

ReplyT = TypeVar("ReplyT")
RequestT = TypeVar("RequestT", bound=Request[Any])


class Client:
    """Use as `async with Client() as reach`. Calls made together travel together.

    A request outlasts restarts of the broker and of cores for `patience` seconds, then raises a
    retryable `ReachError`. It may still have been stored: repeat it with the same key.
    """

    def __init__(self, url: str | None = None, *, patience: float = 10) -> None:
        self._url = url or broker_url()
        self._patience = patience
        self._token: str | None = None

    async def __aenter__(self) -> Self:
        self._rpc = Rpc(self._url, quiet=True)
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._rpc.close()

    def acting_as(self, token: str) -> Self:
        """A client on the same connection, with the identity and rights of a token's owner."""
        other = copy.copy(self)
        other._token = token
        return other

    def send(
        self, request: Request[ReplyT], on_pending: Callable[[Pending], None] | None = None
    ) -> asyncio.Future[ReplyT]:
        """Any request of `reach_contracts.requests`, for a gateway that passes them on."""
        return self._rpc.ask(request, self._patience, on_pending, self._token)

    async def submit(
        self,
        workflow: str | None,
        data: Data,
        *,
        key: str | None = None,
        priority: Priority = "normal",
        user: User | Data | None = None,
    ) -> Task:
        """Start a task; it is stored when this returns. In a workflow, one key is one task."""
        return await self._ask(
            operating.Submit,
            id=new_id(),
            workflow=workflow,
            data=data,
            key=key,
            priority=priority,
            user=user,
        )

    async def publish(
        self,
        type: str,
        data: Data | None = None,
        *,
        id: str | None = None,
        task_id: str | None = None,
        key: str | None = None,
        workflow: str | None = None,
    ) -> Published:
        """Send a real outside event, to a task's id, to its key or alias, or to no task.

        One `id` counts once. An event for a key that no task has yet is held for that task.
        """
        if task_id and key:
            raise ReachError("invalid_request", "address the task by its id or its key, not both")
        address = {"task_id": task_id, "key": key, "workflow": workflow}
        return await self._ask(
            operating.Publish, id=id or new_id(), type=type, data=data or {}, **address
        )

    async def inject(
        self,
        type: str,
        data: Data | None = None,
        *,
        task_id: str | None = None,
        live: bool = False,
        user: User | Data | None = None,
        key: str | None = None,
        priority: Priority = "normal",
        stubs: Sequence[Stub | Data] = (),
    ) -> Task:
        """Send a test event; `W.S` starts a test task in state S. Returns the task that took it.

        An event for no task gets a stand-in, with an empty `workflow`, to wait for and show.
        `user`, `key`, `priority` and `stubs` are for a task that this starts.
        """
        options = {"task_id": task_id, "live": live, "user": user, "stubs": stubs}
        options |= {"key": key, "priority": priority}
        return await self._ask(operating.Inject, id=new_id(), type=type, data=data or {}, **options)

    async def elapse(self, task_id: str, time: Duration) -> list[float]:
        """Bring a test task's timers and expiries nearer. Returns the seconds left to each."""
        return await self._ask(operating.Elapse, id=new_id(), task_id=task_id, seconds=time)

    async def recording(self, task_id: str) -> Recording:
        """A task's data as it was submitted, and the results of its calls."""
        return await self._ask(operating.GetRecording, task_id=task_id)

    async def replay(self, task_id: str, *, timeout: float = 60) -> Replay:
        """Rerun a task as a test against today's agents, and compare. Nothing real changes."""
        from reach_agents.rehearsal.replaying import replay

        return await replay(self, task_id, timeout)

    async def wait(
        self, task_id: str, *, timeout: float | None = None, settled: bool = False
    ) -> Task:
        """Until the task is final or at rest. `settled` also waits for a final task's steps."""
        async with asyncio.timeout(timeout):
            return await self._ask(operating.AwaitTask, task_id=task_id, settled=settled)

    async def cancel(self, task_id: str) -> Task:
        return await self._ask(operating.Cancel, task_id=task_id)

    async def prioritize(self, task_id: str, priority: Priority) -> Task:
        """Change the priority of a task, and of all that it waits for."""
        return await self._ask(operating.Prioritize, task_id=task_id, priority=priority)

    async def forget(self, task_id: str) -> list[str]:
        """Erase the data, key and user of a finished task and its children. Returns their ids."""
        return await self._ask(operating.Forget, task_id=task_id)

    async def pause(self, agent: str | None = None) -> list[str]:
        """Stop handing steps to one agent, or to all. Returns the agents now paused."""
        return await self._ask(operating.Pause, agent=agent, paused=True)

    async def resume(self, agent: str | None = None) -> list[str]:
        return await self._ask(operating.Pause, agent=agent, paused=False)

    async def task(self, task_id: str) -> TaskDetail:
        return await self._ask(operating.GetTask, task_id=task_id)

    async def tasks(
        self,
        *,
        workflow: str | None = None,
        state: str | None = None,
        key: str | None = None,
        parent_id: str | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
        before: str | None = None,
        limit: int = 50,
    ) -> list[Task]:
        """Up to `limit` tasks, newest first, older than the task `before`."""
        filters: Data = {"workflow": workflow, "state": state, "key": key, "parent_id": parent_id}
        filters |= {"since": since, "until": until}
        return await self._pages(operating.ListTasks, "before", before, limit, filters)

    async def counts(self) -> list[StateCount]:
        """The number of tasks in each state that has any."""
        return await self._ask(operating.CountTasks)

    async def position(self, since: datetime | None = None) -> int:
        """The log's position now, or at `since`: where a watch can start."""
        return (await self._ask(operating.ReadTransitions, since=since)).position

    async def watch(
        self,
        *,
        task_id: str | None = None,
        state: str | None = None,
        since: datetime | None = None,
        after: int | None = None,
    ) -> AsyncIterator[Transition]:
        """Transitions with no gap or repeat, through any outage.

        They start after a position, or at a time; else now, or for one task at its beginning.
        """
        if after is None:
            start = await self._ask(operating.ReadTransitions, since=since, task_id=task_id)
            after = start.position
        while True:
            try:
                page = await self._ask(
                    operating.ReadTransitions, after=after, task_id=task_id, state=state
                )
            except ReachError as error:
                if error.retryable:
                    continue
                raise
            for transition in page.transitions:
                yield transition
            after = page.position

    async def call(
        self,
        tool: str,
        args: Data | None = None,
        *,
        agent: str | None = None,
        key: str | None = None,
        priority: Priority = "normal",
        user: User | Data | None = None,
    ) -> CallResult:
        """Use a tool outside any task, with `agent`'s grants. One key is one call.

        If it needs a person, this raises `needs_person`; call again with the key for the outcome.
        """
        key = key or new_id()

        def on_pending(pending: Pending) -> None:
            if pending.item_id:
                message = (
                    f"the call waits for a person ({pending.reason}); see `reach inbox show "
                    f"{pending.item_id}`, and repeat it with the key {key} for its outcome"
                )
                reply.set_exception(ReachError("needs_person", message))

        try:
            request = _build(
                working.Call,
                tool=tool,
                args=args or {},
                occurrence=time.time_ns() // 1000,
                agent=agent,
                key=key,
                priority=priority,
                user=user,
            )
            reply = self.send(request, on_pending)
            return await reply
        except asyncio.CancelledError:
            self._rpc.tell(working.Withdraw(call=request), self._token)
            raise
        except ReachError as error:
            raise ToolError(error.code, error.message, retryable=error.retryable) from None

    async def search_tools(
        self,
        query: str,
        *,
        agent: str | None = None,
        top: int | None = None,
        user: User | Data | None = None,
        explain: bool = False,
    ) -> list[Data]:
        """The tools that `agent` may use and that suit `query`, best first."""
        args = {"query": query, "explain": explain} | ({} if top is None else {"top": top})
        result = await self.call(SEARCH_TOOLS, args, agent=agent, user=user)
        return list(result.data["tools"])

    async def limits(self, *, history: Duration = 0) -> list[LimitStatus]:
        """Each limit's use and waiters, with up to an hour of `history`."""
        return await self._ask(operating.GetLimits, history=history)

    async def usage(
        self,
        by: Literal["agent", "tool", "task"],
        *,
        since: datetime | None = None,
        limit: int = 100,
    ) -> list[UsageRow]:
        """Calls, tokens and cost, the dearest first."""
        return await self._ask(operating.GetUsage, by=by, since=since, limit=limit)

    async def audit(
        self,
        *,
        task_id: str | None = None,
        actor: str | None = None,
        action: str | None = None,
        subject: str | None = None,
        limit: int = 100,
    ) -> list[AuditRow]:
        """Calls, denials and decisions, newest first."""
        filters = {"task_id": task_id, "actor": actor, "action": action, "subject": subject}
        return await self._pages(operating.ListAudit, "before", None, limit, filters, "position")

    async def verify_audit(self, head: str | None = None) -> Verification:
        """Check the whole hash chain, and that a `head` kept from an earlier check is in it."""
        return await self._ask(operating.VerifyAudit, head=head)

    async def inbox(
        self,
        *,
        task_id: str | None = None,
        kind: str | None = None,
        closed: bool = False,
        after: str | None = None,
        limit: int = 100,
    ) -> list[InboxItem]:
        """What waits for a person, oldest first; or with `closed`, what did."""
        filters = {"task_id": task_id, "kind": kind, "closed": closed}
        return await self._pages(operating.ListInbox, "after", after, limit, filters)

    async def item(self, item_id: str) -> InboxItem:
        return (await self._ask(operating.ListInbox, item_id=item_id))[0]

    async def decide(
        self, item_id: str, decision: Decision, answer: Any = None, *, note: str = ""
    ) -> InboxItem:
        """Take one of the item's `choices`. A second decision is refused."""
        return await self._ask(
            operating.Decide,
            id=new_id(),
            item_id=item_id,
            decision=decision,
            answer=answer,
            note=note,
        )

    async def apply(
        self, config: Config, *, dry_run: bool = False, moves: dict[str, str] | None = None
    ) -> Applied:
        """`moves` sends a removed `W.S` to a state, and a removed agent to another or "drop"."""
        written = config.model_dump(mode="json", by_alias=True, exclude_unset=True)
        return await self._ask(operating.Apply, config=written, dry_run=dry_run, moves=moves or {})

    async def config(self) -> Config:
        """The live configuration, with each tool's declarations filled in."""
        return await self._ask(operating.GetConfig)

    async def metrics(self) -> Metrics:
        """Running totals of transitions, calls, waits and tokens, and the inbox's load."""
        return await self._ask(operating.GetMetrics)

    async def status(self) -> Status:
        return await self._ask(operating.GetStatus)

    async def credentials(
        self, name: str, kind: Literal["agent", "operator"] = "agent", *, rotate: bool = False
    ) -> Login:
        """An agent's or operator's broker login. Rotating it disconnects whoever has the old."""
        rotation = new_id() if rotate else None
        return await self._ask(operating.Credentials, kind=kind, name=name, rotation=rotation)

    async def create_token(
        self,
        name: str,
        role: Literal["agent", "viewer", "operator", "admin"] = "agent",
        *,
        agent: str | None = None,
        replace: bool = False,
    ) -> str:
        """A token for the HTTP server. This is the only time that it is seen."""
        token = f"reach_{secrets.token_urlsafe(32)}"
        owner = {"role": role, "agent": agent, "replace": replace}
        await self._ask(operating.CreateToken, name=name, hash=token_hash(token), **owner)
        return token

    async def revoke_token(self, name: str) -> None:
        await self._ask(operating.RevokeToken, name=name)

    async def tokens(self) -> list[Token]:
        return await self._ask(operating.ListTokens)

    async def whoami(self) -> Identity:
        return await self._ask(operating.WhoAmI)

    def _ask(self, kind: type[Request[ReplyT]], /, **fields: object) -> asyncio.Future[ReplyT]:
        return self.send(_build(kind, **fields))

    async def _pages(
        self,
        kind: type[Request[Any]],
        cursor: str,
        start: str | None,
        limit: int,
        filters: Data,
        by: str = "id",
    ) -> list[Any]:
        rows: list[Any] = []
        while len(rows) < limit:
            size = min(limit - len(rows), operating.MAX_PAGE)
            page = await self._ask(kind, **filters, limit=size, **{cursor: start})
            if not page:
                break
            rows += page
            start = getattr(page[-1], by)
        return rows


def _build(kind: type[RequestT], /, **fields: object) -> RequestT:
    try:
        return kind.model_validate(fields)
    except ValidationError as error:
        raise ReachError("invalid_request", explain(error)) from None
