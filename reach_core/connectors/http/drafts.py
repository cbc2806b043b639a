"""Arguments become a request. Each is escaped for its place, so that text stays text."""

import mimetypes
import re
from base64 import b64decode
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from secrets import token_hex
from typing import Any
from urllib.parse import parse_qsl, quote_plus, unquote

import httpx2
from pydantic_core import to_json

from reach_contracts.config.http import PLACEHOLDER, HttpTool, Parameter
from reach_contracts.errors import ToolError
from reach_contracts.payloads import Data
from reach_contracts.sizes import as_text
from reach_core.connectors.http.charsets import encoding_to_send
from reach_core.connectors.http.styles import (
    escaped,
    in_path,
    in_query,
    joined,
    listed,
    with_json,
)

_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
_PATH, _QUERY, _FIELD = Parameter(to="path"), Parameter(to="query"), Parameter(to="field")

_NAMED_FILE = {"base64", "filename"}
_Part = tuple[str, tuple[str | None, bytes, str | None]]  # name, (filename, content, type)


@dataclass(slots=True)
class Draft:
    """A request that has no credentials yet.

    The names of its headers are in lower case, and the values in its query are escaped.
    """

    url: str
    query: list[tuple[str, str]] = field(default_factory=list)
    headers: dict[str, str] = field(default_factory=dict)
    cookies: list[tuple[str, str]] = field(default_factory=list)
    body: bytes = b""

    def request(self, method: str) -> httpx2.Request:
        url, headers = self.url, self.headers
        if self.query:
            url += ("&" if "?" in url else "?") + "&".join(
                f"{escaped(k)}={v}" for k, v in self.query
            )
        if self.cookies:
            headers = headers | {"cookie": "; ".join(map("=".join, self.cookies))}
        for name, value in headers.items():
            if _CONTROL.search(value):
                raise _refusal(f"the header {name} cannot hold a line break or control character")
        encoded = [(name.encode(), value.strip().encode()) for name, value in headers.items()]
        try:
            return httpx2.Request(method, url, headers=encoded, content=self.body)
        except httpx2.InvalidURL as error:
            raise _refusal(f"the arguments make no valid URL: {error}") from None


def draft_request(tool: HttpTool, base_url: str, args: Data) -> Draft:
    if tool.graphql:
        args = {"query": tool.graphql, "variables": args}
    draft = Draft(join_url(base_url, _fill(tool, args)))
    in_url = PLACEHOLDER.findall(tool.url)
    usual = _QUERY if tool.method in ("GET", "HEAD") else _FIELD
    fields: dict[str, tuple[Parameter, Any]] = {}
    whole: list[Any] = []
    for argument, value in args.items():
        parameter = tool.parameters.get(argument, _PATH if argument in in_url else usual)
        name, value = parameter.name or argument, with_json(value, parameter)
        if parameter.to in ("field", "file"):
            fields[name] = parameter, value
        elif parameter.to == "body":
            whole.append(value)
        elif parameter.to == "query":
            draft.query += in_query(name, value, parameter)
        elif parameter.to == "header" and value is not None:
            separator = parameter.separator or ","
            draft.headers[name.lower()] = joined(value, separator, spread=parameter.spread)
        elif parameter.to == "cookie" and parameter.spread:
            draft.cookies += ((escaped(k), v) for k, v in in_query(name, value, parameter))
        elif parameter.to == "cookie" and value is not None:
            draft.cookies.append((name, joined(value, ",", escaped)))
    draft.query = _beside_the_url(draft.url, draft.query)
    if whole and fields:
        raise _refusal(f"this tool takes no argument {next(iter(fields))!r}")
    try:
        if whole:
            draft.headers["content-type"], draft.body = _whole_body(tool.content_type, whole[0])
        elif fields or _expects_fields(tool):
            draft.headers["content-type"], draft.body = _body_of_fields(tool.content_type, fields)
    except UnicodeEncodeError as error:
        sign = error.object[error.start]
        raise _refusal(f"{sign!r} cannot be sent as {tool.content_type}; leave it out") from None
    return draft


def _beside_the_url(url: str, query: list[tuple[str, str]]) -> list[tuple[str, str]]:
    """Most servers take the last of a repeated name, so an argument could overrule the URL."""
    fixed = parse_qsl(url.partition("?")[2], keep_blank_values=True)
    added = [pair for pair in query if (pair[0], unquote(pair[1])) not in fixed]
    if clashing := dict(added).keys() & dict(fixed):
        raise _refusal(f"the tool's URL sets {min(clashing)!r}; leave it out of the arguments")
    return added


