"""What the core decides over must come back from PostgreSQL as it was saved."""

from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest

from reach_bus.topology import Broker
from reach_contracts.config import Config
from reach_core.db.migrate import migrate
from reach_core.db.pool import INDEX_LOOKUPS, open_pool
from reach_core.domain import rows
from reach_core.domain.payers import Payer
from reach_core.domain.rules import Rules
from reach_core.domain.unit import Change, Unit
from reach_core.store.columns import columns_of
from reach_core.store.storage import Storage

NOW = datetime(2030, 1, 1, tzinfo=UTC)
KINDS = [kind for kind in vars(rows).values() if "table" in getattr(kind, "__dict__", ())]
CONFIG = Config.model_validate({"agents": {"clerk": {"budget": {"tokens": 1, "per": 60}}}})
EVERYTHING = Change(
    None,
    "t",
    call_ids=["c"],
    item_id="i",
    whole=True,
    journal=True,
    payer=Payer("clerk", None, None),
)
TYPES = """
SELECT attname, atttypid::regtype::text FROM pg_attribute
WHERE attrelid = $1::text::regclass AND attnum > 0 AND NOT attisdropped ORDER BY attnum
"""
# What rows are found by, and what a CHECK constrains: in the first version, then in the second.
FIXED = {
    "task_id": ("t", "t"),
    "tasks.id": ("t", "t"),
    "inbox.id": ("i", "i"),
    "calls.id": ("c", "c"),
    "spending.account": ("agent:clerk", "agent:clerk"),
    "tasks.retries": ("{}", '{"detached": true}'),  # read as it is loaded
    "timers.kind": ("retry", "emit"),
    "priority": (1, 2),
    "status": ("running", "dead"),
    "holder": ("someone", None),
    "effect": ("write", "read"),
    "undo_state": ("due", "done"),
    "error": (None, None),
}


@pytest.fixture
async def pool(own_database):
    pool = await open_pool(await own_database(), 1, INDEX_LOOKUPS)
    await migrate(pool)
    yield pool
    await pool.close()


async def values_for(pool, kind, version):
    """Each column gets a value of its own, so that two which changed places would show."""
    values = {}
    for place, (name, type) in enumerate(await pool.fetch(TYPES, kind.table)):
        number = 100 * version + place
        moment = NOW + timedelta(seconds=number)
        values[name] = {
            "text": f"text {number}",
            "text[]": [f"text {number}"],
            "json": f"[{number}]",
            "boolean": bool(version),
            "numeric": Decimal(number),
            "timestamp with time zone": moment,
            "timestamp with time zone[]": [moment],
        }.get(type, number)
        if fixed := FIXED.get(f"{kind.table}.{name}", FIXED.get(name)):
            values[name] = fixed[version]
    return values


async def transact(pool, change, decide=lambda unit: None):
    async with pool.acquire() as connection, connection.transaction():
        unit = Unit(NOW, Rules(1, CONFIG, {}, Broker("amqp://localhost")), "core")
        storage = Storage(connection, unit)
        await storage.load([change])
        decide(unit)
        await storage.save()
    return unit


def rows_in(unit):
    task = unit.tasks["t"]
    found = [task, *task.steps, *task.timers, *task.calls, *unit.finished_calls.values()]
    return {type(row): row for row in [*found, *unit.items.values(), *unit.spending.values()]}


def columns_in(unit):
    return {
        kind: {name: getattr(row, name) for name in columns_of(kind).names}
        for kind, row in rows_in(unit).items()
    }


async def store_one_of_each(pool):
    first = {kind: await values_for(pool, kind, 0) for kind in KINDS}

    def create(unit):
        task = unit.tasks["t"] = rows.TaskRow(**first[rows.TaskRow])
        task.steps.append(rows.Step(**first[rows.Step]))
        task.timers.append(rows.Timer(**first[rows.Timer]))
        unit.open_calls["o"] = rows.OpenCall(**first[rows.OpenCall] | {"id": "o"})
        unit.finished_calls["c"] = rows.FinishedCall(**first[rows.FinishedCall])
        unit.items["i"] = rows.Item(**first[rows.Item])
        unit.spending["clerk"] = rows.Spending(**first[rows.Spending])
        task.has_calls = True

    await transact(pool, Change(None), create)
    first[rows.OpenCall]["id"], first[rows.TaskRow]["has_calls"] = "o", True
    return first


async def test_every_column_of_every_row_survives_a_save_and_a_load(pool):
    expected = await store_one_of_each(pool)
    assert columns_in(await transact(pool, EVERYTHING)) == expected

    second = {kind: await values_for(pool, kind, 1) for kind in KINDS}

    def change_all(unit):
        for kind, row in rows_in(unit).items():
            for name in columns_of(kind).changeable:
                setattr(row, name, second[kind][name])
                expected[kind][name] = second[kind][name]

    await transact(pool, EVERYTHING, change_all)
    assert columns_in(await transact(pool, EVERYTHING)) == expected


async def test_what_a_change_did_not_ask_for_cannot_be_read(pool):
    await store_one_of_each(pool)
    task = (await transact(pool, Change(None, "t"))).tasks["t"]
    with pytest.raises(AttributeError, match="input"):
        _ = task.input
    for part in ("calls", "writes", "earlier_answers"):
        with pytest.raises(LookupError, match="journal"):
            getattr(task, part)
    [write] = (await transact(pool, Change(None, "t", journal=True))).tasks["t"].writes
    for column in ("args", "result"):
        with pytest.raises(AttributeError, match=column):
            getattr(write, column)
