"""What is remembered of a conversation: three turns, and a line for each older one."""

from typing import Self

from pydantic import BaseModel
from pydantic_core import to_json

from reach_contracts.calls import Effect
from reach_contracts.payloads import Data, fingerprint
from reach_contracts.sizes import as_text

RECENT_TURNS = 3
MOST_LINES = 40
# Every transition rewrites a task's data, so what is kept there stays small.
LONGEST_TEXT = 2000
_MOST_CALLS = 12
MOST_RUNNING = 20


def clip(value: object, length: int) -> str:
    """Text, or anything else as JSON, with its middle cut out if it is too long."""
    text = as_text(value)
    if len(text) <= length:
        return text
    tail = length // 3
    return f"{text[: length - tail - 1]}…{text[-tail:]}"


class Exchange(BaseModel):
    request: str
    calls: list[str] = []
    answer: str

    @classmethod
    def of(cls, request: str, calls: list[str], answer: object) -> Self:
        return cls(
            request=clip(request, LONGEST_TEXT),
            calls=[clip(call, 200) for call in calls[-_MOST_CALLS:]],
            answer=clip(answer, LONGEST_TEXT),
        )

    @property
    def line(self) -> str:
        parts = [clip(self.request, 120), clip("; ".join(self.calls), 120), clip(self.answer, 80)]
        return " ".join(" -> ".join(filter(None, parts)).split())


class Running(BaseModel):
    """A slow call that was accepted, and has not been reported on."""

    id: str
    effect: Effect | None
    request: str
    args: Data  # empty if they are long
    sameness: str

    @classmethod
    def of(cls, id: str, tool: str, args: Data, effect: Effect | None, request: str) -> Self:
        return cls(
            id=id,
            effect=effect,
            request=clip(request, 400),
            args=args if len(to_json(args)) <= LONGEST_TEXT else {},
            sameness=fingerprint(tool, args),
        )


class Memory(BaseModel):
    forgotten: int = 0
    lines: list[str] = []
    recent: list[Exchange] = []
    tools: list[str] = []  # the last that were used: a follow-up seldom names them again
    low_scores: int = 0  # in a row, up to now
    running: list[Running] = []

    def within(self, recent: int, lines: int) -> Self:
        """Older turns become lines, and older lines are forgotten."""
        folded = max(len(self.recent) - recent, 0)
        all_lines = [*self.lines, *(turn.line for turn in self.recent[:folded])]
        lost = max(len(all_lines) - lines, 0)
        kept = {"lines": all_lines[lost:], "recent": self.recent[folded:]}
        return self.model_copy(update=kept | {"forgotten": self.forgotten + lost})

    def after(self, turn: Exchange, line: str | None = None) -> Self:
        """`line` stands for the oldest of the recent turns, in place of an excerpt."""
        lines, recent = (
            ([*self.lines, line], self.recent[1:]) if line else (self.lines, self.recent)
        )
        longer = self.model_copy(update={"lines": lines, "recent": [*recent, turn]})
        return longer.within(RECENT_TURNS, MOST_LINES)
