"""A JSON or YAML file as plain JSON values."""

import json
import math
import re
from pathlib import Path
from typing import Any

import yaml

from reach_contracts.errors import ReachError

MAX_FILE_BYTES = 32 << 20
_MAX_VALUES = 5_000_000
_MAX_DEPTH = 200
_WORDS = {"null": None, "~": None, "": None, "true": True, "false": False}
_NUMBER = re.compile(r"[-+]?(0|[1-9]\d{0,30})(\.\d+)?([eE][-+]?\d+)?")


def read_file(path: Path) -> Any:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise ReachError("too_large", f"{path} is over {MAX_FILE_BYTES >> 20} MiB; split it")
    content = path.read_bytes()
    try:
        return json.loads(content) if path.suffix.lower() == ".json" else _read_yaml(content)
    except (ValueError, RecursionError, yaml.YAMLError) as error:
        problem = " ".join(str(error).replace('in "<byte string>", ', "at ").split())
        raise ReachError("invalid_input", f"cannot read {path}: {problem}") from None


def _read_yaml(content: bytes) -> Any:
    """Values as OpenAPI means them: keys, dates and words such as `NO` all stay text.

    Built from the parser's events, which is also several times faster than `yaml.load`.
    """
    anchors: dict[str, tuple[Any, int]] = {}
    nest: list[tuple[list[Any], Any, int]] = []
    children: list[Any] = []
    in_mapping, count = False, 0
    for event in yaml.parse(content, Loader=yaml.CBaseLoader):
        size = 1
        if isinstance(event, yaml.ScalarEvent):
            is_key = in_mapping and len(children) % 2 == 0
            value = event.value if is_key or not event.implicit[0] else _plain(event.value)
        elif isinstance(event, yaml.CollectionStartEvent):
            nest.append((children, event, count))
            children, in_mapping = [], isinstance(event, yaml.MappingStartEvent)
            if len(nest) > _MAX_DEPTH:
                raise ValueError(f"it is nested more than {_MAX_DEPTH} levels")
            continue
        elif isinstance(event, yaml.CollectionEndEvent):
            value = _mapping(children) if in_mapping else children
            children, event, before = nest.pop()
            size, count = count - before + 1, before
            in_mapping = bool(nest) and isinstance(nest[-1][1], yaml.MappingStartEvent)
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchors:
                raise ValueError(f"*{event.anchor} comes before its anchor ends; use $ref")
            value, size = anchors[event.anchor]
        else:
            continue
        if event.anchor:
            anchors[event.anchor] = value, size
        children.append(value)
        if (count := count + size) > _MAX_VALUES:
            raise ValueError(f"with its aliases it holds over {_MAX_VALUES:,} values; use $ref")
    return children[0] if children else None


def _mapping(children: list[Any]) -> dict[str, Any]:
    mapping = dict(zip(map(str, children[::2]), children[1::2], strict=True))
    merged = mapping.pop("<<", [])
    for base in merged if isinstance(merged, list) else [merged]:
        if isinstance(base, dict):
            mapping = base | mapping
    return mapping


def _plain(text: str) -> Any:
    if len(text) < 6 and text.lower() in _WORDS:
        return _WORDS[text.lower()]
    if not (number := _NUMBER.fullmatch(text)):
        return text
    value = float(text) if number[2] or number[3] else int(text)
    return value if math.isfinite(value) else text
