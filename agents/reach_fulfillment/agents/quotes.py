"""Check what a model says of the words that the rules left over. No I/O.

A quote proves that words are there, not what they mean. So each kind of finding that passes still
needs the policy's leave.
"""

from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import date, datetime

from pydantic import BaseModel

from reach_fulfillment.addresses import Unclear, locate
from reach_fulfillment.agents.drafts import ABOUT_ONE_LINE, Draft, named
from reach_fulfillment.orders import Code, Line, Quantity
from reach_fulfillment.parsing import Catalog, Doubt, Product
from reach_fulfillment.parsing.answers import counted, date_in, keys_in, noted, words_in
from reach_fulfillment.parsing.lexicon import ATTRIBUTES
from reach_fulfillment.parsing.options import kind_of
from reach_fulfillment.planning.policy import FindingKind

# A correction changes lines that were read, which no finding can express.
READABLE = {*ABOUT_ONE_LINE, "unread", "not_an_order", "unclear_destination", "unclear_deadline"}


class Item(BaseModel):
    quote: str
    sku: Code
    quantity: Quantity


class Deadline(BaseModel):
    quote: str
    day: date


class Reading(BaseModel):
    items: list[Item] = []
    address: str | None = None
    deadline: Deadline | None = None
    harmless: list[str] = []


@dataclass
class Finding:
    """What the model made of one doubt."""

    doubt: Doubt
    unquoted: list[str | None]  # its words, with None for each that a finding has used
    lines: list[Line] = field(default_factory=list)
    address: str | None = None
    deadline: date | None = None
    kinds: set[FindingKind] = field(default_factory=set)
    sound: bool = True

    @property
    def checks_out(self) -> bool:
        clipped = self.doubt.text.endswith("…")
        return self.sound and not clipped and not any(self.unquoted)

    @property
    def answers_its_doubt(self) -> bool:
        answer = {
            "unread": self.kinds,
            "unclear_destination": self.address,
            "unclear_deadline": self.deadline,
        }
        return bool(answer.get(self.doubt.reason, self.lines))

    def summary(self, catalog: Catalog) -> str:
        parts = [named(line, catalog) for line in self.lines]
        parts += [f"the address {self.address}"] * bool(self.address)
        parts += [f"the deadline {self.deadline}"] * bool(self.deadline)
        return f'read "{self.doubt.text}" as {", ".join(parts) or "harmless"}'


def check(
    reading: Reading, draft: Draft, catalog: Catalog, now: datetime, home: Collection[str]
) -> list[Finding]:
    """One false finding, such as an invented quote or product, makes all the others unsound."""
    findings = [Finding(d, [*_words(d.text)]) for d in draft.doubts if d.reason in READABLE]
    truthful = True
    for item in reading.items:
        if item.sku in catalog.products and (found := _take(item.quote, findings)):
            _add_item(found, item, catalog)
        else:
            truthful = False
    if reading.address:
        located = not isinstance(locate(reading.address, home), Unclear)
        if located and not draft.destination and (found := _take(reading.address, findings)):
            found.address = reading.address
            found.kinds.add("address")
        else:
            truthful = False
    if deadline := reading.deadline:
        if not draft.deadline and (found := _take(deadline.quote, findings)):
            found.deadline = deadline.day
            found.kinds.add("deadline")
            found.sound &= date_in(deadline.quote, now) == deadline.day
        else:
            truthful = False
    for quote in reading.harmless:
        if found := _take(quote, findings):
            found.kinds.add("harmless")
        else:
            truthful = False
    for found in findings:
        # With the other reasons, the rules have read the words and found that they decide nothing.
        found.sound &= truthful and found.doubt.reason in {*ABOUT_ONE_LINE, "unread"}
    return [found for found in findings if found.answers_its_doubt]


def _add_item(found: Finding, item: Item, catalog: Catalog) -> None:
    doubt = found.doubt
    number, phrase = counted(item.quote)
    found.sound &= item.quantity == (number or doubt.quantity) == (doubt.quantity or number)
    found.sound &= not doubt.reason.endswith("quantity")
    product = catalog.products[item.sku]
    # "6 tapers" may be one pack of six, and "green cups" are no blue mugs.
    found.sound &= not product.pack
    found.sound &= _options(keys_in(phrase)) <= product.keys
    # "Decaf coffee beans" is no other word for "Coffee beans", but something that is not sold.
    keys = {word.key for word in words_in(phrase)}
    qualified = any({word.key for word in words_in(name)} & keys for name in product.names)
    qualified |= _has_variants(product, catalog)
    synonym = doubt.reason == "unknown_item" and doubt.quantity and not (qualified or found.lines)
    found.kinds.add("products" if synonym else "items")
    found.lines.append(noted(Line(sku=item.sku, quantity=item.quantity), *doubt.notes))


def _options(keys: set[str]) -> set[str]:
    return {key for key in keys if kind_of(key) or key in ATTRIBUTES}


def _has_variants(product: Product, catalog: Catalog) -> bool:
    """Whether it comes in another colour or size, so that to name it is to choose."""
    keys = keys_in(product.name)
    others = catalog.containing(keys - _options(keys)) if _options(keys) else []
    return any(name.product.sku != product.sku for name in others)


def _take(quote: str, findings: list[Finding]) -> Finding | None:
    """The doubt that has these words in a row. No word can stand behind two findings."""
    words = _words(quote)
    exact_first = sorted(findings, key=lambda found: found.unquoted != words)
    for found in exact_first if words else ():
        for at in range(len(found.unquoted) - len(words) + 1):
            if found.unquoted[at : at + len(words)] == words:
                found.unquoted[at : at + len(words)] = [None] * len(words)
                return found
    return None


def _words(text: str) -> list[str]:
    return [token.word for token in words_in(text)]
