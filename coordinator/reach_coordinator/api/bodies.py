"""Bodies are read by the product's own JSON reader, which refuses what could not be stored."""

from codecs import BOM_UTF8
from collections.abc import Callable, Coroutine
from typing import Annotated, Any
from urllib.parse import unquote

from fastapi import Request, Response
from fastapi.routing import APIRoute
from pydantic import BaseModel, ConfigDict, create_model
from starlette.exceptions import HTTPException
from starlette.routing import Match
from starlette.types import Scope

from reach_contracts.config.section import Section
from reach_contracts.payloads import MAX_DEPTH, Data, decode

_SLASH = "\x1f"  # no key has a control character


class Body(Section):
    """A misspelt field is an error, never ignored."""

    model_config = ConfigDict(extra="forbid", defer_build=False)

    def filled(self, **fallbacks: object) -> Data:
        """Its fields, with a fallback for each that was left out."""
        return dict(self) | {name: getattr(self, name) or each for name, each in fallbacks.items()}


def taking(request: type[BaseModel], names: str, **defaults: object) -> Callable[[Any], Any]:
    """Add the named fields of a request to a body. No other field can be set over HTTP."""
    fields: Data = {}
    for name in names.split():
        field = request.model_fields[name]
        declared: Any = Annotated[field.annotation, field]
        fields[name] = (declared, defaults[name]) if name in defaults else declared
    return lambda body: create_model(body.__name__, __base__=body, **fields)


def read_json(body: bytes) -> Any:
    try:
        return decode(body.removeprefix(BOM_UTF8))
    except ValueError as error:
        if "recursion" in str(error):  # the parser has one type of error, and no code
            raise HTTPException(422, f"the body is nested more than {MAX_DEPTH} levels") from None
        raise HTTPException(400, f"the body is not valid JSON in UTF-8: {error}") from None


def media_type(request: Request) -> str:
    return request.headers.get("content-type", "").partition(";")[0].strip().lower()


class _JsonRequest(Request):
    async def body(self) -> bytes:
        if (body := await super().body()) and not media_type(self).endswith("json"):
            raise HTTPException(415, "send JSON, with `Content-Type: application/json`")
        return body

    async def json(self) -> Any:
        return read_json(await self.body())


class JsonRoute(APIRoute):
    def matches(self, scope: Scope) -> tuple[Match, Scope]:
        """A key may have a slash in it, sent as %2F, which the server has already decoded."""
        raw = scope.get("raw_path") or b""
        if b"%2f" not in raw.lower():
            return super().matches(scope)
        parts = [unquote(part).replace("/", _SLASH) for part in raw.split(b"/")]
        match, found = super().matches({**scope, "path": "/".join(parts)})
        if values := found.get("path_params"):
            found["path_params"] = {k: v.replace(_SLASH, "/") for k, v in values.items()}
        return match, found

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_json(request: Request) -> Response:
            return await handle(_JsonRequest(request.scope, request.receive))

        return handle_json
