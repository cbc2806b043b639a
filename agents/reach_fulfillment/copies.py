"""What a later copy of an order says that is new. Copies come by any road, and in any order."""

import hashlib
import re
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal
from typing import Any

from pydantic import BaseModel

from reach_fulfillment.known_places import Place, completed, is_thinner, plain, written
from reach_fulfillment.orders import CONTACT, count
from reach_fulfillment.sales import Hold, Sale, Standing
from reach_fulfillment.submissions import Submission, parts_of
from reach_fulfillment.wording import listed, units_listed

Facts = dict[str, str]  # a digest of each thing that a copy states; "" if it states "none"

_MOST_KEPT = 50
_WEIGHTY = {"goods", "place", "name", "service", "deadline"}  # what ships, where and how
_LIFTED_IN_TIME = {"hold:status", "hold:payment"}  # an order can enter and leave these again
_GOES_WITH = {"goods": ("line_notes",), "place": CONTACT}


@dataclass
class Change:
    """`details` replace those of the order, and each hold is set or, with None, cleared."""

    details: dict[str, Any] = field(default_factory=dict)
    holds: dict[Hold, str | None] = field(default_factory=dict)
    standing: Standing | None = None
    corrected: set[str] = field(default_factory=set)  # facts that an earlier copy gave otherwise
    refunded: bool = False  # more than before


class Copies(BaseModel):
    """What the seller has said so far. Changes are found against this, and not against the order,
    so that a copy does not take back what a person has amended or released."""

    present: Facts = {}
    past: list[Facts] = []
    dated: datetime | None = None  # the latest time that a copy bore
    undated: dict[str, datetime] = {}  # the facts that came from a copy with no time, and when
    place: Place = {}
    past_places: list[Place] = []
    units: dict[str, int] = {}  # none if the goods came as words
    reduced: bool = False
    refunded: Decimal = Decimal(0)
    refunds: int = 0
    warned: bool = False  # of a risk, by a notice of its own, which no copy takes back

    @classmethod
    def starting_with(cls, first: Submission, at: datetime) -> "Copies":
        copies = cls(units=count(first.lines or []))
        copies.take(first, at)
        return copies

    def take(self, copy: Submission, now: datetime) -> Change | None:
        """None if the copy is older than what is known. What may be older holds the order."""
        sale = copy.sale or Sale(number="")
        at = sale.updated_at
        if (risk := sale.holds.get("risk")) and copy.model_fields_set == {"sale"} and self.past:
            self.warned = True
            return Change(holds={"risk": risk})
        latest = bool(at and all(at > t for t in (self.dated, *self.undated.values()) if t))
        place = completed(copy, self.place, [] if latest else self.past_places)
        facts, refunded = _facts(copy, place), self._is_new_refund(sale)
        behind = not latest and self._misses_a_refund(sale)
        self._drop_unfounded_holds(facts, refunded, behind)
        if not latest and self._is_older(facts, at):
            self._remember(facts, place)
            # Only some roads tell of a risk or a refund, so those can be news however old it is.
            news = {"hold:risk"} - self.present.keys() | ({"hold:lines"} if refunded else set())
            if not (facts := {name: facts[name] for name in news if facts.get(name)}):
                return None
            doubts, at = [], self.dated
        elif doubted := self._doubted(facts, place, at, behind):
            doubts = [self._difference(name, copy, place) for name in sorted(doubted)]
            doubted |= {other for name in doubted for other in _GOES_WITH.get(name, ())}
            facts = {name: digest for name, digest in facts.items() if name not in doubted}
        else:
            doubts = []
            self._remember(facts, place)

        changed = {name for name, digest in facts.items() if self.present.get(name, "") != digest}
        if refunded and facts.get("hold:lines"):
            changed.add("hold:lines")
        change = _change(copy, place, changed)
        filled_in = {"place"} if self.place.items() <= place.items() else set()
        change.corrected, change.refunded = (changed & self.present.keys()) - filled_in, refunded
        if doubts:
            why = f"another copy, which may be older or incomplete, has {listed(doubts)}"
            change.holds["copies"] = why
        elif latest and {"goods", "place"} <= facts.keys():
            change.holds["copies"] = None
        self._accept(copy, facts, place)
        self.dated = at or self.dated
        if latest:
            self.undated = {k: time for k, time in self.undated.items() if k not in facts}
        elif not at:
            self.undated |= dict.fromkeys(changed - (filled_in if self.past[1:] else set()), now)
        return change

    def _is_new_refund(self, sale: Sale) -> bool:
        return sale.refunded > self.refunded or 0 < self.refunds < sale.refunds

    def _misses_a_refund(self, sale: Sale) -> bool:
        """Or a part that was sent. It may have no column for either."""
        shows_all = sale.reduced and not 0 < sale.refunded < self.refunded
        return bool(self.reduced or self.present.get("hold:lines")) and not shows_all

    def _drop_unfounded_holds(self, facts: Facts, refunded: bool, behind: bool) -> None:
        # Another road may have said which units are left.
        if (self.reduced and not refunded) if facts.get("hold:lines") else behind:
            facts.pop("hold:lines", None)
        if self.warned:
            facts.pop("hold:risk", None)

    def _is_older(self, facts: Facts, at: datetime | None) -> bool:
        if at and self.dated and at < self.dated:
            return True
        # No time decides. An order does not reopen, nor go back to being not yet paid for.
        if self.present.get("standing") and not facts.get("standing"):
            return True
        if facts.get("hold:awaiting_payment") and self.present.get("hold:awaiting_payment") == "":
            return True
        differing = self._differing(facts)
        return any(
            differing & earlier.keys() and all(earlier.get(k, v) == v for k, v in facts.items())
            for earlier in self.past
        )

    def _doubted(self, facts: Facts, place: Place, at: datetime | None, behind: bool) -> set[str]:
        """The facts that differ, of which nothing says whether they are the later and whole."""
        differing = self._differing(facts)
        if at:
            lifted = {name for name in differing & _LIFTED_IN_TIME if not facts[name]}
            times = {name: self.undated.get(name) for name in (differing & _WEIGHTY) | lifted}
            doubted = {name for name, t in times.items() if (at <= t if t else at == self.dated)}
        else:
            doubted = {
                k for k in differing & _WEIGHTY for old in self.past if old.get(k) == facts[k]
            }
        lacking = {"goods": behind, "place": is_thinner(place, self.place, dated=bool(at))}
        if self.place.items() <= place.items():
            doubted.discard("place")
        return doubted | {name for name in differing if lacking.get(name)}

    def _differing(self, facts: Facts) -> set[str]:
        return {name for name, digest in facts.items() if self.present.get(name, digest) != digest}

    def _difference(self, name: str, copy: Submission, place: Place) -> str:
        if name == "place":
            return f'the address "{written(place)}" in place of "{written(self.place)}"'
        if name == "goods":
            return f"{copy.goods} in place of {units_listed(self.units) or 'other goods'}"
        if name in _LIFTED_IN_TIME:
            return f"no hold for its {name.removeprefix('hold:')}"
        return f'the {name} "{(dict(copy) | parts_of(copy.destination))[name]}"'

    def _remember(self, facts: Facts, place: Place) -> None:
        if facts not in self.past:
            self.past = [*self.past[-_MOST_KEPT:], facts]
        if place and place not in self.past_places:
            self.past_places = [*self.past_places[-_MOST_KEPT:], place]

    def _accept(self, copy: Submission, facts: Facts, place: Place) -> None:
        self.present |= facts
        if "place" in facts:
            self.place = place
        if "goods" in facts:
            self.units = dict(count(copy.lines or []))
            self.reduced = bool(copy.sale and copy.sale.reduced)
        if sale := copy.sale:
            self.refunded = max(self.refunded, sale.refunded)
            self.refunds = max(self.refunds, sale.refunds)


