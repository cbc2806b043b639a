"""`reach shop dispatch`, `hold`, `release`, `amend` and `cancel`."""

import asyncio
import re
import sys
from collections.abc import Awaitable, Callable
from datetime import datetime
from typing import Annotated, Any

import typer

from reach_agents import Client, ReachError, Task
from reach_fulfillment import actions
from reach_fulfillment.messages import StockLevels
from reach_fulfillment.orders import Line, Progress, count
from reach_fulfillment.paperwork import folder
from reach_fulfillment.paperwork.printing import not_printed
from reach_fulfillment.tickets import progress_of
from reach_fulfillment.wording import listed, units_listed

from .output import AsJson, show

Orders = Annotated[list[str], typer.Argument(metavar="ORDER...", help="Ids, keys or aliases.")]
Work = Callable[[Client, Task, str], Awaitable[Task]]

_AT_ONCE = 500
_LINE = re.compile(r"\s*(.+?)\s*=\s*(\d{1,9})\s*")


def dispatch(
    orders: Annotated[
        list[str] | None,
        typer.Argument(metavar="ORDER...", help="Ids, keys or aliases. A slip is one parcel."),
    ] = None,
    everything: Annotated[
        bool,
        typer.Option(
            "--all", help="Every parcel whose slip was printed, or every one if you never print."
        ),
    ] = False,
    unprinted: Annotated[
        bool, typer.Option("--unprinted", help="With --all, the others too.")
    ] = False,
    warehouse: Annotated[str | None, typer.Option(help="Only this warehouse's parcels.")] = None,
    as_json: AsJson = False,
) -> None:
    """Say that goods have left the warehouse."""
    if bool(orders) == everything:
        raise typer.BadParameter("name the orders that have left, or give --all")
    unpacked: set[str] = set()

    def slips_of(task: Task) -> list[str]:
        unsent = progress.unsent if (progress := progress_of(task)) else []
        here = (p for p in unsent if not warehouse or p.warehouse.lower() == warehouse.lower())
        return [parcel.slip or "" for parcel in here if parcel.slip not in unpacked]

    async def planned(reach: Client) -> list[Task]:
        tasks = [
            task
            for state in ("part_shipped", "planned")
            for task in reversed(
                await reach.tasks(workflow="order", state=state, limit=sys.maxsize)
            )
            if not task.test and slips_of(task)
        ]
        if unprinted:
            return tasks
        slips = {task.id: set(slips_of(task)) for task in tasks}
        unpacked.update(await not_printed(reach, sorted(set().union(*slips.values()))))
        if staying := [actions.number_of(t) for t in tasks if slips[t.id] & unpacked]:
            remedy = "Run `reach shop print`, or add --unprinted if they have left"
            show(f"Not printed, so not dispatched: {listed(staying, 20)}. {remedy}.", err=True)
        return [task for task in tasks if slips[task.id] - unpacked]

    async def work(reach: Client, task: Task, name: str) -> Task:
        scanned = name != task.key and folder.SLIP.fullmatch(name.upper())
        slips = [name.upper()] if scanned else slips_of(task)
        ours = [p.slip for p in progress.shipments] if (progress := progress_of(task)) else []
        if scanned and slips[0] not in ours:
            reason = f"slip {name} is out of date, as order {task.key or task.id} has changed"
            raise ReachError("too_late", f"{reason}; unpack it, and print the order again")
        if task.state == "shipped":
            return task
        if not slips and task.state in ("planned", "part_shipped"):
            raise ReachError("not_found", f"order {name} has no parcel waiting in {warehouse}")
        return await actions.dispatch(reach, task, slips)

    _for_each(orders or planned, work, as_json, to_the_rest=False)


def hold(
    orders: Orders,
    reason: Annotated[str | None, typer.Option(help="For whoever releases it.")] = None,
    as_json: AsJson = False,
) -> None:
    """Keep orders from leaving. Stock that they have reserved stays theirs."""
    data = {"reason": reason} if reason else {}
    _for_each(
        orders, lambda reach, task, _: actions.act(reach, task, "order.paused", data), as_json
    )


def release(orders: Orders, as_json: AsJson = False) -> None:
    """Let held orders go on, whatever held them."""
    _for_each(
        orders, lambda reach, task, _: actions.act(reach, task, "order.released", {}), as_json
    )


def amend(
    order: Annotated[str, typer.Argument(metavar="ORDER", help="An id, key or alias.")],
    address: Annotated[str | None, typer.Option(help="The whole new address.")] = None,
    name: Annotated[str | None, typer.Option(help="The recipient's.")] = None,
    company: Annotated[str | None, typer.Option(help="The recipient's.")] = None,
    phone: Annotated[str | None, typer.Option(help="The recipient's.")] = None,
    email: Annotated[str | None, typer.Option(help="The recipient's.")] = None,
    lines: Annotated[
        list[str] | None,
        typer.Option("--line", metavar="SKU=QUANTITY", help="Set a line; 0 removes it."),
    ] = None,
    service: Annotated[str | None, typer.Option(help='The shipping method; "" for any.')] = None,
    deadline: Annotated[datetime | None, typer.Option(formats=["%Y-%m-%d"], metavar="DATE")] = None,
    note: Annotated[str | None, typer.Option(help="For the packing slip.")] = None,
    as_json: AsJson = False,
) -> None:
    """Change an order that has not left. It is planned again, and its old labels are voided."""
    parts = {"address": address, "name": name, "company": company, "phone": phone, "email": email}
    given = {
        "destination": {part: value for part, value in parts.items() if value} or None,
        "service": service,
        "deadline": deadline and deadline.date().isoformat(),
        "note": note,
    }
    data: dict[str, Any] = {key: value for key, value in given.items() if value is not None}
    if not (data or lines):
        raise typer.BadParameter("say what changes, such as --address, --line or --service")
    quantities = dict(map(_read_line, lines or ()))

    async def work(reach: Client, task: Task, _: str) -> Task:
        if not quantities:
            return await actions.act(reach, task, "order.amended", data)
        changed = await _with_lines(reach, progress_of(task), quantities)
        whole = data | {"lines": [line.model_dump() for line in changed]}
        return await actions.act(reach, task, "order.amended", whole, seen=task.updated_at)

    _for_each([order], work, as_json)


