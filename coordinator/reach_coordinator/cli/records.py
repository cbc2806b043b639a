"""Files of tasks or events: lines of text, lines of JSON, or one JSON document."""

import codecs
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import PurePath
from typing import BinaryIO, NamedTuple

from reach_contracts.payloads import Data, encode, fingerprint
from reach_contracts.schemas import Schema
from reach_coordinator.cli.options import as_object, json_object, json_value, misuse

_JSON_SUFFIXES = {".json", ".jsonl", ".ndjson"}
_OPENS_AN_OBJECT = re.compile(r"""\[?\s*\{\s*("|'|\}|$|\w+\s*:)""")
_OPENS_A_DOCUMENT = re.compile(r"\{|\[\s*(\{.*)?")


class Record(NamedTuple):
    where: str  # for messages: `orders.txt line 3`
    data: Data

    def check(self, schema: Schema | None) -> None:
        """Refuse now what the core would refuse later, when other records are already in."""
        encode(self.data, self.where)
        if schema and (problems := schema.problems(self.data)):
            raise misuse(f"{self.where} breaks its schema: {problems}")


def read_records(file: BinaryIO) -> list[Record]:
    """Every record, or a refusal that names the first bad one. A text line is {"text": LINE}."""
    name, content = file.name, file.read().removeprefix(codecs.BOM_UTF8)
    lines: dict[str, str] = {}
    for number, line in enumerate(content.splitlines(), 1):
        where = f"{name} line {number}"
        try:
            if text := line.decode().strip():
                lines[where] = text
        except UnicodeDecodeError:
            raise misuse(f"{where} is not UTF-8; save the file as UTF-8") from None
    if not lines:
        raise misuse(f"{name} is empty; write one record a line")

    named_json = PurePath(name).suffix.lower() in _JSON_SUFFIXES
    if not named_json and not any(map(_OPENS_AN_OBJECT.match, lines.values())):
        return [Record(where, {"text": text}) for where, text in lines.items()]
    if _OPENS_A_DOCUMENT.fullmatch(next(iter(lines.values()))):
        return _items(name, json_value(content.decode(), name))
    return [Record(where, json_object(text, where)) for where, text in lines.items()]


def _items(name: str, document: object) -> list[Record]:
    items = enumerate(document if isinstance(document, list) else [document], 1)
    return [Record(f"{name} item {n}", as_object(item, f"{name} item {n}")) for n, item in items]


def stable_keys(records: Sequence[Record], batch: str | None) -> list[str]:
    """A key for each record, the same on every run; twin records differ by their occurrence.

    An unnamed batch is named for all it holds, so another file's equal line is another task.
    """
    digests = [fingerprint(record.data) for record in records]
    batch = batch or f"file-{fingerprint(*sorted(digests))[:16]}"
    seen = Counter[str]()
    keys = []
    for digest in digests:
        seen[digest] += 1
        keys.append(f"{batch}:{digest[:16]}:{seen[digest]}")
    return keys
