"""Prompt tokens of the model loop, against sending every schema and every raw result.

    python -m benchmarks.prompts FOLDER

FOLDER has `openapi/` documents, `results/*.json` and `routing/bfcl/tools.jsonl`. The tools are the
documents' operations; past those, the descriptions of `tools.jsonl` with the operations' schemas.
All are local stand-ins that return one of the results. A scripted model calls the tool that a
request names and then answers, so this measures prompts and says nothing of any model.
"""

import argparse
import itertools
import json
import os
import random
import tempfile
from contextlib import AsyncExitStack
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import uvloop
from rich.console import Console
from rich.table import Table

from reach_agents import Loop
from reach_agents.evaluation import VARIANTS
from reach_agents.loop.memory import Memory
from reach_agents.project import IMPORTED_FOLDER, load_config
from reach_contracts.chat import estimate_prompt
from reach_contracts.config import Config
from reach_coordinator.local.services import Services
from reach_coordinator.openapi import import_document
from reach_coordinator.testing import Stack
from tests.support.http_server import HttpServer, reply
from tests.support.loop_project import answers, calls
from tests.support.model_server import ModelServer

SIZES = (20, 100, 500)
REQUESTS = 20
URLS = ("database_url", "amqp_url", "management_url")


def read_tools(data, scratch):
    """(name, description, schema), with the documents' operations first."""
    (scratch / "reach.toml").touch()
    for number, document in enumerate(sorted((data / "openapi").iterdir())):
        server = "http://127.0.0.1"  # never called: only the schemas are used
        import_document(document, scratch / IMPORTED_FOLDER, name=f"api{number}", server=server)
    imported = load_config(scratch).tools
    tools = [(name, t.description or t.summary, t.input_schema) for name, t in imported.items()]
    random.Random(0).shuffle(tools)
    schemas = itertools.cycle([schema for _, _, schema in tools])
    lines = map(json.loads, (data / "routing/bfcl/tools.jsonl").read_text().splitlines())
    return tools + [(f"more.t{n}", e["description"], next(schemas)) for n, e in enumerate(lines)]


def configure(tools, receiver, models):
    # Arguments are optional, as a scripted model cannot fill them in.
    declared = {
        name: {"kind": "http", "method": "POST", "url": receiver.url, "effect": "read"}
        | {"description": text, "input_schema": (schema or {"type": "object"}) | {"required": []}}
        for name, text, schema in tools
    }
    return Config.model_validate(
        {
            "routing": {"embedder": False},
            "agents": {"bench": {"may_call": ["*"]}},
            "models": {"m": {"base_url": f"{models.url}/v1", "model": "m"}},
            "tools": declared,
        }
    )


async def measure(stack, loop, wanted, results, receiver, models):
    """Mean tokens of a request's first prompt and of both. Also how often routing missed.

    None if a prompt is too large to be sent at all.
    """
    first = total = missed = 0
    call = partial(stack.reach.call, agent="bench")
    for (name, text, _), result in zip(wanted, itertools.cycle(results)):
        receiver.answer = lambda _, result=result: reply(result)
        models.script("m", calls((name, {})), answers())
        outcome = await loop.converse(call, text[:200], Memory(), datetime.now(UTC).date())
        if outcome.stop and outcome.stop.code == "too_large":
            return None
        assert not outcome.stop, outcome.stop
        if not outcome.calls:
            missed += 1
            continue
        sizes = [estimate_prompt(body) for body in models.asked("m")]
        first, total = first + sizes[0], total + sum(sizes)
    return first / (len(wanted) - missed), total / (len(wanted) - missed), missed


def cells(figure, baseline):
    if not figure:
        return ["over 1 MiB"]
    first, total, missed = figure
    saved = f"{1 - total / baseline[1]:.1%}" if baseline else "-"
    return [f"{first:,.0f}", f"{total:,.0f}", saved, str(missed)]


async def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    data = parser.parse_args().folder.absolute()
    results = [json.loads(path.read_bytes()) for path in sorted(data.glob("results/*.json"))]
    table = Table("tools", "with", "first prompt", "both prompts", "saved", "routing missed")
    async with AsyncExitStack() as exits:
        scratch = Path(exits.enter_context(tempfile.TemporaryDirectory()))
        given = {name: os.environ.pop(f"REACH_{name.upper()}", None) for name in URLS}
        tools = read_tools(data, scratch)
        services = SimpleNamespace(**given)
        if not all(given.values()):
            services = await exits.enter_async_context(Services(scratch / "services"))
        receiver = await exits.enter_async_context(HttpServer())
        models = await exits.enter_async_context(ModelServer())
        stack = await exits.enter_async_context(Stack(services, scratch / "s", {"reach.toml": ""}))
        for size in SIZES:
            await stack.reach.apply(configure(tools[:size], receiver, models))
            figures = {}
            for variant, settings in VARIANTS.items():
                loop = Loop("m", "Help the shop's staff.", **settings)
                wanted = tools[:REQUESTS]
                figures[variant] = await measure(stack, loop, wanted, results, receiver, models)
            for variant, figure in figures.items():
                table.add_row(str(size), variant, *cells(figure, figures["neither"]))
    Console(width=100).print(table)


if __name__ == "__main__":
    uvloop.run(main())
