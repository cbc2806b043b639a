"""The `reach` command, as a process, against a real core and real agents."""

import asyncio
import contextlib
import json
import os
import signal
import sys
from subprocess import PIPE
from types import SimpleNamespace

import pytest

from reach_coordinator.testing import Stack, eventually

pytestmark = pytest.mark.slow

CONFIG = """
[workflows.job]
default = true
start = "new"
states = { new = ["done"], done = [] }
input_schema = { type = "object", properties = { text = { type = "string" } } }

[workflows.stuck]
start = "new"
states = { new = ["done"], done = [] }

[workflows.idle]
start = "new"
states = { new = ["done"], done = [] }

[agents.worker]
run = "agents:worker"
attempts = 2
backoff = "10ms"
may_subscribe = ["job.new", "ping"]
may_emit = ["pong"]
may_enter = ["job.done"]
may_call = ["send"]

[agents.absent]
run = "agents:absent"
may_subscribe = ["stuck.new"]
may_enter = ["stuck.done"]

[tools.send]
kind = "python"
run = "tools:send"
"""
AGENTS = """
import os
from reach_agents import Agent

worker, absent = Agent("worker"), Agent("absent")

@worker.on("job.new")
async def work(event, ctx):
    if (needed := event.data.get("needs")) and not os.path.exists(needed):
        raise KeyError(needed)
    await ctx.call("send", {"to": event.data.get("text", "")})
    ctx.transition("done", {"sent": True})

@worker.on("ping")
async def answer(event, ctx):
    ctx.emit("pong", event.data)

@absent.on("stuck.new")
async def never(event, ctx):
    ctx.transition("done")
"""
TOOLS = """
def send(to: str) -> dict:
    "Send a letter."
    with open("sent", "a") as sent:
        print(ascii(to), file=sent)
    return {"to": to}
"""


@pytest.fixture(scope="module")
async def stack(services, tmp_path_factory):
    files = {"reach.toml": CONFIG, "agents.py": AGENTS, "tools.py": TOOLS}
    async with Stack(services, tmp_path_factory.mktemp("cli"), files) as running:
        await running.kill("absent", signal.SIGTERM)
        yield running


@contextlib.asynccontextmanager
async def started(stack, *args):
    command = [sys.executable, "-P", "-m", "reach_coordinator.cli", *args]
    process = await asyncio.create_subprocess_exec(
        *command,
        cwd=stack.folder,
        env=os.environ | {"REACH_AMQP_URL": stack.amqp_url},
        stdin=PIPE,
        stdout=PIPE,
        stderr=PIPE,
    )
    try:
        yield process
    finally:
        if process.returncode is None:
            process.kill()
            await process.wait()


async def reach(stack, *args, stdin="", status=0):
    async with started(stack, *args) as process:
        out, err = (text.decode() for text in await process.communicate(stdin.encode()))
    assert process.returncode == status, err
    assert "Traceback" not in err
    rows = [json.loads(line) for line in out.splitlines()] if "--json" in args else None
    return SimpleNamespace(out=out, err=err, rows=rows)


async def test_a_submitted_task_runs_to_its_end_and_shows_its_story(stack):
    options = ["--data", '{"n": 1}', "--key", "k1", "--priority", "URGENT", "--user", "ann"]
    [task] = (await reach(stack, "submit", "两个\x1b[2J", *options, "--wait", "--json")).rows
    assert task["data"] == {"text": "两个\x1b[2J", "n": 1, "sent": True}
    assert (task["state"], task["priority"], task["user"]["id"]) == ("done", "urgent", "ann")

    [detail] = (await reach(stack, "tasks", "show", task["id"], "--json")).rows
    assert [(m["from"], m["to"]) for m in detail["history"]] == [(None, "new"), ("new", "done")]
    story = (await reach(stack, "tasks", "show", task["id"])).out
    assert story.index("→ new") < story.index("write send") < story.index("→ done")
    assert r"两个\u001b[2J" in story
    assert (await reach(stack, "tasks", "list", "--key", "k1", "--json")).rows == [task]
    assert (await reach(stack, "tasks", "show", "k1", "--json")).rows == [detail]


async def test_a_long_timeline_starts_with_its_end_and_says_how_to_get_the_rest(stack):
    task = await stack.run("job")
    newest = await reach(stack, "tasks", "show", task.id, "--limit", "1")
    assert "→ done" in newest.out and "→ new" not in newest.out
    rest = await reach(stack, "tasks", "show", task.id, *newest.err.split()[-2:])
    assert "→ new" in rest.out and "write send" in rest.out and "→ done" not in rest.out
    assert rest.err == ""


async def test_a_key_that_looks_like_an_id_finds_its_task(stack):
    task = await stack.reach.submit("idle", {}, key="ab" * 16)
    assert task.id in (await reach(stack, "tasks", "show", task.key)).out


async def test_a_file_run_twice_adds_nothing_and_twin_lines_are_two_tasks(stack):
    lines = ["twin", "twin", *(f"line {n}" for n in range(1200))]
    command = ["submit", "--file", "-", "--json", "--wait"]
    first = await reach(stack, *command, stdin="\n".join(lines))
    again = await reach(stack, *command, stdin="\ufeff" + "\r\n".join(lines))
    assert [task["data"]["text"] for task in first.rows] == lines
    assert {task["state"] for task in first.rows} == {"done"}
    assert again.rows == first.rows
    assert "Submitted 0; 1,202 had been" in again.err
    assert stack.lines("sent").count("'twin'") == 2


