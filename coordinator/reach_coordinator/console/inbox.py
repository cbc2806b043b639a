"""The inbox, and deciding."""

import asyncio
from typing import Any, NamedTuple

from fastapi import APIRouter, Response

from reach_agents import Client, Task
from reach_agents.history import task_if_any
from reach_contracts.differences import changed_words
from reach_contracts.inbox import CHOICES, InboxItem
from reach_contracts.payloads import Data
from reach_coordinator.api.access import Reach
from reach_coordinator.console.answers import Field, fields_of, offers_of, read_answer
from reach_coordinator.console.forms import Form, Outcome, read_json
from reach_coordinator.console.pages import Page, PageRoute

router = APIRouter(prefix="/inbox", route_class=PageRoute)
_SHOWN = 25


class Card(NamedTuple):
    item: InboxItem
    task: Task | None
    fields: list[Field]
    offers: list[tuple[str, str]]
    differences: list[tuple[Data, str]]  # of a conflict, each with the words that changed


@router.get("")
async def inbox_page(page: Page, reach: Reach, kind: str = "", after: str = "") -> Response:
    items = await reach.inbox(kind=kind or None, after=after or None, limit=_SHOWN + 1)
    cards = await asyncio.gather(*(_card(reach, item) for item in items[:_SHOWN]))
    return page(
        "inbox", cards=cards, more=len(items) > _SHOWN, kind=kind, after=after, kinds=CHOICES
    )


@router.get("/{item_id}")
async def item_page(page: Page, reach: Reach, item_id: str) -> Response:
    return page("item", card=await _card(reach, await reach.item(item_id)))


@router.post("/{item_id}")
async def decide(form: Form, reach: Reach, item_id: str) -> Outcome:
    decision: Any = form.get("decision")
    answer = None
    if "offer" in form:
        decision, answer = "resolve", read_json(form["offer"], "The answer")
    elif decision == "resolve":
        answer = read_answer(fields_of(await reach.item(item_id)), form)
    alike = "alike" in form
    item = await reach.decide(item_id, decision, answer, note=form.get("note", ""), alike=alike)
    return {"said": f"Decided{' for all like it' * alike}: {item.choices[decision]}"}


async def _card(reach: Client, item: InboxItem) -> Card:
    # Retention may take the task between the two requests.
    return card_of(item, await task_if_any(reach, item.task_id or ""))


def card_of(item: InboxItem, task: Task | None = None) -> Card:
    found = item.detail.get("difference", []) if item.kind == "conflict" else []
    differences = [(each, changed_words(each)) for each in found]
    return Card(item, task, fields_of(item), offers_of(item), differences)
