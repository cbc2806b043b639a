"""Finding tasks by user, field and word, and naming one by its key."""

import asyncio

import httpx
import pytest

from reach_agents import ReachError
from reach_coordinator.testing import Stack, eventually

PROJECT = """
[workflows.incident]
start = "open"
states = { open = ["closed"], closed = [] }
waits = { open = "incident.fixed" }
fields = { customer = "data.customer.name", severity = "data.severity", tag = "data.tags" }

[workflows.chore]
start = "open"
states = { open = ["closed"], closed = [] }
waits = { open = "incident.fixed" }

[agents.worker]
run = "worker:agent"
may_subscribe = ["incident.fixed"]
may_enter = ["incident.closed"]
"""
WORKER = """
from reach_agents import Agent

agent = Agent("worker")

@agent.on("incident.fixed")
async def close(event, ctx):
    ctx.alias(event.data["ticket"])
    ctx.transition("closed", {"cause": "a loose cable", "severity": 0})
"""
FILES = {"reach.toml": PROJECT, "worker.py": WORKER}
ACME, ZEN = {"customer": {"name": "acme"}}, {"customer": {"name": "zen"}}
TASKS = {
    "SO-1042": (ACME | {"text": "Two kettles to Leeds", "severity": 1, "tags": ["a", "b"]}, "ann"),
    "SO-1043": (ACME | {"text": "请寄两个水壶到上海市浦东", "severity": 2.0}, "bob"),
    "SO-1044": (ZEN | {"text": "A mug\u0000 to Zürich, 海上 ref AB77", "severity": 2}, "ann"),
}
# More than two segments, stored as by a version that had no index.
COPIES = """
INSERT INTO tasks
SELECT copy.* FROM generate_series(1, 17000) n, tasks t, json_populate_record(t, json_build_object(
    'id', lpad(to_hex(n), 32, '0'), 'key', NULL, 'created_at', to_timestamp(n),
    'input', json_build_object('lot', n % 1000, 'text', 'old')
)) copy
"""


@pytest.fixture(scope="module")
async def stack(services, tmp_path_factory):
    async with Stack(services, tmp_path_factory.mktemp("finder"), FILES) as stack:
        for key, (data, user) in TASKS.items():
            await stack.reach.submit("incident", data, key=key, user={"id": user})
        await stack.reach.submit("incident", ACME, key="trial", test=True)
        assert await stack.reach.tasks(search="kettle", where={"severity": 1})
        await stack.reach.publish("incident.fixed", {"ticket": "1Z999AA10"}, task_id="SO-1042")
        await stack.reach.wait("SO-1042")
        yield stack


@pytest.mark.parametrize(
    ("filters", "keys"),
    [
        ({"user": "ann"}, "SO-1044 SO-1042"),
        ({"user": "an"}, ""),
        ({"user": "ann", "unfinished": True}, "SO-1044"),
        ({"unfinished": False}, "SO-1042"),
        ({"test": True}, "trial"),
        ({"unfinished": True}, "trial SO-1044 SO-1043"),
        ({"unfinished": True, "test": False}, "SO-1044 SO-1043"),
        ({"unfinished": True, "key": "SO-1042"}, ""),
        ({"where": {"customer": "acme"}, "unfinished": True, "test": False}, "SO-1043"),
        ({"where": {"severity": 2}}, "SO-1044 SO-1043"),
        ({"where": {"severity": 1}}, ""),
        ({"where": ["tag=a", "tag=b", "severity=0"]}, "SO-1042"),
        ({"search": "KETTLE leeds", "state": "closed", "workflow": "incident"}, "SO-1042"),
        ({"search": "kettle mug"}, ""),
        ({"search": "kettle", "workflow": "chore"}, ""),
        ({"search": "cable"}, "SO-1042"),
        ({"search": "上海"}, "SO-1043"),
        ({"search": "壶"}, "SO-1043"),
        ({"search": "zurich 77"}, "SO-1044"),
        ({"search": "so-1042"}, "SO-1042"),
        ({"search": "1043"}, "SO-1043"),
        ({"search": "1z999aa10"}, "SO-1042"),
        ({"search": "customer"}, ""),
        ({"key": "SO-1043", "user": "bob"}, "SO-1043"),
        ({"key": "SO-1043", "user": "ann"}, ""),
        ({"search": "so", "before": "SO-1044"}, "SO-1043 SO-1042"),
    ],
)
async def test_filters_combine(stack, filters, keys):
    assert [task.key for task in await stack.reach.tasks(**filters)] == keys.split()


