"""Stand-ins for arguments named like `$filter`, for which Anthropic refuses a whole request."""

import re
from urllib.parse import unquote

from pydantic_core import from_json, to_json

from reach_contracts.payloads import Data, fingerprint

_LEGAL = re.compile(r"[A-Za-z0-9_.-]{1,64}")
_REFERENCE = re.compile(r'(?<="#/properties/)[^"/]+')
_STAND_IN = re.compile(r".*_[0-9a-f]{8}")


def with_legal_names(schema: Data) -> Data:
    """For a plain object. Each stand-in's description tells a model what it stands for."""
    stand_ins = _stand_ins(schema)
    if not stand_ins:
        return schema
    text = _REFERENCE.sub(
        lambda to: stand_ins.get(unquote(to[0]).replace("~1", "/"), to[0]), to_json(schema).decode()
    )
    legal: Data = from_json(text)
    fields = legal["properties"]
    for name in stand_ins:
        if isinstance(field := fields[name], dict):
            field["description"] = f"`{name}` {field.get('description', '')}".strip()
    legal["properties"] = {stand_ins.get(name, name): field for name, field in fields.items()}
    if "required" in legal:
        legal["required"] = [stand_ins.get(name, name) for name in legal["required"]]
    return legal


def may_have_stand_ins(args: Data) -> bool:
    return any(map(_STAND_IN.fullmatch, args))


def with_own_names(args: Data, schema: Data) -> Data:
    names = {stand_in: name for name, stand_in in _stand_ins(schema).items()}
    return {names.get(name, name): value for name, value in args.items()}


def _stand_ins(schema: Data) -> dict[str, str]:
    return {
        name: f"{'_'.join(_LEGAL.findall(name))[-55:] or 'argument'}_{fingerprint(name)[:8]}"
        for name in schema.get("properties", ())
        if not _LEGAL.fullmatch(name)
    }
