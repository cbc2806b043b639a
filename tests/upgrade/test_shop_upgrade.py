"""A shop that the released code stored, with orders in flight, opens whole after its upgrade."""

import asyncio
import io
import os
import secrets
import subprocess
import sys
import tarfile
from collections import Counter
from pathlib import Path

import pytest

from reach_coordinator.console.actions import buttons_of
from reach_coordinator.console.headlines import headline_of
from reach_coordinator.testing import Stack
from reach_fulfillment.actions import find_order
from tests.support.shops import Shop

pytestmark = pytest.mark.slow

RELEASE = "76a6268"
HERE = Path(__file__).parent


class Upgraded(Shop):
    def __init__(self, services, folder, stored):
        Stack.__init__(self, services, folder)
        self._stored = stored

    async def as_admin(self, statement):
        renamed = f"ALTER DATABASE {self._stored} RENAME TO {self.name}"
        await super().as_admin(renamed if statement.startswith("CREATE DATABASE") else statement)


@pytest.fixture
async def shop(services, tmp_path):
    archive = subprocess.run(["git", "archive", RELEASE], cwd=HERE.parents[1], capture_output=True)
    if archive.returncode:
        pytest.skip(f"this checkout lacks the released commit, {RELEASE}")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as tree:
        tree.extractall(tmp_path / "old", filter="data")
    path = [str(tmp_path / "old" / part) for part in ("", "agents", "contracts", "coordinator")]
    folder, stored = tmp_path / "shop", f"stored_{secrets.token_hex(4)}"
    await asyncio.to_thread(
        subprocess.run,
        [sys.executable, "-P", HERE / "released_shop.py", folder, stored, *services],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(path)},
        check=True,
    )
    (folder / "upgraded").touch()
    upgraded = Upgraded(services, folder, stored)
    await upgraded.command("shop", "upgrade")
    async with upgraded:
        yield upgraded


async def test_its_orders_finish_with_no_label_or_reservation_made_twice(shop):
    labelled = Counter(shop.lines("labels"))
    assert labelled == {"SENT": 1, "PARKED": 1, "DROPPED": 1, "HALF": 1}
    await shop.reach.resume()
    keys = ["SENT", "PARKED", "DROPPED", "HALF", "SHORT", "WAITING", "UNREAD", "ASKED"]
    tasks = {key: await find_order(shop.reach, key) for key in keys}
    assert (tasks["SENT"].state, await shop.levels("SENT")) == ("shipped", (7, 0))
    assert [t.id for t in await shop.reach.tasks(workflow="order", search="sent")] == [
        tasks["SENT"].id
    ]
    config = await shop.reach.config()
    sent = headline_of(config, tasks["SENT"])
    assert "× SENT" in sent.title
    assert "sent from" in sent.summary["Parcels"][0]
    labels = {button.label for button in buttons_of(config, tasks["SENT"])}
    assert labels >= {"Dispatch", "Hold", "Release", "Amend", "Print slips"}
    assert await shop.levels("PARKED") == (7, 7)
    assert (await shop.levels("HALF"))[0] == 7

    await shop.reach.cancel(tasks.pop("DROPPED").id)
    [approval] = await shop.reach.inbox(task_id=tasks["PARKED"].id)
    await shop.reach.decide(approval.id, "approve")
    await shop.answer(tasks["HALF"], "retry")
    await shop.answer(tasks["ASKED"], "red mug")
    await shop.restock("SHORT", London=9)
    await shop.restock("WAITING", London=9)
    await shop.answer(tasks["SHORT"], "retry")
    for key in keys[1:]:
        if key in tasks:
            await shop.reaches(tasks[key], "planned")

    await shop.command("shop", "dispatch", "--all")
    assert {(await shop.reach.task(task.id)).state for task in tasks.values()} == {"shipped"}
    more = dict.fromkeys(["PARKED", "HALF", "SHORT", "WAITING", "UNREAD", "MUG-RED"], 1)
    assert Counter(shop.lines("labels")) - labelled == more
    left = {"PARKED": 0, "HALF": 0, "SHORT": 0, "WAITING": 0, "UNREAD": 8, "DROPPED": 7}
    assert {sku: await shop.levels(sku) for sku in left} == {k: (n, 0) for k, n in left.items()}
    assert not (await shop.reach.verify_audit()).problems
