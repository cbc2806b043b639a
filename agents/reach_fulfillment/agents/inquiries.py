"""A message about an earlier order goes to a person. It changes no order, and starts none."""

from reach_fulfillment.agents.drafts import Draft, as_unread
from reach_fulfillment.agents.interview import Interview, NoOrder
from reach_fulfillment.agents.questions import pick
from reach_fulfillment.messages import BY_SENDER, EarlierOrder, EarlierOrders
from reach_fulfillment.submissions import Mail

_MOST_OF_A_KIND = 20
_LONGEST_NAME = 200
_LONGEST_QUOTE = 2_000


async def screen(draft: Draft, mail: Mail | None, interview: Interview) -> None:
    """Returns if it is a new order. Raises `NoOrder` once a person has dealt with it."""
    ctx, hints = interview.ctx, draft.doubting("about_an_order")
    earlier = await _earlier_orders(draft, mail, interview)
    if not (hints or earlier):
        return
    orders = ", ".join(f"{each.order} ({each.state}, id {each.task_id})" for each in earlier)
    said = [f"This message may be about order {orders}."]
    if not earlier:
        said = ["This message seems to be about an earlier order, which was not found."]
    said += [f'It says "{each.text[:300]}".' for each in hints[:_MOST_OF_A_KIND]]
    said += [*draft.leftovers, "No order has been changed."]
    whole = draft.lines and draft.item_doubts == hints and not draft.beside
    offers = {"handled": "it is dealt with, and is no new order", "new": "it is a new order"}
    if whole:
        offers["new"] += f": {draft.understood(interview.catalog)}"
    question, message = " ".join(said), interview.text[:_LONGEST_QUOTE]
    answer = await pick(ctx, question, offers, rejected="handled", message=message, orders=earlier)
    if answer == "handled":
        ctx.update({"about": [each.task_id for each in earlier]})
        raise NoOrder
    draft.drop(hints)
    draft.record("a person took it for a new order")
    if whole:
        draft.accept_leftovers()
    else:  # its items have not been shown yet, and these words may bear on them
        draft.doubts += as_unread(hints)


async def _earlier_orders(
    draft: Draft, mail: Mail | None, interview: Interview
) -> list[EarlierOrder]:
    thread = mail.replies_to if mail else []
    # The first of a long thread is its order, and the last may be our tracking mail.
    ends = dict.fromkeys(thread[:1] + thread[1 - _MOST_OF_A_KIND :])
    names = [f"mail:{each}" for each in ends] + draft.references[:_MOST_OF_A_KIND]
    names = [name for name in names if len(name) <= _LONGEST_NAME and name.isprintable()]
    hinted = bool(draft.doubting("about_an_order"))
    sender = mail.sender if mail else None  # a revised order can read just as a new one does
    if not (names or sender):
        return []
    found = await interview.ctx.call("references.find", {"names": names, "sender": sender})
    orders = EarlierOrders.model_validate(found.data).orders
    return [each for each in orders if hinted or each.found_by != BY_SENDER or each.is_waiting]
