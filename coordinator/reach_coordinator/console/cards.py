"""Inbox items as a page shows them: in groups of like ones, which keep their places."""

import asyncio
import re
from dataclasses import dataclass
from itertools import islice
from typing import Annotated, Any

from fastapi import Depends, Header

from reach_agents import Client, ReachError, Task
from reach_agents.history import task_if_any
from reach_contracts.config import Config
from reach_contracts.differences import changed_words
from reach_contracts.inbox import InboxItem
from reach_contracts.names import ID_PATTERN
from reach_contracts.payloads import Data
from reach_contracts.requests.operating import ListInbox
from reach_coordinator.console import wording
from reach_coordinator.console.answers import Field, context_of, fields_of, form_of
from reach_coordinator.console.choices import Choice, answer_of, choices_of, outcome_of

_MOST_SHOWN = 100  # their ids travel in one header
_FEWEST_GROUPED = 3
_EARLIER = 5
_LONGEST_TEXT = 5000
_LONGEST_LIST = 100
_READ_ONE_BY_ONE = ("question", "conflict", "unknown_outcome")

Layout = list[list[str]]  # the ids of items, by group


def _shown(reach_shown: Annotated[str, Header()] = "") -> Layout:
    groups = (group.split(",") for group in reach_shown.split())
    return [[id for id in group if re.fullmatch(ID_PATTERN, id)] for group in groups]


Shown = Annotated[Layout, Depends(_shown)]  # what is on the page that asks to be refreshed


@dataclass
class Card:
    item: InboxItem
    task: Task | None = None
    earlier: tuple["Card", ...] = ()  # decisions on the same task
    whole: bool = True  # if not, long values are cut
    seen: bool = False  # it was already on the page, and keeps its shape
    lasting: bool = False  # it asks leave for a write that has no undo

    @property
    def heading(self) -> str:
        if self.item.kind != "question":
            return self.item.summary
        return form_of(self.item).question or self.item.detail.get("question", self.item.summary)

    @property
    def facts(self) -> Data:
        facts = self._all_facts
        return facts if self.whole else _abridged(facts)

    @property
    def hides_arguments(self) -> bool:
        return "args" in self.item.detail and self.facts != self._all_facts

    @property
    def differences(self) -> list[tuple[Data, str]]:
        """Of a conflict, each with the words that changed."""
        return [(each, changed_words(each)) for each in self.facts.get("difference", [])]

    @property
    def fields(self) -> list[Field]:
        return fields_of(self.item)

    @property
    def choices(self) -> list[Choice]:
        named = f"{self.task.workflow} {wording.name(self.task)}" if self.task else "its caller"
        return choices_of(self.item, named.strip(), lasting=self.lasting)

    @property
    def complaint(self) -> str:
        return form_of(self.item).complaint or ""

    @property
    def outcome(self) -> str:
        return outcome_of(self.item)

    @property
    def answer(self) -> object:
        return _abridged(answer_of(self.item))

    @property
    def _all_facts(self) -> Data:
        if self.item.kind == "question":
            return context_of(self.item)
        told_with_outcome = ("note", "answer") if self.item.decision else ()
        detail = self.item.detail.items()
        return {k: v for k, v in detail if v not in (None, "") and k not in told_with_outcome}


@dataclass
class Group:
    cards: list[Card]

    @property
    def ids(self) -> str:
        return ",".join(card.item.id for card in self.cards)

    @property
    def choices(self) -> list[Choice]:
        lasting = any(card.lasting for card in self.cards)
        return choices_of(self.cards[0].item, "each selected task", lasting=lasting)


