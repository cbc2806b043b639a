"""Stores tasks' output, many pieces to a transaction, apart from the writer and its locks."""

import asyncio
from collections import defaultdict
from collections.abc import Callable
from itertools import chain

from pydantic_core import to_json

from reach_bus.coalescer import Coalescer
from reach_contracts.output import BYTES_AROUND_AN_ITEM, MAX_PROGRESS_BYTES
from reach_contracts.payloads import decode, encode, fingerprint
from reach_contracts.requests.streaming import Progress, Report, Show, WholeReply
from reach_core.db.pool import Connection, Pool
from reach_core.domain.callers import Caller
from reach_core.domain.output.ledger import Ledger, Piece, Receipt, Speaker, StepId
from reach_runtime.redaction import scrub, scrub_values
from reach_runtime.statements import statements_beside

SQL = statements_beside(__file__)
_Entry = tuple[list[Piece], asyncio.Future[Receipt]]


class OutputStore:
    """`on_stored` is given the families that have new rows, and the other cores' mailboxes."""

    def __init__(
        self, core: str, pool: Pool, on_stored: Callable[[list[str], list[str]], None]
    ) -> None:
        self._core = core
        self._pool = pool
        self._on_stored = on_stored
        self._entries = Coalescer(self._write, (1024,))

    def add(self, *pieces: Piece) -> asyncio.Future[Receipt]:
        """The receipt is that of the last piece."""
        receipt = asyncio.get_running_loop().create_future()
        size = sum(len(piece.data) + BYTES_AROUND_AN_ITEM for piece in pieces)
        self._entries.add((list(pieces), receipt), size)
        return receipt

    async def show(self, request: Show, caller: Caller) -> str:
        task_id, seq, lease = request.step.task_id, request.step.seq, request.step.lease
        if "\0" in task_id or not 0 <= seq < 1 << 31:  # it would spoil its whole batch
            return "late"
        step = StepId(task_id, caller.name, seq)
        pieces = (piece_of(report, step)._replace(lease=lease) for report in request.reports)
        return (await self.add(*pieces)).outcome

    async def _write(self, entries: list[_Entry]) -> None:
        try:
            async with self._pool.acquire() as connection, connection.transaction():
                ledger = await _load(connection, [*chain(*(pieces for pieces, _ in entries))])
                receipts = [[*map(ledger.take, pieces)][-1] for pieces, _ in entries]
                cores = await self._save(connection, ledger)
        except Exception as error:
            for _, waiting in entries:
                if not waiting.done():
                    waiting.set_exception(error)
            return
        if ledger.rows:
            self._on_stored(list({row.root_id for row in ledger.rows}), cores)
        for (_, waiting), receipt in zip(entries, receipts, strict=True):
            if not waiting.done():
                waiting.set_result(receipt)

    async def _save(self, connection: Connection, ledger: Ledger) -> list[str]:
        spoke = {StepId(row.task_id, row.agent, row.step) for row in ledger.rows}
        steps = [
            (*each.id, each.attempt, each.round, each.size, to_json(each.strands).decode())
            for each in map(ledger.speakers.__getitem__, spoke)
        ]
        return await connection.fetchval(SQL["save"], ledger.rows, steps, self._core) or []


def reply_key(step: StepId, call: str) -> str:
    """Shared by a strand that ends well and the whole reply, so that only one of them is shown."""
    return fingerprint(step.agent, step.seq, call)


def piece_of(report: Report, step: StepId) -> Piece:
    if isinstance(report, Progress):
        data = encode(report.data, "the progress", MAX_PROGRESS_BYTES)
        if scrub(data) != data:
            data = to_json(scrub_values(report.data)).decode()
        key = fingerprint(step.agent, step.seq, report.name or report.data, report.occurrence)
        return Piece("progress", step, key, data=data)
    if isinstance(report, WholeReply):
        text = to_json(scrub(report.text)).decode()
        return Piece("reply", step, reply_key(step, report.call), report.call, text)
    return Piece("retraction", step, reply_key(step, f"not {report.call}"), report.call)


async def _load(connection: Connection, pieces: list[Piece]) -> Ledger:
    keys = defaultdict[StepId, set[str]](set)
    for piece in pieces:
        keys[piece.step].add(piece.key)
    task_ids, agents, seqs = zip(*keys, strict=True)
    await connection.execute(SQL["begin"])
    await connection.execute(SQL["lock_families"], task_ids)
    asked = [to_json(each).decode() for each in keys.values()]
    ledger = Ledger({}, {}, {})
    for row in await connection.fetch(SQL["speakers"], task_ids, agents, seqs, asked):
        task_id, agent, seq, root_id, *facts, strands, shown, task_size, position = row
        id = StepId(task_id, agent, seq)
        lineage, lease, attempt, shown_attempt, round, size = facts
        past = (shown_attempt, round, size, decode(strands or "{}"), set(shown))
        ledger.speakers[id] = Speaker(id, root_id, lineage, lease, attempt, *past)
        ledger.sizes[task_id], ledger.positions[root_id] = task_size, position
    return ledger
