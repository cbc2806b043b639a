"""A later copy of an order: apply what is new in it, or stop what it comes too late for."""

from typing import Any

from pydantic import ValidationError

from reach_agents import Context, Event, Task
from reach_fulfillment.agents import rests
from reach_fulfillment.agents.changes import CHANGEABLE, apply, refuse
from reach_fulfillment.copies import Change, Copies
from reach_fulfillment.known_places import has_street, place_of, written
from reach_fulfillment.line_edits import merged
from reach_fulfillment.orders import CONTACT, Line, Progress, count
from reach_fulfillment.sales import is_another_order
from reach_fulfillment.submissions import Details, Submission
from reach_fulfillment.tickets import Ticket, asked_of, progress_of, sale_of, ticket_of
from reach_fulfillment.wording import first_fault, units_listed

_SENT = ("part_shipped", "shipped")
_ON_THE_PARCEL = {"place", *CONTACT, "service", "deadline", "note"} - {"email"}


async def revise(event: Event, ctx: Context) -> None:
    task, ticket, known = ctx.task, ticket_of(ctx.task), sale_of(ctx.task)
    if task.data.get("mail"):  # a mail has no later copies, and anyone can repeat its id
        return
    try:
        copy = Submission.model_validate(event.data)
        first = Submission.model_validate(task.data)
    except ValidationError as error:
        await refuse(event, f"a later copy was not used: {first_fault(error)}", ctx)
        return
    if is_another_order(known, copy.sale):
        remedy = "send that store's orders with --key NAME, or give its webhook a scope"
        await refuse(event, f"another store's order has this number, and is not in; {remedy}", ctx)
        return
    if not ticket.copies:
        ticket.copies = Copies.starting_with(first, task.created_at)
        # From here on the task's data shows the last copy, of which not all may have been taken.
        details = first.model_dump(mode="json", include=set(Details.model_fields))
        ticket.amended = details | ticket.amended
    before = ticket.copies.model_copy(deep=True)
    if not (change := ticket.copies.take(copy, event.time)):
        ctx.update({"ticket": ticket})
        return
    data = {name: event.data[name] for name in Details.model_fields.keys() & event.data.keys()}
    if sale := known.updated_by(copy.sale) if known and copy.sale else known or copy.sale:
        data["sale"] = sale
        if alias := sale.alias(task.key):
            ctx.alias(alias)
    if task.state in CHANGEABLE:
        _spare_our_edits(change, copy, before, ticket, task)
        await apply(change, "the storefront", ticket, data, ctx)
        return
    data["ticket"], progress = ticket, progress_of(task)
    news = _late_news(change, copy, task.state, progress)
    if news and progress and task.state == "part_shipped":
        if not (copy.sale and copy.sale.reduced):
            _spare_our_edits(change, copy, before, ticket, task)
        await _change_the_rest(change, copy, news, progress, data, ctx)
        return
    ctx.update(data)
    if news:
        await refuse(event, f"it is already {task.state}, but the storefront has {news}", ctx)
        if task.state == "shipped" and task.data.get("later"):
            await ctx.call("backorders.hold", {"reason": f"the storefront has {news}"})


def _spare_our_edits(
    change: Change, copy: Submission, before: Copies, ticket: Ticket, task: Task
) -> None:
    """Take out of the change what would undo an amendment that was made here."""
    details, asked = change.details, asked_of(task)
    if ticket.redirected and "place" not in change.corrected:  # it only fills in its own address
        if has_street(theirs := place_of(copy)) and not has_street(before.place):
            change.holds["edits"] = _clash(written(place_of(asked)), written(theirs))
        contact = {k: v for k, v in details.pop("destination", {}).items() if k in CONTACT}
        details |= {"destination": contact} if contact else {}
    if "lines" not in details:
        return
    ours = asked.lines or []
    if copy.lines and before.units:
        lines = merged(before.units, ours, copy.lines)
    elif ticket.relined and count(ours) != count(copy.lines or []):
        lines = None
    else:  # one of the two copies is in words
        return
    if lines:
        details["lines"] = [line.model_dump() for line in lines]
        return
    del details["lines"], details["text"]
    change.holds["edits"] = _clash(units_listed(count(ours)), copy.goods)


def _clash(ours: str, theirs: str) -> str:
    return f'it was amended here to "{ours}", and the storefront now has "{theirs}"'


async def _change_the_rest(
    change: Change,
    copy: Submission,
    news: str,
    progress: Progress,
    data: dict[str, Any],
    ctx: Context,
) -> None:
    # Lines that a storefront has reduced may or may not count the parcels that have left.
    reduced = bool(copy.sale and copy.sale.reduced)
    unclear = _has_other_goods(change, copy, progress) or change.refunded
    if reduced or not rests.owed(change, progress):
        change.details.pop("lines", None)
    held = (unclear and "lines" not in change.details) or _reason_to_hold(change, progress)
    if held or change.standing == "fulfilled":
        change.holds["person"] = f"the storefront has {news}"
    fate = "held" if change.holds.get("person") else "amended"
    await ctx.alert(
        f"Order {ctx.task.key or ctx.task.id}: part of it has left, but the storefront has {news}. "
        f"The rest is {'cancelled' if change.standing == 'cancelled' else fate}; unpack it"
    )
    await rests.split_off(change, progress, data, ctx)


def _late_news(
    change: Change, copy: Submission, state: str, progress: Progress | None
) -> str | None:
    """What a person should hear of a copy that cannot be applied to the whole order."""
    if copy.sale and copy.sale.standing != "open":
        if change.standing == "fulfilled" and state == "part_shipped":
            return "marked all of it as fulfilled"
        return "cancelled it" if change.standing == "cancelled" and state in _SENT else None
    if change.standing and state not in _SENT:
        return "opened it again"
    if not (progress and state in _SENT):
        corrected = {"place": "changed its address", "goods": "changed its lines"}
        return next((news for fact, news in corrected.items() if fact in change.corrected), None)
    to_come = progress.later or progress.unsent
    details = sorted(change.corrected & _ON_THE_PARCEL - {"place"}) if to_come else []
    said = {
        "changed its address": "place" in change.corrected,
        "changed its lines": _has_other_goods(change, copy, progress),
        f"changed its {', '.join(details)}": details,
        "refunded part of it": change.refunded and to_come,
        f"held it: {(reason := _reason_to_hold(change, progress))}": reason,
    }
    return " and ".join(news for news, is_so in said.items() if is_so) or None


def _reason_to_hold(change: Change, progress: Progress) -> str | None:
    if change.holds.get("lines"):  # as in its echo of a parcel that it has heard of
        return change.holds.get("risk") or change.holds.get("copies")
    to_come = progress.later or progress.unsent
    reasons = (why for kind, why in change.holds.items() if kind in ("risk", "copies") or to_come)
    return next(filter(None, reasons), None)


def _has_other_goods(change: Change, copy: Submission, progress: Progress) -> bool:
    """A storefront that has heard of a parcel sends the order again, without that parcel."""
    if not change.corrected & {"goods", "line_notes"}:
        return False
    if not (copy.sale and copy.sale.reduced):
        return True
    left: list[Line] = copy.lines or []
    whole = count(progress.all_lines)
    return bool(left) and not count(progress.parted[1]) <= count(left) <= whole
