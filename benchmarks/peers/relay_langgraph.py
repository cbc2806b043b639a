"""LangGraph: three nodes with a Postgres checkpoint after each, in one process (no broker hop)."""

import asyncio
import time
import uuid
from typing import TypedDict

import uvloop
from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from langgraph.graph import StateGraph

from benchmarks.peers.harness import PAYLOAD, PG, PROBES, STAGES, TASKS, report


class State(TypedDict):
    message: dict


async def stage(state: State) -> State:
    return state


async def main() -> None:
    builder = StateGraph(State).add_sequence([(name, stage) for name in STAGES])
    builder.set_entry_point(STAGES[0])
    async with AsyncPostgresSaver.from_conn_string(PG) as saver:
        await saver.setup()
        graph = builder.compile(checkpointer=saver)

        async def timed() -> float:
            start = time.perf_counter()
            config = {"configurable": {"thread_id": str(uuid.uuid4())}}
            await graph.ainvoke({"message": PAYLOAD}, config, durability="sync")
            return time.perf_counter() - start

        latencies = [await timed() for _ in range(PROBES)]
        begin = time.perf_counter()
        for first in range(0, TASKS, 20):
            await asyncio.gather(*(timed() for _ in range(min(20, TASKS - first))))
        report("langgraph", time.perf_counter() - begin, latencies)


uvloop.run(main())
