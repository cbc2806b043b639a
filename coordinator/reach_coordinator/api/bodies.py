"""Bodies are read by the product's own JSON reader, which refuses what could not be stored."""

from codecs import BOM_UTF8
from collections.abc import Callable, Coroutine
from typing import Any

from fastapi import Request, Response
from fastapi.routing import APIRoute
from pydantic import ConfigDict
from starlette.exceptions import HTTPException

from reach_contracts.config.section import Section
from reach_contracts.payloads import MAX_DEPTH, decode


class Body(Section):
    """A misspelt field is an error, never ignored."""

    model_config = ConfigDict(extra="forbid", defer_build=False)


def read_json(body: bytes) -> Any:
    try:
        return decode(body.removeprefix(BOM_UTF8))
    except ValueError as error:
        if "recursion" in str(error):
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
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_json(request: Request) -> Response:
            return await handle(_JsonRequest(request.scope, request.receive))

        return handle_json
