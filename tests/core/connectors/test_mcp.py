import asyncio
import json
import socket
import sys
from pathlib import Path

import psutil
import pytest
from structlog.testing import capture_logs

from reach_contracts.errors import ReachError
from reach_coordinator.testing import eventually

pytestmark = pytest.mark.slow

COMMAND = [sys.executable, str(Path(__file__).parents[2] / "support/notes_server.py")]
NOTES = {"kind": "mcp", "command": COMMAND, "timeout": 30}


async def test_a_server_stands_for_its_tools_and_its_hints_are_not_believed(bench, monkeypatch):
    monkeypatch.setenv("HIDDEN", "from the core")
    entry = NOTES | {"env": {"GIVEN": "yes"}}
    tools = await bench.declare(
        notes=entry | {"overrides": {"get_*": {"effect": "read"}}},
        few=entry | {"only": ["add"]},
        jot=entry | {"tool": "add", "description": "Jot it down"},
    )
    assert {name: (tool.effect, tool.description) for name, tool in tools.items()} == {
        "notes.add": ("write", "Add a note."),
        "notes.get_environment": ("read", "Show the environment."),
        "few.add": ("write", "Add a note."),
        "jot": ("write", "Jot it down"),
    }
    assert tools["jot"].input_schema["required"] == ["text"]
    assert await bench.call("jot", text="a") == await bench.call("notes.add", text="b")
    assert (await bench.call("notes.get_environment")).keys() == {"PATH", "LANG", "GIVEN"}
    error = await bench.refusal("jot", text="")
    assert error.maybe_applied and "the note is empty" in error.message
    with pytest.raises(ReachError, match="no tool 'ad'; did you mean 'add'"):
        await bench.declare(notes=entry | {"only": ["ad"]})


async def test_only_a_death_during_a_write_leaves_it_in_doubt(bench, tmp_path):
    await bench.declare(notes=NOTES)
    pid = (await bench.call("notes.add", text="first"))["pid"]
    psutil.Process(pid).kill()
    await eventually(lambda: not psutil.pid_exists(pid))
    await bench.call("notes.add", text="second")
    error = await bench.refusal("notes.add", text="crash")
    assert (error.code, error.maybe_applied) == ("unavailable", True)
    await bench.call("notes.add", text="third")
    assert (tmp_path / "notes").read_text().split() == ["first", "second", "crash", "third"]


async def test_a_call_that_gives_up_on_a_slow_start_was_never_sent(bench, tmp_path):
    (tmp_path / "hold").touch()
    known = NOTES | {"tool": "add", "description": "", "input_schema": {"type": "object"}}
    await bench.declare(hasty=known | {"timeout": 0.3}, patient=known)
    with pytest.raises(TimeoutError):
        await bench.call("hasty", text="lost")
    assert not bench.last.sent
    (tmp_path / "hold").unlink()
    await bench.call("patient", text="kept")
    assert (tmp_path / "notes").read_text() == "kept\n"


@pytest.mark.parametrize(
    ("command", "cause"),
    [(["./absent"], "no program"), (["false"], "core's log"), (["sleep", "60"], "start_timeout")],
)
async def test_a_server_that_does_not_start_is_explained(bench, command, cause):
    before = set(psutil.Process().children())
    with pytest.raises(ReachError, match=cause):
        await bench.declare(notes=NOTES | {"command": command, "start_timeout": 1})
    await eventually(lambda: set(psutil.Process().children()) <= before, within=5)


async def test_a_server_that_hangs_does_not_hold_up_an_apply(bench):
    notes = NOTES | {"start_timeout": 4}
    await bench.declare(notes=notes)
    server = psutil.Process((await bench.call("notes.add", text="a"))["pid"])
    server.suspend()
    try:
        with pytest.raises(ReachError, match="did not end within 4 s"):
            await asyncio.wait_for(bench.declare(notes=notes), 30)
    finally:
        server.resume()


