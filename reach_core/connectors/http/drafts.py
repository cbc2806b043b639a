"""Arguments become a request. Each is escaped for its place, so that text stays text."""

import re
from base64 import b64decode
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl, quote, urlencode

import httpx2
from pydantic_core import to_json

from reach_contracts.config.http import PLACEHOLDER, HttpTool, Parameter
from reach_contracts.errors import ToolError
from reach_contracts.payloads import Data

_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
_QUERY, _FIELD = Parameter(to="query"), Parameter(to="field")


@dataclass(slots=True)
class Draft:
    """A request that has no credentials yet. The names of its headers are in lower case."""

    url: str
    query: list[tuple[str, str]] = field(default_factory=list)
    headers: dict[str, str] = field(default_factory=dict)
    cookies: dict[str, str] = field(default_factory=dict)
    body: bytes = b""

    def request(self, method: str) -> httpx2.Request:
        url, headers = self.url, self.headers
        if self.query:
            url += ("&" if "?" in url else "?") + urlencode(self.query, quote_via=quote)
        if self.cookies:
            headers = headers | {"cookie": "; ".join(map("=".join, self.cookies.items()))}
        for name, value in headers.items():
            if _CONTROL.search(value):
                raise _refusal(f"the header {name} cannot hold a line break or control character")
        encoded = [(name.encode(), value.strip().encode()) for name, value in headers.items()]
        try:
            return httpx2.Request(method, url, headers=encoded, content=self.body)
        except httpx2.InvalidURL as error:
            raise _refusal(f"the arguments make no valid URL: {error}") from None


def draft_request(tool: HttpTool, base_url: str, args: Data) -> Draft:
    draft = Draft(join_url(base_url, _fill(tool.url, args)))
    in_url = PLACEHOLDER.findall(tool.url)
    usual = _QUERY if tool.method in ("GET", "HEAD") else _FIELD
    fields: dict[str, tuple[Parameter, Any]] = {}
    whole: list[Any] = []
    for argument, value in args.items():
        if argument in in_url and argument not in tool.parameters:
            continue
        parameter = tool.parameters.get(argument, usual)
        name = parameter.name or argument
        if parameter.as_json:
            value = to_json(value).decode()
        if parameter.to in ("field", "file"):
            fields[name] = parameter, value
        elif parameter.to == "body":
            whole.append(value)
        elif parameter.to == "query":
            draft.query += _pairs(name, value, parameter)
        elif parameter.to == "header" and value is not None:
            draft.headers[name.lower()] = _exploded(value) if parameter.spread else _joined(value)
        elif value is not None:
            draft.cookies[name] = quote(_joined(value), safe="")
    draft.query = _beside_the_url(draft.url, draft.query)
    if whole and fields:
        raise _refusal(f"this tool takes no argument {next(iter(fields))!r}")
    if whole:
        draft.headers["content-type"], draft.body = _whole_body(tool.content_type, whole[0])
    elif fields or _expects_fields(tool):
        draft.headers["content-type"], draft.body = _body_of_fields(tool.content_type, fields)
    return draft


def _beside_the_url(url: str, query: list[tuple[str, str]]) -> list[tuple[str, str]]:
    """Most servers take the last of a repeated name, so an argument could overrule the URL."""
    fixed = parse_qsl(url.partition("?")[2], keep_blank_values=True)
    added = [pair for pair in query if pair not in fixed]
    if clashing := dict(added).keys() & dict(fixed):
        raise _refusal(f"the tool's URL sets {min(clashing)!r}; leave it out of the arguments")
    return added


def _expects_fields(tool: HttpTool) -> bool:
    takes_whole = any(parameter.to == "body" for parameter in tool.parameters.values())
    return tool.method in ("POST", "PUT", "PATCH") and not takes_whole


def join_url(base_url: str, url: str) -> str:
    base, _, query = base_url.partition("?")
    joined = base.rstrip("/") + url
    return f"{joined}{'&' if '?' in joined else '?'}{query}" if query else joined


