"""An OpenAPI or Swagger document: its references and its operations."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

from reach_contracts.errors import ReachError
from reach_contracts.payloads import Data

_METHODS = ("get", "head", "post", "put", "patch", "delete", "options", "trace", "query")


@dataclass(frozen=True)
class Operation:
    method: str
    path: str
    spec: Data  # with the parameters and servers that it inherits

    def __str__(self) -> str:
        return f"{self.method} {self.path}"


class Document:
    def __init__(self, root: Any) -> None:
        version = root.get("openapi") or root.get("swagger") if isinstance(root, dict) else None
        if not str(version).startswith(("2", "3")):
            raise ReachError(
                "invalid_input",
                "this is not an OpenAPI 3.x or Swagger 2.0 document: "
                "it needs `openapi: 3.x` or `swagger: 2.0` at the top",
            )
        self.root: Data = root
        self.is_swagger = str(version).startswith("2")
        self.title = str(self.resolve(root.get("info")).get("title") or "")
        self.warnings: dict[str, None] = {}
        self.compositions: list[Data] = []  # every schema that has allOf
        self._survey(root, "#", {})

    def warn(self, message: str) -> None:
        self.warnings[message] = None

    def target(self, ref: str) -> Any:
        """What a reference points to, or None."""
        if not ref.startswith("#/"):
            self.warn(f"{ref} is outside this file and was not fetched; bundle it to use it")
            return None
        node: Any = self.root
        try:
            for part in ref.split("/")[1:]:
                key = unquote(part).replace("~1", "/").replace("~0", "~")
                node = node[int(key) if isinstance(node, list) else key]
        except (LookupError, TypeError, ValueError):
            self.warn(f"{ref} points to nothing and was left out")
            return None
        return node

    def resolve(self, node: Any) -> Data:
        """The object at the end of any references. Whatever is not one counts as empty."""
        seen = set()
        while isinstance(node, dict) and isinstance(ref := node.get("$ref"), str):
            if ref in seen:
                return {}
            seen.add(ref)
            node = self.target(ref)
        return node if isinstance(node, dict) else {}

    def operations(self) -> Iterator[Operation]:
        for path, written in self.resolve(self.root.get("paths")).items():
            if path.startswith("x-"):
                continue
            item = self.resolve(written)
            for method in filter(_METHODS.__contains__, item):
                spec = self.resolve(item[method])
                listed = [*(item.get("parameters") or []), *(spec.get("parameters") or [])]
                parameters = {
                    (each.get("in"), each["name"]): each
                    for each in map(self.resolve, listed)
                    if "name" in each
                }
                inherited = {
                    "parameters": list(parameters.values()),
                    "servers": spec.get("servers") or item.get("servers"),
                }
                defaults = {
                    key: self.root.get(key)
                    for key in ("security", "consumes", "produces", "schemes")
                }
                yield Operation(method.upper(), path, defaults | spec | inherited)

    def _survey(self, node: Any, pointer: str, local: dict[str, str]) -> None:
        """Find compositions, and anchor the references of a pasted schema to its own `$defs`."""
        if isinstance(node, dict):
            for key in ("$defs", "definitions"):
                if pointer != "#" and isinstance(node.get(key), dict):
                    local = local | {f"#/{key}/{name}": pointer for name in node[key]}
            if isinstance(ref := node.get("$ref"), str) and ref in local:
                node["$ref"] = local[ref] + ref[1:]
            if isinstance(node.get("allOf"), list):
                self.compositions.append(node)
        for step, child in node.items() if isinstance(node, dict) else enumerate(node):
            if isinstance(child, dict | list):
                part = str(step).replace("~", "~0").replace("/", "~1").replace("%", "%25")
                self._survey(child, f"{pointer}/{part}", local)
