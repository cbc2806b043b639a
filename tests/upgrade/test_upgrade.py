"""A database with tasks in flight, from this release or any earlier one, opens and finishes."""

import json
from pathlib import Path

import pytest

from reach_coordinator.testing import Stack, eventually
from reach_core.db.migrate import MIGRATIONS
from tests.upgrade.snapshots import restore
from tests.upgrade.tasks_in_flight import fill, project

KEPT = sorted(Path(__file__).with_name("dumps").glob("*.json"))
DECISIONS = {
    "approval": ("approve", None),
    "question": ("resolve", 2),
    "dead_step": ("retry", None),
    "stalled": ("resolve", {"state": "done"}),
    "unknown_outcome": ("resolve", None),
}


class Upgraded(Stack):
    def __init__(self, services, folder, dumped):
        super().__init__(services, folder, project(upgraded=True))
        self._dumped = dumped

    async def start_core(self):
        await restore(self.database_url, self._dumped)
        return await super().start_core()


@pytest.mark.parametrize("kept", [None, *KEPT], ids=lambda kept: kept.stem if kept else "fresh")
async def test_tasks_in_flight_finish_with_no_write_repeated(services, tmp_path, kept):
    dumped = json.loads(kept.read_bytes()) if kept else await fill(services, tmp_path / "before")
    async with Upgraded(services, tmp_path / "after", dumped) as stack:
        reach, decided = stack.reach, set()
        await reach.resume()
        await reach.publish("payment.made", key="event")

        async def all_done():
            for item in await reach.inbox():
                decided.add(item.kind)
                await reach.decide(item.id, *DECISIONS[item.kind])
            tasks = await reach.tasks(workflow="job")
            return all(task.state == "done" for task in tasks) and tasks

        tasks = await eventually(all_done, every=0.2)
        assert len(tasks) >= 14 and decided == DECISIONS.keys()
        assert all(task.data["receipt"] == f"before {task.key}" for task in tasks)
        assert sorted(stack.lines("written")) == ["approved", "before ready", "limited"]
        known = await reach.submit("job", {"way": "finished"}, key="finished")
        assert known.id in {task.id for task in tasks}
        assert not (await reach.verify_audit()).problems
        [(version,)] = await stack.sql("SELECT max(version) FROM migrations")
        assert version == len(MIGRATIONS)


async def test_code_that_is_older_than_its_database_refuses_to_start(start):
    stack = await start({"reach.toml": ""})
    await stack.kill("core")
    await stack.sql("INSERT INTO migrations VALUES ($1)", len(MIGRATIONS) + 1)
    with pytest.raises(AssertionError, match="core ended as it started"):
        await stack.start_core()
    assert stack.processes["core"][-1].returncode == 1
    log = stack.log("core")
    assert f"the database is at version {len(MIGRATIONS) + 1}" in log
    assert "upgrade reach-coordinator" in log and "Traceback" not in log
