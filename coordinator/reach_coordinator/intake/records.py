"""Files of tasks or events: lines of text, lines of JSON, one JSON document, or a plug-in's."""

import re
from collections import Counter
from collections.abc import Sequence
from importlib.metadata import entry_points
from pathlib import PurePath
from typing import BinaryIO

from reach_agents.formats import Batch, Format, InputFile, Record
from reach_contracts.payloads import encode, fingerprint
from reach_contracts.schemas import Schema
from reach_coordinator.intake.typed import as_object, json_object, json_value, misuse

_JSON_SUFFIXES = {".json", ".jsonl", ".ndjson"}
_OPENS_AN_OBJECT = re.compile(r"""\[?\s*\{\s*("|'|\}|$|\w+\s*:)""")
_OPENS_A_DOCUMENT = re.compile(r"\{|\[\s*(\{.*)?")
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1f]")
_MARKUP = ("%PDF-", "{\\rtf")  # documents that may be all in printable characters


def read_batch(file: InputFile, *, plain: bool = False) -> Batch:
    """As the first format in the entry point group `reach.formats` that knows the file reads it."""
    for entry in () if plain else entry_points(group="reach.formats"):
        read: Format = entry.load()
        if (batch := read(file)) is not None:
            return batch
    if file.columns or file.ignored:
        raise misuse(
            f"{'--map' if file.columns else '--ignore'} is for tables, and {file.name} is not one"
        )
    return Batch(_plain_records(file))


def read_records(file: BinaryIO) -> list[Record]:
    return _plain_records(InputFile(file.name, file.read()))


def _plain_records(file: InputFile) -> list[Record]:
    """Every record, or a refusal that names the first bad one. A text line is {"text": LINE}."""
    name, content = file.name, file.text()
    # Any bytes are text in some encoding. A tenth of random ones are control codes.
    if content.startswith(_MARKUP) or len(_CONTROL.findall(content)) > max(1, len(content) / 20):
        raise misuse(f"{name} is not text, or a format that is installed; save it as text or CSV")
    lines = {
        f"{name} line {number}": line.strip()
        for number, line in enumerate(re.split(r"\r\n?|\n", content), 1)
        if line.strip()
    }
    if not lines:
        raise misuse(f"{name} is empty; write one record a line")

    named_json = PurePath(name).suffix.lower() in _JSON_SUFFIXES
    if not named_json and not any(map(_OPENS_AN_OBJECT.match, lines.values())):
        return [Record(where, {"text": text}) for where, text in lines.items()]
    if _OPENS_A_DOCUMENT.fullmatch(next(iter(lines.values()))):
        return _items(name, json_value(content, name))
    return [Record(where, json_object(text, where)) for where, text in lines.items()]


def _items(name: str, document: object) -> list[Record]:
    items = enumerate(document if isinstance(document, list) else [document], 1)
    return [Record(f"{name} item {n}", as_object(item, f"{name} item {n}")) for n, item in items]


def check(record: Record, schema: Schema | None) -> None:
    """Refuse now what the core would refuse later, when other records are already in."""
    encode(record.data, record.where)
    if schema and (problems := schema.problems(record.data)):
        raise misuse(f"{record.where} breaks its schema: {problems}")


def differs(given: object, held: object) -> bool:
    """Whether any field that both have is not the same."""
    if isinstance(given, dict) and isinstance(held, dict):
        return any(differs(given[field], held[field]) for field in given.keys() & held.keys())
    return given != held


def stable_keys(records: Sequence[Record], batch: str | None) -> list[str]:
    """Each record's own key, or one from its data; twins differ by their occurrence.

    Nothing else about the file counts, so it can be renamed, sorted or added to and run again.
    """
    seen = Counter[str]()
    keys = []
    for record in records:
        if record.key:
            keys.append(f"{batch}:{record.key}" if batch and not record.universal else record.key)
        else:
            digest = fingerprint(record.data)[:24]
            seen[digest] += 1
            keys.append(f"{batch or 'file'}:{digest}:{seen[digest]}")
    return keys
