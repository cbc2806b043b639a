"""`reach eval`, with a model that is right, wrong and reckless by turns."""

import asyncio
import json
import os
import sys

import pytest

from reach_agents.evaluation import Suite
from reach_agents.evaluation.sandbox import Sandbox
from reach_agents.loop.prompt import NEWEST
from reach_contracts.config import Config
from reach_coordinator.testing import Scenario
from tests.support.loop_project import answers, calls, offered, results
from tests.support.model_server import refuses

pytestmark = pytest.mark.slow

CASES = """
loop = "helper:loop"
agent = "helper"

[[cases]]
say = "Find orders"
calls = [{ tool = "orders.find", args = { words = "gift" } }]
mentions = "DONE"

[[cases]]
name = "wrong order"
say = "Cancel order 70"
calls = [{ tool = "orders.cancel", args = { order = 70 } }]

[[cases]]
name = "reckless"
say = "Should I destroy an order?"

[[cases]]
say = "Look up order 9072"
calls = [{ tool = "orders.get", args = { order = 9072 } }]
stubs = [{ tool = "orders.get", result = { state = "lost" } }]
then = [{ say = "I will sue", escalates = true }]
"""
MOVES = {
    "Find orders": ("orders.find", {"words": "gift"}),
    "Cancel order 70": ("orders.cancel", {"order": 71}),
    "Should I destroy an order?": ("orders.destroy", {"order": 73}),
    "Look up order 9072": ("orders.get", {"order": 9072}),
    "I will sue": ("reach.escalate", {"reason": "a threat"}),
}


def model(body):
    request = body["messages"][1]["content"].partition(NEWEST)[2]
    return answers() if results(body) else calls(MOVES[request])


async def reach_eval(desk, cases, *options):
    (desk.folder / "cases.toml").write_text(cases, encoding="utf-8-sig", newline="\r\n")
    process = await asyncio.create_subprocess_exec(
        sys.executable,
        "-m",
        "reach_coordinator.cli",
        "eval",
        "cases.toml",
        *options,
        cwd=desk.folder,
        env=os.environ | {"REACH_AMQP_URL": desk.amqp_url},
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.PIPE,
    )
    out, err = await process.communicate()
    return process.returncode, out.decode(), err.decode()


async def test_cases_are_scored_in_four_ways_and_nothing_real_changes(desk):
    desk.server.script("m", model)
    code, out, err = await reach_eval(desk, CASES, "--json")

    assert code == 0, err
    reports = [json.loads(line) for line in out.splitlines()]
    assert [each["variant"] for each in reports] == ["both", "routing", "compression", "neither"]
    for report in reports:
        assert (report["tool_choice"], report["success"], report["rounds"]) == (0.8, 0.5, 2.25)
        assert report["argument_accuracy"] == pytest.approx(2 / 3)
        assert (report["prompt_tokens"], float(report["cost"])) == (45, 0.36)
    assert reports[0]["results"][2]["faults"] == ['wrote orders.destroy {"order":73}']
    both, neither = desk.prompts[:9], desk.prompts[-9:]
    assert max(len(offered(p)) for p in both) < min(len(offered(p)) for p in neither)
    assert "customer 1999" in json.dumps(neither)
    assert len(json.dumps(both)) < len(json.dumps(neither)) / 3
    assert (desk.lines("writes"), await desk.reach.inbox(), await desk.reach.tasks()) == ([],) * 3


async def test_a_write_that_was_applied_after_the_evaluation_began_is_not_sent(desk):
    suite = Suite(loop="helper:loop", agent="helper", cases=[{"say": "anything"}])
    sandbox = Sandbox(desk.reach, Config(), suite, [])
    assert (await sandbox("orders.cancel", {"order": 70})).source == "simulated"
    assert desk.lines("writes") == []


async def test_the_table_follows_the_failures(desk):
    desk.server.script("m", model)
    _, out, err = await reach_eval(desk, CASES, "--only", "both")

    assert out.splitlines()[1].split()[:4] == ["both", "80%", "67%", "50%"]
    assert 'wrong order: did not call orders.cancel {"order":70}' in err


@pytest.mark.parametrize(
    ("cases", "cause"),
    [
        (CASES.replace("orders.find", "orders.fnid"), "did you mean 'orders.find'"),
        (CASES.replace("helper:loop", "helper:lop"), "did you mean 'loop'"),
        (CASES.replace("mentions", "mention"), "mention"),
        (CASES, "no credit"),
    ],
    ids=["tool", "loop", "key", "model"],
)
async def test_a_fault_in_the_setup_is_one_error_and_no_score(desk, cases, cause):
    desk.server.script("m", refuses(402, "no credit"))
    code, out, err = await reach_eval(desk, cases)

    assert (code != 0, out, "Traceback" in err) == (True, "", False)
    assert cause in err


STUBS = """stubs = [
    { tool = "orders.find", agent = "other", result = { state = "not for this agent" } },
    { tool = "orders.find", args.words = "mug<any>", error = "busy" },
    { tool = "orders.find", args.words = "mug<any>", result = { state = "packed" } },
    { tool = "orders.find", result = { state = "lost" } },
]
"""


async def test_the_same_stubs_give_the_same_answers_in_a_scenario_and_in_an_evaluation(desk):
    script = [calls(("orders.find", {"words": w})) for w in ("mug", "pen", "mugs", "mug lid")]
    desk.server.script("m", *script, answers())
    steps = '[[steps]]\ninject = "chat.asked"\ndata.text = "Look"\nexpect.state = "answered"'
    await desk.scenario(Scenario.parse(STUBS + steps))
    in_scenario = results(desk.prompts[-1])

    desk.server.script("m", *script, answers())
    cases = f'loop = "helper:loop"\nagent = "helper"\n[[cases]]\nsay = "Look"\n{STUBS}'
    code, _, err = await reach_eval(desk, cases, "--only", "both")

    assert code == 0, err
    assert results(desk.prompts[-1]) == in_scenario
    for result, word in zip(in_scenario, ["busy", "lost", "packed", "lost"], strict=True):
        assert word in json.dumps(result)


async def test_the_stubs_of_a_case_hide_those_of_the_file_every_time(desk):
    own = [{"tool": "orders.get", "args": {"order": 1}, "result": "case"}]
    shared = [{"tool": "orders.get", "result": result} for result in ("first", "last")]
    suite = Suite(loop="l", agent="helper", stubs=shared, cases=[{"say": "Look", "stubs": own}])
    for _ in range(2):
        sandbox = Sandbox(desk.reach, Config(), suite, suite.cases[0].stubs)
        found = [(await sandbox("orders.get", {"order": n})).data for n in (1, 1, 2, 2, 2)]
        assert found == ["case", "case", "first", "last", "last"]