def _expects_fields(tool: HttpTool) -> bool:
    takes_whole = any(parameter.to == "body" for parameter in tool.parameters.values())
    return tool.method in ("POST", "PUT", "PATCH") and not takes_whole


def join_url(base_url: str, url: str) -> str:
    base, _, query = base_url.partition("?")
    whole = base.rstrip("/") + url
    return f"{whole}{'&' if '?' in whole else '?'}{query}" if query else whole


def _fill(tool: HttpTool, args: Data) -> str:
    def filled(placeholder: re.Match[str]) -> str:
        if (value := args.get(argument := placeholder[1])) is None:
            raise _refusal(f"{argument!r} is required: it is part of the URL")
        how = how if (how := tool.parameters.get(argument, _PATH)).to == "path" else _PATH
        return in_path(how.name or argument, with_json(value, how), how)

    if "{" not in tool.url:
        return tool.url
    path, mark, query = tool.url.partition("?")
    segments = []
    for written in path.split("/"):
        segments.append(segment := PLACEHOLDER.sub(filled, written))
        # Servers resolve these even when escaped, and the call would reach another resource.
        steps = (step.partition(";")[0] or step for step in segment.split("/"))
        if segment != written and any(step in ("", ".", "..") for step in steps):
            raise _refusal(f"{written} in the URL cannot be {segment!r}; give a name or an id")
    return "/".join(segments) + mark + PLACEHOLDER.sub(filled, query)


def _whole_body(content_type: str, value: Any) -> tuple[str, bytes]:
    if "json" in content_type:
        return content_type, to_json(value)
    if "form" in content_type and isinstance(value, dict):
        return _body_of_fields(content_type, {k: (_FIELD, v) for k, v in value.items()})
    if isinstance(value, str):
        return content_type, value.encode(encoding_to_send(content_type))
    return content_type, _file("body", value)[1]


def _body_of_fields(
    content_type: str, fields: dict[str, tuple[Parameter, Any]]
) -> tuple[str, bytes]:
    if content_type.startswith("application/x-www-form-urlencoded"):
        escape = partial(quote_plus, encoding=encoding_to_send(content_type))
        pairs = [p for name, (how, v) in fields.items() for p in in_query(name, v, how, escape)]
        return content_type, "&".join(f"{escape(k)}={v}" for k, v in pairs).encode()
    if content_type.startswith("multipart/"):
        parts: list[Any] = [p for name, (how, v) in fields.items() for p in _parts(name, v, how)]
        # Files go last: a service that streams them reads no field that comes after.
        parts.sort(key=lambda part: part[1][0] is not None)
        boundary = token_hex(16)
        content_type = f"{content_type.partition(';')[0]}; boundary={boundary}"
        encoded = httpx2.Request("POST", "/", files=parts, headers={"content-type": content_type})
        return content_type, encoded.read() or f"--{boundary}--\r\n".encode()
    return content_type, to_json({name: value for name, (_, value) in fields.items()})


def _parts(name: str, value: Any, how: Parameter) -> Iterator[_Part]:
    unlisted_file = how is _FIELD and isinstance(value, dict) and value.keys() >= _NAMED_FILE
    if how.to == "file" or unlisted_file:
        for each in (each for each in listed(value) if each is not None):
            filename, content, given = _file(name, each)
            yield name, (filename, content, given or _type_of(filename, how.content_type))
    elif how.separator or how.spread or how.indexed:
        for key, text in in_query(name, value, how):
            yield key, (None, unquote(text).encode(), None)
    elif "json" in (how.content_type or "") and value is not None:
        content = as_text(value).encode() if how.as_json else to_json(value)
        yield name, (None, content, _type_of("", how.content_type))
    else:
        for each in (each for each in listed(value) if each is not None):
            usual = "application/json" if isinstance(each, dict | list) else None
            yield name, (None, as_text(each).encode(), _type_of("", how.content_type) or usual)


def _type_of(filename: str, declared: str | None) -> str | None:
    """Of several declared types, the one that suits the file's name, or else the first."""
    choices = [each.strip() for each in (declared or "").split(",")]
    guess = mimetypes.guess_type(filename)[0] if choices[1:] else None
    return guess if guess in choices else choices[0] or None


def _file(name: str, value: Any) -> tuple[str, bytes, str | None]:
    if not (isinstance(value, dict) and "base64" in value):
        return name, as_text(value).encode(), None
    media_type = _CONTROL.sub("", str(value.get("content_type") or "")) or None
    try:
        content = b64decode("".join(str(value["base64"]).split()), validate=True)
    except ValueError as error:
        raise _refusal(f"{name}.base64 is not base64: {error}") from None
    return str(value.get("filename", name)), content, media_type


def _refusal(message: str) -> ToolError:
    return ToolError("invalid_arguments", message)
