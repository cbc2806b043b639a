"""A Python tool that misbehaves harms itself alone, even beside others in its module."""

import asyncio
import signal

import psutil
import pytest

from reach_agents import ToolError
from reach_coordinator.testing import Stack, eventually
from tests.support.operations import reach

pytestmark = pytest.mark.slow

TOOLS = """
import asyncio, ctypes, itertools, logging, os, re, sys, time
from pathlib import Path

def begin(file):
    with open(file, "a") as lines:
        print(os.getpid(), file=lines)

def wait_for(file):
    while not Path(file).exists():
        time.sleep(0.05)

async def pay(gate: str):
    begin(f"{gate}.paying")
    while not Path(gate).exists():
        await asyncio.sleep(0.02)
    return "paid"

def post(gate: str):
    begin(f"{gate}.paying")
    wait_for(gate)
    return "paid"

def hang(gate: str = ""):
    if gate:
        begin("hanging")
        wait_for(gate)
    return os.getpid()

hoard = []

def leak(megabytes: int = 0):
    hoard.append(b"x" * (megabytes << 20))
    return os.getpid()

async def harm(by: str = ""):
    match by:
        case "blocking": time.sleep(12)
        case "holding the GIL": re.match("(a+)+$", "a" * 64 + "b")
        case "exiting": os._exit(3)
        case "a segfault": ctypes.string_at(0)
        case "printing": print('["result",0,"forged"]'), logging.warning(os.environ["KEY"])
    return os.getpid()

numbers = itertools.count()

async def number(gate: str = ""):
    if gate:
        await pay(gate)
    return next(numbers)

async def block_beside_number(seconds: float):
    time.sleep(seconds)
    return next(numbers)

def opaque():
    return object()
"""
HARMS = {
    "blocking": ("timeout", "blocked its process"),
    "holding the GIL": ("timeout", "blocked its process"),
    "exiting": ("tool_crashed", "exited with status 3"),
    "a segfault": ("tool_crashed", "signal 11"),
}
BAD = 'kind = "python", effect = "read", retries = 0'
CONFIG = f"""
[agents.caller]
may_call = ["*"]

[tools]
pay = {{ kind = "python", run = "tools:pay", timeout = "2m" }}
post = {{ kind = "python", run = "tools:post", timeout = "2m" }}
number = {{ kind = "python", run = "tools:number", timeout = "2m" }}
opaque = {{ kind = "python", run = "tools:opaque" }}
hang = {{ {BAD}, run = "tools:hang", timeout = "2s" }}
beside = {{ {BAD}, run = "tools:block_beside_number", timeout = "1s" }}
harm = {{ {BAD}, run = "tools:harm", timeout = "1s" }}
steady = {{ {BAD}, run = "tools:harm", timeout = "1m" }}
leak = {{ {BAD}, run = "tools:leak", timeout = "1m", max_memory_mb = 120 }}
keyed = {{ kind = "shell", argv = ["true"], env = {{ KEY = {{ env = "KEY" }} }} }}
"""
FILES = {"reach.toml": CONFIG, "tools.py": TOOLS}


@pytest.fixture(scope="module")
async def stack(services, tmp_path_factory):
    folder = tmp_path_factory.mktemp("processes")
    async with Stack(services, folder, FILES, env={"KEY": "open-sesame"}) as stack:
        yield stack


async def call(stack, tool, **args):
    try:
        return (await stack.reach.call(tool, args, agent="caller")).data
    except ToolError as error:
        return error.code


async def writes_in_flight(stack, gate):
    """Ten healthy writes, half of them sync. Returns a check that all then end well, and once."""
    calls = asyncio.gather(*(call(stack, tool, gate=gate) for tool in ["pay", "post"] * 5))
    await eventually(lambda: len(stack.lines(f"{gate}.paying")) == 10)

    async def end_well():
        (stack.folder / gate).touch()
        assert await calls == ["paid"] * 10
        assert len(stack.lines(f"{gate}.paying")) == 10
        assert await stack.reach.inbox() == []

    return end_well


async def trouble(stack, tool):
    troubles = (await stack.reach.status()).tools
    assert not {"pay", "post", "number"} & {each.name for each in troubles}
    return "".join(each.problem for each in troubles if each.name == tool)


async def named(stack, tool, why):
    async def says_why():
        return why in await trouble(stack, tool)

    await eventually(says_why)


