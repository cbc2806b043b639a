"""An order while it is being read: what is understood, and what is still in doubt."""

from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import date, datetime

from reach_fulfillment.orders import Address, Amendment, Line
from reach_fulfillment.parsing import Catalog, Doubt, ParsedOrder, parse_order
from reach_fulfillment.parsing.answers import is_name_for
from reach_fulfillment.parsing.covers import beside_an_order, without_pointers
from reach_fulfillment.submissions import Submission
from reach_fulfillment.wording import listed

# Any other doubt about the items puts the lines that were read in doubt too.
ABOUT_ONE_LINE = {"unknown_item", "ambiguous_item", "missing_quantity", "unclear_quantity"}
_NOT_ABOUT_ITEMS = {"unclear_destination", "unclear_deadline", "unread"}
_LONGEST_QUOTE = 500
_MOST_QUOTED = 20
_MOST_LISTED = 50


@dataclass
class Draft:
    lines: list[Line] = field(default_factory=list)
    destination: str | Address | None = None
    deadline: date | None = None
    note: str | None = None
    urgent: bool = False
    doubts: list[Doubt] = field(default_factory=list)
    references: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)  # sentences that a person must see first
    amendments: list[Amendment] = field(default_factory=list)
    beside: list[Line] = field(default_factory=list)  # in the words that cover a sheet
    hold: str | None = None  # why a person wants it held

    def doubting(self, *reasons: str) -> list[Doubt]:
        return [doubt for doubt in self.doubts if doubt.reason in reasons]

    @property
    def item_doubts(self) -> list[Doubt]:
        return [doubt for doubt in self.doubts if doubt.reason not in _NOT_ABOUT_ITEMS]

    def drop(self, doubts: Collection[Doubt]) -> None:
        self.doubts = [doubt for doubt in self.doubts if doubt not in doubts]

    def record(self, summary: str) -> None:
        self.amendments.append(Amendment(changes=[], summary=summary))

    @property
    def leftovers(self) -> list[str]:
        """Sentences that say what nobody has accounted for yet."""
        unread = self.doubting("unread")
        return [f"Not understood: {quoted(unread)}."] * bool(unread) + self.remarks

    def accept_leftovers(self) -> None:
        if self.leftovers:
            self.record(f"a person went ahead after reading: {' '.join(self.leftovers)}")
        self.drop(self.doubting("unread"))
        self.remarks, self.beside = [], []

    def understood(self, catalog: Catalog) -> str:
        given = self.destination
        parts = [given.name, given.address or given.town] if isinstance(given, Address) else [given]
        if isinstance(given, Address) and given.country:
            parts[-1] = f"{parts[-1]} ({given.country})"
        where = ", ".join(filter(None, parts))[:_LONGEST_QUOTE]
        said = [
            listed([named(line, catalog) for line in self.lines], _MOST_LISTED) or "no items",
            f"to {where}" if where else "no address yet",
            f"by {self.deadline:%a %d %b %Y}" if self.deadline else "no deadline",
        ]
        return "; ".join(said + [f'note "{self.note}"'] * bool(self.note))


def quoted(doubts: list[Doubt]) -> str:
    texts = [d.text[:_LONGEST_QUOTE] + "…" * (len(d.text) > _LONGEST_QUOTE) for d in doubts]
    return listed([f'"{text}"' for text in dict.fromkeys(texts)], _MOST_QUOTED)


def as_unread(doubts: list[Doubt]) -> list[Doubt]:
    return [Doubt(text=doubt.text, reason="unread") for doubt in doubts]


def named(line: Line, catalog: Catalog) -> str:
    product = catalog.products.get(line.sku)
    name = f"{product.name} ({line.sku})" if product else line.sku
    return f"{line.quantity} x {name}" + f" [{line.note}]" * bool(line.note)


def needs_reading(given: Submission) -> bool:
    """A system's `lines` and address overrule its text. A mail's covering words still count."""
    return not given.lines or bool(given.text and (given.mail or not given.destination))


def draft_of(given: Submission, catalog: Catalog, now: datetime, home: list[str]) -> Draft:
    if given.mail and given.mail.sent_at:  # its "tomorrow" is the day after it was written
        now = min(now, given.mail.sent_at).astimezone(now.tzinfo)
    text, parsed = given.text or "", ParsedOrder()
    if given.lines and given.mail:
        text = without_pointers(text)
    if needs_reading(given):
        parsed = parse_order(text, catalog, now=now, home=home)
    if given.lines and any(doubt.reason == "not_an_order" for doubt in parsed.doubts):
        parsed = beside_an_order(text, now, home)
    draft = Draft(
        lines=given.lines or parsed.lines,
        destination=given.destination or parsed.destination,
        deadline=given.deadline or parsed.deadline,
        note="; ".join(dict.fromkeys(filter(None, [given.note, parsed.note]))) or None,
        urgent=parsed.urgent,
        doubts=parsed.doubts,
        references=parsed.references,
    )
    outright = {"unclear_destination": given.destination, "unclear_deadline": given.deadline}
    overruled = draft.doubting(*filter(outright.get, outright))
    if given.lines:
        overruled += [doubt for doubt in draft.item_doubts if doubt.reason != "about_an_order"]
    draft.drop(overruled)
    if given.mail:
        draft.doubts += as_unread(overruled)
        if unread := [each[:_LONGEST_QUOTE] for each in given.mail.unread]:
            draft.remarks.append(f"Not read: {listed(unread, _MOST_QUOTED)}.")
        draft.remarks += _differences(given, parsed, catalog)
        draft.beside = parsed.lines if given.lines else []
        misnamed = [
            f'{sku} "{name[:_LONGEST_QUOTE]}", which is {product.name} in the catalog'
            for sku, name in given.mail.row_names
            if (product := catalog.products.get(sku)) and not is_name_for(product, name)
        ]
        if misnamed:
            draft.remarks.append(f"The sheet calls {listed(misnamed, _MOST_QUOTED)}.")
    return draft


def _differences(given: Submission, parsed: ParsedOrder, catalog: Catalog) -> list[str]:
    """Where a mail's words and its attachment disagree, neither overrules the other."""
    said = []
    if given.lines and parsed.lines:  # even the same goods may be more of them
        goods = listed([named(line, catalog) for line in parsed.lines], _MOST_QUOTED)
        said.append(f"{goods}, beside the attachment's items")
    if given.destination and parsed.destination and parsed.destination != given.destination:
        said.append(f'the address "{parsed.destination}"')
    if given.deadline and parsed.deadline and parsed.deadline != given.deadline:
        said.append(f"the deadline {parsed.deadline}")
    return [f"The message itself gives {each}." for each in said]
