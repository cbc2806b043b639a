"""Recall as typical queries accumulate: `python -m benchmarks.typical_queries FOLDER`.

FOLDER is as for `benchmarks.tool_search`. A set's labelled requests stand for past ones. Each
fifth is scored in turn, with queries taken from the other four, so none is scored on itself.
"""

import asyncio
import sys
from collections import defaultdict
from pathlib import Path
from statistics import mean

from benchmarks.tool_search import TOP, load
from reach_contracts.config.routing import Routing
from reach_coordinator.cli.tools_search import rank
from reach_coordinator.proposals.queries import fresh, plain

COUNTS = (0, 1, 2, 5, 10)
FOLDS = 5


async def offered(config, queries, cases):
    config = config.model_copy(update={"routing": Routing(typical_queries=queries)})
    rankings = rank(config, [case["query"] for case in cases], TOP)
    return [{tool["name"] for tool in tools} async for tools in rankings]


async def measure(config, cases, past, count):
    """The recall, and how many queries a tool really had: many have few requests."""
    recalls, sizes = [], []
    for fold in range(FOLDS):
        scored = cases[fold::FOLDS]
        held_out = {plain(case["query"]) for case in scored}
        said = defaultdict(list)
        for query, tool in past:
            if plain(query) not in held_out:
                said[tool].append(query)
        queries = {tool: fresh(each, [], count) for tool, each in said.items()}
        sizes.append(sum(map(len, queries.values())) / len(config.tools))
        for case, names in zip(scored, await offered(config, queries, scored), strict=True):
            recalls.append(len(names & set(case["tools"])) / len(set(case["tools"])))
    return f"{mean(recalls):.3f} ({mean(sizes):.1f})"


async def main(folder):
    print(f"recall@{TOP} (queries a tool) with up to {COUNTS} queries for each tool")
    for path in sorted(Path(folder).glob("*/tools.jsonl")):
        config, cases = load(path)
        if (richer := path.with_stem("tools-with-queries")).exists():
            tools = load(richer)[0].tools.items()
            more = [{"query": q, "tools": [n]} for n, t in tools for q in t.note.typical_queries]
        else:
            more = []
        history = cases + more
        at_first = await offered(config, {}, history)
        every = [(case["query"], tool) for case in history for tool in case["tools"]]
        # A model that never searches further succeeds only with a tool that it was offered.
        found = [
            (case["query"], tool)
            for case, names in zip(history, at_first, strict=True)
            for tool in case["tools"]
            if tool in names
        ]
        for label, past in (("every request", every), ("only those routed well", found)):
            figures = [await measure(config, cases, past, count) for count in COUNTS]
            print(f"| {path.parent.name}, {label} | {' | '.join(figures)} |", flush=True)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
