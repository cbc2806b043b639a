"""The same work through the HTTP API, with its usual Python client."""

from benchmarks import calls, relay
from benchmarks.figures import Figure
from benchmarks.visitors import visitors
from reach_coordinator.testing import Stack


async def over_http(bench):
    files, echoing = relay.project(64), calls.project("write")
    files |= echoing | {"reach.toml": files["reach.toml"] + echoing["reach.toml"]}
    async with (
        Stack(bench.services, bench.folder, files) as stack,
        visitors(stack, "caller", calls.CALLERS) as (operator, agent, _),
    ):

        async def submit():
            await operator.post("/api/tasks", json={"data": relay.PAYLOAD})

        async def call():
            asked = {"tool": "echo", "args": calls.ARGUMENTS}
            assert (await agent.post("/api/tools/call", json=asked)).json()["data"]

        works = {"HTTP submit": submit, "HTTP call": call}
        for name, work in works.items():
            idle, rate = await calls.time_calls(work, 3000)
            yield Figure(f"{name}, 50 callers", [rate], "a second")
            yield Figure(f"  {name}, idle", [idle], "ms")