async def test_a_task_is_found_by_its_short_id_and_named_by_its_key_or_alias(stack):
    task = await stack.reach.task("1Z999AA10")
    assert task.key == "SO-1042"
    assert [each.id for each in await stack.reach.tasks(search=f"…{task.id[-8:]}")] == [task.id]
    assert (await stack.reach.prioritize("SO-1043", "high")).key == "SO-1043"
    assert (await stack.reach.recording("SO-1042")).input["severity"] == 1
    assert (await anext(stack.reach.watch(task_id="SO-1042"))).task_id == task.id
    for unknown in (stack.reach.tasks(parent_id="SO-9"), stack.reach.inbox(task_id="SO-9")):
        with pytest.raises(ReachError, match="no task has the id or key 'SO-9'"):
            await unknown


@pytest.mark.parametrize(
    ("filters", "complaint"),
    [
        ({"where": {"custmer": "acme"}}, "did you mean 'customer'"),
        ({"where": {"customer": "acme"}, "workflow": "chore"}, r"workflows\.chore\.fields"),
        ({"where": ["acme"]}, "FIELD=VALUE"),
        ({"search": "?!"}, "no letter or digit"),
    ],
)
async def test_a_filter_that_cannot_match_is_refused(stack, filters, complaint):
    with pytest.raises(ReachError, match=complaint):
        await stack.reach.tasks(**filters)


async def test_every_route_refuses_a_parameter_that_it_does_not_take(stack):
    headers = {"Authorization": f"Bearer {await stack.reach.create_token('ops', 'admin')}"}
    async with httpx.AsyncClient(base_url=await stack.start_server(), headers=headers) as http:
        found = await http.get("/api/tasks?where=customer=acme&where=severity=2&unfinished=true")
        assert [task["key"] for task in found.json()] == ["SO-1043"]
        assert (await http.get("/api/tasks?state=open&state=closed")).status_code == 422
        await stack.reach.submit("chore", {}, key="店/7")
        assert (await http.get("/api/tasks/店%2F7")).json()["key"] == "店/7"
        assert (await http.post("/api/tasks/店%2F7/cancel")).json()["state"] == "cancelled"
        paths = (await http.get("/api/openapi.json")).json()["paths"]
        del paths["/api/cloudevents"]  # a webhook, to which senders add what they like
        routes = [(m, path) for path in paths if path.startswith("/api/") for m in paths[path]]
        assert len(routes) > 30
        for method, path in routes:
            refusal = await http.request(method, path, params={"customer": "acme"})
            assert "unknown parameter 'customer'" in refusal.text, path


async def test_erasure_and_retention_reach_the_index_and_a_shared_key_is_ambiguous(start):
    stack = await start({"reach.toml": PROJECT}, agents=False, cores=2)
    reach, key = stack.reach, "a" * 32  # a key may look like an id
    task = await reach.submit("incident", ACME, key=key, user={"id": "ann"})
    await asyncio.gather(*(reach.submit(each, ZEN, key="both") for each in ("chore", "incident")))
    with pytest.raises(ReachError, match="names several tasks"):
        await reach.cancel("both")
    assert (await reach.wait(key)).id == (await reach.cancel(key)).id == task.id
    assert await reach.tasks(search="acme")
    assert await reach.forget(key) == await reach.forget(key) == [task.id]
    for filters in ({"search": "acme"}, {"search": key}, {"user": "ann"}):
        assert not await reach.tasks(**filters)
    assert not await reach.tasks(where={"customer": "acme"})
    assert [each.id for each in await reach.tasks(unfinished=False)] == [task.id]

    stack.write({"reach.toml": PROJECT + '[retention]\ntasks = "0.5s"'})
    await stack.apply()

    async def it_has_left_the_index():
        return not await stack.sql("SELECT FROM task_terms WHERE id = $1", task.id)

    await eventually(it_has_left_the_index)


@pytest.mark.slow
async def test_older_tasks_are_found_by_a_new_field_and_page_across_segments(start):
    stack = await start({"reach.toml": PROJECT}, agents=False, cores=2)
    reach = stack.reach
    await reach.submit("chore", {})
    await stack.sql(COPIES)
    await stack.sql("UPDATE index_cursor SET swept = '', whole = false")
    assert len(await reach.tasks(search="old 7")) == 17
    assert len(await stack.sql("SELECT FROM segments")) == 3

    fields = PROJECT.replace("[workflows.chore]", '[workflows.chore]\nfields = ["lot"]')
    stack.write({"reach.toml": fields})
    await stack.apply()
    found, before = [], None
    while page := await reach.tasks(where={"lot": 192}, before=before, limit=4):
        found, before = found + page, page[-1].id
        await reach.submit("chore", {"lot": 192})
    assert [int(task.id, 16) for task in found] == list(range(16192, 0, -1000))
    between = {"since": found[10].created_at, "until": found[6].created_at}
    assert await reach.tasks(where={"lot": 192}, **between) == found[7:11]


async def test_cores_index_tasks_before_anyone_looks(stack):
    task = await stack.reach.submit("chore", {})
    await eventually(lambda: stack.sql("SELECT true FROM task_terms WHERE id = $1", task.id))
