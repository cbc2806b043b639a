"""The form for an answer or an action, made from its schema where that is simple."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from reach_contracts.errors import ReachError
from reach_contracts.inbox import InboxItem
from reach_contracts.payloads import Data, fingerprint
from reach_contracts.schemas import referent
from reach_coordinator.console.forms import read_number
from reach_coordinator.console.wording import as_json, label
from reach_coordinator.intake.typed import json_value

_WHOLE = "answer"
_EMPTY = object()
_READERS = {"number": read_number, "choice": json_value, "json": json_value}


@dataclass
class Field:
    name: str
    label: str
    kind: Literal["choice", "text", "date", "number", "rows", "json"]
    required: bool
    hint: str = ""
    key: str | None = None  # its place in the answer, if that is an object
    options: dict[str, str] = field(default_factory=dict)  # label: JSON
    columns: list["Field"] = field(default_factory=list)  # of each of its rows
    fewest: int = 0  # rows
    value: Any = None  # what it starts with

    @property
    def id(self) -> str:
        """A refresh leaves a field alone unless this changes."""
        return f"{self.name}-{fingerprint(self.value)[:12]}"

    def row(self, number: int | str, item: object = None) -> list["Field"]:
        """No cell is required, since a row may be left empty."""
        values = item if isinstance(item, dict) else {None: item}
        name = f"{self.name}.{number}."
        return [
            replace(each, name=name + each.name, required=False, value=values.get(each.key))
            for each in self.columns
        ]


class QuestionForm(BaseModel):
    """A question's own words for its card, from `x-form` in its schema."""

    question: str = ""  # in place of one that spells out what to type
    hint: str = ""
    reject: str = ""  # what rejecting does, as a button's label
    complaint: str | None = None  # about the last answer; "" if there may yet be one
    hide: list[str] = []  # keys of the context that the buttons already show


def form_of(item: InboxItem) -> QuestionForm:
    schema = item.detail.get("schema") if item.kind == "question" else None
    try:
        return QuestionForm.model_validate(isinstance(schema, dict) and schema.get("x-form"))
    except ValidationError:
        return QuestionForm()


def context_of(item: InboxItem) -> Data:
    hidden = form_of(item).hide
    context = item.detail.get("context", {})
    return {key: each for key, each in context.items() if key not in hidden and each != ""}


def fields_of(item: InboxItem) -> list[Field]:
    match item.kind:
        case "question":
            fields = _fields(item.detail.get("schema"))
            fields[0].hint = form_of(item).hint or fields[0].hint
            return [] if _is_one_choice(fields) else fields
        case "conflict":
            hint = "Leave it empty to keep the earlier call's result."
            return [Field(_WHOLE, "The result, if you keep the earlier call", "json", False, hint)]
        case "unknown_outcome":
            return [Field(_WHOLE, "The call's result, if it took effect", "json", False)]
    return []


def offers_of(item: InboxItem) -> list[tuple[str, str]]:
    """The answers that take one click, each as its label and its JSON."""
    if item.kind != "question":
        return []
    schema, context = item.detail.get("schema"), context_of(item)
    if _is_one_choice(fields := _fields(schema)):
        offered = list(fields[0].options.items())
    else:
        named = [*_list_in(schema, "examples"), *_list_in(context, "candidates")]
        offered = [(each, as_json(each)) for each in named if isinstance(each, str)]
    titles = {
        as_json(each["const"]): str(each["title"])
        for each in _list_in(schema, "anyOf")
        if isinstance(each, dict) and each.keys() >= {"const", "title"}
    }
    labels = {answer: text for text, answer in offered} | titles
    return [(text, answer) for answer, text in labels.items()]


def read_answer(fields: list[Field], form: Mapping[str, str]) -> Any:
    """The core checks it against the schema. What was left empty or unchanged is left out."""
    values = {
        each.key: value
        for each in fields
        if (value := _read(each, form)) is not _EMPTY and not _is_unchanged(each, value)
    }
    return values if fields and fields[0].key is not None else values.get(None)


def property_fields(schema: Data, root: Data | None = None, *, cells: bool = False) -> list[Field]:
    fields, required = [], schema.get("required", [])
    for number, (key, each) in enumerate(schema.get("properties", {}).items()):
        title = (each.get("title") if isinstance(each, dict) else None) or label(key)
        fields.append(
            _field(f"field-{number}", title, each, root or schema, key in required, cells)
        )
        fields[-1].key = key
    return fields


