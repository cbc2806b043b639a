import asyncio
import json
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from reach_agents import Client, ReachError
from reach_coordinator.local.install import installed_servers
from tests.integration.operating.project import files, reach, run
from tests.stack import eventually


async def test_a_restored_database_starts_paused_and_repeats_no_write_by_itself(start, receiver):
    stack = await start(files(receiver.url, '[core]\nlease = "60s"'))
    programs = await installed_servers() / "bin"
    await stack.run("job", {"note": "finished"})
    receiver.faults["/send"].append(gate := asyncio.Event())
    running = await stack.reach.submit("job", {"note": "running"})
    await eventually(lambda: receiver.seen(note="running"))
    queued = await stack.reach.submit("job", {"note": "queued"})
    await eventually(lambda: stack.sql("SELECT FROM open_calls WHERE status = 'waiting'"))
    await stack.kill("worker")
    unstarted = await stack.reach.submit("job", {"note": "unstarted"})

    # A newer pg_dump writes settings that an older server refuses.
    [(version,)] = await stack.sql("SHOW server_version_num")
    if (debians := Path(f"/usr/lib/postgresql/{int(version) // 10000}/bin")).is_dir():
        programs = debians
    dump, database = stack.folder / "reach.dump", f"--dbname={stack.database_url}"
    dumped = await run(programs / "pg_dump", "--format=custom", f"--file={dump}", database)
    assert dumped.code == 0, dumped.err
    gate.set()
    await eventually(lambda: receiver.seen(note="queued"))

    await stack.kill("core")
    await stack.as_admin(f"DROP DATABASE {stack.name} (FORCE)")
    await stack.as_admin(f"CREATE DATABASE {stack.name} TEMPLATE template0")
    options = ("--single-transaction", "--no-owner")
    restored = await run(programs / "pg_restore", *options, database, dump)
    assert restored.code == 0, restored.err
    migrated = json.loads((await reach("migrate", "--pause", "--json", env=stack.env)).out)
    assert (migrated["applied"], migrated["doubted"]) == (0, 1)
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
    for url, cause in [(stack.database_url, "upgrade"), (absent, "absent"), ("nonsense", "DSN")]:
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
