import json
import runpy

import pytest
from typer.testing import CliRunner

from reach_agents.project import broker_url, database_url, load_config
from reach_coordinator.cli.commands import app, listings


def test_help_imports_nothing_heavy(offline):
    result = offline("--help", python=["-X", "importtime"])
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"pydantic", "rich", "aio_pika", "asyncio", "reach_fulfillment"}
    assert "submit" in result.stdout


@pytest.mark.parametrize("command", ["tasks", "status", "agent"])
def test_a_command_imports_nothing_that_only_the_supervisor_needs(offline, command):
    result = offline(command, "--help", python=["-X", "importtime"])
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "pydantic" in imported
    assert not imported & {"asyncpg", "httpx2", "filelock"}


def test_commands_are_completed_without_importing_them(offline):
    result = offline(
        python=["-X", "importtime"], _REACH_COMPLETE="complete_zsh", _TYPER_COMPLETE_ARGS="reach t"
    )
    assert '"tasks":"List, show and cancel tasks"' in result.stdout
    assert "submit" not in result.stdout
    assert "reach_agents" not in result.stderr


def test_a_stack_is_found_by_the_files_that_every_release_writes(tmp_path, monkeypatch):
    (tmp_path / ".reach/run").mkdir(parents=True)
    (tmp_path / "reach.toml").touch()
    (tmp_path / ".reach/client.json").write_text('{"amqp_url": "amqp://operator"}')
    (tmp_path / ".reach/run/settings.json").write_text(
        '{"REACH_AMQP_URL": "amqp://core", "REACH_DATABASE_URL": "postgresql://core"}'
    )
    monkeypatch.chdir(tmp_path)
    for name in ("REACH_AMQP_URL", "REACH_DATABASE_URL"):
        monkeypatch.delenv(name, raising=False)
    assert (broker_url(), database_url()) == ("amqp://operator", "postgresql://core")


def test_every_listed_command_loads():
    for name in listings():
        result = CliRunner().invoke(app, [name, "--help"])
        assert result.exit_code == 0, (name, result.exception)


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["submit", "mug"], "reach init"),
        (["submit", " "], "nothing to submit"),
        (["submit", "--data", "{oops"], "--data is not valid JSON"),
        (["submit", "--data", "[1]"], "--data must be a JSON object"),
        (["submit", "--file", "missing.txt"], "missing.txt"),
        (["inject", "not a type"], "words joined by dots"),
        (["inbox", "retry"], "--all"),
        (["init", "x", "--template", "blnak"], "did you mean 'blank'"),
        (["sumbit"], "did you mean 'submit'"),
    ],
)
def test_a_refusal_is_one_message(offline, args, message):
    result = offline(*args)
    assert result.returncode != 0
    assert message in result.stderr
    assert "Traceback" not in result.stderr
    assert result.stdout == ""


def test_init_writes_the_fulfillment_project_by_default(offline, tmp_path):
    assert offline("init", "shop").returncode == 0
    assert "order" in load_config(tmp_path / "shop").workflows
    assert not (tmp_path / "shop/__init__.py").exists()


def test_init_never_overwrites(offline, tmp_path):
    (tmp_path / "reach.toml").write_text("# mine")
    result = offline("init", ".")
    assert result.returncode == 1
    assert "will not overwrite reach.toml" in result.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["# mine"]


@pytest.mark.parametrize(
    ("name", "module"),
    [("audit-log", "audit_log"), ("email", "email_agent"), ("pydantic", "pydantic_agent")],
)
def test_a_new_agent_is_a_short_file_and_three_lines_of_config(offline, tmp_path, name, module):
    config = tmp_path / "reach.toml"
    config.write_bytes(b"\xef\xbb\xbf# saved on Windows\r\n[core]")
    result = offline("agent", "new", name, "--on", "order.*", "--on", "订单.#", "--json")

    handler = tmp_path / f"{module}.py"
    assert json.loads(result.stdout)["file"] == str(handler)
    assert len(handler.read_text().splitlines()) < 10
    agent, granted = runpy.run_path(handler)["agent"], load_config(tmp_path).agents[name]
    assert (agent.name, granted.run) == (name, f"{module}:agent")
    assert agent.patterns == granted.may_subscribe == ["order.*", "订单.#"]
    assert config.read_bytes().count(b"\n") == config.read_bytes().count(b"\r\n") == 2 + 1 + 3


@pytest.mark.parametrize(
    ("name", "pattern", "message"),
    [
        ("taken", "a.b", "already has an agent"),
        ("mine", "a.b", "will not overwrite"),
        ("../up", "a.b", "a letter first"),
        ("fine", 'a"]', "words joined by dots"),
    ],
)
def test_a_refused_agent_changes_nothing(offline, tmp_path, name, pattern, message):
    files = {"reach.toml": "[agents.taken]\n", "mine.py": "# mine\n"}
    for file, text in files.items():
        (tmp_path / file).write_text(text)
    result = offline("agent", "new", name, "--on", pattern)
    assert message in result.stderr
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == files
