"""From JSON to PostgreSQL's values, and back."""

import math
from base64 import b64encode
from datetime import date, datetime, time, tzinfo
from decimal import Decimal
from typing import Annotated, Any
from uuid import UUID

import asyncpg
from asyncpg.types import Type
from pydantic import AfterValidator, Base64Bytes, ConfigDict, TypeAdapter, ValidationError
from pydantic_core import from_json, to_json, to_jsonable_python

from reach_contracts.errors import ToolError, explain
from reach_core.connectors.sql_intervals import duration_of, parts_of

_KINDS: dict[str, Any] = {
    "bool": bool,
    "int2 int4 int8": int,
    "float4 float8": float,
    "numeric": Decimal,
    "text varchar bpchar name": str,
    "date": date,
    "time timetz": time,
    "timestamp timestamptz": datetime,
    # Back to text, since in an array the parts would pass for another dimension.
    "interval": Annotated[Any, AfterValidator(lambda value: duration_of(parts_of(value)))],
    "uuid": UUID,
    "bytea": Base64Bytes,
}
_READERS: dict[str, TypeAdapter[Any]] = {
    name: TypeAdapter(kind, config=ConfigDict(coerce_numbers_to_str=True))
    for names, kind in _KINDS.items()
    for name in names.split()
}


async def speak_json(connection: "asyncpg.Connection[asyncpg.Record]") -> None:
    for name in ("json", "jsonb"):
        # Binary, so that JSON can also be a part of a record. There jsonb leads with its version.
        version = b"\x01" if name == "jsonb" else b""
        await connection.set_type_codec(
            name,
            schema="pg_catalog",
            format="binary",
            encoder=lambda value, version=version: version + to_json(value),  # type: ignore[misc]
            decoder=lambda data: from_json(data.removeprefix(b"\x01")),
        )
    await connection.set_type_codec(
        "interval", schema="pg_catalog", format="tuple", encoder=parts_of, decoder=duration_of
    )


def bound(name: str, value: object, parameter: Type, zone: tzinfo) -> object:
    """An argument as the type that its parameter takes. A time without a zone is in `zone`."""
    kind = parameter.name.removesuffix("[]").removeprefix("_")
    if value is None or kind not in _READERS:
        return value
    if parameter.kind == "array" and isinstance(value, list):
        return [bound(name, each, parameter, zone) for each in value]
    try:
        read = _READERS[kind].validate_python(value)
    except ValidationError as error:
        raise ToolError("invalid_arguments", f"{name} ({kind}): {explain(error)}") from None
    if kind == "timestamptz" and not read.tzinfo:
        return read.replace(tzinfo=zone)
    if kind == "timestamp" and read.tzinfo:
        return read.astimezone(zone).replace(tzinfo=None)
    return read


def as_json(value: Any) -> object:
    match value:
        case None | str() | int():
            return value
        case float():
            return value if math.isfinite(value) else str(Decimal(value))
        case Decimal():
            return _exact_number(value)
        case bytes():
            return b64encode(value).decode()
        case dict() | asyncpg.Record():
            return {key: as_json(each) for key, each in value.items()}
        case list() | tuple():
            return [as_json(each) for each in value]
        case asyncpg.Range():
            keys = ("lower", "upper", "lower_inc", "upper_inc", "isempty")
            return {key: as_json(getattr(value, key)) for key in keys}
        case _:
            return to_jsonable_python(value, fallback=str)


def _exact_number(value: Decimal) -> object:
    """A number, or text where a reader of JSON would round it."""
    if not value.is_finite() or Decimal(repr(float(value))) != value:
        return str(value)
    return int(value) if value.as_tuple().exponent == 0 else float(value)
