"""Put what the parser doubts to a person, one point at a time, until the order is whole."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from datetime import date
from functools import partial
from typing import TypeVar

from reach_agents import Context
from reach_fulfillment.addresses import Unclear, locate, settle
from reach_fulfillment.addresses.recipients import RECIPIENT
from reach_fulfillment.agents.questions import ask
from reach_fulfillment.orders import Address, Amendment, Destination, Line
from reach_fulfillment.parsing import Catalog, Doubt, ParsedOrder, parse_order
from reach_fulfillment.parsing.answers import lines_in, quantity_in
from reach_fulfillment.parsing.questions import MOST_ASKED, question_for

AnswerT = TypeVar("AnswerT")

# The other reasons put the lines that were read in doubt too.
_ABOUT_ONE_LINE = {"unknown_item", "ambiguous_item", "missing_quantity", "unclear_quantity"}
_LONGEST_QUOTE = 2_000


@dataclass
class Interview:
    ctx: Context
    text: str
    catalog: Catalog
    amendments: list[Amendment] = field(default_factory=list)
    home: Collection[str] = ()  # the countries of the shop's warehouses

    def parse(self, text: str) -> ParsedOrder:
        return parse_order(text, self.catalog, now=self.ctx.now().astimezone())

    async def lines(self, clear: list[Line], doubts: list[Doubt]) -> list[Line]:
        if len(doubts) > MOST_ASKED or any(each.reason not in _ABOUT_ONE_LINE for each in doubts):
            return await self._all_lines(self._wording(doubts), clear)
        lines = list(clear)
        for doubt in doubts:
            more = await self._line(doubt, lines)
            if len(more) > 1 and {line.sku for line in more} & {line.sku for line in lines}:
                return await self._all_lines("That answer repeats a part of the order.", lines)
            lines += more
        return lines or await self._all_lines("Nothing is left of the order.", [])

    async def confirm(self, suggested: list[Line], doubts: list[Doubt]) -> list[Line]:
        return await self._all_lines(f"{self._wording(doubts)} A model has read it too.", suggested)

    async def _all_lines(self, problem: str, clear: list[Line]) -> list[Line]:
        def read(answer: str) -> list[Line] | None:
            return (clear if answer.lower() == "ok" else self._read(answer, None)) or None

        keep = f", or ok for just {self._listed(clear)}" if clear else ""
        return await self._until(f"{problem} Answer with all the order's items{keep}.", read)

    async def destination(self, given: str | Address | None, doubts: list[Doubt]) -> Destination:
        found = locate(given or "", self.home)
        if doubts or not given:
            # Only the recipient is sure, so the answer must be the whole place.
            known = found.address if isinstance(found, Unclear) else found
            asked = Unclear("", Address(**known.model_dump(include=set(RECIPIENT))))
            question = "Where should it go? Answer with a town or address."
            if doubts:
                question = f"{self._wording(doubts)} Answer with the address."
            found = await self._until(question, partial(settle, asked, home=self.home))
        while isinstance(found, Unclear):
            found = await self._until(_about(found), partial(settle, found, home=self.home))
        return found

    async def deadline(self, doubts: list[Doubt]) -> date | None:
        def read(answer: str) -> date | None:
            return date.max if answer.lower() == "none" else self.parse(f"by {answer}").deadline

        day = await self._until(f"{self._wording(doubts)} Answer with a date, or none.", read)
        return None if day == date.max else day

    async def _line(self, doubt: Doubt, clear: list[Line]) -> list[Line]:
        counting = doubt.reason.endswith("quantity") and len(doubt.candidates) == 1
        choices = {} if counting else {str(n): sku for n, sku in enumerate(doubt.candidates, 1)}

        def read(answer: str) -> list[Line] | str | None:
            if answer.lower() == "skip":
                return []
            if counting and (quantity := quantity_in(answer)):
                return [Line(sku=doubt.candidates[0], quantity=quantity)]
            return choices.get(answer) or self._read(answer, doubt.quantity)

        hints = ["with a number"] if counting else []
        hints += [f"{n}) {self._name(sku, doubt.quantity)}" for n, sku in choices.items()]
        hints += ["with the items meant by these words", "skip) leave it out"]
        found = await self._until(
            f"{self._wording([doubt.model_copy(update={'candidates': []})])} "
            f"Answer {'; '.join(hints)}.",
            read,
            candidates=doubt.candidates,
            understood=self._listed(clear),
        )
        if isinstance(found, str):
            how_many = f"How many of {self._name(found)}? Answer with a number."
            quantity = doubt.quantity or await self._until(how_many, quantity_in)
            found = [Line(sku=found, quantity=quantity, note=doubt.text)]
        if not found:
            summary = f'a person left out "{doubt.text}"'
            self.amendments.append(Amendment(changes=["cut"], summary=summary))
        return [with_notes(line, doubt) for line in found]

    async def _until(
        self, question: str, read: Callable[[str], AnswerT | None], **context: object
    ) -> AnswerT:
        complaint = ""
        while True:
            answer = await ask(
                self.ctx, complaint + question, order=self.text[:_LONGEST_QUOTE], **context
            )
            if (found := read(answer)) is not None:
                return found
            complaint = f'"{answer[:100]}" did not settle it. '

    def _read(self, answer: str, quantity: int | None) -> list[Line] | None:
        return lines_in(answer, quantity, self.parse) or None

    def _wording(self, doubts: list[Doubt]) -> str:
        return question_for(doubts, self.text, self.catalog) or ""

    def _name(self, sku: str, quantity: int | None = None) -> str:
        return f"{quantity} x " * bool(quantity) + f"{self.catalog.products[sku].name} ({sku})"

    def _listed(self, lines: list[Line]) -> str:
        return ", ".join(self._name(line.sku, line.quantity) for line in lines)


def with_notes(line: Line, doubt: Doubt) -> Line:
    """The line that settles a doubt, with what the customer wrote about it."""
    return line.model_copy(
        update={"note": "; ".join(filter(None, [line.note, *doubt.notes])) or None}
    )


def _about(unclear: Unclear) -> str:
    address, candidates = unclear.address.address, unclear.candidates
    hints = [f"{n}) {each.label}" for n, each in enumerate(candidates, 1)]
    if len(candidates) == 1:
        hints = [f"ok) {candidates[0].label}"]
    hints.append("with the town, region, postcode or country that is missing or wrong")
    about = f'Where is "{address[:300]}"? {unclear.reason}' if address else "Where should it go?"
    return f"{about} Answer {'; '.join(hints)}; or with the whole address."
