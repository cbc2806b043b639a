"""What editors and shells are given, and the TOML that the manual shows."""

import json
import os
import subprocess
import sys
import tomllib

import jsonschema_rs
import pytest
from typer.testing import CliRunner

from reach_agents.evaluation.cases import Suite
from reach_agents.project import load_config
from reach_contracts.config import Config
from reach_contracts.config.editor_schema import editor_schema
from reach_coordinator.cli.commands import app
from reach_coordinator.testing import Scenario
from reach_fulfillment.connections.shipengine.settings import Settings as ShipEngineSettings
from reach_fulfillment.planning import Policy
from tests.docs.pages import ROOT, blocks_in

PROJECTS = [
    file
    for folder in ("agents", "coordinator", "examples", "tests")
    for name in ("reach.toml", "setup.toml")
    for file in sorted((ROOT / folder).rglob(name))
    if "connections" not in file.parts  # fragments, which are checked as they are merged
]


@pytest.fixture(scope="module")
def mistakes():
    validator = jsonschema_rs.validator_for(editor_schema())

    def check(written):
        as_json = json.loads(json.dumps(written, default=str))
        return [error.message for error in validator.iter_errors(as_json)]

    return check


@pytest.mark.parametrize("file", PROJECTS, ids=lambda file: file.parent.name)
def test_the_schema_accepts_every_template_and_example(mistakes, file):
    assert not mistakes(tomllib.loads(file.read_text()))


@pytest.mark.parametrize("block", blocks_in("toml"), ids=lambda block: block.where)
def test_toml_in_the_manual_is_valid(mistakes, block):
    written = tomllib.loads(block.text)
    if "steps" in written:
        Scenario.model_validate(written)
    elif "cases" in written:
        Suite.model_validate(written)
    elif written.keys() <= Policy.model_fields.keys():
        Policy.model_validate(written)
    elif "customs" in written:
        ShipEngineSettings.model_validate(written)
    else:
        assert not mistakes(written)


@pytest.mark.parametrize(
    "text",
    [
        'core = { lease = "1h 30m", lockout = 60, max_request_rate = 2.5 }',
        'limits.a = { rate = "200/s", tokens = "1_000 / 10 min", max_wait = "250MS" }',
        'tools.a = { kind = "http", method = "post", url = "http://a", parameters.b = "query" }',
        'tools.a = { kind = "python", run = "a:b", undo = "a", cost = 0, approval = "true" }',
        'agents.a = { since = 2030-01-31T09:00:00Z, may_call = ["*", { tool = "b*" }] }',
        'agents.a = { since = "7d", budget = { cost = "5.00", per = "1d" } }',
        'workflows.a = { start = "b", states.b = [], waits.b = "c.d" }',
        'connections.a.auth = { kind = "bearer", token.env = "A" }',
        'models.a = { base_url = "http://a/v1", model = "b" }',
        "routing.embedder = false",
    ],
)
def test_the_schema_and_the_core_accept_the_same_shorthands(mistakes, text):
    Config.model_validate(tomllib.loads(text))
    assert not mistakes(tomllib.loads(text))


@pytest.mark.parametrize(
    "text",
    [
        "agent.a = {}",
        "agents.a.may_cal = []",
        'agents.a.may_call = [{ tool = "*", wen = "true" }]',
        'core.lease = "soon"',
        'limits.a.rate = "200"',
        'tools.a = { kind = "python" }',
        'tools.a = { kind = "pyton", run = "a:b" }',
        'tools.a = { kind = "python", run = "a:b", url = "http://a" }',
        'connections.a.auth = { kind = "bearer", token = "the secret itself" }',
        'workflows.a = { start = "b" }',
    ],
)
def test_the_schema_and_the_core_refuse_the_same_mistakes(mistakes, text):
    with pytest.raises(ValueError):
        Config.model_validate(tomllib.loads(text))
    assert mistakes(tomllib.loads(text))


@pytest.mark.parametrize("template", ["fulfillment", "blank"])
def test_a_new_project_names_the_schema_that_the_command_prints(tmp_path, template):
    assert CliRunner().invoke(app, ["init", str(tmp_path), "--template", template]).exit_code == 0
    directive, path = (tmp_path / "reach.toml").read_text().splitlines()[0].split()
    assert directive == "#:schema"
    assert (tmp_path / path).read_text() == CliRunner().invoke(app, ["schema"]).stdout
    load_config(tmp_path)


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("reach t", {"tasks", "token", "tools"}),
        ("reach inbox re", {"reject", "replace", "resolve", "retry"}),
        ("reach submit --priority u", {"urgent"}),
        ("reach --ver", {"--version"}),
    ],
)
def test_the_shell_completes_commands_options_and_choices(typed, offered):
    asking = {
        "_REACH_COMPLETE": "complete_bash",
        "COMP_WORDS": typed,
        "COMP_CWORD": str(typed.count(" ")),
    }
    command = [sys.executable, "-X", "importtime", "-m", "reach_coordinator.cli"]
    done = subprocess.run(command, env=os.environ | asking, capture_output=True, text=True)
    assert set(done.stdout.split()) == offered
    if typed.count(" ") == 1:
        assert "reach_contracts" not in done.stderr
