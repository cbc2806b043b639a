"""Logs are beyond `forget`, so the text of an exception stays out of them."""

import sys

import pytest

from tests.support.operations import run

FILES = {
    "reach.toml": """
        [workflows.job]
        start = "new"
        states = { new = ["done"], done = [] }

        [agents.worker]
        run = "worker:agent"
        attempts = 1
        may_subscribe = ["job.new"]
        may_call = ["greet"]

        [tools.greet]
        kind = "python"
        run = "greetings:greet"
        effect = "read"
        retries = 0
    """,
    "greetings.py": """
        def greet(name: str) -> str:
            "Greet someone."
            raise LookupError(f"nobody is called {name}")
    """,
    "worker.py": """
        from reach_agents import Agent

        agent = Agent("worker")

        @agent.on("job.new")
        async def work(event, ctx):
            await ctx.call("greet", ctx.task.data)
    """,
}
PROGRAM = """
import asyncio, logging, sys, threading, warnings
import asyncpg, pydantic, structlog
from reach_runtime.logs import configure_logging

configure_logging()
name = sys.argv[1]

def fail(*_):
    raise KeyError(name)

def logged(action):
    try:
        action()
    except Exception as error:
        structlog.get_logger().error("failed", exc_info=error)

def caused():
    try:
        fail()
    except KeyError as error:
        error.add_note(name)
        raise ExceptionGroup(name, [ValueError(name)]) from error

def refused():
    raise asyncpg.PostgresError.new({"C": "23505", "M": "duplicate", "D": f"Key ({name}) exists"})

async def abandoned():
    async def task():
        fail()
    asyncio.create_task(task())
    asyncio.get_running_loop().call_soon(fail, name)
    await asyncio.sleep(0.01)

def by_a_library():
    try:
        fail()
    except KeyError as error:
        logging.getLogger("library").warning("gave up: %r", error)
        logging.getLogger("library").exception(f"gave up: {error}")
"""


async def test_a_failure_is_stored_whole_and_logged_without_its_text(start):
    stack = await start(FILES)
    task = await stack.run("job", {"name": "Zelda Quux"})
    assert "nobody is called Zelda Quux" in task.calls[0].error.message
    [item] = await stack.reach.inbox()
    assert "Zelda Quux" in item.detail["error"]
    core, worker = stack.log("core"), stack.log("worker")
    assert "LookupError" in core and "greetings.py" in core and "worker.py" in worker
    assert "Zelda" not in core + worker


@pytest.mark.parametrize(
    ("action", "shown"),
    [
        ("logged(caused)", ["KeyError", "ValueError", "in fail"]),
        ("logged(refused)", ["UniqueViolationError", "23505"]),
        ("logged(lambda: pydantic.TypeAdapter(int).validate_python(name))", ["ValidationError"]),
        ("asyncio.run(abandoned())", ["never retrieved", "in callback", "KeyError"]),
        ("threading.Thread(target=fail).start()", ["KeyError", "in fail"]),
        ("by_a_library()", ["gave up", "KeyError"]),
        ("pydantic.TypeAdapter(int).dump_python(name)", ["UserWarning"]),
    ],
)
async def test_no_road_to_the_log_takes_an_exceptions_text(action, shown):
    ran = await run(sys.executable, "-c", PROGRAM + action, "Zelda Quux")
    assert [each for each in shown if each not in ran.err] == []
    assert "Zelda" not in ran.err


async def test_the_debug_level_logs_the_text():
    env = {"REACH_LOG_LEVEL": "debug"}
    ran = await run(sys.executable, "-c", PROGRAM + "logged(fail)", "Zelda Quux", env=env)
    assert "KeyError: 'Zelda Quux'" in ran.err
