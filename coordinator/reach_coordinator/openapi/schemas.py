"""The schema dialects of Swagger and OpenAPI, as JSON Schema 2020-12."""

import json
import re
from collections.abc import Iterator
from functools import cache
from typing import Any, Literal

from reach_contracts.payloads import Data
from reach_contracts.schemas import Schema
from reach_coordinator.openapi.document import Document

DEFS = "#/$defs/"
FILE: Data = {
    "type": ["string", "object"],
    "description": "A file: its text, or {base64, filename, content_type}",
    "required": ["base64"],
}
_ONE = {"items", "additionalProperties", "propertyNames", "contains", "not", "if", "then", "else"}
_LISTS = {"allOf", "anyOf", "oneOf", "prefixItems"}
_MAPS = {"properties", "patternProperties", "dependentSchemas"}
_VALUES = {"type", "enum", "const", "format", "pattern", "required", "dependentRequired"}
_NUMBERS = {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"}
_SIZES = {"minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties"}
_PLAIN = _VALUES | _NUMBERS | _SIZES | {"uniqueItems"}


class Translator:
    """Translates the schemas of requests, or of responses. Each definition is translated once."""

    def __init__(self, document: Document, side: Literal["request", "response"]) -> None:
        self._document = document
        self._absent = "readOnly" if side == "request" else "writeOnly"
        # No defaults: the server applies its own, and sending them would overwrite in a PATCH.
        self._annotations = ("description",) if side == "request" else ()
        self._names: dict[str, str] = {}
        self._refs: dict[str, str] = {}
        self._definitions: dict[str, Any] = {}
        # Authors close a schema and then extend it, which read strictly would refuse every value.
        self._extended = {
            id(part)
            for whole in document.compositions
            if len(whole["allOf"]) > 1 or "properties" in whole
            for part in self.parts(whole)
        }

    def definition(self, name: str) -> Any:
        if name not in self._definitions:
            self._definitions[name] = self.translate(self._document.target(self._refs[name]))
        return self._definitions[name]

    def parts(self, schema: Any) -> Iterator[Data]:
        """A schema and all that it is composed of, through `$ref` and `allOf`."""
        seen, waiting = set(), [schema]
        for part in waiting:
            if isinstance(part, dict) and id(part) not in seen:
                seen.add(id(part))
                yield part
                if isinstance(ref := part.get("$ref"), str):
                    waiting.append(self._document.target(ref))
                if isinstance(part.get("allOf"), list):
                    waiting += part["allOf"]

    def is_closed(self, schema: Data) -> bool:
        composed = id(schema) in self._extended or schema.keys() & {"$ref", *_LISTS}
        return schema.get("additionalProperties") is False and not composed

    def unsent(self, schema: Data) -> set[str]:
        """The properties that only the other side sends, whether or not they are required."""
        return {
            name
            for part in self.parts(schema)
            if isinstance(part.get("properties"), dict)
            for name, each in part["properties"].items()
            if any(piece.get(self._absent) for piece in self.parts(each))
        }

    def translate(self, schema: Any, unsent: frozenset[str] = frozenset()) -> Any:
        if not isinstance(schema, dict):
            return schema is not False and {}
        if "required" in schema or "allOf" in schema:
            unsent |= self.unsent(schema)
        result = self._keywords(schema, unsent)
        if result.get("additionalProperties") is False and not self.is_closed(schema):
            del result["additionalProperties"]
        if isinstance(result.get("required"), list):
            result["required"] = [name for name in result["required"] if name not in unsent]
        # The branches of a real oneOf mostly overlap, and are told apart by a discriminator.
        if branches := result.pop("oneOf", None):
            if "anyOf" in result:
                result.setdefault("allOf", []).append({"anyOf": branches})
            else:
                result["anyOf"] = branches
        # A definition may be left out for room, and negating "anything" would refuse everything.
        for negating in ("not", "if"):
            if negating in result and DEFS in str(result[negating]):
                self._document.warn(f"`{negating}` around a $ref is not checked")
                del result[negating]
        nullable = schema.get("nullable") is True or schema.get("x-nullable") is True
        return _or_null(result) if nullable else result

    def _keywords(self, schema: Data, unsent: frozenset[str]) -> Data:
        result: Data = {}
        for key, value in _modernised(schema).items():
            if key == "$ref" and isinstance(value, str):
                result[key] = DEFS + self._name(value)
            elif key in _ONE:
                result[key] = self.translate(value)
            elif key in _LISTS and isinstance(value, list) and value:
                inherited = unsent if key == "allOf" else frozenset()
                result[key] = [self.translate(each, inherited) for each in value]
            elif key in _MAPS and isinstance(value, dict):
                result[key] = {
                    name: self.translate(each)
                    for name, each in value.items()
                    if key != "patternProperties" or self._usable("pattern", name)
                }
            elif key in self._annotations:
                result[key] = str(value) if key == "description" else value
            elif key in _PLAIN and self._usable(key, value):
                result[key] = value
        return result

    def _usable(self, keyword: str, value: Any) -> bool:
        if keyword in ("enum", "required") and isinstance(value, list):
            return bool(value)
        if not (usable := _compiles(keyword, json.dumps(value))):
            self._document.warn(f"`{keyword}: {value}` is not valid JSON Schema and is not checked")
        return usable

    def _name(self, ref: str) -> str:
        if ref not in self._names:
            name = re.sub(r"[^A-Za-z0-9_.-]", "_", ref.rpartition("/")[2])
            if not name or name in self._refs:
                name += f"__{len(self._refs)}"
            self._names[ref], self._refs[name] = name, ref
        return self._names[ref]


def _modernised(schema: Data) -> Data:
    schema = dict(schema)
    for bound, exclusive in (("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")):
        if isinstance(schema.get(exclusive), bool) and schema.pop(exclusive) and bound in schema:
            schema[exclusive] = schema.pop(bound)
    if isinstance(schema.get("items"), list):
        schema["prefixItems"] = schema.pop("items")
    if isinstance(required := schema.pop("required", None), list):
        schema["required"] = list(dict.fromkeys(map(str, required)))
    if schema.get("type") == "string" and isinstance(schema.get("enum"), list):
        # YAML reads `enum: [1, true]` as a number and a boolean, even under `type: string`.
        schema["enum"] = [
            json.dumps(each) if isinstance(each, int | float) else each for each in schema["enum"]
        ]
    if schema.get("type") == "file":
        del schema["type"]
    return schema


def _or_null(schema: Data) -> Data:
    if isinstance(schema.get("type"), str) and not schema.keys() & {"$ref", "const", *_LISTS}:
        choices = (
            {"enum": [*schema["enum"], None]} if None not in schema.get("enum", [None]) else {}
        )
        return schema | choices | {"type": list(dict.fromkeys([schema["type"], "null"]))}
    return {"anyOf": [schema, {"type": "null"}]}


@cache
def _compiles(keyword: str, value_as_json: str) -> bool:
    try:
        Schema({keyword: json.loads(value_as_json)})
    except ValueError:
        return False
    return True
