"""An operation's parameters and body as one flat set of arguments, and where each goes."""

from collections.abc import Collection
from itertools import count
from typing import Any

from reach_contracts.config.http import PLACEHOLDER
from reach_contracts.payloads import Data
from reach_coordinator.openapi.document import Document, Operation
from reach_coordinator.openapi.schemas import FILE, Translator

_FORM, _MULTIPART = "application/x-www-form-urlencoded", "multipart/form-data"
_SEPARATORS = {
    "csv": ",",
    "ssv": " ",
    "tsv": "\t",
    "pipes": "|",
    "form": ",",
    "spaceDelimited": " ",
    "pipeDelimited": "|",
}
OWN_TOKEN = ("any", "token")  # among the credentials, if the connection sends an OAuth2 token
_STYLE_KEYS = {"style", "explode", "allowReserved"}
_OWN_HEADERS = {"accept", "content-type", "content-length", "authorization", "host"}
_IDEMPOTENCY_HEADERS = {"idempotency-key", "x-idempotency-key"}
# With any of these, a body is more than a list of fields.
_NOT_FLAT = {"oneOf", "anyOf", "not", "if", "patternProperties", "propertyNames"}
_NOT_FLAT |= {"minProperties", "maxProperties", "dependentRequired", "dependentSchemas"}