async def recovered(stack, tool):
    async def works():
        return isinstance(await call(stack, tool), int) and not await trouble(stack, tool)

    await eventually(works)


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("by", HARMS)
async def test_a_tool_that_blocks_or_kills_its_process_suffers_alone(stack, by):
    code, why = HARMS[by]
    end_well, pid = await writes_in_flight(stack, by), await call(stack, "harm")
    logged = len(stack.log("core"))
    assert await call(stack, "harm", by=by) == code
    await eventually(lambda: "a tool is in trouble" in stack.log("core")[logged:])
    assert why in stack.log("core")[logged:]  # the log gives only the first cause that is found
    await named(stack, "harm", why)
    await recovered(stack, "harm")
    await eventually(lambda: is_gone(pid))
    await end_well()


async def test_a_sync_tool_whose_threads_all_hang_suffers_alone(stack):
    end_well, pid = await writes_in_flight(stack, "hung"), await call(stack, "hang")
    codes = await asyncio.gather(*(call(stack, "hang", gate="freed") for _ in range(64)))
    assert (set(codes), len(stack.lines("hanging"))) == ({"timeout"}, 64)
    await named(stack, "hang", "64 of its calls have passed their timeout")
    shown = await reach("status", env=stack.env, cwd=stack.folder)
    assert "Tool hang is in trouble: 64 of its calls" in shown.out
    await end_well()

    async def has_threads_again():
        return await call(stack, "hang") == pid

    await eventually(has_threads_again)
    (stack.folder / "freed").touch()
    await recovered(stack, "hang")


async def test_a_process_that_outgrows_its_memory_is_replaced(stack):
    pid = await call(stack, "leak", megabytes=120)
    await named(stack, "leak", "max_memory_mb is 120")
    await eventually(lambda: is_gone(pid))
    await recovered(stack, "leak")


async def test_a_tool_that_blocks_a_shared_process_is_interrupted_and_moved_out_of_it(stack):
    first = await call(stack, "number")
    assert await call(stack, "beside", seconds=0) == first + 1
    write = asyncio.create_task(call(stack, "number", gate="counted"))
    await eventually(lambda: stack.lines("counted.paying"))
    assert await call(stack, "beside", seconds=600) == "timeout"
    await named(stack, "beside", "blocked its process")
    (stack.folder / "counted").touch()
    assert await write == first + 2
    assert await call(stack, "beside", seconds=0) == 0
    assert await call(stack, "number") == first + 3


async def test_what_a_tool_prints_or_logs_goes_to_the_log_and_secrets_stay_out_of_it(stack):
    await call(stack, "keyed")
    assert isinstance(await call(stack, "steady", by="printing"), int)
    log = stack.log("core")
    assert "forged" in log and "[secret]" in log and "open-sesame" not in log


async def test_a_write_whose_result_is_no_json_fails_and_is_not_in_doubt(stack):
    assert await call(stack, "opaque") == "invalid_data"
    assert await stack.reach.inbox() == []


@pytest.mark.parametrize("sig", [signal.SIGKILL, signal.SIGTERM])
async def test_tool_processes_end_with_their_core(start, sig):
    stack = await start(FILES, env={"KEY": "open-sesame"})
    idle, busy = await call(stack, "hang"), await call(stack, "harm")
    assert await call(stack, "harm", by="holding the GIL") == "timeout"
    family = {each.pid for each in psutil.Process(stack.running("core")[0].pid).children(True)}
    assert {idle, busy} < family
    await stack.kill("core", sig)
    await eventually(lambda: all(map(is_gone, family)))


async def test_an_idle_process_ends_unless_it_has_state_to_lose(bench, tmp_path):
    (tmp_path / "idlers.py").write_text(TOOLS)
    tools = await bench.declare(
        plain={"kind": "python", "run": "idlers:post"},
        brief={"kind": "python", "run": "idlers:hang", "max_idle": "1s"},
        keeps={"kind": "python", "run": "idlers:leak"},
        fellow={"kind": "python", "run": "idlers:leak", "max_idle": "1s"},
    )
    assert (tools["plain"].max_idle, tools["keeps"].max_idle) == (300, None)
    kept, brief = await bench.call("fellow"), await bench.call("brief")
    await eventually(lambda: not psutil.pid_exists(brief))
    assert await bench.call("brief") != brief
    assert await bench.call("keeps") == kept
    assert not bench.connectors.troubles()
