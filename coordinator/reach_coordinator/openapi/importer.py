"""From a document to a file of tools in the project's `imported/` folder."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError
from pydantic_core import to_json

from reach_agents.project import CONFIG_FILE
from reach_agents.user_files import explaining, read_toml
from reach_contracts.config import Config
from reach_contracts.config.http import check_url
from reach_contracts.errors import ReachError, explain, suggest
from reach_contracts.names import matches_tool
from reach_contracts.payloads import MAX_RESULT_BYTES, Data, encode
from reach_coordinator.openapi.arguments import Arguments
from reach_coordinator.openapi.connections import Connections
from reach_coordinator.openapi.definitions import pack
from reach_coordinator.openapi.document import Document, Operation
from reach_coordinator.openapi.files import read_file
from reach_coordinator.openapi.names import legal, name_tools
from reach_coordinator.openapi.schemas import Translator
from reach_coordinator.openapi.tools import DraftTool, draft_tool, result_schema, tags_of
from reach_coordinator.openapi.variables import redirected_secrets

# The whole config travels in one request, and this leaves a quarter of it to reach.toml.
_ROOM_FOR_IMPORTS = MAX_RESULT_BYTES * 3 // 4
# One import leaves room for the next.
_ROOM_FOR_SCHEMAS = 4 << 20
_TELLS_NOTHING = {"", "openapi", "swagger", "api", "api-docs", "spec", "schema", "index"}


@dataclass(frozen=True)
class Imported:
    file: Path
    tools: Data  # those that this import chose
    connections: Data
    trimmed: set[str]  # tools whose schemas leave out nested definitions
    warnings: list[str]


def import_document(
    source: Path,
    folder: Path,
    *,
    name: str | None = None,
    server: str | None = None,
    only: Sequence[str] = (),
) -> Imported:
    """Tools imported earlier under this name are updated too. On any error nothing is written."""
    with _blaming(str(source)):
        document = Document(read_file(source))
        prefix = legal(name or _name_for(source, document), 40) or "api"
        operations = name_tools(prefix, list(document.operations()))
    file = folder / f"{prefix}.json"
    earlier = read_file(file) if file.exists() else {}
    origin = {"title": document.title, "file": source.name}
    was = earlier.get("source", origin)
    if not name and was["title"] != document.title:
        raise ReachError(
            "conflict",
            f"{file} holds the tools of {was['title']!r}; "
            f"give another --name, or --name {prefix} to replace them",
        )
    with _blaming("--server"):
        server = check_url(server) if server else was.get("server")
    chosen = _choose(operations, only)
    wanted = {k: v for k, v in operations.items() if k in chosen or k in earlier.get("tools", {})}
    for gone in earlier.get("tools", {}).keys() - wanted.keys():
        document.warn(f"{gone} is no longer in the document and was removed")
    if document.root.get("webhooks"):
        document.warn("webhooks are requests to you, so they are not tools")

    room = _ROOM_FOR_IMPORTS - sum(
        len(to_json(read_file(other))) for other in folder.glob("*.json") if other != file
    )
    with _blaming(str(source)):
        connections = Connections(
            document, prefix, server, operations.values(), earlier.get("connections", {})
        )
        drafts = _draft(document, connections, wanted, room)
        tools = {tool: draft.declaration for tool, draft in drafts.items()}
        tables = {"connections": connections.used, "tools": tools}
        Config.model_validate_json(encode(tables, f"a schema in {source}", MAX_RESULT_BYTES))
    if not server:
        _keep_secrets_in_place(folder.parent / CONFIG_FILE, earlier, tables)
    _write(file, {"source": origin | {"server": server}} | tables)
    return Imported(
        file,
        {tool: tools[tool] for tool in wanted if tool in chosen},
        connections.used,
        {tool for tool, draft in drafts.items() if not draft.is_whole},
        list(document.warnings),
    )


def _keep_secrets_in_place(config_file: Path, earlier: Data, tables: Data) -> None:
    with explaining("invalid_config", config_file):
        own = read_toml(config_file) if config_file.exists() else {}
    try:
        redirected = next(redirected_secrets(own, earlier, tables), None)
    except (AttributeError, TypeError):
        message = f"{config_file}: a connection, a tool or its headers is not a table; correct it"
        raise ReachError("invalid_config", message) from None
    if redirected:
        table, server = redirected
        raise ReachError(
            "conflict",
            f"the secret in {table} of {CONFIG_FILE} would go to the document's server, {server}; "
            "name the right one with --server, or give the import another --name",
        )


def _name_for(source: Path, document: Document) -> str:
    stem = source.stem.lower()
    return document.title.lower() if stem in _TELLS_NOTHING else stem


def _choose(operations: dict[str, Operation], patterns: Sequence[str]) -> set[str]:
    chosen = set() if patterns else set(operations)
    for pattern in patterns:
        matching = {
            name
            for name, each in operations.items()
            for label in (name, name.partition(".")[2], each.path, str(each), *tags_of(each))
            if matches_tool(pattern.lower(), label.lower())
        }
        if not matching:
            hint = suggest(pattern, (name.partition(".")[2] for name in operations))
            raise ReachError("invalid_input", f"--only {pattern!r} matches no operation; {hint}")
        chosen |= matching
    return chosen


def _draft(
    document: Document, connections: Connections, operations: dict[str, Operation], room: int
) -> dict[str, DraftTool]:
    requests, responses = Translator(document, "request"), Translator(document, "response")
    drafts = {}
    for name, operation in operations.items():
        with _blaming(str(operation)):
            arguments = Arguments(document, requests, operation, connections.keys_of(operation))
            result = result_schema(document, responses, operation)
            drafts[name] = draft_tool(operation, connections.use(operation), arguments, result)
    room -= len(to_json({name: draft.declaration for name, draft in drafts.items()}))
    if room < 0:
        raise ReachError(
            "too_large",
            f"imported tools may take {_ROOM_FOR_IMPORTS >> 20} MiB in all, and these do not fit; "
            "choose some with --only, or delete a file in imported/",
        )
    room = min(room, _ROOM_FOR_SCHEMAS)
    # Arguments come first: checking them is what keeps a bad call from being sent.
    room -= pack((each.input for each in drafts.values()), requests.definition, room * 4 // 5)
    pack((each.output for each in drafts.values()), responses.definition, room)
    return drafts


def _write(file: Path, content: Data) -> None:
    file.parent.mkdir(exist_ok=True)
    unfinished = file.with_suffix(".tmp")
    unfinished.write_bytes(to_json(content, indent=1) + b"\n")
    unfinished.replace(file)


@contextmanager
def _blaming(where: str) -> Iterator[None]:
    """A document may hold anything anywhere, so a wrong shape is reported where it is met."""
    try:
        yield
    except ValidationError as error:
        raise ReachError("invalid_input", f"{where}: {explain(error)}") from None
    except ValueError as error:
        raise ReachError("invalid_input", f"{where}: {error}") from None
    except (AttributeError, TypeError, KeyError, RecursionError) as error:
        problem = f"{error} is missing" if isinstance(error, KeyError) else error
        message = f"{where} does not follow OpenAPI ({problem}); correct the document"
        raise ReachError("invalid_input", message) from None
