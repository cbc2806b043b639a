"""Who hears a call as it runs: the readers of its task, or outside a task its asker."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext

import structlog
from pydantic_core import to_json

from reach_contracts.chat import Message
from reach_contracts.config import Tool
from reach_contracts.errors import Pending
from reach_contracts.output import Relayed, Streaming
from reach_contracts.payloads import Data, decode
from reach_core.connectors.base import Audience
from reach_core.db.pool import OUTAGES
from reach_core.domain.callers import Reply
from reach_core.domain.output.ledger import Piece, PieceKind, Receipt, StepId
from reach_core.domain.output.places import Tail
from reach_core.domain.rows import OpenCall
from reach_core.store.output import OutputStore, reply_key
from reach_runtime.redaction import Scrubber

log = structlog.get_logger()
_LONGEST_TAIL = 4096  # characters; text that comes faster than this waits to be stored
_PATIENCE_SECONDS = 2  # for the store, before a call goes on without it


class _Strand:
    """The text of one try at a call: sent live as it comes, and stored now and then."""

    def __init__(
        self, call: OpenCall, store: OutputStore, announce: Callable[[Tail], None]
    ) -> None:
        assert call.task_id and call.step is not None and call.stream
        step = StepId(call.task_id, call.agent, call.step)
        self._piece = Piece("open", step, reply_key(step, call.root_id), call.root_id)
        self._streaming = Streaming.model_validate_json(call.stream)
        self._store = store
        self._announce = announce
        self._begin()

    def _begin(self) -> None:
        self._heard = self._unstored = ""
        self._start = 0
        self._scrubber = Scrubber()
        self._tail: Tail | None = None  # while readers can be told
        self._opening = asyncio.create_task(self._open())

    def hear(self, message: Message) -> None:
        text = self._streaming.text_of(message)
        if not text.startswith(self._heard):  # what looked like the answer was a thought
            self._begin()
        safe, self._heard = self._scrubber.feed(text[len(self._heard) :]), text
        if safe:
            self._unstored += safe
            self._send_live()

    async def save(self) -> None:
        if self._tail and self._unstored:
            opening, text = self._opening, self._unstored
            receipt = await _receipt(self._store.add(self._rest("text")))
            if receipt and opening is self._opening:
                self._start, self._unstored = self._start + len(text), self._unstored[len(text) :]
                self._tail = self._tail if receipt.outcome == "stored" else None

    async def end(self, *, well: bool) -> None:
        """If this fails, or nothing was streamed, the step's agent shows the whole reply."""
        await asyncio.wait([self._opening])
        if self._tail:
            self._unstored += self._scrubber.rest()
            ending = self._rest("close" if well and self._heard else "abandon")
            await _receipt(self._store.add(ending))

    async def _open(self) -> None:
        receipt = await _receipt(self._store.add(self._piece))
        current = asyncio.current_task() is self._opening
        if current and receipt and (speaker := receipt.speaker) and receipt.strand:
            whose = (speaker.root_id, speaker.lineage, *speaker.id)
            self._tail = Tail(*whose, self._piece.call or "", receipt.strand, 0, "")
            self._send_live()

    def _send_live(self) -> None:
        if self._tail and 0 < len(self._unstored) <= _LONGEST_TAIL:
            self._announce(self._tail._replace(start=self._start, text=self._unstored))

    def _rest(self, kind: PieceKind) -> Piece:
        assert self._tail
        text = to_json(self._unstored).decode()
        return self._piece._replace(
            kind=kind, data=text, strand=self._tail.strand, start=self._start
        )


async def _receipt(storing: asyncio.Future[Receipt]) -> Receipt | None:
    """A call does not fail because its output could not be stored."""
    try:
        return await asyncio.wait_for(storing, _PATIENCE_SECONDS)
    except Exception as error:
        if not isinstance(error, OUTAGES):
            log.error("output could not be stored", exc_info=error)
        return None


class Audiences:
    def __init__(self, store: OutputStore, announce: Callable[[Tail], None], reply: Reply) -> None:
        self._store = store
        self._announce = announce
        self._reply = reply
        self._strands: set[_Strand] = set()

    def of(self, call: OpenCall, tool: Tool) -> AbstractAsyncContextManager[Audience | None]:
        """For one try at a call. A screened result cannot be judged until it is whole."""
        if not call.stream or tool.kind != "model" or tool.screened:
            return nullcontext()
        if not call.task_id:
            return nullcontext(self._asker(call))
        # One that is shared through its key is no longer any step's.
        return nullcontext() if call.step is None else self._readers(call)

    @asynccontextmanager
    async def _readers(self, call: OpenCall) -> AsyncIterator[Audience]:
        self._strands.add(strand := _Strand(call, self._store, self._announce))
        well = False
        try:
            yield Audience(on_message=strand.hear)
            well = True
        finally:
            self._strands.remove(strand)
            await strand.end(well=well)

    async def save(self) -> None:
        """All at once, so that they share a transaction."""
        await asyncio.gather(*(strand.save() for strand in self._strands))

    def _asker(self, call: OpenCall) -> Audience:
        queue, request_id = decode(call.stream or "")
        run, sent = f"{call.id} {call.tries}", 0

        def relay(events: list[Data]) -> None:
            nonlocal sent
            part = Relayed(call_id=call.root_id, run=run, first=sent, events=events)
            sent += len(events)
            self._reply(queue, request_id, Pending(reason="running", part=part))

        return Audience(on_events=relay, has_heard=lambda: sent > 0)
