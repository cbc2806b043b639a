"""`reach agent check` foretells what the core does with an edited handler, and has no effect."""

import asyncio
import json
import os
import sys
import textwrap

import pytest

from reach_coordinator.local.checker import check_steps
from tests.support.scripted import http_tool

pytestmark = pytest.mark.slow

HANDLER = """
import asyncio, os, time
from reach_agents import Agent, Client

agent = Agent("worker")

@agent.on("job.new")
async def run(event, ctx):
    ref = {{"ref": ctx.task.id}}
    async def post(text, **options):
        return await ctx.call("post", ref | {{"text": text}}, **options)
    match event.data["case"]:
{cases}
    ctx.transition("done")
"""
OVER = 'await ctx.ask("Over?")'
A, B, SILENCE = 'await post("a")', 'await post("b")', 'await ctx.call("silence", ref)'
WHICH = 'await post(await ctx.ask("Which?"))'
SLOW = 'async def slow(): await asyncio.sleep(0.1); await post("a")'
NAP, NOTE = "await ctx.sleep(0)", 'await ctx.wait_for("note.sent", timeout=0)'
CHILD = 'await ctx.delegate("chore", {"n": 1})'

# Each is the handler before and after the edit, and what the check finds.
EDITS = {
    "unchanged": ([A, SILENCE, OVER], [A, SILENCE, OVER], None),
    "reworded": ([A, SILENCE, OVER], [B, SILENCE, OVER], "conflict"),
    "write added before": ([A, OVER], [SILENCE, A, OVER], "conflict"),
    "write added after": ([A, OVER], [A, SILENCE, OVER], None),
    "write repeated": ([A, OVER], [A, A, OVER], None),
    "write removed": ([A, SILENCE, OVER], [A, OVER], "dropped"),
    "open question removed": ([A, OVER], [A], "dropped"),
    "swapped": ([A, SILENCE, OVER], [SILENCE, A, OVER], None),
    "named": (['await post("a", name="n")', OVER], ['await post("b", name="n")', OVER], None),
    "given a name": ([A, SILENCE, OVER], ['await post("a", name="n")', SILENCE, OVER], None),
    "named and reworded": ([A, OVER], ['await post("b", name="n")', OVER], "conflict"),
    "named, with defaults": (
        ['await ctx.call("dated", ref)', OVER],
        ['await ctx.call("dated", ref, name="n")', OVER],
        None,
    ),
    "keyed": (['await post("a", key="k")', OVER], ['await post("b", key="k")', OVER], None),
    "tool renamed": (
        ['await ctx.call("old", ref)', OVER],
        ['await ctx.call("new", ref)', OVER],
        None,
    ),
    "patched": ([A, OVER], [f'if await ctx.patched("p"): {SILENCE}', A, OVER], None),
    "patched before": (
        [f'if await ctx.patched("p"): {SILENCE}', A, OVER],
        [f'if await ctx.patched("p"): {SILENCE}', A, OVER],
        None,
    ),
    "concurrent": (
        [A, OVER],
        [SLOW, 'await asyncio.gather(ctx.call("silence", ref), slow())', OVER],
        None,
    ),
    "open question reworded": ([A, OVER], [A, 'await ctx.ask("Over??")'], "asked_again"),
    "question under a write": ([WHICH, OVER], [WHICH.replace("?", "??"), OVER], "conflict"),
    "write awaiting approval": (
        ['await ctx.call("failover", ref | {"to": 1})'],
        ['await ctx.call("failover", ref | {"to": 2})'],
        "conflict",
    ),
    "waits": ([NAP, CHILD, NOTE, A, OVER], [NAP, CHILD, NOTE.replace("0", "9"), A, OVER], None),
    "another child": ([CHILD, OVER], [CHILD.replace("1", "2"), OVER], "conflict"),
    "sleep under a write": ([NAP, A, OVER], [NAP.replace("0", "9"), A, OVER], "conflict"),
    "raises": ([A, OVER], [A, "raise ValueError('no')"], "raises"),
    "unknown tool": ([A, OVER], ['await ctx.call("psot", ref)', OVER], "raises"),
    "read added": ([A, OVER], ['await ctx.call("find", ref)', A, OVER], "unchecked"),
}
SCENARIO = """
stubs = [{ tool = "post", result = "stubbed" }]

[[steps]]
inject = "job.new"
data = { case = "one" }
expect = { state = "done", calls = [{ tool = "post" }] }
"""
IN_THE_INBOX = {"conflict": ["conflict"], "asked_again": ["question"], "raises": ["dead_step"]}


