"""Random deploys, new configs, pauses and restores, judged by a model of the outside world."""

from collections import Counter

import pytest

from tests.core.domain.machine.run import Run
from tests.seeds import first_seed

pytestmark = pytest.mark.slow

SEEDS = 150
# Each comes in so many seeds that no run of them lacks it.
EXERCISED = [
    "reworded",
    "added",
    "removed",
    "reordered",
    "named",
    "patched",
    "revoked",
    "live",
    "renamed_tool",
    "renamed_state",
    "paused",
    "restore",
    "write forgotten",
    "conflict: resolve",
    "conflict: approve",
    "conflict: replace",
    "conflict: reject",
    "approval: approve",
    "approval: reject",
    "question: resolve",
    "unknown_outcome: resolve",
    "undo",
    "alert opened",
    "done",
    "failed",
    "cancelled",
]


async def test_the_outside_world_ends_as_people_decided_whatever_changes_meanwhile():
    seen, first = Counter(), first_seed()
    print(f"To repeat this, set SEED={first}")
    for seed in range(first, first + SEEDS):
        run = Run(seed)
        try:
            await run.play()
        except Exception as breach:
            breach.add_note(
                f"Its story: python -m tests.core.domain.machine --seed {seed} --seeds 1"
            )
            raise
        seen += run.seen
    assert [each for each in EXERCISED if not seen[each]] == []