def _read(field: Field, form: Mapping[str, str]) -> Any:
    if field.kind == "rows":
        rows = list(_read_rows(field, form))
        if not (rows or field.required or field.value):
            return _EMPTY
        if len(rows) < field.fewest:
            needed = f"{field.label}: keep at least {field.fewest} row{'s' * (field.fewest > 1)}."
            raise ReachError("invalid_request", f"{needed} {field.hint}".strip())
        return rows
    if not (text := form.get(field.name, "").strip()):
        return _EMPTY
    return _READERS[field.kind](text, field.label) if field.kind in _READERS else text


def _read_rows(field: Field, form: Mapping[str, str]) -> Iterator[Any]:
    cell = re.compile(rf"{re.escape(field.name)}\.(\d+)\.")
    for number in dict.fromkeys(found[1] for name in form if (found := cell.match(name))):
        if (row := read_answer(field.row(number), form)) in (None, {}):
            continue
        if missing := [c.label for c in field.columns if c.required and c.key not in row]:
            raise ReachError("invalid_request", f"{field.label}: a row has no {missing[0]}.")
        yield row


def _is_unchanged(field: Field, value: object) -> bool:
    if field.required or field.value is None:
        return False
    if field.kind != "rows" or field.columns[0].key is None:
        return bool(value == field.value)
    shown = (field.row(0, item) for item in field.value)
    return value == [{c.key: c.value for c in row if c.value not in (None, "")} for row in shown]


def _is_one_choice(fields: list[Field]) -> bool:
    return fields[0].key is None and fields[0].kind == "choice"


def _list_in(holder: object, key: str) -> list[Any]:
    found = holder.get(key) if isinstance(holder, dict) else None
    return found if isinstance(found, list) else []


def _fields(schema: object) -> list[Field]:
    root = schema if isinstance(schema, dict) else {}
    try:
        return property_fields(root) or [_field(_WHOLE, "Answer", root, root, bool(root))]
    except Exception:
        # Anything may stand where a validator does not look, and one card must not fail the list.
        return [Field(_WHOLE, "Answer", "json", True, f"JSON that fits {as_json(root)}")]


def _field(
    name: str, label: str, written: object, root: Data, required: bool, cell: bool = False
) -> Field:
    """A `cell` has no rows of its own, so a schema that contains itself comes to an end."""
    schema = _plain(written, root)
    types = schema.get("type", [])
    types = {types} if isinstance(types, str) else set(types) - {"null"}
    made = Field(name, label, "json", required, schema.get("description", ""))
    if "enum" in schema:
        made.kind = "choice"
        for value in schema["enum"]:
            made.options.setdefault(
                value if isinstance(value, str) else as_json(value), as_json(value)
            )
    elif types == {"boolean"}:
        made.kind, made.options = "choice", {"Yes": "true", "No": "false"}
    elif "string" in types or not schema:
        made.kind = "date" if schema.get("format") == "date" else "text"
    elif types and types <= {"integer", "number"}:
        made.kind = "number"
    elif types == {"array"} and not cell and (columns := _columns(label, schema, root)):
        made.kind, made.columns, made.fewest = "rows", columns, schema.get("minItems", 0)
    else:
        made.hint = f"JSON that fits {as_json(written)}"
    return made


def _columns(label: str, array: Data, root: Data) -> list[Field]:
    """None unless each part of an item has a plain box."""
    if "prefixItems" in array or not (items := _plain(array.get("items"), root)):
        return []
    columns = property_fields(items, root, cells=True) or [
        _field("item", label, items, root, False, cell=True)
    ]
    return [] if any(each.kind == "json" for each in columns) else columns


def _plain(schema: object, root: Data) -> Data:
    """Without the wrappings that pydantic puts around an optional value and an enum."""
    if not isinstance(schema, dict):
        return {}
    options = [each for each in schema.get("anyOf", []) if each != {"type": "null"}]
    if len(options) == 1:
        return schema | _plain(options[0], root)
    named = referent(root, schema["$ref"]) if "$ref" in schema else None
    return named | schema if isinstance(named, dict) else schema
