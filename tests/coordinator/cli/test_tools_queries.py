"""Typical queries are proposed, and reach the config only when a person accepts them."""

import asyncio
import json
import os
import sys
import tomllib
from subprocess import PIPE

import pytest

from reach_agents import ReachError
from reach_agents.project import load_config
from reach_coordinator.proposals.files import accept_proposals, write_proposals
from tests.support.loop_project import Helpdesk, answers, calls
from tests.support.model_server import ModelServer, refuses, says

TOOL = '[tools."a.b"]  # mine\nkind = "python"\nrun = "a:b"\n'


@pytest.fixture(scope="module")
async def desk(services, tmp_path_factory):
    folder = tmp_path_factory.mktemp("desk")
    async with ModelServer() as server, Helpdesk(services, folder, server) as desk:
        yield desk


async def tools(desk, *args):
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", "reach_coordinator.cli", "tools", *args),
        cwd=desk.folder,
        env=os.environ | {"REACH_AMQP_URL": desk.amqp_url},
        stderr=PIPE,
    )
    _, err = await process.communicate()
    return process.returncode, err.decode()


def read(desk, file):
    return tomllib.loads((desk.folder / file).read_text())


async def test_requests_whose_choice_succeeded_are_proposed_and_then_found(desk):
    music = calls(("misc.music", {}))
    for text in ("Spin a tune for ann@example.com, 07700 900123", "spin a TUNE for A-1055", "Yes"):
        await desk.ask(text, music, answers(), always=["misc.music"])
    await desk.ask("Look up the lost order", calls(("orders.get", {"order": 9001})), answers())
    giving_up = calls(("reach.escalate", {"reason": "lost"}))
    await desk.ask("What is on the radio today", music, giving_up, always=["misc.music"])
    before = read(desk, "reach.toml")

    assert (await tools(desk, "propose"))[0] == 0
    assert read(desk, "proposed-queries.toml") == {"misc.music": ["spin a TUNE for …"]}
    assert read(desk, "reach.toml") == before
    assert "exists" in (await tools(desk, "propose"))[1]

    assert "1 query for 1 tool added" in (await tools(desk, "accept"))[1]
    await desk.apply()
    [best] = await desk.reach.search_tools("a tune", agent="helper", top=1)
    assert best["name"] == "misc.music"
    assert "Nothing new" in (await tools(desk, "propose"))[1]


async def test_a_model_proposes_under_an_agents_name_and_what_was_paid_for_is_kept(desk):
    def model(body):
        if "refund" in body["messages"][1]["content"]:
            return refuses(402, "no credit")
        return says(json.dumps({"queries": ['Will it "rain"?\n', "will it rain", "冷吗", "Sun?"]}))

    desk.server.script("small", model)
    options = "--model", "small", "--as", "helper", "--count", "2", "--out", "ideas.toml"
    status, err = await tools(desk, "propose", "misc.weather", "refund", *options)

    assert (status, "1 of 2 tools got no proposals" in err) == (1, True)
    assert read(desk, "ideas.toml") == {"misc.weather": ['Will it "rain"?', "冷吗"]}
    assert {row.actor for row in await desk.reach.audit(subject="model.small")} == {"helper"}


@pytest.mark.parametrize(
    "routing",
    [
        "",
        "routing.top = 3\n",
        "[routing]\ntop = 3\n",
        '[routing]\ntypical_queries = { "a.b" = ["one"] }\n',
        'routing.top = 3\nrouting.typical_queries."a.b" = ["one"]\n',
    ],
)
def test_accepting_adds_to_what_is_there_and_keeps_comments(tmp_path, routing):
    (tmp_path / "reach.toml").write_text(routing + TOOL)
    for queries in ('["one"]', '["One!", "two"]'):
        (tmp_path / "p.toml").write_text(f'"a.b" = {queries}')
        accept_proposals(tmp_path / "p.toml", tmp_path)
    assert load_config(tmp_path).routing.typical_queries == {"a.b": ["one", "two"]}
    assert TOOL in (tmp_path / "reach.toml").read_text()


@pytest.mark.parametrize(
    ("text", "cause"), [('"a.c" = ["x"]', "did you mean 'a.b'"), ('"a.b" = "x"', "list")]
)
def test_a_bad_file_changes_nothing(tmp_path, text, cause):
    (tmp_path / "reach.toml").write_text(TOOL)
    (tmp_path / "p.toml").write_text(text)
    with pytest.raises(ReachError, match=cause):
        accept_proposals(tmp_path / "p.toml", tmp_path)
    assert (tmp_path / "reach.toml").read_text() == TOOL


@pytest.mark.parametrize("routing", ["", "[routing]\ntypical_queries = {}\n"])
@pytest.mark.parametrize(
    "odd",
    ["a.b", 'x" = []\n[agents.added]\n#', "x\\", "x'", "x\n", "x\x1b[0m", "x\x7f", "杯 #", "\x00"],
)
def test_a_servers_names_and_a_users_words_stay_text(tmp_path, routing, odd):
    (tmp_path / "reach.toml").write_text(f'{routing}[tools.s]\nkind = "mcp"\ncommand = ["s"]\n')
    before = tomllib.loads((tmp_path / "reach.toml").read_text())
    write_proposals(tmp_path / "p.toml", {f"s.{odd}": [f"find {odd}"]})
    accept_proposals(tmp_path / "p.toml", tmp_path)
    queries = {f"s.{odd}": [" ".join(f"find {odd}".split())]}
    after = tomllib.loads((tmp_path / "reach.toml").read_text())
    assert after == before | {"routing": {"typical_queries": queries}}
