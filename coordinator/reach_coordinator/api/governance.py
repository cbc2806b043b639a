"""The inbox, tools, limits and the audit record."""

from typing import Annotated

from fastapi import APIRouter, Query

from reach_contracts.audit import AuditRow, Verification
from reach_contracts.calls import CallResult
from reach_contracts.inbox import InboxItem
from reach_contracts.names import Key, LoginName
from reach_contracts.payloads import Data
from reach_contracts.requests import operating, working
from reach_contracts.tasks import User
from reach_contracts.usage import LimitStatus, UsageRow
from reach_coordinator.api.access import Reach
from reach_coordinator.api.bodies import Body, JsonRoute, taking
from reach_coordinator.api.tasks import IdempotencyKey

router = APIRouter(tags=["governing"], route_class=JsonRoute)


@taking(operating.Decide, "decision answer note alike")
class Verdict(Body): ...


@taking(working.Call, "tool args agent key priority user", args={})
class ToolCall(Body): ...


class ToolSearch(Body):
    query: str
    agent: LoginName | None = None
    top: int | None = None
    user: User | None = None
    explain: bool = False


@router.get("/inbox")
async def inbox(reach: Reach, query: Annotated[operating.ListInbox, Query()]) -> list[InboxItem]:
    """Oldest first. Pass a page's last id as `after`, until a page is empty."""
    return await reach.send(query)


@router.get("/inbox/{item_id}")
async def get_item(reach: Reach, item_id: Key) -> InboxItem:
    return await reach.item(item_id)


@router.post("/inbox/{item_id}/decide")
async def decide(reach: Reach, item_id: Key, body: Verdict) -> InboxItem:
    """Take one of the item's `choices`. A second decision is refused.

    With `alike`, a decision on a conflict covers all in which the same words or values changed.
    """
    return await reach.decide(item_id, **dict(body))


@router.post("/tools/call")
async def call(reach: Reach, body: ToolCall, idempotency_key: IdempotencyKey = None) -> CallResult:
    """Use a tool outside any task. An operator names the agent whose grants apply."""
    return await reach.call(**body.filled(key=idempotency_key))


@router.post("/tools/search")
async def search_tools(reach: Reach, body: ToolSearch) -> list[Data]:
    return await reach.search_tools(**dict(body))


@router.get("/limits")
async def limits(
    reach: Reach, history: Annotated[float, Query(ge=0, le=3600, description="Seconds")] = 0
) -> list[LimitStatus]:
    return await reach.limits(history=history)


@router.get("/usage")
async def usage(reach: Reach, query: Annotated[operating.GetUsage, Query()]) -> list[UsageRow]:
    return await reach.send(query)


@router.get("/audit")
async def audit(reach: Reach, query: Annotated[operating.ListAudit, Query()]) -> list[AuditRow]:
    """Newest first. Pass a page's last position as `before`, until a page is empty."""
    return await reach.send(query)


@router.get("/audit/verify")
async def verify_audit(reach: Reach, head: Key | None = None) -> Verification:
    return await reach.verify_audit(head)