def arrange(shown: Layout, waiting: list[InboxItem], tasks: dict[str, str | None]) -> Layout:
    """What is shown stays as it is. New items follow the last of their task, or else come last.

    No shown group gains an item, so deciding one never takes in what has not been seen.
    """
    layout = [group for group in shown if group]
    placed = {each for group in layout for each in group}
    alike: dict[object, list[InboxItem]] = {}
    new = [item for item in waiting if item.id not in placed]
    for item in new[: max(0, _MOST_SHOWN - len(placed))]:
        alike.setdefault(_likeness(item), []).append(item)
    groups = [items for items in alike.values() if len(items) >= _FEWEST_GROUPED]
    groups += [[item] for items in alike.values() if len(items) < _FEWEST_GROUPED for item in items]
    for first, *others in sorted(groups, key=lambda items: items[0].id):
        kin = [
            at
            for at, (id, *more) in enumerate(layout)
            if id in placed and not more and first.task_id and tasks.get(id) == first.task_id
        ]
        layout.insert(kin[-1] + 1 if kin else len(layout), [item.id for item in (first, *others)])
    return layout


async def groups_of(reach: Client, waiting: list[InboxItem], shown: Layout) -> list[Group]:
    items = {item.id: item for item in waiting}
    seen = set(islice((each for group in shown for each in group), _MOST_SHOWN))
    gone = await asyncio.gather(*(_item_if_any(reach, each) for each in seen - items.keys()))
    items |= {item.id: item for item in gone if item}
    shown = [[each for each in group if each in seen and each in items] for group in shown]
    layout = arrange(shown, waiting, {id: item.task_id for id, item in items.items()})

    config = await reach.config() if any(map(_awaits_approval, items.values())) else None

    async def group(ids: list[str]) -> Group:
        cards = (card_of(reach, items[id], config, whole=False, seen=id in seen) for id in ids)
        return Group(await asyncio.gather(*cards))

    return await asyncio.gather(*map(group, layout))


async def card_of(
    reach: Client, item: InboxItem, config: Config | None = None, *, whole: bool, seen: bool = False
) -> Card:
    lasting = _awaits_approval(item) and _has_no_undo(config or await reach.config(), item)
    if not item.task_id:
        return Card(item, whole=whole, seen=seen, lasting=lasting)
    task, closed = await asyncio.gather(
        task_if_any(reach, item.task_id),  # retention may have taken it meanwhile
        reach.send(ListInbox(task_id=item.task_id, latest=True, limit=_EARLIER + 1)),
    )
    before = [each for each in closed if each.decision and each.id < item.id]
    return Card(item, task, tuple(map(Card, reversed(before[:_EARLIER]))), whole, seen, lasting)


def _awaits_approval(item: InboxItem) -> bool:
    return item.kind == "approval" and not item.closed_at


def _has_no_undo(config: Config, item: InboxItem) -> bool:
    tool = config.tools.get(item.detail.get("tool", ""))
    return not tool or (tool.effect != "read" and not tool.undo)


async def _item_if_any(reach: Client, item_id: str) -> InboxItem | None:
    try:
        return await reach.item(item_id)
    except ReachError as error:
        if error.code != "not_found":
            raise
        return None


def _likeness(item: InboxItem) -> object:
    if item.kind in _READ_ONE_BY_ONE:
        return item.id
    # Errors that differ only in an id or an amount are one trouble.
    trouble = re.sub(r"\w*\d\w*", "", item.summary)
    terms = [item.detail.get(key) for key in ("tool", "event", "state", "moves")]
    return item.kind, item.agent, item.test, trouble, wording.as_json(terms)


def _abridged(value: Any) -> Any:
    """Each long value is cut by itself, so that none pushes out another."""
    if isinstance(value, dict):
        return {key: _abridged(each) for key, each in value.items()}
    if isinstance(value, list):
        more = [f"… and {len(value) - _LONGEST_LIST:,} more"] * (len(value) > _LONGEST_LIST)
        return [*map(_abridged, value[:_LONGEST_LIST]), *more]
    if isinstance(value, str) and len(value) > _LONGEST_TEXT:
        half = _LONGEST_TEXT // 2
        return f"{value[:half]}\n… {len(value) - 2 * half:,} more characters …\n{value[-half:]}"
    return value
