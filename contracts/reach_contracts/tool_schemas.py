"""A tool's arguments as one plain object, which is all that models' providers take."""

from typing import Any

from pydantic_core import from_json, to_json

from reach_contracts.payloads import Data
from reach_contracts.schemas import referent

_BRANCHING = ("anyOf", "oneOf", "allOf")
_REFUSED = (*_BRANCHING, "$ref", "enum", "const", "not")


def plain_object(schema: Data) -> Data:
    """The fields of every branch side by side. It may allow more: check calls by the original."""
    if schema.keys().isdisjoint(_REFUSED):
        return {"type": "object", "properties": {}} | schema | {"type": "object"}
    schema = _with_branches_kept(schema)
    properties, required = _fields(schema, schema, ())
    # These would now be judged against the fields of all branches at once.
    dropped = (*_REFUSED, "additionalProperties", "unevaluatedProperties", "discriminator")
    plain = {key: value for key, value in schema.items() if key not in dropped}
    plain |= {"type": "object", "properties": properties, "required": required}
    branches = [*schema.get("anyOf", ()), *schema.get("oneOf", ())]
    sets = dict.fromkeys(" + ".join(_fields(each, schema, ())[1]) for each in branches)
    if len(sets) > 1 and all(sets):
        hint = f"Give one of: {'; '.join(sets)}."
        plain["description"] = f"{schema.get('description', '')} {hint}".strip()
    return plain


def _with_branches_kept(schema: Data) -> Data:
    """A `$ref` into a branch must still lead somewhere once the branches are gone."""
    text = original = to_json(schema).decode()
    for key in _BRANCHING:
        text = text.replace(f'"$ref":"#/{key}/', f'"$ref":"#/$defs/_branches/{key}/')
    if text == original:
        return schema
    moved: Data = from_json(text)
    branches = {key: moved[key] for key in _BRANCHING if key in moved}
    return moved | {"$defs": moved.get("$defs", {}) | {"_branches": branches}}


def _fields(schema: Any, root: Data, within: tuple[str, ...]) -> tuple[Data, list[str]]:
    """The properties that a value may have, and the names of those that it must."""
    if not isinstance(schema, dict):
        return {}, []
    musts = [(schema.get("properties", {}), schema.get("required", []))]
    musts += [_fields(part, root, within) for part in schema.get("allOf", ())]
    if (ref := schema.get("$ref")) and ref not in within:
        musts.append(_fields(referent(root, ref), root, (*within, ref)))
    for key in ("anyOf", "oneOf"):
        musts.append(_either([_fields(each, root, within) for each in schema.get(key, ())]))
    values = [schema["const"]] if "const" in schema else schema.get("enum", ())
    objects = [value for value in values if isinstance(value, dict)]
    musts.append(_either([({k: {"enum": [v]} for k, v in o.items()}, [*o]) for o in objects]))
    properties: Data = {}
    for found, _ in musts:
        for name, field in found.items():
            known = properties.get(name, {})
            mergeable = isinstance(known, dict) and isinstance(field, dict)
            properties[name] = field | known if mergeable else field
    required = list(dict.fromkeys(name for _, names in musts for name in names))
    return properties | {name: {} for name in required if name not in properties}, required


def _either(branches: list[tuple[Data, list[str]]]) -> tuple[Data, list[str]]:
    forms: dict[str, list[Any]] = {}
    for properties, _ in branches:
        for name, field in properties.items():
            if field not in forms.setdefault(name, []):
                forms[name].append(field)
    either = {name: each[0] if len(each) == 1 else {"anyOf": each} for name, each in forms.items()}
    return either, [name for name in either if all(name in names for _, names in branches)]