async def test_a_server_that_stays_silent_is_replaced(bench, monkeypatch):
    await bench.declare(notes=NOTES, hasty=NOTES | {"tool": "add", "timeout": 0.2})
    hung = psutil.Process((await bench.call("notes.add", text="a"))["pid"])
    hung.suspend()
    for patience in (30, 0.1):
        monkeypatch.setattr("reach_core.connectors.mcp_servers._HANG_SECONDS", patience)
        assert hung.is_running()
        with pytest.raises(TimeoutError):
            await bench.call("hasty", text="unsent")
        assert not bench.last.sent
    assert (await bench.call("notes.add", text="b"))["pid"] != hung.pid
    await eventually(lambda: not hung.is_running() or hung.status() == psutil.STATUS_ZOMBIE)


async def test_a_server_over_http_gets_its_connections_credentials(bench, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url, descriptor = f"http://127.0.0.1:{listener.getsockname()[1]}", listener.fileno()
        server = await asyncio.create_subprocess_exec(
            *COMMAND, str(descriptor), pass_fds=[descriptor]
        )
    connections = {"c": {"base_url": url, "auth": {"kind": "bearer", "token": {"env": "TOKEN"}}}}
    notes = {"kind": "mcp", "connection": "c", "url": "/mcp"}
    try:
        # A server on loopback is reached directly: this proxy would fail its TLS handshake.
        monkeypatch.setenv("http_proxy", url.replace("http:", "https:"))
        monkeypatch.setenv("no_proxy", "")
        monkeypatch.setenv("TOKEN", "not-the-token")
        with pytest.raises(ReachError, match="401"):
            await bench.declare(connections, notes=notes)
        monkeypatch.setenv("TOKEN", "open-sesame")
        await bench.declare(connections, notes=notes)
        assert await bench.call("notes.add", text="a") == {"pid": server.pid}
    finally:
        server.kill()
        await server.wait()
    error = await bench.refusal("notes.add", text="b")
    assert (error.code, error.retryable, error.maybe_applied) == ("unavailable", True, False)


async def test_a_third_party_server_works_through_the_core_until_it_is_removed(start):
    stack = await start(
        {
            "reach.toml": f"""
            [agents.clerk]
            may_call = ["time.convert_time"]

            [tools.time]
            kind = "mcp"
            command = [{json.dumps(sys.executable)}, "-m", "mcp_server_time"]
            effect = "read"
            timeout = "30s"
            """
        }
    )
    args = {"source_timezone": "UTC", "time": "09:00", "target_timezone": "Asia/Tokyo"}
    result = await stack.reach.call("time.convert_time", args, agent="clerk")
    assert "T18:00:00+09:00" in result.data["target"]["datetime"]
    with pytest.raises(ReachError, match="may not call"):
        await stack.reach.call("time.get_current_time", {"timezone": "UTC"}, agent="clerk")
    core = psutil.Process(stack.running("core")[0].pid)
    assert core.children()
    stack.write({"reach.toml": "[agents.clerk]"})
    await stack.apply()
    await eventually(lambda: not core.children())


async def test_what_a_server_prints_is_logged_without_its_secrets(bench, monkeypatch, capfd):
    monkeypatch.setenv("NOTES_KEY", "first-half\nsecond-half")
    script = 'printf "key %.14s" "$KEY"; sleep 0.1; printf "%s\\nlast words" "${KEY#*sec}"'
    entry = {"command": ["sh", "-c", f"({script}) >&2"], "env": {"KEY": {"env": "NOTES_KEY"}}}
    with capture_logs() as logs:
        with pytest.raises(ReachError, match="core's log"):
            await bench.declare(notes=NOTES | entry)
        await eventually(lambda: "last words" in str(logs), within=5)
    assert [each["line"] for each in logs if "line" in each] == ["key [secret]", "last words"]
    assert "half" not in capfd.readouterr().err
