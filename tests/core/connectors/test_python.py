import asyncio
import functools
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
from pydantic import Field

from reach_contracts.errors import ReachError
from reach_coordinator.testing import eventually
from reach_runtime.tools import ToolContext


def python(function):
    return {"kind": "python", "run": f"{__name__}:{function.__name__}"}


def count(copy: int = Field(3, ge=1, description="How many")):
    return copy


def whose(context: ToolContext | None = None):
    return context.agent


def logged(function):
    return functools.wraps(function)(lambda **args: function(**args))


@logged
async def double(number: int):
    return 2 * number


def by_position(number, /):
    return number


async def test_a_field_as_a_default_gives_its_value_and_its_rules(bench):
    tools = await bench.declare(count=python(count))
    assert tools["count"].input_schema["properties"]["copy"]["description"] == "How many"
    assert (await bench.call("count"), await bench.call("count", copy=5)) == (3, 5)
    assert (await bench.refusal("count", copy=0)).code == "invalid_arguments"


async def test_an_optional_context_comes_from_the_core_and_never_from_the_caller(bench):
    await bench.declare(whose=python(whose))
    assert await bench.call("whose") == "agent"
    made_up = dict.fromkeys(["idempotency_key", "agent", "task_id", "trace_id"], "other")
    error = await bench.refusal("whose", context=made_up | {"test": False, "user": None})
    assert error.code == "invalid_arguments"


async def test_an_async_function_behind_a_plain_decorator_is_run(bench):
    await bench.declare(double=python(double))
    assert await bench.call("double", number=2) == 4


async def test_a_function_that_takes_no_names_is_refused_when_it_is_declared(bench):
    with pytest.raises(ReachError, match="remove the / after 'number'"):
        await bench.declare(bad=python(by_position))


SHARING = """
import functools, logging, re, threading
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from pydantic import BaseModel
from reach_agents import ToolError, tool
import ledger

log, LOG, WORD = logging.getLogger(), Path("log"), re.compile("[a-z]+")
seats, total, lock = {}, 0, threading.Lock()

class Colour(Enum):
    RED = 1

class Receipt(BaseModel):
    id: str = ""

@dataclass
class Pair:
    left: int = 0

class Tally:
    count = 0

def note(text):
    log.info(WORD.sub("", text), LOG, Colour.RED, Receipt(), Pair(), ToolError)

def counter():
    count = 0
    def up():
        nonlocal count
        count += 1
    return up, lambda: count

@functools.cache
def client(): ...

def plain_1(): note("")
def plain_2(): note("")
def dict_1(): seats["a"] = 1
def dict_2(): return [seats[each] for each in "a"]
def global_1():
    global total
    total += 1
def global_2(): return total
def class_1(): Tally.count += 1
def class_2(): return Tally.count
def module_1(): ledger.balance += 1
def module_2(): return ledger.read()
def late_1(): from later import things
def late_2(): import later
def cache_1(): client()
def cache_2(): client()
def lock_1(): lock.acquire()
def lock_2(): lock.release()
closure_1, closure_2 = counter()
@tool(process="mine")
def named_1(): ...
@tool(process="mine")
def named_2(): ...
"""


async def test_tools_share_a_process_only_if_they_share_state_or_ask_to(bench, tmp_path):
    (tmp_path / "sharing.py").write_text(SHARING)
    (tmp_path / "ledger.py").write_text("balance = 0\ndef read(): return balance")
    (tmp_path / "later.py").write_text("things = []")
    kinds = ["dict", "global", "class", "module", "late", "cache", "lock", "closure", "named"]
    names = [f"{kind}_{number}" for kind in ["plain", *kinds] for number in (1, 2)]
    tools = await bench.declare(**{n: {"kind": "python", "run": f"sharing:{n}"} for n in names})
    processes = {tool.process for tool in tools.values()}
    found = [[name for name in names if tools[name].process == each] for each in processes]
    pairs = [[f"{kind}_1", f"{kind}_2"] for kind in kinds]
    assert sorted(found) == sorted([["plain_1"], ["plain_2"], *pairs])
    await bench.call("global_1")
    assert await bench.call("global_2") == 1


@pytest.mark.parametrize(
    ("source", "problem"),
    [
        ("import os; os._exit(3)", "exited with status 3 during the import"),
        ("raise SystemExit(4)", "SystemExit: 4"),
        ("import time; time.sleep(600)", "the import has not ended"),
    ],
)
async def test_a_module_that_exits_or_hangs_on_import_is_refused(
    bench, tmp_path, monkeypatch, source, problem
):
    await bench.declare(double=python(double))
    if "sleep" in source:
        monkeypatch.setattr("reach_core.connectors.python.process.LOAD_SECONDS", 0.5)
    (tmp_path / "broken.py").write_text(source)
    with pytest.raises(ReachError, match=f'tools."bad": cannot load .*{problem}'):
        await bench.declare(bad={"kind": "python", "run": "broken:run"})
    monkeypatch.setattr("reach_core.connectors.python.process.LOAD_SECONDS", 30)
    assert await bench.call("double", number=2) == 4


async def freeze(until: str):
    Path("frozen").touch()
    while not Path(until).exists():
        time.sleep(0.01)


async def touch(name: str):
    Path(name).touch()


async def test_a_call_that_waits_past_its_deadline_is_unsent_and_never_starts(bench):
    together = {"process": "one", "timeout": 60}
    tools = await bench.declare(freeze=python(freeze) | together, touch=python(touch) | together)
    await bench.call("touch", name="warm")
    frozen = asyncio.create_task(bench.call("freeze", until="thawed"))
    await eventually(Path("frozen").exists)
    tools["touch"] = tools["touch"].model_copy(update={"timeout": 0.1})
    with pytest.raises(TimeoutError):
        await bench.call("touch", name="late")
    assert not bench.last.sent
    Path("thawed").touch()
    await frozen
    tools["touch"] = tools["touch"].model_copy(update={"timeout": 60})
    await bench.call("touch", name="after")
    assert not Path("late").exists()


def span_in_hand():
    from opentelemetry import trace

    span = trace.get_current_span().get_span_context()
    return f"00-{span.trace_id:032x}-{span.span_id:016x}-{span.trace_flags:02x}"


async def test_a_tool_runs_under_the_span_of_its_call(bench, monkeypatch):
    parent = f"00-{'a' * 32}-{'b' * 16}-01"
    tracer = SimpleNamespace(propagate=lambda headers: headers.update(traceparent=parent))
    monkeypatch.setattr("reach_runtime.tracing.tracer", tracer)
    await bench.declare(span=python(span_in_hand))
    assert await bench.call("span") == parent
