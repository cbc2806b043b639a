"""Listing an inbox whose items hold whole prompts."""

import asyncio
from random import Random

import asyncpg

from reach_contracts.requests.operating import ListInbox
from reach_coordinator.testing import eventually
from reach_core.queries import inbox

CONFIG = """
agents.clerk.may_call = ["model.*"]
models.vetted = { model = "m", base_url = "http://127.0.0.1:1/v1", approval = true }
"""


async def test_a_page_reads_only_the_items_that_fit_in_it(start):
    stack = await start({"reach.toml": CONFIG})
    photos = [{"type": "image_url", "url": Random(n).randbytes(1_500_000).hex()} for n in range(5)]
    prompts = [{"messages": [{"role": "user", "content": [photo]}]} for photo in photos]
    calls = asyncio.gather(
        *(stack.reach.call("model.vetted", each, agent="clerk") for each in prompts),
        return_exceptions=True,
    )
    await eventually(lambda: stack.sql("SELECT FROM inbox OFFSET 4"))
    ids = [id for (id,) in await stack.sql("SELECT id FROM inbox ORDER BY id")]
    assert [item.id for item in await stack.reach.inbox()] == ids

    asked = []

    async def watch(connection):
        connection.add_query_logger(lambda query: asked.append(query.args))

    url, settings = stack.database_url, {"search_path": "reach"}
    async with asyncpg.create_pool(url, min_size=0, init=watch, server_settings=settings) as pool:
        assert len(await inbox.Inbox(pool).list(ListInbox(), None)) == 2
    assert (ids[:2],) in asked
    for id in ids:
        await stack.reach.decide(id, "reject")
    await calls
