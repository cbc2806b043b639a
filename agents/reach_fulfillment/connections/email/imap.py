"""The tools that turn an IMAP folder's new mail into orders.

A mail's task is stored, under its key, before our place in the folder moves past it. So a crash
between the two loses nothing, and the repeat adds nothing.
"""

import asyncio
import os
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import datetime
from typing import NamedTuple

from pydantic import BaseModel

from reach_agents import ToolContext, ToolError, statements_beside, tool
from reach_fulfillment.files.mails import mark_of
from reach_fulfillment.tools.database import pool

from .folders import Folder, Unfetchable
from .intake import WORKFLOWS, set_aside, take

SQL = statements_beside(__file__)

_SECONDS_A_CALL = 20
# A watcher fires once for each key. With the time in it, a collection that failed is tried again.
_SECONDS_A_KEY = 600


class Backlog(BaseModel):
    places: list[str]  # none if there is no new mail


class Collected(BaseModel):
    more: bool


class _Place(NamedTuple):
    read_up_to: int
    old_up_to: int
    since: datetime


@tool(effect="read", timeout="2m")
async def check() -> Backlog:
    """Say whether the IMAP folder has mail that has not been read."""
    if not os.environ.get("IMAP_URL", "").strip():
        return Backlog(places=[])
    async with _opened() as (folder, place):
        key = f"{folder.validity}:{folder.newest}:{time.time() // _SECONDS_A_KEY:.0f}"
        return Backlog(places=[key] if folder.newest > place.read_up_to else [])


@tool(idempotent=True, workflows=WORKFLOWS, timeout="5m", backoff="2s")
async def collect(context: ToolContext) -> Collected:
    """Make a task of each new mail in the IMAP folder."""
    deadline = time.monotonic() + _SECONDS_A_CALL
    async with _opened() as (folder, place):
        done = place.read_up_to
        while done < folder.newest:
            done = await _collect_after(done, folder, place, deadline, context)
            if time.monotonic() > deadline:
                break
        return Collected(more=done < folder.newest)


@asynccontextmanager
async def _opened() -> AsyncIterator[tuple[Folder, _Place]]:
    """The first look at a folder fixes which of its mail is old, even if no agent runs yet."""
    database, folder = await pool(), await asyncio.to_thread(Folder)
    try:
        facts = folder.name, folder.validity, folder.newest, folder.next_uid
        if not (row := await database.fetchrow(SQL["place"], *facts)):
            raise ToolError("busy", "another call is opening the folder", retryable=True)
        yield folder, _Place(*row)
    finally:
        await asyncio.to_thread(folder.close)


async def _collect_after(
    done: int, folder: Folder, place: _Place, deadline: float, context: ToolContext
) -> int:
    uids, last = await asyncio.to_thread(folder.after, done)
    marks = await asyncio.to_thread(_marks, folder, uids)
    known = await _known([*filter(None, marks.values())])
    if uids and uids[0] <= place.old_up_to:
        summary = (
            f"The mail that was already in {folder.name} starts no order. If some should, save it "
            "and give it to `reach submit --file`"
        )
        await set_aside(f"old:{folder.name}", summary, context)
    passed: list[bytes] = []
    for uid in uids:
        if (mark := marks.get(uid)) and (mark in known or uid <= place.old_up_to):
            passed.append(mark)
            continue
        passed += await _collect_one(uid, folder, place, context)
        await _advance(folder, uid, passed)
        passed = []
        if time.monotonic() > deadline:
            return uid
    await _advance(folder, last, passed)
    return last


async def _collect_one(
    uid: int, folder: Folder, place: _Place, context: ToolContext
) -> list[bytes]:
    """Returns the mail's mark, if it had one to give."""
    try:
        letter = await asyncio.to_thread(folder.letter, uid)
    except Unfetchable as why:
        summary = f"The server would not give the mail with UID {uid} in {folder.name}: {why}"
        await set_aside(f"unfetched:{folder.name}:{folder.validity}:{uid}", summary, context)
        return []
    if not letter:
        return []
    mark = await asyncio.to_thread(mark_of, letter.raw, whole=True)
    if mark and uid > place.old_up_to and not await _known([mark]):
        signs = {
            "it arrived before the folder was connected": letter.arrived < place.since,
            "it is a draft, or someone has deleted it": letter.discarded,
        }
        await take(
            letter.raw, [doubt for doubt, seen in signs.items() if seen], mark.hex(), context
        )
    return [mark] if mark else []


def _marks(folder: Folder, uids: list[int]) -> dict[int, bytes | None]:
    return {uid: mark_of(head, whole=False) for uid, head in folder.heads(uids).items()}


async def _known(marks: list[bytes]) -> set[bytes]:
    return {mark for (mark,) in await (await pool()).fetch(SQL["known"], marks)}


async def _advance(folder: Folder, uid: int, marks: list[bytes]) -> None:
    statement = SQL["advance"]
    await (await pool()).execute(statement, folder.name, folder.validity, uid, marks)
