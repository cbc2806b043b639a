"""Submitting a file's records, so that doing it again adds nothing."""

import asyncio
import contextlib
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence

from reach_agents import Client, ReachError, Submitted, Task
from reach_agents.formats import Record
from reach_contracts.errors import listed
from reach_contracts.payloads import Data
from reach_contracts.schemas import Schema
from reach_contracts.tasks import Priority
from reach_coordinator.intake.records import check, differs, stable_keys

_MOST_NAMED = 5
_REVISING_SECONDS = 10

Teller = Callable[[str], None]


async def submit_batch(
    reach: Client,
    records: Sequence[Record],
    *,
    workflow: str | None,
    key: str | None,
    priority: Priority,
    user: Data | None = None,
    tell: Teller,
    warn: Teller,
) -> list[Task]:
    """All are checked before any is sent. `key` names the batch."""
    # If the workflow is unclear, the core refuses every record alike.
    config = await reach.config()
    name = workflow or config.default_workflow
    flow = config.workflows.get(name or "")
    schema = Schema(flow.input_schema) if flow and flow.input_schema else None
    for record in records:
        check(record, schema)
    keys = stable_keys(records, key)

    async def send(position: int) -> Submitted:
        record = records[position]
        if record.universal:
            for known in await reach.tasks(workflow=name, key=keys[position]):
                if not known.test:
                    return Submitted(**dict(known), outcome="duplicate")
        return await reach.submit(
            workflow,
            record.data,
            key=keys[position],
            priority=priority,
            user=user,
            test=record.test,
            scope=key,
        )

    answers = await _in_turn(keys, send)
    sent = list(zip(records, answers, strict=True))
    _report(sent, await _older(reach, sent) if flow and flow.revised else [], tell, warn)
    return list({task.id: task for task in answers if isinstance(task, Task)}.values())


async def _in_turn(
    keys: list[str], send: Callable[[int], Awaitable[Submitted]]
) -> list[Submitted | BaseException]:
    """All at once, except that the copies under one key go in their order."""
    turns = defaultdict[str, asyncio.Lock](asyncio.Lock)

    async def take(position: int) -> Submitted:
        async with turns[keys[position]]:
            return await send(position)

    return await asyncio.gather(*map(take, range(len(keys))), return_exceptions=True)


async def _older(
    reach: Client, answers: list[tuple[Record, Submitted | BaseException]]
) -> list[Record]:
    """The copies that their tasks do not match, once the agents have had time to take them."""
    stored = [(record, task) for record, task in answers if isinstance(task, Task) and record.key]
    revised = {task.id for _, task in stored if task.outcome == "revised"}
    now: dict[str, Task] = {task.id: task for _, task in stored if task.id not in revised}

    async def look_again(id: str) -> None:
        with contextlib.suppress(TimeoutError, ReachError):  # the copy is stored all the same
            now[id] = await reach.wait(id, timeout=_REVISING_SECONDS, settled=True)

    await asyncio.gather(*map(look_again, revised))
    last = {task.id: (record, task) for record, task in stored if task.id in now}
    return [
        record
        for id, (record, task) in last.items()
        if task.outcome != "created" and differs(record.data, now[id].data)
    ]


def _report(
    answers: list[tuple[Record, Submitted | BaseException]],
    older: list[Record],
    tell: Teller,
    warn: Teller,
) -> None:
    """Say what was new, and refuse if anything was not stored."""
    stored = [(record, task) for record, task in answers if isinstance(task, Task)]
    failed = [(record, error) for record, error in answers if isinstance(error, BaseException)]
    known = [(record, task) for record, task in stored if task.outcome == "duplicate"]
    passed_over = {record.where for record in older}
    revised = sum(t.outcome == "revised" and r.where not in passed_over for r, t in stored)
    for record, error in failed:
        if not isinstance(error, ReachError) or not (stored or error.code == "conflict"):
            raise error
        if error.code != "conflict":
            raise ReachError(
                error.code,
                f"{record.where}: {error.message}\n{len(stored):,} of {len(answers):,} tasks "
                "are confirmed; submit the same file again for the rest",
            )
    new = sum(task.outcome == "created" for _, task in stored)
    copies = f"; {revised:,} went to known tasks as revised copies" if revised else ""
    tell(f"Submitted {new:,}; {len(known):,} had been submitted before{copies}.")
    if repeats := [record.where for record, _ in known if not record.key]:
        advice = "If they are new tasks in the same words, submit those under a new --key."
        warn(f"Taken for repeats: {listed(repeats, _MOST_NAMED)}. {advice}")
    if keys := [record.key or record.where for record in older]:
        why = "Their tasks are left as they are now, whatever the file says of them."
        warn(f"Taken for older copies: {listed(keys, _MOST_NAMED)}. {why}")
    if failed:
        changed = listed(
            [f"{record.key or 'the task'} ({record.where})" for record, _ in failed], _MOST_NAMED
        )
        raise ReachError(
            "conflict",
            f"submitted before with other data or another user, and left as they were: {changed}; "
            "if they are other tasks with the same numbers, submit those under a new --key",
        )
