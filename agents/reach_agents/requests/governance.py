"""Tools, limits, the audit record and the inbox."""

import asyncio
import time
from collections.abc import AsyncGenerator, Callable
from datetime import datetime
from typing import Any, Literal

from reach_agents.requests.session import Session, build
from reach_contracts.audit import AuditRow, Verification
from reach_contracts.calls import SEARCH_TOOLS, CallResult
from reach_contracts.errors import Pending, ReachError, ToolError
from reach_contracts.inbox import Decision, InboxItem
from reach_contracts.names import new_id
from reach_contracts.output import Relayed, Streaming, broke_off
from reach_contracts.payloads import Data
from reach_contracts.requests import operating, working
from reach_contracts.tasks import Priority, User
from reach_contracts.units import Duration
from reach_contracts.usage import LimitStatus, UsageRow


class GovernanceRequests(Session):
    async def call(
        self,
        tool: str,
        args: Data | None = None,
        *,
        agent: str | None = None,
        key: str | None = None,
        priority: Priority = "normal",
        user: User | Data | None = None,
        on_events: Callable[[Relayed], None] | None = None,
    ) -> CallResult:
        """Use a tool outside any task, with `agent`'s grants. One key is one call.

        If it needs a person, this raises `needs_person`; call again with the key for the outcome.
        """
        key = key or new_id()

        def on_pending(pending: Pending) -> None:
            if on_events and pending.part:
                on_events(Relayed.model_validate(pending.part))
            elif pending.item_id:
                message = (
                    f"the call waits for a person ({pending.reason}); see `reach inbox show "
                    f"{pending.item_id}`, and repeat it with the key {key} for its outcome"
                )
                reply.set_exception(ReachError("needs_person", message))

        try:
            request = build(
                working.Call,
                tool=tool,
                args=args or {},
                occurrence=time.time_ns() // 1000,
                agent=agent,
                key=key,
                priority=priority,
                user=user,
                **({"stream": Streaming()} if on_events else {}),
            )
            reply = self.send(request, on_pending)
            return await reply
        except asyncio.CancelledError:
            self._rpc.tell(working.Withdraw(call=request), self._token)
            raise
        except ReachError as error:
            raise ToolError(error.code, error.message, retryable=error.retryable) from None

    async def stream_call(
        self, tool: str, args: Data | None = None, **options: Any
    ) -> AsyncGenerator[Relayed | CallResult, None]:
        """`call` for a model: its events as they come, with no gap, and last of all its result.

        Raises `broke_off` if an event is lost, or the call is tried again after one has come.
        """
        parts = asyncio.Queue[Relayed | None]()
        calling = asyncio.create_task(self.call(tool, args, on_events=parts.put_nowait, **options))
        calling.add_done_callback(lambda _: parts.put_nowait(None))
        run, count = None, 0
        try:
            while part := await parts.get():
                if (part.run, part.first) != (run or part.run, count):
                    raise broke_off()
                run, count = part.run, count + len(part.events)
                yield part
            yield calling.result()
        finally:
            if not calling.cancel() and not calling.cancelled():
                calling.exception()  # or asyncio would report it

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
        by: Literal["agent", "tool", "task", "user"],
        *,
        since: datetime | None = None,
        until: datetime | None = None,
        task_id: str | None = None,
        user: str | None = None,
        limit: int = 100,
    ) -> list[UsageRow]:
        """Calls, tokens and cost, the dearest first. A task's include its descendants'."""
        filters = {"since": since, "until": until, "task_id": task_id, "user": user}
        return await self._ask(operating.GetUsage, by=by, limit=limit, **filters)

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
        self,
        item_id: str,
        decision: Decision,
        answer: Any = None,
        *,
        note: str = "",
        alike: bool = False,
    ) -> InboxItem:
        """Take one of the item's `choices`. A second decision is refused.

        With `alike`, it also decides every conflict with the same difference: those that are
        open, and those that arise later in steps which have already begun.
        """
        return await self._ask(
            operating.Decide,
            id=new_id(),
            item_id=item_id,
            decision=decision,
            answer=answer,
            note=note,
            alike=alike,
        )
