"""The inbox, and deciding."""

import asyncio
from collections import Counter
from contextlib import suppress
from typing import Any

from fastapi import APIRouter, Response

from reach_agents import Client, ReachError
from reach_agents.bulk import refusals_of
from reach_contracts.inbox import CHOICES, InboxItem
from reach_contracts.requests.operating import ListInbox
from reach_coordinator.api.access import Reach
from reach_coordinator.console.answers import fields_of, form_of, read_answer
from reach_coordinator.console.cards import Shown, card_of, groups_of
from reach_coordinator.console.choices import outcome_of
from reach_coordinator.console.forms import Form, Outcome
from reach_coordinator.console.pages import Page, PageRoute
from reach_coordinator.console.wording import without_commands
from reach_coordinator.intake.typed import json_value

router = APIRouter(prefix="/inbox", route_class=PageRoute)
_PAGE = 50
_CHECKING_SECONDS = 10  # for an agent to read an answer, and perhaps complain of it


@router.get("")
async def inbox_page(
    page: Page, reach: Reach, shown: Shown, kind: str = "", after: str = ""
) -> Response:
    items = await reach.inbox(kind=kind or None, after=after or None, limit=_PAGE + 1)
    groups = await groups_of(reach, items[:_PAGE], shown)
    cards = [card for group in groups for card in group.cards]
    more = {item.id for item in items} - {card.item.id for card in cards}
    return page(
        "inbox",
        groups=groups,
        decided=any(card.item.closed_at for card in cards),
        newer=max(card.item.id for card in cards) if more and cards else None,
        kind=kind,
        after=after,
        kinds=CHOICES,
    )


@router.get("/decided")
async def decided_page(page: Page, reach: Reach, kind: str = "", after: str = "") -> Response:
    filters: Any = {"kind": kind or None, "after": after or None}
    items = await reach.send(ListInbox(latest=True, limit=_PAGE, **filters))
    cards = await asyncio.gather(*(card_of(reach, item, whole=False) for item in items))
    filters["after"] = items[-1].id if items else None
    more = items and await reach.send(ListInbox(latest=True, limit=1, **filters))
    older = items[-1].id if more else None
    return page("decided", cards=cards, older=older, kind=kind, after=after, kinds=CHOICES)


@router.get("/{item_id}")
async def item_page(page: Page, reach: Reach, shown: Shown, item_id: str) -> Response:
    # A question that was asked again has taken the place of the one in the address.
    item = await reach.item(next((id for group in shown for id in group), item_id))
    return page("item", card=await card_of(reach, item, whole=True, seen=bool(shown)))


@router.post("")
async def decide_several(form: Form, reach: Reach) -> Outcome:
    """Exactly the items that the form names. One refusal does not stop the others."""
    ids = [name.removeprefix("item-") for name in form if name.startswith("item-")]
    if not ids:
        raise ReachError("invalid_request", "Select the items to decide.")
    refused = await refusals_of(ids, lambda id: _decide(reach, id, form))
    refusals = Counter(without_commands(each.message) for each in refused.values())
    said = f"Decided {len(ids) - refusals.total()} of {len(ids)}"
    if refusals:
        reasons = " ".join(f"{count} left alone: {why}" for why, count in refusals.items())
        raise ReachError("conflict", f"{said}. {reasons}")
    return {"said": said}


@router.post("/{item_id}")
async def decide(form: Form, reach: Reach, item_id: str) -> Outcome:
    item = await _decide(reach, item_id, form)
    if form.get("decision") == "resolve" and (again := await _asked_again(reach, item)):
        return {"becomes": again.id}
    return {"said": outcome_of(item) + ", with all like it" * ("alike" in form)}


async def _decide(reach: Client, item_id: str, form: Form) -> InboxItem:
    decision: Any = form.get("decision")
    if "offer" in form:
        decision, answer = "resolve", json_value(form["offer"], "The answer")
    else:
        answer = _typed_answer(await reach.item(item_id), form)
    try:
        note, alike = form.get("note", ""), "alike" in form
        return await reach.decide(item_id, decision, answer, note=note, alike=alike)
    except ReachError as error:
        if error.code != "already_decided":
            raise
        outcome = outcome_of(await reach.item(item_id))
        raise ReachError(error.code, f"Already {outcome[0].lower()}{outcome[1:]}.") from None


def _typed_answer(item: InboxItem, form: Form) -> Any:
    fields = fields_of(item)
    if form.get("decision") == "resolve":
        return read_answer(fields, form)
    if item.kind != "question" and any(form.get(each.name, "").strip() for each in fields):
        problem = "That button would ignore the result that you typed. Clear it, or use the first."
        raise ReachError("invalid_request", problem)
    return None


async def _asked_again(reach: Client, item: InboxItem) -> InboxItem | None:
    """The question that complains of this one's answer, if its agent checks answers."""
    if not item.task_id or form_of(item).complaint is None:
        return None
    with suppress(TimeoutError):
        await reach.wait(item.task_id, timeout=_CHECKING_SECONDS)
    later = await reach.inbox(task_id=item.task_id, kind="question", after=item.id)
    return next((e for e in later if e.agent == item.agent and form_of(e).complaint), None)