@pytest.mark.parametrize("bad", ['{"text": ', '{"text": 5}'])
async def test_a_file_with_a_bad_line_submits_nothing(stack, bad):
    newest = await stack.reach.tasks(limit=1)
    result = await reach(stack, "submit", "-f", "-", stdin=f'{{"text": "a"}}\n\n{bad}', status=1)
    assert "line 3" in result.err
    assert await stack.reach.tasks(limit=1) == newest


async def test_waiting_names_an_agent_with_no_replica_and_the_task_can_be_cancelled(stack):
    command = ["submit", "x", "--workflow", "stuck", "--key", "s1", "--timeout", "2s"]
    result = await reach(stack, *command, status=1)
    assert result.err.count("'absent', which has no live replica") == 1
    [task] = await stack.reach.tasks(key="s1")
    assert task.id in result.err
    [cancelled] = (await reach(stack, "tasks", "cancel", task.id, "--json")).rows
    assert cancelled["state"] == "cancelled"


async def test_an_injected_state_shows_what_agents_did_and_sends_nothing(stack):
    result = await reach(stack, "inject", "job.new", "--data", '{"text": "dry"}', "--wait")
    assert "simulated" in result.out
    assert "→ done" in result.out
    assert "'dry'" not in stack.lines("sent")


async def test_a_file_of_events_is_injected_in_order(stack):
    events = '{"type": "ping", "data": {"n": 1}}\n{"type": "job.new"}'
    ping, job = (await reach(stack, "inject", "-f", "-", "--wait", "--json", stdin=events)).rows
    assert [(e["type"], e["data"]) for e in ping["events"]][-1] == ("pong", {"n": 1})
    assert (job["state"], job["test"]) == ("done", True)


async def test_an_event_that_nobody_listens_to_is_refused_as_a_test_and_logged_if_real(stack):
    complaint = "nobody listens to 'pign'; did you mean 'ping'?"
    assert complaint in (await reach(stack, "inject", "pign", status=1)).err
    published = await reach(stack, "publish", "pign")
    assert "delivered" in published.out
    assert complaint in published.err
    assert (await reach(stack, "publish", "ping")).err == ""


async def test_a_real_task_takes_an_event_only_live_and_only_the_response_is_shown(stack):
    task = await stack.run("idle")
    assert "--live" in (await reach(stack, "inject", "ping", "--task", task.id, status=1)).err
    result = await reach(stack, "inject", "ping", "--task", task.id, "--live", "--wait")
    assert "event pong" in result.out
    assert "→ new" not in result.out


async def test_a_watch_streams_stops_quietly_and_resumes_after_a_position(stack):
    async with started(stack, "watch", "--json") as watching:
        assert b"Watching" in await watching.stderr.readline()
        task = await stack.run("job")
        seen = json.loads(await watching.stdout.readline())
        watching.send_signal(signal.SIGINT)
        assert (await watching.communicate())[1] == b""
    assert (watching.returncode, seen["task_id"], seen["to"]) == (130, task.id, "new")

    async with started(stack, "watch", "--since", str(seen["position"])) as resumed:
        line = (await resumed.stdout.readline()).decode()
    assert f"{task.id}  job: new → done  by worker" in line


async def test_dead_steps_are_shown_and_retried_together(stack):
    tasks = [await stack.run("job", {"needs": "mended"}) for _ in range(2)]
    items = (await reach(stack, "inbox", "list", "--kind", "dead_step", "--json")).rows
    assert [item["task_id"] for item in items] == [task.id for task in tasks]
    shown = (await reach(stack, "inbox", "show", items[0]["id"])).out
    assert "KeyError: 'mended'" in shown
    assert f"reach inbox retry {items[0]['id']}" in shown
    await reach(stack, "inbox", "approve", items[0]["id"], status=1)

    stack.write({"mended": ""})
    retried = await reach(stack, "inbox", "retry", "--all", "--kind", "dead_step", "--json")
    assert {item["id"] for item in retried.rows} == {item["id"] for item in items}
    assert [(await stack.reach.wait(task.id)).state for task in tasks] == ["done", "done"]


async def test_a_stalled_task_is_resolved_with_an_answer(stack):
    task = await stack.run("idle")
    [item] = await eventually(lambda: stack.reach.inbox(task_id=task.id))
    await reach(stack, "inbox", "resolve", item.id, "--data", '{"state": "done"}')
    assert (await stack.reach.task(task.id)).state == "done"


async def test_tools_are_listed_and_called_with_an_agents_grants(stack):
    [tool] = (await reach(stack, "tools", "list", "--json")).rows
    assert (tool["name"], tool["effect"], tool["agents"]) == ("send", "write", ["worker"])
    assert "Send a letter." in (await reach(stack, "tools", "show", "send")).out
    call = ["tools", "call", "send", "--args", '{"to": "bo"}', "--json", "--as"]
    assert "may not call" in (await reach(stack, *call, "absent", status=1)).err
    assert (await reach(stack, *call, "worker")).rows[0]["data"] == {"to": "bo"}
    assert stack.lines("sent").count("'bo'") == 1


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["submit", "x", "--workflow", "jbo"], "'job'"),
        (["tasks", "show", "nonesuch"], "nonesuch"),
        (["watch", "--task", "nonesuch"], "nonesuch"),
        (["watch", "--state", "dnoe"], "did you mean 'done'"),
        (["watch", "--since", "1700000000"], "past the log's last position"),
        (["inbox", "retry", "one", "two"], "2 of 2 were not retried"),
        (["tools", "show", "snd"], "did you mean 'send'"),
    ],
)
async def test_an_unknown_name_is_refused(stack, args, message):
    assert message in (await reach(stack, *args, status=1)).err
