"""Recall and speed of tool search: `python -m benchmarks.tool_search FOLDER [EMBEDDER ...]`.

FOLDER holds a folder for each set, with `tools*.jsonl` and `queries.jsonl`. The method was
developed on the odd lines of the queries (first, third, ...); the even lines are held out.
"""

import asyncio
import json
import sys
import time
from itertools import cycle, islice, pairwise
from pathlib import Path
from statistics import mean, quantiles

from reach_contracts.config import Config
from reach_coordinator.cli.tools_search import rank, read_catalog, with_embedder

TOP = 5


def load(catalog):
    lines = catalog.with_name("queries.jsonl").read_text().splitlines()
    with catalog.open("rb") as file:
        return read_catalog(file), [json.loads(line) for line in lines]


async def run(config, cases):
    """Each case's recall, and the milliseconds of each search after the first."""
    recalls, moments, answers = [], [], (set(case["tools"]) for case in cases)
    async for tools in rank(config, [case["query"] for case in cases], TOP):
        moments.append(time.perf_counter())
        wanted = next(answers)
        recalls.append(len(wanted & {tool["name"] for tool in tools}) / len(wanted))
    return recalls, [1000 * (b - a) for a, b in pairwise(moments)]


def speed(milliseconds):
    cuts = quantiles(milliseconds, n=100)
    return f"p50 {cuts[49]:.1f} ms, p95 {cuts[94]:.1f} ms, p99 {cuts[98]:.1f} ms"


async def main(folder, *embedders):
    sets = {path: load(path) for path in sorted(Path(folder).glob("*/tools*.jsonl"))}
    for embedder in embedders or [Config().routing.embedder]:
        print(f"{embedder}: recall@{TOP} on the development half, the held-out half, and all")
        for path, (config, cases) in sets.items():
            recalls, times = await run(with_embedder(config, embedder), cases)
            figures = "  ".join(f"{mean(r):.3f}" for r in (recalls[::2], recalls[1::2], recalls))
            print(f"  {path.relative_to(folder)!s:32} {figures}  {speed(times)}", flush=True)
        # Real tools, repeated up to the size. Names that differ only in underscores share vectors.
        tools = [tool for config, _ in sets.values() for tool in config.tools.items()]
        cases = [case for _, cases in sets.values() for case in cases[:100]]
        for size in (500, 5000):
            repeated = enumerate(islice(cycle(tools), size))
            named = {name + "_" * (n // 100): tool for n, (name, tool) in repeated}
            config = Config().model_copy(update={"tools": named})
            _, times = await run(with_embedder(config, embedder), cases)
            print(f"  {len(named)} tools: {speed(times)}", flush=True)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