def _facts(copy: Submission, place: Place) -> Facts:
    sale, parts = copy.sale, parts_of(copy.destination)
    stated: dict[str, object] = {"deadline": copy.deadline, "service": copy.service}
    stated |= {"note": copy.note} | {part: parts.get(part) for part in CONTACT}
    stated["place"] = written(place) or None
    if phone := parts.get("phone"):  # a spreadsheet drops its plus sign and first noughts
        stated["phone"] = re.sub(r"\D", "", phone)[-9:]
    facts = {name: _digest(plain(value)) for name, value in stated.items() if value is not None}
    if copy.has_sure_goods:
        lines = copy.lines or []
        facts["goods"] = _digest(str(sorted(count(lines).items()) or copy.text))
        # An export has no line's notes, which is not to say that they are gone.
        if notes := sorted({(line.sku, line.note) for line in lines if line.note}):
            facts["line_notes"] = _digest(str(notes))
    if sale:
        facts["standing"] = "" if sale.standing == "open" else sale.standing
        facts |= {f"hold:{kind}": _digest(reason or "") for kind, reason in sale.holds.items()}
    return facts


def _change(copy: Submission, place: Place, changed: set[str]) -> Change:
    given = copy.model_dump(mode="json")
    details = {name: given[name] for name in changed & {"deadline", "service", "note"}}
    if changed & {"goods", "line_notes"}:
        details |= {"lines": given["lines"], "text": given["text"]}
    if changed & {"place", *CONTACT}:
        # A company is of its place, so it goes unless the new place has it too.
        named = changed | {"company"} if "place" in changed else changed
        contact = {k: v for k, v in parts_of(copy.destination).items() if k in named}
        details["destination"] = contact | (place if "place" in changed else {})
    if not (sale := copy.sale):
        return Change(details)
    holds = {kind: reason for kind, reason in sale.holds.items() if f"hold:{kind}" in changed}
    return Change(details, holds, sale.standing if "standing" in changed else None)


def _digest(text: str) -> str:
    return text and hashlib.blake2b(text.encode(), digest_size=6).hexdigest()
