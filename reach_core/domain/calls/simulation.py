"""What a write returns to a test task."""

from typing import Any

from reach_contracts.config import Tool
from reach_contracts.payloads import Data, encode
from reach_contracts.schemas import referent

_PLACEHOLDER = {"id": "simulated", "simulated": True}  # most writes answer with an id
_FORMATS = {
    "date": "2000-01-01",
    "date-time": "2000-01-01T00:00:00Z",
    "time": "00:00:00Z",
    "uuid": "00000000-0000-4000-8000-000000000000",
    "email": "simulated@example.com",
    "uri": "https://example.com/simulated",
}


def simulated_result(tool: Tool) -> str:
    result = tool.simulate
    if result is None:
        result = example_of(tool.output_schema) if tool.output_schema else _PLACEHOLDER
    return encode(result, "the simulated result")


def example_of(root: Data) -> object:
    """A plain value in the shape of a JSON Schema."""

    def example(schema: Any, within: tuple[str, ...]) -> object:
        match schema:
            case {"const": value} | {"examples": [value, *_]} | {"enum": [value, *_]}:
                return value
            case {"$ref": str(ref)} if ref not in within and len(within) < 6:
                return example(referent(root, ref), (*within, ref))
            case {"anyOf": [first, *_]} | {"oneOf": [first, *_]} if "properties" not in schema:
                return example(first, within)
            case {"allOf": list(parts), **rest}:
                values = [example(part, within) for part in [*parts, rest]]
                objects = [value for value in values if isinstance(value, dict)]
                return {k: v for each in objects for k, v in each.items()} if objects else values[0]
            case {"properties": dict(properties)}:
                values_by_name = {name: example(each, within) for name, each in properties.items()}
                required = schema.get("required", ())
                return {k: v for k, v in values_by_name.items() if v is not None or k in required}
            case {"type": [first, *_]}:
                return example(schema | {"type": first}, within)
            case {"type": "array"}:
                return [example(schema.get("items"), within)] * min(schema.get("minItems", 0), 10)
            case {"type": "string"}:
                return _FORMATS.get(schema.get("format"), "simulated")
            case {"type": "integer" | "number"}:
                return schema.get("minimum", schema.get("exclusiveMinimum", -1) + 1)
            case {"type": "boolean"}:
                return True
            case {"type": "object"}:
                return {}
        return None

    return example(root, ())
