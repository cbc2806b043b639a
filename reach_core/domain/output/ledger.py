"""Which rows the things that steps show become: each once, in order, and only so many.

A *strand* is the text of one try at a model call. It is named by the position of the row that
opens it, and its rows say where in it they start, since readers also get it live.
"""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from reach_contracts.output import BYTES_AROUND_AN_ITEM, MAX_OUTPUT_BYTES
from reach_contracts.payloads import encode

PieceKind = Literal["progress", "reply", "retraction", "open", "text", "close", "abandon"]


class StepId(NamedTuple):
    task_id: str
    agent: str
    seq: int


class Piece(NamedTuple):
    """An agent shows the first three kinds, under a `lease`. The rest tell of a strand."""

    kind: PieceKind
    step: StepId
    key: str  # what a replay knows it by
    call: str | None = None
    data: str = "null"  # JSON
    lease: int | None = None
    strand: int | None = None
    start: int = 0


class OutputRow(NamedTuple):
    root_id: str
    position: int
    task_id: str
    lineage: list[str]
    agent: str
    step: int
    kind: str
    call: str | None
    strand: int | None
    start: int
    key: str | None
    round: int
    size: int
    data: str


@dataclass(slots=True)
class Speaker:
    """A step that has something to show."""

    id: StepId
    root_id: str
    lineage: list[str]  # its task, and that task's ancestors
    lease: int | None  # of the run under way
    attempt: int
    shown_attempt: int | None  # the last that showed anything
    round: int  # how often its output has started again
    size: int
    strands: dict[str, int]  # those that are open, by call
    keys: set[str]  # of those asked about, the ones shown in this round


class Receipt(NamedTuple):
    outcome: Literal["stored", "late", "full"]
    speaker: Speaker | None = None
    strand: int | None = None


@dataclass
class Ledger:
    speakers: dict[StepId, Speaker]
    sizes: dict[str, int]  # by task
    positions: dict[str, int]  # by family: the last that is taken
    rows: list[OutputRow] = field(default_factory=list)

    def take(self, piece: Piece) -> Receipt:
        speaker = self.speakers.get(piece.step)
        if not speaker or piece.lease not in (None, speaker.lease):
            return Receipt("late")
        if self._is_full(speaker):
            return Receipt("full")
        if speaker.shown_attempt not in (None, speaker.attempt):
            self._start_again(speaker)
        speaker.shown_attempt = speaker.attempt
        if piece.strand is not None and speaker.strands.get(piece.call or "") != piece.strand:
            return Receipt("late")
        if piece.lease is None or piece.key not in speaker.keys:
            self._write(speaker, piece)
        if self._is_full(speaker):
            self._add(speaker, "truncated")
            return Receipt("full")
        return Receipt("stored", speaker, speaker.strands.get(piece.call or ""))

    def _write(self, speaker: Speaker, piece: Piece) -> None:
        kind, _, key, call, data, _, strand, start = piece
        if kind in ("open", "reply", "abandon") and call in speaker.strands:
            self._add(speaker, "restart", call, strand=speaker.strands.pop(call))
        match kind:
            case "open":
                if key in speaker.keys:  # it is made afresh, though it has ended well before
                    self._add(speaker, "restart", call)
                speaker.strands[call or ""] = self._add(speaker, "open", call)
            case "text":
                self._add(speaker, "text", call, data, strand=strand, start=start)
            case "close":
                del speaker.strands[call or ""]
                self._add(speaker, "close", call, data, key, strand, start)
            case "reply":
                self._add(speaker, "text", call, data, key)
            case "retraction":
                self._add(speaker, "restart", call, key=key)
            case "progress":
                self._add(speaker, "progress", None, data, key)

    def _start_again(self, speaker: Speaker) -> None:
        ended = encode(list(speaker.strands.values()), "the strands")
        speaker.round, speaker.strands, speaker.keys = speaker.round + 1, {}, set()
        self._add(speaker, "restart", None, ended)

    def _is_full(self, speaker: Speaker) -> bool:
        return self.sizes[speaker.id.task_id] >= MAX_OUTPUT_BYTES

    def _add(
        self,
        speaker: Speaker,
        kind: str,
        call: str | None = None,
        data: str = "null",
        key: str | None = None,
        strand: int | None = None,
        start: int = 0,
    ) -> int:
        task_id, agent, seq = speaker.id
        size = len(data.encode()) + BYTES_AROUND_AN_ITEM
        speaker.size += size
        self.sizes[task_id] += size
        position = self.positions[speaker.root_id] = self.positions[speaker.root_id] + 1
        if key:
            speaker.keys.add(key)
        what = (kind, call, strand, start, key, speaker.round, size, data)
        self.rows.append(
            OutputRow(speaker.root_id, position, task_id, speaker.lineage, agent, seq, *what)
        )
        return position
