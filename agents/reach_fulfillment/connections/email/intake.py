"""Each mail from the folder becomes a task: an `order`, or else a `mail` that says why not."""

import asyncio

from reach_agents import Task, ToolContext, ToolError
from reach_fulfillment.files.mails import Notice, data_of, read_mail
from reach_fulfillment.files.mime import key_of, one_line
from reach_fulfillment.submissions import Submission

WORKFLOWS = ["order", "mail"]
_REFUSALS = ("invalid_data", "too_large", "conflict")  # of this mail, and not of every mail


async def take(raw: bytes, doubts: list[str], mark: str, context: ToolContext) -> None:
    try:
        mail = await asyncio.to_thread(read_mail, raw)
    except Exception as error:  # or this one mail would hold up the folder for good
        start = one_line(raw[:4_000].decode(errors="replace"))
        await set_aside(mark, f"A mail could not be read: {error!r}", context, text=start)
        return
    if isinstance(mail, Notice):
        await _note(mail, mark, context)
    elif problem := await _submit(mail, doubts, context):
        sender = mail.mail and mail.mail.sender
        summary = f"The mail from {sender or 'nobody'} started no order: {problem}"
        await set_aside(mark, summary, context, text=mail.text)


async def set_aside(
    key: str, summary: str, context: ToolContext, *, alert: bool = True, **detail: object
) -> None:
    data = {"summary": one_line(summary)[:1_000], "alert": alert, **detail}
    # A repeat may be worded otherwise, and that would be a conflict.
    if not await context.tasks.list("mail", key=key, limit=1):
        await context.tasks.submit("mail", data, key=key)


async def _submit(order: Submission, doubts: list[str], context: ToolContext) -> str | None:
    assert order.mail
    key = key_of(order.mail.id)
    # Submitted again, it would be a later copy, with which anyone could change the order.
    if known := await context.tasks.list("order", key=key, limit=1):
        return None if _is_same(known[0], order) else f"it has the Message-ID of order {key}"
    order.mail.unread += doubts
    try:
        await context.tasks.submit("order", data_of(order), key=key)
    except ToolError as error:
        if error.code not in _REFUSALS:
            raise
        return error.message
    return None


def _is_same(task: Task, order: Submission) -> bool:
    ours, theirs = data_of(order), task.data
    return ours["text"] == theirs.get("text") and all(
        ours["mail"].get(fact) == (theirs.get("mail") or {}).get(fact)
        for fact in ("sender", "sent_at")
    )


async def _note(notice: Notice, mark: str, context: ToolContext) -> None:
    summary, order = f"No order in this {notice.summary}", None
    if notice.about and (found := await context.tasks.list("order", key=notice.about, limit=1)):
        order = found[0].id
        if notice.kind == "bounce":
            summary = f"The tracking mail of order {found[0].key or order} was not delivered"
    # A purchasing system's order can look like any other automatic mail.
    alert = notice.kind in ("bounce", "automatic mail")
    await set_aside(mark, summary, context, alert=alert, order=order, **notice.model_dump())
