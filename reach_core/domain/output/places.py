"""A reader's place in a task's output. Text reaches it live and stored, and it sees each once."""

from typing import NamedTuple

from reach_contracts.output import ENDED
from reach_contracts.payloads import Data, decode
from reach_core.domain.output.ledger import OutputRow


class Tail(NamedTuple):
    """All of a strand that is not yet stored, so that the next makes up for one that is missed."""

    root_id: str
    lineage: list[str]
    task_id: str
    agent: str
    step: int
    call: str
    strand: int
    start: int
    text: str


class Place:
    """The last row read, and how much has been seen of each strand that is open there."""

    def __init__(self, cursor: str) -> None:
        position, *strands = cursor.removesuffix(ENDED).split(".")
        self.position = int(position, 16)
        pairs = (each.split("_") for each in strands)
        self._seen = {self.position - int(back, 16): int(seen, 16) for back, seen in pairs}

    @property
    def cursor(self) -> str:
        strands = (f".{self.position - strand:x}_{seen:x}" for strand, seen in self._seen.items())
        return f"{self.position:x}{''.join(strands)}"

    def hear(self, tail: Tail) -> Data | None:
        if self._seen.get(tail.strand, -1) < tail.start:
            return None  # there are rows to read first
        text = self._unseen(tail.strand, tail.start, tail.text)
        return self._item("text", tail, text=text) if text else None

    def read(self, row: OutputRow) -> Data | None:
        self.position = row.position
        match row.kind:
            case "open":
                self._seen[row.position] = 0
                return None
            case "text" | "close":
                text = decode(row.data)
                if row.strand in self._seen:
                    text = self._unseen(row.strand, row.start, text)
                    if row.kind == "close":
                        del self._seen[row.strand]
                return self._item("text", row, text=text) if text else None
            case "restart":
                for strand in decode(row.data) or ():
                    self._seen.pop(strand, None)
                saw_nothing = row.strand is not None and not self._seen.pop(row.strand, 0)
                return None if saw_nothing else self._item("restart", row)
        return self._item(row.kind, row, data=decode(row.data))

    def _unseen(self, strand: int, start: int, text: str) -> str:
        seen = self._seen[strand]
        self._seen[strand] = max(seen, start + len(text))
        return text[max(seen - start, 0) :]

    def _item(self, kind: str, source: OutputRow | Tail, **content: object) -> Data:
        whose = {"task_id": source.task_id, "agent": source.agent, "step": source.step}
        return {"kind": kind, **whose, "call": source.call, **content, "cursor": self.cursor}
