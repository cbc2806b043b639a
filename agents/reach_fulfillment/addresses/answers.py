"""Put a person's answer together with the address that they were asked about."""

import re
from collections.abc import Collection

from reach_fulfillment.orders import CONTACT, PLACE, Address, Destination

from .destinations import Unclear, judge, locate, offer, one_line
from .evidence import weigh
from .gazetteer import towns_named, villages_named
from .names import HAN, spelling
from .readings import Reading, merit, readings
from .words import ends_as_street, is_prose, is_street

# What stands round a place in a reply, and adds nothing to it.
_FRAME = re.compile(
    r"^(?:please |pls )?(?:(?:send|ship|deliver|post) (?:it |them )?to|to|(?:the one|it['’]?s) in) "
    r"|[ ,]{1,2}(?:please|pls|thanks|thank you)[.!]?$",
    re.IGNORECASE,
)
# Where to find out, in place of where to send it.
_ERRAND = re.compile(
    r"(?:^|, ?)(?:(?:ask|call|phone|contact|tell|try|see|check|confirm|wait|hold"
    r"|ring(?! r(?:oa)?d)) |请?问|联系(?![人电]))",
    re.IGNORECASE,
)


def with_answer(
    asked: Unclear, answer: str, home: Collection[str] = ()
) -> Destination | Unclear | None:
    """The destination, or what to ask next; None if the answer says nothing of use."""
    choices = {str(n): each.destination for n, each in enumerate(asked.candidates, 1)}
    if len(choices) == 1:
        choices["ok"] = choices["1"]
    if chosen := choices.get(answer.strip().lower()):
        return chosen
    answer = _FRAME.sub("", answer.strip())
    if _ERRAND.search(answer) or not (found := readings(answer)):
        return None
    new = max(found, key=lambda each: merit(each, home))
    if new.stray and not is_street(new.stray):
        return None
    result = _combined(asked.address, answer, new, found, home)
    if isinstance(result, Destination) and (odd := _odd_line(new.address, home)):
        reason = f'"{odd}" does not read as a street or a place.'
        return Unclear(reason, asked.address, (offer(result),))
    return result


def _odd_line(address: Address, home: Collection[str]) -> str | None:
    """With no street beside them, words before the town may be a house's name, or anything."""
    lines = (address.street or "").splitlines()
    if any(HAN.search(line) or is_street(re.sub(r"(?i)\bthe\b", "", line)) for line in lines):
        return None
    return next((e for e in lines if not (towns_named(e) or villages_named(e, home))), None)


def _combined(
    old: Address, answer: str, new: Reading, found: list[Reading], home: Collection[str]
) -> Destination | Unclear | None:
    if is_street(new.address.street or ""):
        return _anew(answer, new.address, old, home) if new.address.town else None

    # After "Forks", "Washington" is the state.
    areas = [each for each in found if not (each.address.town or each.address.street)]
    if areas and old.town and not (towns_named(answer) and _is_bare(old) and towns_named(old.town)):
        merged = [_merged(old, each) for each in areas]
        return judge(max(merged, key=lambda each: merit(each, home)), home, guess=False)
    lone = not (new.address.region or new.address.postcode or new.address.country)
    known = weigh(new.address, home).named or villages_named(new.address.town, home)
    if not new.address.town or (lone and not known):
        return None
    if not (new.address.postcode or known):
        guessed = judge(_merged(old, new), home, guess=False)
        return _to_confirm(guessed, old) if old.address else guessed
    if _is_bare(old) and (not old.town or towns_named(old.town)):
        return _anew(answer, new.address, old, home)
    result = judge(_merged(old, new), home, guess=False)
    return _to_confirm(result, old) if _may_move(old, new.address) else result


def _is_bare(address: Address) -> bool:
    """Whether there is nothing to keep: a name at most, or words that are no address."""
    if address.region or address.postcode or address.country:
        return False
    if address.town:
        return not address.street
    words = address.address or ""
    return not is_street(words) or (is_prose(words) and not any(map(str.isdecimal, words)))


def _may_move(old: Address, new: Address) -> bool:
    """Another town than the customer's may lie anywhere, and words after a street may be a town."""
    if old.town:
        return spelling(old.town) != spelling(new.town or "")
    return not (old.region or old.postcode or ends_as_street(old.street or old.address or ""))


def _to_confirm(result: Destination | Unclear, old: Address) -> Unclear:
    offered = result.candidates if isinstance(result, Unclear) else (offer(result),)
    return Unclear("The answer names a town that the customer did not.", old, offered)


def _anew(answer: str, new: Address, old: Address, home: Collection[str]) -> Destination | Unclear:
    recipient = {part: getattr(new, part) or getattr(old, part) for part in CONTACT}
    return locate(Address(address=answer, **recipient), home)


def _merged(old: Address, answer: Reading) -> Reading:
    """The answer's parts overrule the customer's, whose town stays as a line of the street."""
    new = answer.address
    given = {part: value for part, value in new if value and part != "address"}
    merged = old.model_copy(update=given)
    street = old.street if any(getattr(old, part) for part in PLACE) else old.address
    locality = old.town if new.town and _may_move(old, new) else None
    merged.street = "\n".join(filter(None, [street, locality, new.street])) or None
    overruled = any(getattr(old, part) for part in given if part in PLACE)
    added = ", ".join(filter(None, [old.address, new.address]))
    merged.address = one_line(merged) if overruled else added
    return answer._replace(address=merged, stray=street if is_prose(street or "") else None)
