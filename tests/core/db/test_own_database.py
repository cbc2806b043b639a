"""A database that someone else has set up."""

import asyncio

import pytest

from reach_agents import ReachError
from reach_core.db.migrate import migrate
from reach_core.db.pool import AD_HOC, open_pool
from reach_fulfillment.tools import database as shop
from tests.core.jobs.test_faults import FILES, Workload
from tests.support.silent_wire import Wire

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(("default", "ours"), [("off", "on"), ("remote_apply", "remote_apply")])
async def test_the_core_and_the_shop_commit_to_disk_and_read_what_is_committed(
    own_database, monkeypatch, tmp_path, default, ours
):
    url = await own_database(
        synchronous_commit=default, default_transaction_isolation="serializable"
    )
    monkeypatch.setenv("REACH_DATABASE_URL", url)
    monkeypatch.chdir(tmp_path)
    try:
        async with await open_pool(url, 1, AD_HOC) as core:
            await migrate(core)
            for pool in (core, await shop.pool()) * 2:
                assert await pool.fetchval("SHOW synchronous_commit") == ours
                assert await pool.fetchval("SHOW transaction_isolation") == "read committed"
    finally:
        await shop.close()


async def test_a_database_that_cannot_hold_all_text_is_refused(own_database):
    url = await own_database("ENCODING LATIN1 LOCALE_PROVIDER libc LOCALE 'C' TEMPLATE template0")
    async with await open_pool(url, 1, AD_HOC) as pool:
        with pytest.raises(ReachError, match="encoding is LATIN1"):
            await migrate(pool)


async def test_work_goes_on_soon_after_every_connection_has_gone_silent(start):
    stack = await start(FILES)
    await stack.kill("core")
    async with Wire(stack.database_url) as wire:
        stack.env["REACH_DATABASE_URL"] = wire.url
        await stack.start_core()
        async with Workload(stack, 100):
            wire.silence()
            async with asyncio.timeout(25):  # one statement's own timeout is 35 s
                await stack.reach.tasks()
