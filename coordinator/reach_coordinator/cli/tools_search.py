"""`reach tools search`."""

from collections.abc import AsyncIterator, Sequence
from typing import Annotated, BinaryIO, TypeVar

import typer
from pydantic import BaseModel, Field, ValidationError

from reach_agents import Client
from reach_agents.project import find_project, load_config
from reach_contracts.config import Config
from reach_contracts.config.policy import BusinessNote
from reach_contracts.config.routing import MAX_QUERY_CHARACTERS, Routing
from reach_contracts.config.tools import BuiltinTool
from reach_contracts.errors import explain
from reach_contracts.payloads import Data
from reach_coordinator.cli import options
from reach_coordinator.cli.options import AsJson, blocking, misuse
from reach_coordinator.cli.tables import show_table
from reach_coordinator.cli.terminal import paint, show, show_json, tell
from reach_coordinator.intake.records import read_records

LineT = TypeVar("LineT", bound=BaseModel)
Lines = typer.FileBinaryRead | None


class _ToolLine(BaseModel):
    name: str = Field(min_length=1)
    description: str | None = None
    summary: str = ""
    tags: list[str] = []
    typical_queries: list[str] | None = None
    strict_keywords: list[str] = []

    def tool(self) -> BuiltinTool:
        note = BusinessNote(typical_queries=self.typical_queries or [])
        texts = self.model_dump(exclude={"name", "typical_queries"}, exclude_none=True)
        return BuiltinTool(kind="builtin", note=note, **texts)


class _QueryLine(BaseModel):
    query: str = Field(max_length=MAX_QUERY_CHARACTERS)


@blocking
async def search(
    query: Annotated[str | None, typer.Argument(metavar="QUERY")] = None,
    agent: Annotated[
        str | None, typer.Option("--as", metavar="AGENT", help="Only what this agent may use.")
    ] = None,
    user: options.UserOption = None,
    top: Annotated[int | None, typer.Option(min=1, metavar="K", help="How many tools.")] = None,
    catalog: Annotated[
        Lines, typer.Option(metavar="JSONL", help="Search these tools, with no stack.")
    ] = None,
    queries: Annotated[
        Lines, typer.Option(metavar="JSONL", help='Answer each {"query": ...} line.')
    ] = None,
    embedder: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Try another routing.embedder, or none."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Rank tools for a request, and explain the ranking."""
    if (query is None) == (queries is None):
        raise misuse("give either a QUERY or --queries FILE")
    if agent and (catalog or embedder):
        raise misuse("--as asks the running core; leave out --catalog and --embedder")
    if user and not agent:
        raise misuse("--user needs --as AGENT")
    asked = [line.query for line in _read(queries, _QueryLine)] if queries else [query or ""]
    if agent:
        rankings = _from_the_core(asked, top, agent, options.read_user(user))
    else:
        config = read_catalog(catalog) if catalog else await _live_config()
        rankings = rank(with_embedder(config, embedder) if embedder else config, asked, top)
    texts = iter(asked)
    async for tools in rankings:
        if not as_json:
            _explain(next(texts), tools)
        elif queries:
            show_json({"tools": [tool["name"] for tool in tools]})
        else:
            show_json(*tools)


def read_catalog(file: BinaryIO) -> Config:
    """A config that holds only these tools, whose names may be anything."""
    tools = {}
    for line in _read(file, _ToolLine):
        if line.name in tools:
            raise misuse(f"{file.name} has two tools named {line.name!r}; rename or remove one")
        tools[line.name] = line.tool()
    return Config().model_copy(update={"tools": tools})


def with_embedder(config: Config, embedder: str) -> Config:
    kept = config.routing.model_dump(exclude={"embedder", "multilingual"})
    routing = Routing(**kept, embedder=False if embedder == "none" else embedder)
    tools = config.tools
    if routing.model_tool and routing.model_tool not in tools:
        project = load_config(find_project()).tools
        tools = tools | {name: tool for name, tool in project.items() if tool.kind == "model"}
    for problem in routing.problems(tools):
        raise misuse(problem)
    return config.model_copy(update={"routing": routing, "tools": tools})


async def rank(config: Config, asked: Sequence[str], top: int | None) -> AsyncIterator[list[Data]]:
    """With the core's own router, in this process, and waiting for the embedder to be ready."""
    from reach_core.search.router import Router
    from reach_runtime.logs import configure_logging

    configure_logging()
    router = Router(patience=None)
    names = [name for name, tool in config.tools.items() if tool.kind != "model"]
    try:
        for query in asked:
            hits = await router.search(config, query, top or config.routing.top, names)
            yield [hit._asdict() | {"summary": config.tools[hit.name].one_line} for hit in hits]
    finally:
        await router.close()


async def _from_the_core(
    asked: Sequence[str], top: int | None, agent: str, user: Data | None
) -> AsyncIterator[list[Data]]:
    async with Client() as reach:
        for query in asked:
            yield await reach.search_tools(query, agent=agent, top=top, user=user, explain=True)


async def _live_config() -> Config:
    async with Client() as reach:
        return await reach.config()


def _read(file: BinaryIO, shape: type[LineT]) -> list[LineT]:
    lines = []
    for record in read_records(file):
        try:
            lines.append(shape.model_validate(record.data))
        except ValidationError as error:
            raise misuse(f"{record.where}: {explain(error)}") from None
    return lines


def _explain(query: str, tools: Sequence[Data]) -> None:
    show(paint(query, "bold"))
    if not tools:
        tell("No tool is on offer; see `reach permissions`, and the tools' strict_keywords.")
        return
    rows = [
        {
            "name": tool["name"],
            "score": f"{tool['score']:.2f}",
            "keywords": f"{tool['why']['keywords']:.2f}",
            "meaning": tool["why"]["meaning"] is not None and f"{tool['why']['meaning']:.2f}",
            "matched": " ".join(tool["why"]["matched"]),
            "kept": tool["why"]["kept"],
            "summary": tool["summary"],
        }
        for tool in tools
    ]
    show_table(rows, clip=["matched", "summary"])