def _fill(template: str, args: Data) -> str:
    def escaped(placeholder: re.Match[str]) -> str:
        value = args.get(placeholder[1])
        if value is None:
            raise _refusal(f"{placeholder[1]!r} is required: it is part of the URL")
        return ",".join(quote(_text(each), safe="") for each in _listed(value))

    if "{" not in template:
        return template
    path, mark, query = template.partition("?")
    segments = []
    for written in path.split("/"):
        segments.append(segment := PLACEHOLDER.sub(escaped, written))
        # Servers resolve these even when escaped, and the call would reach another resource.
        if segment != written and segment in ("", ".", ".."):
            raise _refusal(f"{written} in the URL cannot be {segment!r}; give a name or an id")
    return "/".join(segments) + mark + PLACEHOLDER.sub(escaped, query)


def _pairs(name: str, value: Any, parameter: Parameter = _QUERY) -> Iterator[tuple[str, str]]:
    inner = parameter if parameter.indexed and not parameter.spread else _QUERY
    if parameter.separator and value not in (None, []):
        yield name, _joined(value, parameter.separator)
    elif isinstance(value, dict):
        for key, each in value.items():
            yield from _pairs(key if parameter.spread else f"{name}[{key}]", each, inner)
    elif isinstance(value, list):
        for index, each in enumerate(value):
            numbered = parameter.indexed or isinstance(each, dict)
            yield from _pairs(f"{name}[{index}]" if numbered else name, each, inner)
    elif value is not None:
        yield name, _text(value)


def _whole_body(content_type: str, value: Any) -> tuple[str, bytes]:
    if "json" in content_type:
        return content_type, to_json(value)
    if "form" in content_type and isinstance(value, dict):
        return _body_of_fields(content_type, {k: (_FIELD, v) for k, v in value.items()})
    return content_type, _file("body", value)[1]


def _body_of_fields(
    content_type: str, fields: dict[str, tuple[Parameter, Any]]
) -> tuple[str, bytes]:
    if content_type.startswith("application/x-www-form-urlencoded"):
        pairs = [pair for name, (how, v) in fields.items() for pair in _pairs(name, v, how)]
        return content_type, urlencode(pairs).encode()
    if content_type.startswith("multipart/"):
        parts: list[Any] = [
            (name, part)
            for name, (how, value) in fields.items()
            for part in _parts(name, value, how)
        ]
        encoded = httpx2.Request("POST", "/", files=parts)
        return encoded.headers.get("content-type", content_type), encoded.read()
    return content_type, to_json({name: value for name, (_, value) in fields.items()})


def _parts(name: str, value: Any, how: Parameter) -> Iterator[tuple[str | None, bytes, str | None]]:
    if how.to == "field" and "json" in (how.content_type or "") and value is not None:
        yield None, _text(value).encode() if how.as_json else to_json(value), how.content_type
        return
    for each in (each for each in _listed(value) if each is not None):
        if how.to == "file":
            filename, content, media_type = _file(name, each)
            yield filename, content, media_type or how.content_type
        else:
            usual = "application/json" if isinstance(each, dict) else None
            yield None, _text(each).encode(), how.content_type or usual


def _file(name: str, value: Any) -> tuple[str, bytes, str | None]:
    if not (isinstance(value, dict) and "base64" in value):
        return name, _text(value).encode(), None
    media_type = _CONTROL.sub("", str(value.get("content_type") or "")) or None
    try:
        content = b64decode("".join(str(value["base64"]).split()), validate=True)
    except ValueError as error:
        raise _refusal(f"{name}.base64 is not base64: {error}") from None
    return str(value.get("filename", name)), content, media_type


def _listed(value: Any) -> list[Any]:
    if isinstance(value, list):
        return value
    return [value]


def _joined(value: Any, separator: str = ",") -> str:
    if isinstance(value, dict):
        value = [each for pair in value.items() for each in pair]
    return separator.join(map(_text, _listed(value)))


def _exploded(value: Any) -> str:
    if isinstance(value, dict):
        value = [f"{key}={_text(each)}" for key, each in value.items()]
    return _joined(value)


def _text(value: Any) -> str:
    return value if isinstance(value, str) else to_json(value).decode()


def _refusal(message: str) -> ToolError:
    return ToolError("invalid_arguments", message)