def handler(bodies):
    cases = "".join(
        f"case {name!r}:\n" + textwrap.indent("\n".join(lines), "    ") + "\n"
        for name, lines in bodies.items()
    )
    return HANDLER.format(cases=textwrap.indent(cases, " " * 8))


def config(url):
    tools = dict.fromkeys(("post", "silence", "old"), "") | {
        "find": 'effect = "read"',
        "failover": "approval = true",
        "dated": 'defaults = { day = "dates.today" }',
    }
    grants = 'may_call = ["*"]\nmay_spawn = ["chore"]\n'
    chore = '[workflows.chore]\nstart = "done"\nstates = { done = [] }\n'
    return grants + chore + "".join(http_tool(n, url, policy) for n, policy in tools.items())


@pytest.fixture(autouse=True)
async def no_steps_are_left(stack):
    yield
    for row in await stack.sql("SELECT DISTINCT task_id FROM steps"):
        await stack.reach.cancel(row["task_id"])


async def deploy(stack, code):
    await stack.kill("worker", 15)
    stack.write({"scripted_agent.py": code})
    await stack.start_agent("worker")


async def check(stack, patience=30):
    agent = stack.config.agents["worker"]
    return (await check_steps(stack.reach, stack.folder, "worker", agent, patience))[1]


async def reach(stack, *arguments):
    process = await asyncio.create_subprocess_exec(
        *[sys.executable, "-Pm", "reach_coordinator.cli", *arguments],
        cwd=stack.folder,
        env=os.environ | {"REACH_AMQP_URL": stack.amqp_url, "SECRET": "kept"},
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.PIPE,
    )
    out, err = await process.communicate()
    return process.returncode, out.decode(), err.decode()


async def go_on(stack, task):
    [item] = await stack.items(task)
    await stack.reach.decide(
        item.id, *(["resolve", "a"] if item.kind == "question" else ["approve"])
    )
    await stack.result(task)


async def everything(stack):
    tables = ("tasks", "steps", "calls", "open_calls", "inbox", "events")
    return [sorted(await stack.sql(f"SELECT t::text FROM {table} t")) for table in tables]


async def test_the_check_agrees_with_the_core_on_each_kind_of_edit(stack, receiver):
    await deploy(stack, handler({name: edit[0] for name, edit in EDITS.items()}))
    runs = (stack.run("job", {"case": name}) for name in EDITS)
    tasks = dict(zip(EDITS, await asyncio.gather(*runs), strict=True))
    await go_on(stack, tasks["question under a write"])
    assert await check(stack) == []

    toml = (stack.folder / "reach.toml").read_text()
    stack.write({"reach.toml": toml.replace('[tools."old"]', '[tools."new"]\naliases = ["old"]')})
    await stack.apply()
    edited = handler({name: edit[1] for name, edit in EDITS.items()})
    stack.write({"scripted_agent.py": edited})
    before = await everything(stack), len(receiver.hits)
    found = {each.task_id: each.kind for each in await check(stack)}
    assert (await everything(stack), len(receiver.hits)) == before
    assert {n: found.get(t.id) for n, t in tasks.items()} == {n: e[2] for n, e in EDITS.items()}

    await deploy(stack, edited)
    await asyncio.gather(*(go_on(stack, task) for task in tasks.values()))
    inbox = await stack.reach.inbox()
    assert {n: [i.kind for i in inbox if i.task_id == t.id] for n, t in tasks.items()} == {
        name: IN_THE_INBOX.get(edit[2], []) for name, edit in EDITS.items()
    }
    assert await check(stack) == [], "what is in the inbox already is no news"


