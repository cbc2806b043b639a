"""Editing a handler's file or the config while tasks wait, through the `reach` command."""

import json

import pytest

from tests.coordinator.local.test_stack import Project, until

pytestmark = pytest.mark.slow

CONFIG = """
[workflows.job]
start = "new"
states = { new = ["done"], done = [] }

[agents.worker]
run = "worker:agent"
may_subscribe = ["job.*"]
may_enter = ["job.done"]
may_call = ["*"]

[agents.other]
command = ["sleep", "600"]
""" + "".join(
    f'[tools.{name}]\nkind = "python"\nrun = "world:{name}"\n{policy}\n'
    for name, policy in {
        "post": "",
        "failover": 'approval = true\nundo = { tool = "failback" }',
        "failback": "approval = true",
        "banner": 'undo = { tool = "clear" }',
        "silence": 'undo = { tool = "unsilence" }',
        "clear": "",
        "unsilence": "",
    }.items()
)
WORLD = """
import time

def tool(name, seconds=0):
    def act(text: str = "") -> str:
        time.sleep(seconds)
        with open("world", "a") as file:
            print(f"{name} {text}".strip(), file=file)
        return text
    return act

post, failover, failback = tool("post"), tool("failover"), tool("failback")
banner, silence = tool("banner"), tool("silence")
clear, unsilence = tool("clear", 0.5), tool("unsilence", 0.5)
"""
WORKER = """
from reach_agents import Agent

agent = Agent("worker")

@agent.on("job.new", "job.open")
async def work(event, ctx):
    if event.data["text"] == "outage":
        await ctx.call("post", {"text": "We are investigating"})
        await ctx.call("failover")
    else:
        await ctx.call("banner", {"text": "v1"})
        await ctx.call("silence")
    await ctx.ask("Is it over?")
    ctx.transition("done")
"""


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("deploys"))
    for name, text in {"reach.toml": CONFIG, "world.py": WORLD, "worker.py": WORKER}.items():
        project.write(name, text)
    project.run("up", "--detach")
    yield project
    project.run("down")


@pytest.fixture
def project(shared):
    shared.write("world", "")
    if (shared.folder / "worker.py").read_text() != WORKER:
        shared.write("worker.py", WORKER)
        shared.run("restart", "worker")
    return shared


def item(project, task, kind):
    listing = ("inbox", "list", "--task", task, "--kind", kind, "--json")
    return json.loads(until(lambda: project.run(*listing)))["id"]


def world_at_the_end(project, task):
    until(lambda: project.json("tasks", "show", task)["state"] == "done")
    return (project.folder / "world").read_text().splitlines()


def test_a_reworded_post_stops_a_restart_and_if_forced_never_fails_back(project):
    task = project.json("submit", "outage")["id"]
    project.run("inbox", "approve", item(project, task, "approval"))
    question = item(project, task, "question")
    project.run("restart", "worker")

    project.write("worker.py", WORKER.replace("investigating", "investigating."))
    running = project.pids("worker")
    out, err = (restart := project.spawn("restart", "worker")).communicate()
    assert (restart.returncode, project.pids("worker")) == (1, running)
    assert "1 step of job.new would conflict" in out and task in out and 'text: added "."' in out
    assert "--force" in err

    project.run("restart", "worker", "--force")
    project.run("inbox", "resolve", question, "yes")
    shown = project.run("inbox", "show", conflict := item(project, task, "conflict"))
    assert '- "We are investigating"\n    + "We are investigating."' in shown
    assert "inbox replace" not in shown
    assert "takes: resolve" in project.refusal("inbox", "replace", conflict)
    project.run("inbox", "resolve", conflict)
    assert world_at_the_end(project, task) == ["post We are investigating", "failover"]


def test_a_replaced_banner_is_cleared_before_the_new_one_is_set(project):
    task = project.json("submit", "banner")["id"]
    question = item(project, task, "question")
    project.write("worker.py", WORKER.replace("v1", "v2"))
    assert "Not known to fit this code: 1" in project.refusal("agent", "check", "worker")

    project.run("restart", "worker", "--force")
    project.run("inbox", "resolve", question, "yes")
    project.run("inbox", "replace", item(project, task, "conflict"), "--alike")
    assert world_at_the_end(project, task) == ["banner v1", "silence", "clear v1", "banner v2"]


def test_a_command_cannot_be_checked_and_its_restart_says_so(project):
    assert "only an agent with a `run`" in project.refusal("agent", "check", "other")
    _, err = (restart := project.spawn("restart", "other")).communicate()
    assert restart.returncode == 0 and "not checked" in err


def test_apply_sets_its_warnings_apart(project):
    task = project.json("submit", "outage")["id"]
    item(project, task, "approval")
    project.write("reach.toml", CONFIG.replace('may_call = ["*"]', 'may_call = ["post"]'))
    out, err = project.spawn("apply", "--dry-run").communicate()
    project.write("reach.toml", CONFIG)
    project.run("tasks", "cancel", task)
    assert out == "change agents.worker: may_call\n"
    assert "warning: 1 waiting calls of worker to failover will fail" in err


def test_apply_and_up_rename_a_state_without_entering_it_again(project):
    task = project.json("submit", "banner")["id"]
    item(project, task, "question")
    for command, old, new in (("apply", "new", "open"), ("up", "open", "new")):
        renamed = CONFIG.replace('"new"', f'"{new}"').replace("{ new", f"{{ {new}")
        project.write("reach.toml", renamed)
        assert "--rename" in project.refusal(command)
        project.run(command, "--rename", f"job.{old}={new}")
        until(lambda new=new: project.json("tasks", "show", task)["state"] == new)
    project.run("inbox", "resolve", item(project, task, "question"), "yes")
    assert world_at_the_end(project, task) == ["banner v1", "silence"]
