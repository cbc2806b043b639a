"""What was spent before an upgrade still counts after it."""

import json
from pathlib import Path

from reach_core.db.migrate import migrate
from reach_core.db.pool import INDEX_LOOKUPS, open_pool
from reach_core.domain.payers import id_of_user
from tests.upgrade.snapshots import restore


async def test_agents_keep_their_accounts_and_calls_get_their_users(own_database):
    url = await own_database()
    await restore(url, json.loads((Path(__file__).with_name("dumps") / "0.1.0.json").read_bytes()))
    user = '{"id":"李 \\"a\\"","admin":false,"note":"\\u0000"}'
    pool = await open_pool(url, 1, INDEX_LOOKUPS)
    try:
        await pool.execute("INSERT INTO spending VALUES ('clerk', now(), 70, NULL)")
        await pool.execute("UPDATE tasks SET acts_for = $1::text::json", user)
        await migrate(pool)
        accounts = await pool.fetch("SELECT account, tokens FROM spending")
        users = await pool.fetch("SELECT DISTINCT user_id FROM calls WHERE task_id IS NOT NULL")
    finally:
        await pool.close()
    assert [*map(tuple, accounts)] == [("agent:clerk", 70)]
    assert [*map(tuple, users)] == [(id_of_user(user),)]