class Arguments:
    def __init__(
        self,
        document: Document,
        translator: Translator,
        operation: Operation,
        credentials: Collection[tuple[str, str]],
    ) -> None:
        self._document = document
        self._translator = translator
        self._has_token = OWN_TOKEN in credentials
        self._is_read = operation.method in ("GET", "HEAD")
        self._properties: Data = {}
        self._required: list[str] = []
        self._rules: Data = {"additionalProperties": False}
        self._places: Data = {}
        self._keys: Data = {}

        parameters = operation.spec["parameters"]
        in_path = {str(each["name"]): each for each in parameters if each.get("in") == "path"}
        for name in dict.fromkeys(PLACEHOLDER.findall(operation.path)):
            self._add_parameter(
                in_path.get(name, {}) | {"name": name, "in": "path", "required": True}
            )
        for parameter in parameters:
            place, name = parameter.get("in"), str(parameter["name"]).lower()
            if (place, name) in credentials or (place == "header" and name in _OWN_HEADERS):
                continue
            if place != "path" and self._is_own_token(name, parameter):
                continue
            if place == "header" and name in _IDEMPOTENCY_HEADERS and not self._is_read:
                self._keys["idempotency_header"] = parameter["name"]
            elif place in ("query", "querystring", "header", "cookie", "formData"):
                self._add_parameter(parameter)
        if document.is_swagger:
            self._add_swagger_body(parameters, operation.spec["consumes"] or [])
        else:
            self._add_request_body(document.resolve(operation.spec.get("requestBody")))

    @property
    def outline(self) -> Data:
        return {"type": "object"} | ({"required": self._required} if self._required else {})

    @property
    def schema(self) -> Data:
        return self.outline | {"properties": self._properties} | self._rules

    @property
    def mapping(self) -> Data:
        """The keys of an HTTP tool that say how its arguments are sent."""
        return self._keys | ({"parameters": self._places} if self._places else {})

    def _add(self, name: str, schema: Any, *, required: bool, how: Data | None = None) -> None:
        argument = name
        if how and name in self._properties:
            spellings = (f"{how['to']}_{name}{number if number > 1 else ''}" for number in count(1))
            argument = next(each for each in spellings if each not in self._properties)
            how = how | {"name": name}
        self._properties[argument] = schema
        if required:
            self._required.append(argument)
        if how and how not in ({"to": "path"}, {"to": "query" if self._is_read else "field"}):
            self._places[argument] = how

    def _is_own_token(self, name: str, written: Any) -> bool:
        """Slack, for one, lists the token as a parameter too, and no agent should hold it."""
        if not (self._has_token and name == "token"):
            return False
        description = str(self._document.resolve(written).get("description", ""))
        return description.lower().startswith("authentication token")

    def _add_parameter(self, parameter: Data) -> None:
        place: str = parameter["in"]
        place = {"formData": "field", "querystring": "query"}.get(place, place)
        how: Data = {"to": place}
        schema = self._schema_of(parameter)
        if parameter.get("type") == "file":
            how, schema = {"to": "file"}, FILE
        elif parameter["in"] == "querystring":
            how["spread"] = True
        elif "content" in parameter:
            how |= {"as_json": True} if any(map(is_json, parameter["content"])) else {}
        elif parameter.get("type") == "array":
            how |= _separated(parameter.get("collectionFormat", "csv"))
        else:
            how |= self._style(place, parameter, parameter.get("schema"))
        self._add(
            str(parameter["name"]), schema, required=parameter.get("required") is True, how=how
        )

    def _style(self, place: str, encoding: Data, schema: Any) -> Data:
        style = encoding.get("style", "simple" if place in ("path", "header") else "form")
        explode = encoding.get("explode", style in ("form", "cookie"))
        types = self._types(schema)
        reserved = encoding.get("allowReserved") is True and place in ("path", "query", "field")
        how: Data = {"reserved": True} if reserved else {}
        if place == "path" and style in ("label", "matrix"):
            how["style"] = style
        if place in ("path", "header", "cookie"):
            return how | ({"spread": True} if explode and types & {"array", "object"} else {})
        if style == "deepObject":
            return how | {"indexed": True}
        if not explode:
            return how | _separated(style)
        return how | ({"spread": True} if "object" in types else {})

    def _types(self, schema: Any) -> set[str]:
        """The types that a schema names, in any of its branches."""
        types: set[str] = set()
        seen, waiting = set(), [schema]
        for branch in waiting:
            for part in self._translator.parts(branch):
                if id(part) not in seen:
                    seen.add(id(part))
                    waiting += [*(part.get("anyOf") or []), *(part.get("oneOf") or [])]
                    named = part.get("type") or ("object" if "properties" in part else [])
                    types.update(map(str, named if isinstance(named, list) else [named]))
        return types

    def _schema_of(self, parameter: Data) -> Any:
        holder = next(iter((parameter.get("content") or {}).values()), parameter)
        schema = self._translator.translate(holder.get("schema", holder))
        description = parameter.get("description")
        return (schema or {}) | ({"description": str(description)} if description else {})

    def _add_swagger_body(self, parameters: list[Data], media_types: list[str]) -> None:
        if form := [each for each in parameters if each.get("in") == "formData"]:
            has_file = any(each.get("type") == "file" for each in form)
            multipart = has_file or media_types == [_MULTIPART]
            self._keys["content_type"] = _MULTIPART if multipart else _FORM
        for body in (each for each in parameters if each.get("in") == "body"):
            content = dict.fromkeys(media_types or ["application/json"], body)
            self._add_request_body(body | {"content": content})

    def _add_request_body(self, body: Data) -> None:
        if not (content := body.get("content")):
            return
        written = min(content, key=_preference)
        media = self._document.resolve(content[written])
        media_type = "application/json" if "*" in written and is_json(written) else written
        if media_type != "application/json":
            self._keys["content_type"] = media_type
        required, schema = body.get("required") is True, media.get("schema")
        parts = list(self._translator.parts(schema))
        if not is_json(media_type) and not media_type.startswith((_FORM, "multipart/")):
            self._add("body", FILE, required=required, how={"to": "body"})
        elif media_type.startswith("multipart/") and self._types(schema) & {"string", "array"}:
            # Such a document names no part, and services that publish one expect this name.
            files = {"anyOf": [FILE, {"type": "array", "items": FILE}]}
            self._add("file", files, required=required, how={"to": "file"})
        elif not is_json(media_type) or self._can_flatten(parts):
            self._add_fields(parts, media_type, media.get("encoding") or {}, required=required)
        else:
            whole = self._translator.translate(schema)
            self._add("body", whole, required=required, how={"to": "body"})

    def _can_flatten(self, parts: list[Data]) -> bool:
        names = {name for part in parts for name in part.get("properties") or {}}
        plain = not any(part.keys() & _NOT_FLAT for part in parts)
        return bool(names) and plain and not self._is_read and not names & self._properties.keys()

    def _add_fields(
        self, parts: list[Data], media_type: str, encodings: Data, *, required: bool
    ) -> None:
        translator, before = self._translator, set(self._properties)
        unsent = translator.unsent(parts[0]) if parts else set()
        fields: dict[str, list[Any]] = {}
        needed: dict[str, None] = {}
        for part in parts:
            for name, schema in (part.get("properties") or {}).items():
                fields.setdefault(name, []).append(schema)
            if isinstance(part.get("required"), list):
                needed |= {str(name): None for name in part["required"] if name not in unsent}
        if self._is_own_token("token", fields.get("token", [{}])[0]):
            del fields["token"]
            needed.pop("token", None)
        for name in fields | needed:
            schemas = fields.get(name, [{}])
            schema = translator.translate(schemas[0] if len(schemas) == 1 else {"allOf": schemas})
            how: Data = {"to": "field"}
            if not is_json(media_type):
                encoding = encodings.get(name) or {}
                how, schema = self._in_form(media_type, encoding, schemas[0], schema)
            # An upload is not always marked as binary, and is refused unless it has a filename.
            if (
                name == "file"
                and media_type == _MULTIPART
                and self._types(schemas[0]) == {"string"}
            ):
                how, schema = how | {"to": "file"}, FILE
            self._add(name, schema, required=required and name in needed, how=how)
        others = [part.get("additionalProperties") for part in parts]
        if not any(map(translator.is_closed, parts)):
            typed = [translator.translate(each) for each in others if isinstance(each, dict)]
            self._rules = {"additionalProperties": typed[0]} if typed else {}
        if needed and not required and not before & needed.keys():
            # The body may be left out, but not given in part.
            nothing_given = {"propertyNames": {"enum": sorted(before)} if before else False}
            self._rules |= {"if": nothing_given, "else": {"required": list(needed)}}

    def _in_form(
        self, media_type: str, encoding: Data, written: Any, schema: Any
    ) -> tuple[Data, Any]:
        """How a field of a form is sent, and the schema of its argument."""
        is_multipart, types = media_type.startswith("multipart/"), self._types(written)
        resolved = self._document.resolve(written)
        declared = str(encoding.get("contentType") or resolved.get("contentMediaType") or "")
        exact = ", ".join(each.strip() for each in declared.split(",") if "*" not in each)
        typed = {"content_type": exact} if exact else {}
        is_opaque = bool(declared) and not is_json(exact) and not declared.startswith("text/plain")
        if is_multipart and (file := self._as_file(written) or (is_opaque and not types and FILE)):
            return {"to": "file"} | typed, file
        if encoding.keys() & _STYLE_KEYS:
            place = "part" if is_multipart else "field"
            return {"to": "field"} | self._style(place, encoding, written), schema
        if is_opaque and types == {"object"}:  # such as XML, which the caller has to write
            schema = {"type": "string", "description": f"As {declared}"}
        if is_multipart:
            return {"to": "field"} | typed, schema
        if is_json(exact) and "contentType" in encoding:
            return {"to": "field", "as_json": True}, schema
        types = self._types(resolved.get("items")) if types == {"array"} else types
        return {"to": "field"} | (
            {"as_json": "objects"} if not types or "object" in types else {}
        ), schema

    def _as_file(self, schema: Any) -> Data | None:
        schema = self._document.resolve(schema)
        if schema.get("type") == "array":
            items = self._document.resolve(schema.get("items"))
            return {"type": "array", "items": FILE} if _is_binary(items) else None
        return FILE if _is_binary(schema) else None


def is_json(media_type: str) -> bool:
    return media_type.partition(";")[0].strip().lower().endswith(("/json", "+json", "*/*"))


def _is_binary(schema: Data) -> bool:
    return schema.get("format") == "binary" or "contentMediaType" in schema


def _preference(media_type: str) -> tuple[bool, ...]:
    wanted = (media_type == "application/json", is_json(media_type), "form" in media_type)
    return tuple(not each for each in wanted)


def _separated(style: str) -> Data:
    return {"separator": _SEPARATORS[style]} if style in _SEPARATORS else {}
