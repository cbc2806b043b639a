import asyncio
import json
import os
import pty
import sys
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from reach_agents import Client, ReachError
from reach_coordinator.local.install import installed_servers
from reach_coordinator.testing import eventually
from tests.core.admin import payments
from tests.support.operations import files, reach, run

pytestmark = pytest.mark.slow


async def postgres(stack, program, *arguments):
    # A newer pg_dump writes settings that an older server refuses.
    [(version,)] = await stack.sql("SHOW server_version_num")
    programs = Path(f"/usr/lib/postgresql/{int(version) // 10000}/bin")
    if not programs.is_dir():
        programs = await installed_servers() / "bin"
    ran = await run(programs / program, f"--dbname={stack.database_url}", *arguments)
    assert ran.code == 0, ran.err


async def back_up(stack):
    await postgres(stack, "pg_dump", "--format=custom", f"--file={stack.folder / 'reach.dump'}")


async def restore(stack):
    await stack.kill("core")
    await stack.as_admin(f"DROP DATABASE {stack.name} (FORCE)")
    await stack.as_admin(f"CREATE DATABASE {stack.name} TEMPLATE template0")
    options = ("--single-transaction", "--no-owner")
    await postgres(stack, "pg_restore", *options, stack.folder / "reach.dump")


def counts(outlook):
    return {group["kind"]: group["due"] for group in outlook["groups"]}


async def on_a_terminal(stack, typed, *arguments):
    ours, theirs = pty.openpty()
    os.write(ours, typed)
    command = (sys.executable, "-m", "reach_coordinator.cli", *arguments)
    streams = {"stdin": theirs, "stdout": theirs, "stderr": asyncio.subprocess.PIPE}
    process = await asyncio.create_subprocess_exec(*command, env=os.environ | stack.env, **streams)
    _, err = await asyncio.wait_for(process.communicate(), 30)
    os.close(ours)
    os.close(theirs)
    return process.returncode, err.decode()


async def test_after_a_restore_nothing_acts_until_resumed_and_then_under_its_old_key(
    start, receiver
):
    stack = await start(payments.files(receiver.url))
    client = stack.reach
    orders = {key: await stack.run("order", key=key) for key in ("first", "second", "late")}
    # Their time has come, but they are held, so that none has fired in the backup.
    await client.pause()
    await stack.sql("UPDATE timers SET due_at = now() WHERE kind = 'timeout'")
    stack.write(payments.files(receiver.url, payments.TRIGGERS))
    await stack.apply()
    await eventually(lambda: stack.sql("SELECT FROM timers WHERE kind = 'trigger' OFFSET 1"))
    await stack.sql(
        "UPDATE timers SET due_at = now(), data = json_build_object('at', now()) "
        "WHERE kind = 'trigger'"
    )
    await back_up(stack)
    backed_up = len(receiver.hits)

    async def the_day(order_of_events):
        for key in order_of_events:
            await client.publish("parcel.shipped", {"parcel": key}, id=f"shipped {key}", key=key)
        for key in order_of_events:
            await client.publish("bonus.earned", {"by": key}, id=f"bonus {key}")
        await client.submit("invoice", {}, key="invoice-1")

    def writes(hits):
        return {(hit.path, hit.args["what"], hit.key) for hit in hits if hit.path != "/overdue"}

    def all_made(since):
        made = writes(receiver.hits[since:])
        return {what for _, what, _ in made} >= payments.WRITES and made

    async def at_rest(since):
        await eventually(lambda: all_made(since))
        states = [(await client.wait(each.id, settled=True)).state for each in orders.values()]
        assert states == ["shipped", "shipped", "expired"]
        return writes(receiver.hits[since:])

    await the_day(["first", "second"])
    await client.resume()
    before = await at_rest(backed_up)

    await restore(stack)
    restored = len(receiver.hits)
    told = (await reach("migrate", "--pause", env=stack.env)).out
    assert all(task.id in told and key in told for key, task in orders.items())
    assert "paid → expired, which undoes its writes" in told and "payout" in told
    await stack.start_core()
    await stack.kill("teller")
    await stack.start_agents()

    async def outlook(*agent):
        ran = await reach("resume", *agent, "--dry-run", "--json", env=stack.env)
        return counts(json.loads(ran.out)["outlook"])

    assert await outlook() == {"timeouts": 3, "triggers": 2, "events": 0}
    await the_day(["second", "first"])
    expected = {"timeouts": 1, "answered": 2, "triggers": 2, "events": 0, "steps": 5}
    assert await outlook() == expected
    assert await outlook("idler") == {}
    code, told = await on_a_terminal(stack, b"n\n", "resume")
    assert code == 1 and orders["late"].id in told
    assert receiver.hits[restored:] == []
    assert {(await client.task(each.id)).state for each in orders.values()} == {"paid"}

    assert (await on_a_terminal(stack, b"", "resume", "idler", "--yes"))[0] == 0
    assert (await on_a_terminal(stack, b"n\n", "resume", "teller"))[0] == 1
    scripted = await reach("resume", "--json", env=stack.env)
    assert json.loads(scripted.out) == {"paused": []} and orders["late"].id in scripted.err
    after = await at_rest(restored)
    assert [what for _, what, _ in after - before] == []
    assert len({key for _, _, key in after}) == len(after) == len(before)

    await client.pause()
    assert (await on_a_terminal(stack, b"", "resume"))[0] == 0  # the restore is over


