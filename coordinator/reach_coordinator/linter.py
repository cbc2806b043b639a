"""Likely mistakes in a project's tools: what is valid, but probably not what was meant."""

import re
from collections.abc import Iterator

from pydantic import BaseModel
from rapidfuzz import fuzz, process

from reach_contracts.config import Config, Tool
from reach_contracts.config.scopes import (
    shared_secrets,
    unknown_names,
    uses_in_tool,
    with_overrides,
)
from reach_contracts.errors import ReachError, ToolError, suggest
from reach_contracts.expressions import paths_in
from reach_contracts.names import matches_tool
from reach_core.connectors import Connectors
from reach_core.connectors.sql_text import numbered, why_not_a_read

_ALIKE = 95  # of 100; "Get an order" and "Get an owner" stay apart

Problems = Iterator[tuple[str, str]]


class Finding(BaseModel):
    where: str
    code: str
    message: str


async def check_project(written: Config) -> list[Finding]:
    """Fill in what tools declare, as a core would, and check them. No MCP server is started."""
    tools, found = {}, []
    connectors = Connectors()
    try:
        for name, tool in written.tools.items():
            tools[name] = tool
            if tool.kind != "mcp":
                try:
                    tools |= await connectors.describe_entry(written, name, tool)
                except ReachError as error:
                    found.append(Finding(where=name, code="unloadable", message=error.message))
    finally:
        await connectors.close()
    unloadable = {each.where for each in found}
    described = written.model_copy(update={"tools": tools})
    return found + [each for each in findings(described) if each.where not in unloadable]


def findings(config: Config) -> Iterator[Finding]:
    for where, problems in _subjects(config):
        for code, message in problems:
            yield Finding(where=where, code=code, message=message)
    for where, message in unknown_names(config):
        yield Finding(where=where.removeprefix("tools."), code="unknown_variable", message=message)
    for where, message in shared_secrets(config):
        yield Finding(where=where, code="shared_secret", message=message)


def _subjects(config: Config) -> Iterator[tuple[str, Problems]]:
    earlier: dict[str, str] = {}
    for name, tool in config.tools.items():
        if tool.kind != "mcp":
            yield name, _wording(name, tool, earlier)
        for part, each in with_overrides(name, tool):
            yield part, _effects(each)
            yield part, _links(each, config)
            yield part, _expressions(each)
        yield name, _arguments(tool)
    for name in config.agents:
        yield f"agents.{name}", _grants(name, config)


def _wording(name: str, tool: Tool, earlier: dict[str, str]) -> Problems:
    text = " ".join(re.findall(r"\w+", f"{tool.summary} {tool.description}".casefold()))[:1000]
    if not text:
        yield "no_description", "it has no description, so a model cannot tell when to use it"
        return
    if twin := process.extractOne(text, earlier, scorer=fuzz.ratio, score_cutoff=_ALIKE):
        yield "similar_description", f"it reads almost like {twin[2]!r}; say how they differ"
    earlier[name] = text


def _effects(tool: Tool) -> Problems:
    if tool.effect == "read" and (reason := _sign_of_a_write(tool)):
        remedy = "a read is retried, and runs for real in tests"
        yield "write_marked_read", f"it is marked as a read, but {reason}; {remedy}"
    deletes = tool.kind == "http" and tool.method == "DELETE" and tool.effect == "write"
    if (tool.destructive or deletes) and not (tool.approval or tool.undo):
        yield "unguarded", "it is destructive, with no approval and no undo; declare one"
    if tool.cache and tool.effect == "write":
        yield "cached_write", 'cache has no effect on a write; set effect = "read" if it is one'


def _sign_of_a_write(tool: Tool) -> str | None:
    if tool.kind == "http" and tool.graphql:
        return "it is a mutation" if re.search(r"^\s*mutation\b", tool.graphql, re.M) else None
    if tool.kind == "http" and tool.method in ("POST", "PUT", "PATCH", "DELETE"):
        return f"it sends a {tool.method}"
    if tool.kind == "sql" and tool.statement:
        try:
            return why_not_a_read(numbered(tool.statement)[0])
        except ToolError:
            return None  # PostgreSQL knows more syntax than our parser
    return None


def _links(tool: Tool, config: Config) -> Problems:
    known = config.tools.get
    if tool.verify and (other := known(tool.verify.tool)) and other.effect == "write":
        yield "verify_writes", f"verify names the write {tool.verify.tool!r}; name a read"
    if tool.undo and (other := known(tool.undo.tool)) and other.effect == "read":
        yield "undo_reads", f"undo names the read {tool.undo.tool!r}, which can undo nothing"
    if tool.fallback and (other := known(tool.fallback)) and other.effect != tool.effect:
        yield "fallback_effect", f"it is a {tool.effect}, but its fallback is a {other.effect}"
    for key, link in (("verify", tool.verify), ("undo", tool.undo)):
        if link and link.args and (other := known(link.tool)):
            given = link.args.keys() | other.defaults.keys()
            for name in other.input_schema.get("required", ()):
                if name not in given:
                    yield "missing_argument", f"{key}.args lacks {name!r}, which {link.tool} needs"


def _arguments(tool: Tool) -> Problems:
    if tool.kind == "sql" and tool.statement and "properties" in tool.input_schema:
        for name in numbered(tool.statement)[1]:
            if name not in tool.input_schema["properties"]:
                yield "unknown_argument", f"the statement uses :{name}, which input_schema lacks"


def _expressions(tool: Tool) -> Problems:
    for key, expression, _ in uses_in_tool(tool):
        if isinstance(expression, str):
            yield from _unknown_arguments(key, expression, tool)


def _unknown_arguments(key: str, expression: str, tool: Tool | None) -> Problems:
    if tool and (declared := tool.input_schema.get("properties")):
        used = {name for path in paths_in(expression) if path[0] == "args" for name in path[1:2]}
        for name in sorted(used - declared.keys()):
            hint = suggest(name, declared)
            yield "unknown_argument", f"{key} uses args.{name}, which input_schema lacks; {hint}"


def _grants(agent: str, config: Config) -> Problems:
    servers = [f"{n}." for n, tool in config.tools.items() if tool.kind == "mcp" and not tool.tool]
    for grant in config.agents[agent].may_call:
        fixed = re.split(r"[*#]", grant.tool)[0]
        if grant.tool == "model.*":
            continue  # usual in a project that is ready for a model, but has none yet
        if not any(matches_tool(grant.tool, name) for name in config.tools) and not any(
            fixed.startswith(prefix) or prefix.startswith(fixed) for prefix in servers
        ):
            hint = suggest(grant.tool, config.tools)
            yield "unused_grant", f"may_call {grant.tool!r} matches no tool; {hint}"
        if grant.when:
            key = f"the condition on {grant.tool!r}"
            yield from _unknown_arguments(key, grant.when, config.tools.get(grant.tool))
