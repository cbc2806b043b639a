import secrets
import socket
from types import SimpleNamespace
from urllib.parse import urlsplit

import asyncpg
import pytest

from reach_contracts.config import Config
from reach_contracts.errors import ReachError, ToolError
from reach_coordinator.testing import eventually
from reach_core.connectors.sql_text import numbered

OWNER = {"kind": "sql", "database": {"env": "SHOP_DB"}}
FREE = {"kind": "sql", "database": {"env": "READER_DB"}, "free_form": True}
ADD = "INSERT INTO orders (item) VALUES (:item) RETURNING item"


@pytest.fixture(scope="module")
async def database(services):
    name, password = f"t{secrets.token_hex(5)}", secrets.token_hex(8)
    admin = await asyncpg.connect(services.database_url)
    await admin.execute(f"CREATE DATABASE {name}")
    await admin.execute(f"CREATE ROLE {name} LOGIN PASSWORD '{password}'")
    url = urlsplit(services.database_url)._replace(path=f"/{name}")
    owner = await asyncpg.connect(url.geturl())
    await owner.execute(f"""
        CREATE TABLE orders (item text UNIQUE DEFERRABLE INITIALLY DEFERRED);
        CREATE TABLE salaries (amount int);
        GRANT SELECT ON orders TO {name}""")
    reader = url._replace(netloc=f"{name}:{password}@{url.hostname}:{url.port}").geturl()
    yield SimpleNamespace(url=url.geturl(), reader=reader, owner=owner)
    await owner.close()
    await admin.execute(f"DROP DATABASE {name} (FORCE)")
    await admin.execute(f"DROP ROLE {name}")
    await admin.close()


@pytest.fixture(autouse=True)
async def items(database, monkeypatch):
    monkeypatch.setenv("SHOP_DB", database.url)
    monkeypatch.setenv("READER_DB", database.reader)
    await database.owner.execute("DELETE FROM orders")

    async def stored():
        return [row["item"] for row in await database.owner.fetch("TABLE orders ORDER BY 1")]

    return stored


def test_a_colon_in_text_a_comment_a_cast_or_a_slice_is_no_parameter():
    rest = """'a :x', E'\\' :x', "b :x", $q$ :x $q$, $$ :x $$, v[1:x], 1::int /* :x */ -- :x"""
    assert numbered(f"SELECT :a, :b::date, :a, {rest}") == (
        f"SELECT $1, $2::date, $1, {rest}",
        ("a", "b"),
    )


async def test_text_stays_text(bench, items):
    await bench.declare(add=OWNER | {"statement": ADD}, ask=FREE)
    for item in ("drop earrings", "x'); DROP TABLE orders; --"):
        added = await bench.call("add", item=item)
        assert added == {"rows": [{"item": item}], "more": False, "affected": 1}
    assert len(await items()) == 2
    found = await bench.call("ask", query="SELECT * FROM orders WHERE item = 'drop earrings'; -- a")
    assert found["rows"] == [{"item": "drop earrings"}]


@pytest.mark.parametrize(
    ("kind", "given", "returned"),
    [
        ("date", "2030-01-31", ...),
        ("date[]", ["2030-01-31", None], ...),
        ("timestamptz", "2030-01-31T09:00:00+01:00", "2030-01-31T08:00:00Z"),
        ("timestamptz", "2030-01-31T09:00:00", "2030-01-31T09:00:00Z"),
        ("time", "09:30:00", ...),
        ("interval", "P3D", ...),
        ("interval", "P1Y2M400DT36H5M0.25S", ...),
        ("interval[]", ["P1M", "-P1MT1S", "P-1M3D", "PT0S", None], ...),
        ("interval", "P1.5M1W", "P1M22D"),
        ("interval", 90, "PT1M30S"),
        ("interval::text", "P1Y1M", "1 year 1 mon"),
        ("text::interval", "1 mon -2 hours", "P1MT-2H"),
        ("interval + date '2030-02-01'", "P1M", "2030-03-01T00:00:00"),
        ("text::interval::text", "P1M", "1 mon"),
        ("numeric", 19.99, ...),
        ("numeric", "12345678901234567890.12", ...),
        ("int", "7", 7),
        ("float8", "NaN", ...),
        ("text", 7, "7"),
        ("uuid", "0f0e0d0c-0b0a-4908-8706-050403020100", ...),
        ("jsonb", {"a": [1, "b"]}, ...),
        ("json", "text", ...),
        ("bytea", "AP8=", ...),
        ("inet", "192.0.2.1", ...),
        ("bool", None, ...),
    ],
)
async def test_json_reaches_typed_parameters_and_comes_back(bench, kind, given, returned):
    await bench.declare(echo=OWNER | {"statement": f"SELECT :v::{kind} AS v", "effect": "read"})
    result = await bench.call("echo", v=given)
    assert result["rows"] == [{"v": given if returned is ... else returned}]


@pytest.mark.parametrize(
    ("kind", "bad"),
    [("date", "soon"), ("int", 2**40), ("text", "a\0")]
    + [("interval", each) for each in ("soon", "P", "P1MT", "P999999999Y", {})],
)
async def test_a_value_that_does_not_fit_is_refused(bench, kind, bad):
    await bench.declare(echo=OWNER | {"statement": f"SELECT :v::{kind}"})
    error = await bench.refusal("echo", v=bad)
    assert (error.code, error.maybe_applied) == ("invalid_arguments", False)


