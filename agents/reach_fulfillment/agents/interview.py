"""Put what the parser doubts to a person, one point at a time, until the order is whole."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from datetime import date
from functools import partial
from typing import TypeVar

from reach_agents import Context
from reach_fulfillment.addresses import Unclear, locate, with_answer
from reach_fulfillment.agents.drafts import ABOUT_ONE_LINE, Draft
from reach_fulfillment.agents.questions import ask, spelled_out
from reach_fulfillment.orders import CONTACT, Address, Amendment, Destination, Line, Order
from reach_fulfillment.parsing import Catalog, Doubt, ParsedOrder, parse_order
from reach_fulfillment.parsing.answers import (
    choice_in,
    counted,
    date_in,
    lines_in,
    quantity_in,
    settling,
)
from reach_fulfillment.parsing.questions import MOST_ASKED, question_for
from reach_fulfillment.submissions import parts_of

AnswerT = TypeVar("AnswerT")

_LONGEST_QUOTE = 2_000


class NoOrder(Exception):
    """A person has dealt with the message, and nothing is to be sent for it."""


@dataclass
class Interview:
    ctx: Context
    text: str
    catalog: Catalog
    home: Collection[str] = ()  # the countries of the shop's warehouses
    taught: dict[str, str] = field(default_factory=dict)  # unknown words, and their SKUs

    def parse(self, text: str) -> ParsedOrder:
        return parse_order(text, self.catalog, now=self.ctx.now().astimezone(), home=self.home)

    async def complete(self, draft: Draft) -> Order | None:
        """None if a person held it before it was whole. Leftovers come last, beside the rest."""
        await self._items(draft)
        if draft.hold:
            return None
        while True:
            places = draft.doubting("unclear_destination")
            if not isinstance(draft.destination, Destination) or places:
                draft.destination = await self.destination(draft.destination, places)
            if dates := draft.doubting("unclear_deadline"):
                draft.deadline = await self._deadline(dates)
            draft.drop(places + dates)
            if not draft.leftovers:
                wishes = {"deadline": draft.deadline, "note": draft.note}
                return Order(lines=draft.lines, destination=draft.destination, **wishes)
            await self._review(draft, "")

    async def destination(self, given: str | Address | None, doubts: list[Doubt]) -> Destination:
        found = locate(given or "", self.home)
        if not given or (doubts and not isinstance(found, Unclear)):
            # Only the recipient is sure, so the answer must be the whole place.
            known = found.address if isinstance(found, Unclear) else found
            asked = Unclear("", Address(**known.model_dump(include=set(CONTACT))))
            question = "Where should it go? Answer with a town or address."
            if doubts:
                question = f"{self._wording(doubts)} Answer with the address."
            found = await self._until(question, partial(with_answer, asked, home=self.home))
        while isinstance(found, Unclear):
            read = partial(with_answer, found, home=self.home)
            found = await self._until(_about(found), read, _places(found))
        return found

    async def _items(self, draft: Draft) -> None:
        doubts = draft.item_doubts
        draft.drop(doubts)
        if len(doubts) > MOST_ASKED or any(each.reason not in ABOUT_ONE_LINE for each in doubts):
            await self._review(draft, self._wording(doubts))
            return
        for at, doubt in enumerate(doubts):
            more = await self._line(doubt, draft)
            if len(more) > 1 and {line.sku for line in more} & {line.sku for line in draft.lines}:
                problem = f"That answer repeats a part of the order. {self._wording(doubts[at:])}"
                await self._review(draft, problem)
                return
            draft.lines = draft.lines + more
        if not draft.lines:
            await self._review(draft, "Nothing is left of the order." * bool(doubts))

    async def _review(self, draft: Draft, problem: str) -> None:
        """Show the whole draft beside all that it leaves out, for one click."""
        leftovers, unread = draft.leftovers, draft.doubting("unread")
        offers = {"ok": "send it as understood"} if draft.lines else {}
        if draft.beside:
            offers["add"] = "send it, and the message's own items as well"
        if draft.lines and unread:
            offers["note"] = "send it, with those words as a note"
        offers |= {
            "hold": "hold it until it is released",
            "handled": "it is no order, and is dealt with",
        }

        def read(answer: str) -> str | ParsedOrder | None:
            if answer.lower() in offers:
                return answer.lower()
            parsed = self.parse(answer)
            return parsed if parsed.lines and not parsed.doubts else None

        said = " ".join(filter(None, [problem, *leftovers]))
        found = await self._until(
            f"{said} Understood: {draft.understood(self.catalog)}. "
            f"Answer {spelled_out(offers)}; or with all the order's items.".strip(),
            read,
            offers,
        )
        if found == "handled":
            raise NoOrder
        if found == "hold":
            draft.hold = f"held by a person who was asked: {said}"[:500]
        elif found == "add":
            draft.lines = draft.lines + draft.beside
        elif found == "note":
            draft.note = "; ".join(filter(None, [draft.note, *(each.text for each in unread)]))
        elif isinstance(found, ParsedOrder):
            _restate(draft, found)
        draft.accept_leftovers()

    async def _deadline(self, doubts: list[Doubt]) -> date | None:
        def read(answer: str) -> date | None:
            now = self.ctx.now().astimezone()
            return date.max if answer.lower() == "none" else date_in(answer, now)

        question = f"{self._wording(doubts)} Answer with a date, or none."
        day = await self._until(question, read, buttons={"none": "no deadline"})
        return None if day == date.max else day

    async def _line(self, doubt: Doubt, draft: Draft) -> list[Line]:
        counting = doubt.reason.endswith("quantity") and len(doubt.candidates) == 1
        size = self.catalog.products[doubt.candidates[0]].pack if counting else None
        choices = {} if counting else {str(n): sku for n, sku in enumerate(doubt.candidates, 1)}
        choose = partial(choice_in, doubt=doubt, catalog=self.catalog, parse=self.parse)

        def read(answer: str) -> list[Line] | str | None:
            if answer.lower() == "skip":
                return []
            if counting and (quantity := quantity_in(answer)):
                return [Line(sku=doubt.candidates[0], quantity=quantity)]
            if answer in choices or answer in doubt.candidates:
                return choices.get(answer, answer)
            if sku := choose(answer):
                return sku
            quantity, rest = counted(answer)
            if quantity and (sku := choose(rest)):
                return [Line(sku=sku, quantity=quantity)]
            lines = lines_in(answer, doubt.quantity, self.parse)
            if len(lines) == 1 and not quantity and lines[0].quantity == doubt.quantity:
                [line] = lines  # the customer's number may be of single items
                if self.catalog.products[line.sku].pack and not line.note:
                    return line.sku
            return lines or None

        question = self._wording([doubt.model_copy(update={"candidates": []})])
        hints = [f"with the number of {self._name(doubt.candidates[0])}"] if counting else []
        offers = None
        if size:
            question, offers = self._about_packs(doubt, doubt.candidates[0], size)
            hints = [*filter(None, [spelled_out(offers)]), "with a number of packs"]
        hints += [f"{n}) {self._name(sku, doubt.quantity)}" for n, sku in choices.items()]
        hints += ["with the items meant by these words", "skip) leave it out"]
        found = await self._until(
            f"{question} Answer {'; '.join(hints)}.",
            read,
            offers,
            {sku: self._name(sku, doubt.quantity) for sku in choices.values()}
            | {"skip": "leave it out"},
            candidates=doubt.candidates,
            understood=", ".join(self._name(line.sku, line.quantity) for line in draft.lines),
        )
        if isinstance(found, str):
            quantity = await self._quantity(doubt, found)
            written = doubt.text if doubt.reason == "unknown_item" else None
            found = [Line(sku=found, quantity=quantity, note=written)]
        if not found:
            summary = f'a person left out "{doubt.text}"'
            draft.amendments.append(Amendment(changes=["cut"], summary=summary))
        # With another quantity the word is no name for one unit: "a set" may be four.
        one_for_one = len(found) == 1 and doubt.quantity in (None, found[0].quantity)
        if doubt.reason == "unknown_item" and one_for_one:
            self.taught[counted(doubt.text)[1]] = found[0].sku
        return [settling(line, doubt, self.catalog) for line in found]

    async def _quantity(self, doubt: Doubt, sku: str) -> int:
        if (size := self.catalog.products[sku].pack) and doubt.quantity != 1:
            question, offers = self._about_packs(doubt, sku, size)
            hints = "; ".join(filter(None, [spelled_out(offers), "with a number of packs"]))
            return await self._until(f"{question} Answer {hints}.", quantity_in, offers)
        how_many = f"How many of {self._name(sku)}? Answer with a number."
        return doubt.quantity or await self._until(how_many, quantity_in)

    def _about_packs(self, doubt: Doubt, sku: str, size: int) -> tuple[str, dict[str, str]]:
        """The question, and both readings of the customer's number: as items and as packs."""
        written = doubt.quantity or counted(doubt.text)[0]
        packs = [-(-written // size), written] if written else []
        offers = {str(n): f"{n} pack{'s' * (n > 1)}, {n * size} items in all" for n in packs}
        sold = f"{self._name(sku)} is sold in packs."
        return f'{sold} How many packs of {size} are meant by "{doubt.text}"?', offers

    async def _until(
        self,
        question: str,
        read: Callable[[str], AnswerT | None],
        offers: Mapping[str, str] | None = None,
        buttons: Mapping[str, str] | None = None,
        **context: object,
    ) -> AnswerT:
        answer, context = None, {"order": self.text[:_LONGEST_QUOTE], **context}
        while True:
            answer = await ask(
                self.ctx, question, offers=offers, buttons=buttons, refused=answer, **context
            )
            if (found := read(answer)) is not None:
                return found

    def _wording(self, doubts: list[Doubt]) -> str:
        return question_for(doubts, self.text, self.catalog) or ""

    def _name(self, sku: str, quantity: int | None = None) -> str:
        return f"{quantity} x " * bool(quantity) + f"{self.catalog.products[sku].name} ({sku})"


def _restate(draft: Draft, answer: ParsedOrder) -> None:
    """All that the answer says counts, not only its items."""
    draft.lines = answer.lines
    draft.urgent |= answer.urgent
    draft.note = "; ".join(filter(None, [draft.note, answer.note])) or None
    if answer.destination:
        contact = {k: v for k, v in parts_of(draft.destination).items() if k in CONTACT}
        draft.destination = Address(address=answer.destination, **contact)
        draft.drop(draft.doubting("unclear_destination"))
    if answer.deadline:
        draft.deadline = answer.deadline
        draft.drop(draft.doubting("unclear_deadline"))
    draft.record("a person restated the order")


def _places(unclear: Unclear) -> dict[str, str]:
    if len(unclear.candidates) == 1:
        return {"ok": unclear.candidates[0].label}
    return {str(n): each.label for n, each in enumerate(unclear.candidates, 1)}


def _about(unclear: Unclear) -> str:
    address = unclear.address.address
    missing = "with the town, region, postcode or country that is missing or wrong"
    hints = "; ".join(filter(None, [spelled_out(_places(unclear)), missing]))
    where = f'Where is "{address[:300]}"?' if address else "Where should it go?"
    about = f"{where} {unclear.reason}" if address or unclear.candidates else where
    return f"{about} Answer {hints}; or with the whole address."
