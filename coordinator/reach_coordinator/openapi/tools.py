"""One operation as the keys of an HTTP tool."""

from dataclasses import dataclass
from typing import Any

from reach_contracts.payloads import Data
from reach_coordinator.openapi.arguments import Arguments, is_json
from reach_coordinator.openapi.definitions import Parcel
from reach_coordinator.openapi.document import Document, Operation
from reach_coordinator.openapi.schemas import Translator


@dataclass
class DraftTool:
    """A tool whose schemas have yet to be packed."""

    keys: Data
    input: Parcel
    output: Parcel

    @property
    def is_whole(self) -> bool:
        return not (self.input.waiting or self.output.waiting)

    @property
    def declaration(self) -> Data:
        output = {"output_schema": self.output.schema} if self.output.schema else {}
        return self.keys | {"input_schema": self.input.schema} | output


def draft_tool(
    operation: Operation, connection: str, arguments: Arguments, result: Data
) -> DraftTool:
    spec = operation.spec
    description = str(spec.get("description") or spec.get("summary") or operation).strip()
    keys = {
        "kind": "http",
        "method": operation.method,
        "url": "/" + operation.path.partition("#")[0].removeprefix("/"),
        "connection": connection,
        "effect": "read" if operation.method in ("GET", "HEAD") else "write",
        "destructive": operation.method == "DELETE",
        "summary": " ".join(str(spec.get("summary") or "").split()),
        "description": description,
        "tags": tags_of(operation) + ["deprecated"] * bool(spec.get("deprecated")),
    }
    declared = {key: value for key, value in keys.items() if value} | arguments.mapping
    return DraftTool(declared, Parcel(arguments.schema, arguments.outline), Parcel(result, {}))


def tags_of(operation: Operation) -> list[str]:
    tags = operation.spec.get("tags") or []
    return list(map(str, tags if isinstance(tags, list) else [tags]))


def result_schema(document: Document, translator: Translator, operation: Operation) -> Data:
    """What any successful answer looks like; empty if the document leaves that open."""
    schemas: list[Any] = []
    for status, written in document.resolve(operation.spec.get("responses")).items():
        if not status.startswith("2"):
            continue
        response = document.resolve(written)
        content = response.get("content") or {}
        if "schema" in response:
            content = dict.fromkeys(operation.spec["produces"] or ["application/json"], response)
        if status == "204" or operation.method == "HEAD":
            schema = {"type": "null"}
        else:
            media = next((content[each] for each in content if is_json(each)), None)
            schema = translator.translate(document.resolve(media).get("schema"))
        if not schema:
            return {}
        if schema not in schemas:
            schemas.append(schema)
    if schemas in ([], [{"type": "null"}]):
        return {}
    return schemas[0] if len(schemas) == 1 else {"anyOf": schemas}
