"""An answer of 200 MB is refused without being held, and the calls beside it do not notice."""

import asyncio
import contextlib
import subprocess
import sys
import tracemalloc

import asyncpg
import pytest

from reach_contracts.config import Config
from tests.support import flood_server

SERVER = [sys.executable, flood_server.__file__]
PATIENT = {"effect": "read", "timeout": 120}
SQL = {"kind": "sql", "database": {"env": "DB"}, "timeout": 120}


@contextlib.contextmanager
def little_memory():
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < 60 << 20
    finally:
        tracemalloc.stop()


@pytest.fixture(scope="module")
def url():
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([*SERVER, "http"], **pipes) as server:
        yield f"http://127.0.0.1:{int(server.stdout.readline())}"
        server.kill()


@pytest.mark.parametrize(("rows", "size"), [(1000, 200_000), (1, 200_000_000)])
async def test_sql_read(bench, services, monkeypatch, rows, size):
    monkeypatch.setenv("DB", services.database_url)
    statement = "SELECT repeat('x', :size) AS text FROM generate_series(1, :rows)"
    await bench.declare(read=SQL | PATIENT | {"statement": statement})
    with little_memory():
        refusal, *others = await asyncio.gather(
            bench.refusal("read", rows=rows, size=size),
            *(bench.call("read", rows=1, size=1) for _ in range(20)),
        )
    assert (refusal.code, refusal.retryable) == ("too_large", False)
    assert others == [{"rows": [{"text": "x"}], "more": False}] * 20
    for _ in range(3):  # the cap is for a call, and not for a connection
        assert (await bench.call("read", rows=1, size=7_000_000))["rows"]


async def test_sql_write(bench, own_database, monkeypatch):
    monkeypatch.setenv("DB", database := await own_database())
    statement = "INSERT INTO t SELECT generate_series(1, :rows) RETURNING repeat('x', :size)"
    await bench.declare(write=SQL | {"statement": statement, "max_rows": 2})
    owner = await asyncpg.connect(database)
    await owner.execute("CREATE TABLE t (n int)")
    with little_memory():
        refusal = await bench.refusal("write", rows=2, size=20_000_000)
        cut = await bench.call("write", rows=500, size=200_000)
    assert (refusal.code, refusal.maybe_applied) == ("too_large", False)
    assert (len(cut["rows"]), cut["more"], cut["affected"]) == (2, True, 500)
    assert await owner.fetchval("SELECT count(*) FROM t") == 500
    await owner.close()


@pytest.mark.parametrize("way", ["id-first", "id-last", "json", "gzip", "sse"])
async def test_mcp(bench, url, way):
    server = {"command": [*SERVER, way]} if "id" in way else {"url": f"{url}/mcp/{way}"}
    known = {"tool": "pour", "description": "", "input_schema": {"type": "object"}}
    await bench.declare(pour={"kind": "mcp"} | PATIENT | known | server)
    assert len(await bench.call("pour", megabytes=7)) == 7 << 20
    with little_memory():
        refusal, *others = await asyncio.gather(
            bench.refusal("pour", megabytes=200),
            *(bench.call("pour", megabytes=0) for _ in range(3)),
        )
    assert (refusal.code, others) == ("too_large", [""] * 3)


@pytest.mark.parametrize("way", ["id-first", "json", "gzip", "sse", "sse-gzip"])
async def test_half_an_emoji_does_not_spoil_an_mcp_result(bench, url, way):
    server = {"command": [*SERVER, way]} if "id" in way else {"url": f"{url}/mcp/{way}"}
    known = {"tool": "pour", "description": "", "input_schema": {"type": "object"}}
    await bench.declare(pour={"kind": "mcp"} | PATIENT | known | server)
    ending = r"\ud83d\ude00" * 50_000 + r" \\ud83d \ud83d"  # over many chunks
    assert await bench.call("pour", megabytes=0, ending=ending) == "😀" * 50_000 + " \\ud83d \ufffd"


@pytest.mark.parametrize("way", ["json", "gzip"])
async def test_http_and_models(bench, url, way):
    api = {"kind": "http", "method": "POST", "url": f"{url}/{way}"} | PATIENT
    model = {"model": "m", "base_url": f"{url}/{way}"}
    bench.config = Config.model_validate({"tools": {"api": api}, "models": {"m": model}})
    for tool in ("api", "model.m"):
        await bench.connectors.warm_up(bench.config.tools[tool])
        with little_memory():
            refusal = await bench.refusal(tool, messages=[{"role": "user", "content": "Hi"}])
        assert refusal.code == "too_large"


async def test_files_and_commands(bench, tmp_path):
    with (tmp_path / "big").open("wb") as big:
        big.truncate(200 << 20)
    await bench.declare(
        read={"kind": "file", "root": ".", "operation": "read"},
        cat={"kind": "shell", "argv": ["cat", "big"], "output": "json"} | PATIENT,
    )
    with little_memory():
        refusals = [await bench.refusal("read", path="big"), await bench.refusal("cat")]
    assert [each.code for each in refusals] == ["too_large"] * 2