async def test_like_steps_are_grouped_across_pages_until_they_are_decided_alike(stack):
    line = 'await post(f"We are on {ctx.task.id}")'
    await deploy(stack, handler({"many": [line, OVER]}))
    tasks = await asyncio.gather(*(stack.run("job", {"case": "many"}) for _ in range(210)))
    edited = handler({"many": [line.replace('}"', '}!"'), OVER]})
    stack.write({"scripted_agent.py": edited})

    status, out, _ = await reach(stack, "agent", "check", "worker", "--json")
    group = json.loads(out)
    assert (status, group["kind"], group["event"], group["count"]) == (
        1,
        "conflict",
        "job.new",
        210,
    )
    assert sorted(group["task_ids"]) == sorted(task.id for task in tasks)
    assert group["asked"]["args"]["text"] == group["stored"]["args"]["text"] + "!"

    await deploy(stack, edited)
    await go_on(stack, tasks[0])
    [conflict] = await stack.items(tasks[0])
    assert (await reach(stack, "inbox", "resolve", conflict.id, "--alike"))[0] == 0
    assert (await reach(stack, "agent", "check", "worker"))[:2] == (0, "")


@pytest.mark.parametrize("line", ["await asyncio.Event().wait()", "time.sleep(600)"])
async def test_a_handler_that_hangs_is_cut_off(stack, line):
    await deploy(stack, handler({"one": [A, OVER]}))
    task = await stack.run("job", {"case": "one"})
    stack.write({"scripted_agent.py": handler({"one": [A, line]})})
    assert [(each.task_id, each.kind) for each in await check(stack, 1)] == [(task.id, "hangs")]


async def test_a_handler_that_is_sync_or_gone_or_dies_or_does_not_load(stack):
    await deploy(stack, handler({"one": [A, OVER]}))
    await stack.run("job", {"case": "one"})
    plain = (
        handler({"one": [A, "print('noise')", OVER]}).replace("async ", "").replace("await ", "")
    )
    for code, kinds in (
        (plain, []),
        (plain.replace('post("a")', 'post("bb")'), ["conflict"]),
        (plain.replace("job.new", "note.new"), ["unhandled"]),
        (plain.replace("print('noise')", "os._exit(3)"), ["raises"]),
    ):
        stack.write({"scripted_agent.py": code})
        assert [each.kind for each in await check(stack)] == kinds
    stack.write({"scripted_agent.py": "def broken(:"})
    status, _, err = await reach(stack, "agent", "check", "worker")
    assert status == 1 and "does not load" in err and "SyntaxError" in err


async def test_the_code_under_check_has_no_secret_and_no_login(stack):
    await deploy(stack, handler({"one": [OVER]}))
    await stack.run("job", {"case": "one"})
    lines = ["assert 'SECRET' not in os.environ", "async with Client(): pass"]
    stack.write({"scripted_agent.py": handler({"one": lines})})
    status, out, _ = await reach(stack, "agent", "check", "worker")
    assert status == 1 and "REACH_AMQP_URL is not valid" in out


async def test_a_key_finds_the_call_that_another_step_made(stack):
    def code(line):
        first = [
            'await post("a", key="once")',
            'ctx.emit("note.next", {"case": "second"})',
            "return",
        ]
        bodies = {"first": first, "second": [line, SILENCE, OVER]}
        return handler(bodies).replace('"job.new"', '"job.new", "note.next"')

    await deploy(stack, code("pass"))
    await stack.run("job", {"case": "first"})
    for key, kinds in (("once", []), ("twice", ["conflict"])):
        stack.write({"scripted_agent.py": code(f'await post("b", key="{key}")')})
        assert [each.kind for each in await check(stack)] == kinds


async def test_a_scenario_takes_the_patched_branch_and_stubs_a_named_call(stack):
    lines = ['if await ctx.patched("p"): assert (await post("a", name="n")).data == "stubbed"']
    await deploy(stack, handler({"one": lines}))
    stack.write({"patched.toml": SCENARIO})
    await stack.scenario("patched.toml")