async def test_a_tool_marked_as_a_read_cannot_write(bench, items):
    await bench.declare(add=OWNER | {"statement": ADD, "effect": "read"})
    assert (await bench.refusal("add", item="mug")).code == "denied"
    assert await items() == []


async def test_a_refused_commit_certainly_had_no_effect(bench):
    await bench.declare(add=OWNER | {"statement": ADD})
    await bench.call("add", item="mug")
    error = await bench.refusal("add", item="mug")
    assert (error.code, error.maybe_applied, bench.last.sent) == ("conflict", False, True)


async def test_the_row_cap_says_when_more_remains_and_never_cuts_a_write_short(bench, items):
    fill = "INSERT INTO orders SELECT generate_series(1, 5)::text RETURNING item"
    await bench.declare(fill=OWNER | {"statement": fill, "max_rows": 2}, ask=FREE | {"max_rows": 2})
    filled = await bench.call("fill")
    assert (len(filled["rows"]), filled["more"], filled["affected"]) == (2, True, 5)
    assert len(await items()) == 5
    assert (await bench.call("ask", query="SELECT generate_series(1, 1e12::bigint)"))["more"]
    assert not (await bench.call("ask", query="SELECT * FROM orders LIMIT 2"))["more"]


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM orders",
        "SELECT 1; SELECT 2",
        "WITH gone AS (DELETE FROM orders RETURNING *) SELECT * FROM gone",
        "SELECT * INTO copied FROM orders",
        "SELECT * FROM orders FOR UPDATE",
        "SELECT pg_catalog.pg_advisory_lock(1)",
        "SELECT (1::bigint).pg_advisory_lock",
        "SELECT set_config('statement_timeout', '0', false)",
        "RESET ROLE",
        "",
    ],
)
async def test_a_free_form_query_may_only_read(bench, query):
    await bench.declare(ask=FREE)
    assert (await bench.refusal("ask", query=query)).code == "denied"


async def test_a_free_form_query_gets_errors_that_it_can_act_on(bench):
    await bench.declare(ask=FREE)
    assert (await bench.refusal("ask", query="SELECT * FROM salaries")).code == "unauthorized"
    assert "orders.item" in (await bench.refusal("ask", query="SELECT itm FROM orders")).message
    assert "with AS" in (await bench.refusal("ask", query="SELECT 1 a, 2 a")).message
    assert (await bench.refusal("ask", query="SELECT 'a")).code == "invalid_arguments"


async def test_a_free_form_tool_refuses_a_superuser_and_the_cores_login(
    bench, database, monkeypatch
):
    await bench.declare(root=FREE | OWNER, ask=FREE)
    assert "can only SELECT" in (await bench.refusal("root", query="SELECT 1")).message
    monkeypatch.setenv("REACH_DATABASE_URL", database.reader)
    assert "can only SELECT" in (await bench.refusal("ask", query="SELECT 1")).message


async def test_a_write_that_misses_its_deadline_leaves_nothing(bench, database, items):
    slow = "INSERT INTO orders SELECT 'late' FROM pg_sleep(30)"
    await bench.declare(slow=OWNER | {"statement": slow, "timeout": 0.5})
    # The server and the caller keep the same deadline, and either may notice first.
    with pytest.raises((TimeoutError, ToolError)) as raised:
        await bench.call("slow")
    assert getattr(raised.value, "code", "timeout") == "timeout"
    assert not bench.last.sent
    settled = """SELECT count(*) = 0 FROM pg_stat_activity WHERE datname = current_database()
                 AND application_name = 'reach-tool' AND state <> 'idle'"""
    await eventually(lambda: database.owner.fetchval(settled), within=10)
    assert await items() == []


async def test_a_database_that_is_away_can_be_tried_again(bench, monkeypatch):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        monkeypatch.setenv("SHOP_DB", f"postgresql://a@127.0.0.1:{unheard.getsockname()[1]}/a")
        await bench.declare(add=OWNER | {"statement": ADD})
        error = await bench.refusal("add", item="mug")
    assert (error.code, error.retryable, error.maybe_applied) == ("unavailable", True, False)


async def test_a_password_that_breaks_its_url_is_not_quoted(bench, monkeypatch):
    monkeypatch.setenv("SHOP_DB", "postgresql://a:open/sesame@127.0.0.1/a")
    await bench.declare(add=OWNER | {"statement": ADD})
    message = (await bench.refusal("add", item="mug")).message
    assert "percent-encode" in message and "open" not in message


@pytest.mark.parametrize("screen", [{"mask": {"item": "true"}}, {"row_filter": "row.item == 'a'"}])
async def test_a_screen_that_the_query_could_rename_its_way_past_is_refused(bench, screen):
    bench.config = Config.model_validate({"tools": {"ask": FREE | screen}})  # as stored earlier
    error = await bench.refusal("ask", query="SELECT item AS other, 'a' AS item FROM orders")
    assert error.code == "invalid_config"
    with pytest.raises(ReachError, match="row-level security"):
        await bench.declare(ask=FREE | screen)
    await bench.declare(listed=OWNER | screen | {"statement": "TABLE orders"})
