"""An OpenAPI or Swagger document: its references and its operations."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

from reach_contracts.errors import ReachError
from reach_contracts.payloads import Data
from reach_contracts.schemas import referent

_METHODS = ("get", "head", "post", "put", "patch", "delete", "options", "trace", "query")
_ESCAPES = str.maketrans({"~": "~0", "/": "~1", "%": "%25"})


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
        self._referent = cache(partial(referent, root))
        self.is_swagger = str(version).startswith("2")
        self.warnings: dict[str, None] = {}
        self.title = str(self.resolve(root.get("info")).get("title") or "")
        self.compositions: list[Data] = []  # every schema that has allOf
        self._survey(root, (), {})

    def warn(self, message: str) -> None:
        self.warnings[message] = None

    def target(self, ref: str) -> Any:
        """What a reference points to, or None."""
        if not ref.startswith("#/"):
            self.warn(f"{ref} is outside this file and was not fetched; bundle it to use it")
            return None
        if (node := self._referent(ref)) is None:
            self.warn(f"{ref} points to nothing and was left out")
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

    def _survey(self, node: Any, path: tuple[str | int, ...], local: dict[str, str]) -> None:
        """Find compositions, and anchor the references of a pasted schema to its own `$defs`."""
        if isinstance(node, dict):
            for key in ("$defs", "definitions"):
                if key in node and path and isinstance(node[key], dict):
                    pointer = "#/" + "/".join(str(step).translate(_ESCAPES) for step in path)
                    local = local | {f"#/{key}/{name}": pointer for name in node[key]}
            if local and isinstance(ref := node.get("$ref"), str) and ref in local:
                node["$ref"] = local[ref] + ref[1:]
            if "allOf" in node and isinstance(node["allOf"], list):
                self.compositions.append(node)
        for step, child in node.items() if isinstance(node, dict) else enumerate(node):
            if isinstance(child, (dict, list)):
                self._survey(child, (*path, step), local)