def cancel(orders: Orders, as_json: AsJson = False) -> None:
    """Cancel all that has not left. Its labels are voided, and its stock is released."""

    async def work(reach: Client, task: Task, _: str) -> Task:
        if task.state == "part_shipped":
            task = await actions.act(reach, task, "order.paused", {"reason": "to be cancelled"})
            task = await actions.rest_of(reach, task)
        await reach.cancel(task.id)
        return await actions.at_rest(reach, task)

    _for_each(orders, work, as_json)


def _read_line(written: str) -> tuple[str, int]:
    if not (found := _LINE.fullmatch(written)):
        raise typer.BadParameter(f"--line {written}: write it as SKU=QUANTITY, such as KETTLE=2")
    return found[1], int(found[2])


async def _with_lines(
    reach: Client, progress: Progress | None, units: dict[str, int]
) -> list[Line]:
    """`units` are those still to leave. Of an order not yet understood, they become all lines."""
    sent: list[Line] = []
    present = progress.all_lines if progress else []
    if progress and progress.unsent != progress.shipments:
        sent, present = progress.parted
    answer = await reach.call("stock.check", {"skus": list(units)}, agent="fulfillment")
    stock, ordered = StockLevels.model_validate(answer.data), {line.sku for line in present}
    units = {sku if sku in ordered else stock.spelling_of(sku): n for sku, n in units.items()}
    for sku, quantity in units.items():
        if sku not in (stock.products if quantity else ordered):
            holder = "the catalog" if quantity else "the order"
            raise ReachError("not_found", f"{holder} has no SKU {sku!r}; nothing was changed")
        if quantity and len({line.note for line in present if line.sku == sku}) > 1:
            remedy = "send all its lines in an order.amended event"
            raise ReachError("ambiguous", f"{sku!r} is on lines with different notes; {remedy}")
    notes = {line.sku: line.note for line in present}
    lines = [line for line in present if line.sku not in units]
    lines += [Line(sku=sku, quantity=n, note=notes.get(sku)) for sku, n in units.items() if n]
    if not lines:
        raise ReachError("invalid_input", "nothing would be left; use `reach shop cancel`")
    return sent + lines


def _for_each(
    orders: list[str] | Callable[[Client], Awaitable[list[Task]]],
    work: Work,
    as_json: bool,
    *,
    to_the_rest: bool = True,
) -> None:
    """One order's refusal does not stop the others. `to_the_rest` goes past what has shipped."""

    async def run() -> list[Task | ReachError]:
        slots = asyncio.Semaphore(_AT_ONCE)

        async def one(order: str | Task) -> list[Task | ReachError]:
            async with slots:
                try:
                    if isinstance(order, Task):
                        done = await work(reach, order, order.id)
                    else:
                        task = await _find(reach, order.strip())
                        task = await actions.rest_of(reach, task) if to_the_rest else task
                        done = await work(reach, task, order.strip())
                    rest = await actions.rest_of(reach, done)
                    return [done] if rest is done else [done, await actions.at_rest(reach, rest)]
                except ReachError as refusal:
                    return [refusal]

        async with Client() as reach:
            chosen = await orders(reach) if callable(orders) else dict.fromkeys(orders)
            return [each for some in await asyncio.gather(*map(one, chosen)) for each in some]

    outcomes = asyncio.run(run())
    for task in {task.id: task for task in outcomes if isinstance(task, Task)}.values():
        show(task.model_dump_json(include=set(Task.model_fields)) if as_json else _summary(task))
    if refusals := [each for each in outcomes if isinstance(each, ReachError)]:
        raise ReachError(refusals[0].code, "\n".join(dict.fromkeys(r.message for r in refusals)))
    if not outcomes:
        show("No order is ready to leave.", err=True)


async def _find(reach: Client, name: str) -> Task:
    task = await actions.find_order(reach, name)
    if task.key == name and await reach.tasks(workflow="order", key=f"#{name}"):
        show(f"This is order {name}. There is also an order '#{name}'.", err=True)
    return task


def _summary(task: Task) -> str:
    progress = progress_of(task)
    news = [wait.detail for wait in task.waiting_for if wait.kind == "person"]
    if task.state == "held":
        news = list(task.data.get("holds", {}).values())
    elif progress and not news:
        news = [
            f"{p.carrier} {p.service} {p.tracking} to {progress.order.destination.address}"
            + (" (still to leave)" if task.state == "part_shipped" and not p.dispatched else "")
            for p in progress.shipments
        ]
    if progress and progress.later and task.state != "cancelled":
        news.append(f"to follow: {units_listed(count(progress.later))}")
    return f"{actions.number_of(task)}  {task.state}  {task.data.get('reason') or '; '.join(news)}"
