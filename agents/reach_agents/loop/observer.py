"""Scores a model's choices of tool by rules, and notices a run of poor ones."""

from dataclasses import dataclass

LOW = 0.5
RUN = 3


def score(rank: int | None, *, failed: bool, repeats: int) -> float:
    """From 0 to 1. `rank` is the tool's place among those offered, from 0; None if it was not."""
    if rank is None:
        return 0
    return round(max(1 - min(0.1 * rank, 0.4) - 0.6 * failed - 0.6 * repeats, 0), 2)


@dataclass
class Observer:
    low_scores: int

    def alarmed_by(self, score: float) -> bool:
        """True once for each run, however long it goes on."""
        self.low_scores = self.low_scores + 1 if score < LOW else 0
        return self.low_scores == RUN
