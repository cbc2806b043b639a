import functools

import pytest
from pydantic import Field

from reach_contracts.errors import ReachError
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
