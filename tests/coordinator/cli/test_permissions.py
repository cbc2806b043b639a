import asyncio
import json
import os
import sys
from subprocess import PIPE

import pytest

from reach_coordinator.testing import Stack

AGENTS = """
[agents.clerk]
may_call = ["crm.*", { tool = "refund", when = "args.amount < 50" }]

[agents.boss]
may_call = ["refund", { tool = "ref*", when = "args.amount < 500" }]
"""
TOOL = '[tools."{}"]\nkind = "shell"\nargv = ["true"]\n'.format


@pytest.fixture(scope="module")
async def permissions(services, tmp_path_factory):
    config = AGENTS + "".join(map(TOOL, ["refund", "unused", *(f"crm.t{n}" for n in range(300))]))
    async with Stack(services, tmp_path_factory.mktemp("matrix"), {"reach.toml": config}) as stack:

        async def run(*args, columns=100):
            command = [sys.executable, "-m", "reach_coordinator.cli", "permissions", *args]
            process = await asyncio.create_subprocess_exec(
                *command,
                env=os.environ | {"REACH_AMQP_URL": stack.amqp_url, "COLUMNS": str(columns)},
                stdout=PIPE,
            )
            return [
                " ".join(line.split())
                for line in (await process.communicate())[0].decode().splitlines()
            ]

        yield run


async def test_json_has_a_line_for_each_tool_with_its_conditions(permissions):
    agents = {row["tool"]: row["agents"] for row in map(json.loads, await permissions("--json"))}
    assert len(agents) == 302
    assert agents["refund"] == {"clerk": ["args.amount < 50"], "boss": True}
    assert agents["unused"] == {}


async def test_hundreds_of_tools_fit_on_a_screen(permissions):
    assert await permissions() == [
        "TOOL EFFECT CLERK BOSS",
        "crm.… (300 tools) write yes -",
        "refund write if [1] yes",
        "unused write - -",
        "[1] args.amount < 50",
    ]
    assert len(await permissions("crm.*")) == 301


async def test_agents_that_do_not_fit_side_by_side_are_listed(permissions):
    assert (await permissions("refund", columns=30))[1] == "refund write clerk if [1], boss"
