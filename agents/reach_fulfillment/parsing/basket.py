"""The lines and doubts gathered so far, and the changes a customer can make to them."""

from dataclasses import dataclass, field

from reach_fulfillment.orders import Line

from .counts import LARGEST_QUANTITY
from .mentions import Mention
from .results import Doubt, Reason

LONGEST_QUOTE = 120


@dataclass(eq=False, slots=True)
class Item:
    """A line while it is being read. Its `phrase` and `notes` are places in the text."""

    mention: Mention
    quantity: int
    phrase: tuple[int, int]
    notes: list[tuple[int, int]] = field(default_factory=list)

    @property
    def sku(self) -> str:
        return self.mention.product.sku

    @property
    def start(self) -> int:
        return self.phrase[0]

    @property
    def end(self) -> int:
        return max(end for _, end in [self.phrase, *self.notes])

    def note(self, start: int, end: int, *, continues: bool = False) -> None:
        if continues and self.notes:
            start = self.notes.pop()[0]
        self.notes.append((start, end))


@dataclass
class Basket:
    """`focus` is the line that "make that 3" would change; `doubted` stands in for one."""

    by_sku: dict[str, list[Item]] = field(default_factory=dict)
    doubts: list[Doubt] = field(default_factory=list)
    unread: list[tuple[int, int]] = field(default_factory=list)
    focus: Item | None = None
    doubted: Doubt | None = None

    @property
    def size(self) -> int:
        return sum(line.quantity for lines in self.by_sku.values() for line in lines)

    @property
    def items(self) -> list[Item]:
        """In the order of the text."""
        found = (item for items in self.by_sku.values() for item in items)
        return sorted(found, key=lambda item: item.mention.start)

    def add(self, line: Item) -> None:
        self.by_sku.setdefault(line.sku, []).append(line)
        self.focus = line

    def remove(self, line: Item) -> None:
        self.by_sku[line.sku].remove(line)
        if not self.by_sku[line.sku]:
            del self.by_sku[line.sku]
        self.focus = self.doubted = None

    def lines_for(self, mention: Mention) -> list[Item]:
        return self.by_sku.get(mention.skus[0], []) if len(mention.skus) == 1 else []

    def doubt(
        self, quote: str, reason: Reason, quantity: int | None = None, skus: list[str] | None = None
    ) -> None:
        text = " ".join(quote[:LONGEST_QUOTE].split())
        self.doubted = Doubt(text=text, reason=reason, quantity=quantity, candidates=skus or [])
        self.doubts.append(self.doubted)
        self.focus = None

    def order_lines(self, text: str) -> list[Line]:
        """One line for each product and note."""
        merged: dict[tuple[str, str], int] = {}
        for sku, lines in self.by_sku.items():
            if sum(line.quantity for line in lines) > LARGEST_QUANTITY:
                self.doubt(text[lines[0].mention.start : lines[0].mention.end], "unclear_quantity")
                continue
            for line in lines:
                note = "; ".join(" ".join(text[start:end].split()) for start, end in line.notes)
                merged[sku, note] = merged.get((sku, note), 0) + line.quantity
        return [
            Line(sku=sku, quantity=quantity, note=note or None)
            for (sku, note), quantity in merged.items()
        ]