async def test_the_outlook_lists_held_undos_and_leaves_out_other_agents(start, receiver):
    stack = await start(payments.files(receiver.url))
    order = await stack.run("order", key="cancelled")
    await stack.reach.pause("teller")
    await stack.reach.cancel(order.id)
    [undos] = (await stack.reach.outlook()).groups
    assert (undos.kind, undos.due, undos.first[0].key) == ("undos", 1, "cancelled")
    assert (await stack.reach.outlook("idler")).groups == []
    await stack.reach.resume()
    [refund] = await eventually(lambda: receiver.seen("/refund"))
    assert refund.key in undos.first[0].what


async def test_a_restored_database_starts_paused_and_repeats_no_write_by_itself(start, receiver):
    stack = await start(files(receiver.url, '[core]\nlease = "60s"'))
    await stack.run("job", {"note": "finished"})
    receiver.faults["/send"].append(gate := asyncio.Event())
    running = await stack.reach.submit("job", {"note": "running"})
    await eventually(lambda: receiver.seen(note="running"))
    queued = await stack.reach.submit("job", {"note": "queued"})
    await eventually(lambda: stack.sql("SELECT FROM open_calls WHERE status = 'waiting'"))
    await stack.kill("worker")
    unstarted = await stack.reach.submit("job", {"note": "unstarted"})

    await back_up(stack)
    gate.set()
    await eventually(lambda: receiver.seen(note="queued"))

    await restore(stack)
    migrated = json.loads((await reach("migrate", "--pause", "--json", env=stack.env)).out)
    assert (migrated["applied"], migrated["doubted"]) == (0, 1)
    assert counts(migrated["outlook"]) == {"writes": 2, "steps": 3}
    await stack.start_core()
    await stack.start_agents()
    stack.write(files(receiver.url, '[core]\nlease = "3s"'))
    await stack.apply()

    async def both_in_doubt():
        items = await stack.reach.inbox(kind="unknown_outcome")
        return {item.task_id for item in items} == {running.id, queued.id}

    await eventually(both_in_doubt)
    assert [hit.args["note"] for hit in receiver.hits] == ["finished", "running", "queued"]
    await stack.reach.resume()
    assert (await stack.reach.wait(unstarted.id, timeout=30)).state == "done"
    assert len(receiver.hits) == 4
    await stack.reach.verify_audit()


async def test_migrate_needs_only_the_database_and_is_safe_to_repeat(start, receiver):
    stack = await start(files(receiver.url), agents=False)
    await stack.kill("core")
    await stack.sql("DROP SCHEMA reach CASCADE")
    env = {"REACH_DATABASE_URL": stack.database_url}
    first, second = [json.loads((await reach("migrate", "--json", env=env)).out) for _ in range(2)]
    assert (first["applied"], second["applied"]) == (first["version"], 0)

    await stack.sql("INSERT INTO migrations VALUES (999)")
    absent = urlsplit(stack.database_url)._replace(path="/absent").geturl()
    causes = {stack.database_url: "upgrade", absent: "absent", "nonsense": "give a URL such as"}
    for url, cause in causes.items():
        refused = await reach("migrate", env={"REACH_DATABASE_URL": url})
        assert (refused.code, cause in refused.err, "Traceback" in refused.err) == (1, True, False)


async def test_credentials_stay_the_same_until_they_are_rotated(start, receiver):
    stack = await start(files(receiver.url), agents=False)

    async def url(*options):
        ran = await reach("agent", "credentials", "worker", *options, env=stack.env)
        return ran.out.strip()

    old, again, new = await url(), await url(), await url("--rotate")
    assert old == again != new
    assert {row.subject for row in await stack.reach.audit(action="rotate_login")} == {"worker"}
    async with Client(new) as worker, Client(old, patience=1) as stale:
        assert (await worker.whoami()).name == "worker"
        with pytest.raises(ReachError, match="refused the login"):
            await stale.whoami()
