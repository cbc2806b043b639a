"""What the database and the broker hold, read with none of the product's code."""

import json

import asyncpg
import httpx2

TABLES = {
    "tasks": """SELECT id, key, test, parent_id, priority, input, state FROM tasks
                WHERE workflow = 'order'""",
    "events": """SELECT position, extract(epoch FROM at) AS at, task_id, seq, kind, type, agent,
                        cause, previous, test, data FROM events ORDER BY position""",
    "calls": """SELECT task_id, tool, args, source, tries,
                       extract(epoch FROM created_at) AS created,
                       extract(epoch FROM started_at) AS started FROM calls""",
    "inbox": """SELECT task_id, kind, about, decision, extract(epoch FROM opened_at) AS at,
                       closed_at IS NULL AS open FROM inbox""",
    "steps": "SELECT task_id, agent, type, status FROM steps",
    "open_calls": "SELECT task_id, tool, args, status FROM open_calls",
    "timers": "SELECT task_id, kind FROM timers",
}


async def read_database(url):
    connection = await asyncpg.connect(url, server_settings={"search_path": "reach"})
    try:
        async with connection.transaction(isolation="repeatable_read"):
            return {
                name: json.loads(
                    await connection.fetchval(f"SELECT coalesce(json_agg(r), '[]') FROM ({rows}) r")
                )
                for name, rows in TABLES.items()
            }
    finally:
        await connection.close()


async def read_broker(url):
    async with httpx2.AsyncClient(base_url=url, trust_env=False, timeout=30) as api:
        return {
            "permissions": (await api.get("/api/permissions")).json(),
            "queues": [queue["name"] for queue in (await api.get("/api/queues")).json()],
        }
