"""The JSON Schema of `reach.toml` as people write it, shorthands included, for their editors."""

from collections.abc import Callable
from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from reach_contracts.config.project import Config

_TEXT = {"type": "string"}
_AMOUNT = r"\d+(\.\d+)?\s*[A-Za-z]+\s*"
_DURATION = {
    "title": "duration",
    "type": ["string", "number"],
    "pattern": rf"^\s*({_AMOUNT})+$",
    "minimum": 0,
    "examples": ["500ms", "5s", "1h30m"],
}
_RATE = {
    "title": "rate",
    "type": ["string", "number"],
    "pattern": r"^\s*[\d._eE+]+\s*/\s*[\w. ]+$",
    "exclusiveMinimum": 0,
    "examples": ["200/s", "30/min"],
}


def _or(other: JsonSchemaValue, schema: JsonSchemaValue) -> JsonSchemaValue:
    return {"anyOf": [schema, other]}


def _without_required(schema: JsonSchemaValue, *keys: str) -> JsonSchemaValue:
    return schema | {"required": [key for key in schema["required"] if key not in keys]}


# By the name of a validator that reads a value first: what it accepts, given what it passes on.
_ACCEPTS: dict[str, Callable[[JsonSchemaValue], JsonSchemaValue]] = {
    "seconds": lambda _: dict(_DURATION),
    "_per_second": lambda _: dict(_RATE),
    "_read_since": lambda _: {"title": "time or duration", "type": ["string", "number"]},
    "_refuse_unknown_keys": lambda table: table | {"additionalProperties": False},
    "_read_a_plain_name": lambda table: _or(_TEXT, table),
    "_read_a_plain_place": lambda table: _or(table["properties"]["to"], table),
    "_as_list": lambda many: _or(many["items"], many),
    "_in_upper_case": lambda choice: (
        choice | {"enum": [*choice["enum"], *map(str.lower, choice["enum"])]}
    ),
    "_state_what_every_model_is": lambda table: _without_required(table, "kind", "model"),
    "_read_plain_names": lambda table: _or({"type": "array", "items": _TEXT}, table),
}


class _AsWritten(GenerateJsonSchema):
    schema_dialect = "http://json-schema.org/draft-07/schema#"  # the newest that all editors read

    def function_before_schema(
        self, schema: core_schema.BeforeValidatorFunctionSchema
    ) -> JsonSchemaValue:
        passed_on = super().function_before_schema(schema)
        accepts = _ACCEPTS.get(schema["function"]["function"].__name__)
        return accepts(passed_on) if accepts else passed_on

    def nullable_schema(self, schema: core_schema.NullableSchema) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])  # TOML has no null

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        written = super().default_schema(schema)
        if "$ref" in written or written.get("default") is None:
            written.pop("default", None)
        return written

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def editor_schema() -> JsonSchemaValue:
    """Checks keys and shapes. Whether the tables agree with each other is for `Config` to say."""
    schema = Config.model_json_schema(schema_generator=_AsWritten)
    tables, tools = schema["$defs"], schema["properties"]["tools"]
    kinds = tools["additionalProperties"]["discriminator"]["mapping"]
    del kinds["model"], kinds["builtin"], tables["BuiltinTool"]
    # A table with no kind overrules some keys of an imported HTTP tool.
    keys = {key: value for key, value in tables["HttpTool"]["properties"].items() if key != "kind"}
    overruling = tables["HttpTool"] | {"title": "imported tool", "properties": keys, "required": []}
    tools["additionalProperties"] = {"anyOf": [*({"$ref": r} for r in kinds.values()), overruling]}
    return {"$schema": _AsWritten.schema_dialect} | schema | {"title": "reach.toml"}
