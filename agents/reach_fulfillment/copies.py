"""What a later copy of an order says that is new. Copies come by any road, and in any order."""

import hashlib
import re
import unicodedata
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from pydantic import BaseModel

from reach_fulfillment.orders import count
from reach_fulfillment.sales import Hold, Sale, Standing
from reach_fulfillment.submissions import CONTACT, Submission, parts_of

Facts = dict[str, str]  # a digest of each thing that a copy states; "" if it states "none"

_MOST_KEPT = 50
_PLACE = ("street", "town", "region", "postcode", "country")


@dataclass
class Change:
    """`details` replace those of the order, and each hold is set or, with None, cleared."""

    details: dict[str, Any] = field(default_factory=dict)
    holds: dict[Hold, str | None] = field(default_factory=dict)
    standing: Standing | None = None
    corrected: set[str] = field(default_factory=set)  # facts that an earlier copy gave otherwise


class Copies(BaseModel):
    """What the seller has said so far. Changes are found against this, and not against the order,
    so that a copy does not take back what a person has amended or released."""

    present: Facts
    past: list[Facts]
    dated: datetime | None  # the latest time that a copy bore
    undated: datetime | None  # when a copy that bore none last changed anything

    @classmethod
    def starting_with(cls, first: Submission, at: datetime) -> "Copies":
        facts, dated = _facts(first), first.sale and first.sale.updated_at
        return cls(present=facts, past=[facts], dated=dated, undated=None if dated else at)

    def take(self, copy: Submission, known: Sale | None, now: datetime) -> Change | None:
        """None if the copy is older than what is known."""
        facts, at = _facts(copy), copy.sale.updated_at if copy.sale else None
        if known and known.reduced and facts.get("hold:lines"):
            del facts["hold:lines"]  # another road has said which units are left
        older = self._is_older(facts, at)
        if facts not in self.past:
            self.past = [*self.past[-_MOST_KEPT:], facts]
        if older:
            # Only some roads tell of a risk, so that much can be news however old it is.
            facts = {k: v for k, v in facts.items() if k == "hold:risk" and k not in self.present}
            if not any(facts.values()):
                return None
        changed = {name for name, digest in facts.items() if self.present.get(name, "") != digest}
        change = _change(copy, changed)
        change.corrected = changed & self.present.keys()
        self.present |= facts
        if at and not older:
            self.dated = at
        elif changed and not at:
            self.undated = now
        return change

    def _is_older(self, facts: Facts, at: datetime | None) -> bool:
        if at and self.dated and at < self.dated:
            return True
        if at and all(at > time for time in (self.dated, self.undated) if time):
            return False
        # No time decides. An order does not reopen, nor go back to being not yet paid for.
        if self.present.get("standing") and not facts.get("standing"):
            return True
        if facts.get("hold:awaiting_payment") and self.present.get("hold:awaiting_payment") == "":
            return True
        differing = {name for name in facts if self.present.get(name, facts[name]) != facts[name]}
        return any(
            differing & earlier.keys() and all(earlier.get(k, v) == v for k, v in facts.items())
            for earlier in self.past
        )


def is_another_order(known: Sale | None, sale: Sale | None) -> bool:
    """Two stores can use one number."""
    pairs = [(known.store, sale.store), (known.id, sale.id)] if known and sale else []
    return any(ours and theirs and ours != theirs for ours, theirs in pairs)


def _facts(copy: Submission) -> Facts:
    sale, parts = copy.sale, parts_of(copy.destination)
    stated: dict[str, object] = {"deadline": copy.deadline, "service": copy.service}
    stated |= {"note": copy.note} | {part: parts.get(part) for part in CONTACT}
    place = " ".join(parts.get(part, "") for part in _PLACE) if "town" in parts else None
    stated["place"] = place or parts.get("address")
    facts = {name: _digest(_plain(value)) for name, value in stated.items() if value is not None}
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


def _change(copy: Submission, changed: set[str]) -> Change:
    written = copy.model_dump(mode="json")
    details = {name: written[name] for name in changed & {"deadline", "service", "note"}}
    if changed & {"goods", "line_notes"}:
        details |= {"lines": written["lines"], "text": written["text"]}
    if changed & {"place", *CONTACT}:
        parts = parts_of(copy.destination).items()
        details["destination"] = {k: v for k, v in parts if "place" in changed or k in changed}
    if not (sale := copy.sale):
        return Change(details)
    holds = {kind: reason for kind, reason in sale.holds.items() if f"hold:{kind}" in changed}
    return Change(details, holds, sale.standing if "standing" in changed else None)


def _plain(value: object) -> str:
    return " ".join(re.findall(r"\w+", unicodedata.normalize("NFKC", str(value)).casefold()))


def _digest(text: str) -> str:
    return text and hashlib.blake2b(text.encode(), digest_size=6).hexdigest()
