"""Adds a connection's credentials to a request. They overrule any argument of the same name."""

import asyncio
import hashlib
import hmac
import math
import os
import secrets
import time
from base64 import b64encode
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from urllib.parse import quote, quote_plus, unquote_plus, urlencode

import httpx2
from pydantic import BaseModel, ValidationError

from reach_contracts.config.http import (
    ApiKey,
    Basic,
    Bearer,
    Connection,
    Hmac,
    HttpTool,
    OAuth2,
    Variable,
    check_url,
)
from reach_contracts.config.secrets import Secret
from reach_contracts.errors import ToolError
from reach_contracts.tasks import User
from reach_core.connectors.http.answers import failure_of
from reach_core.connectors.http.drafts import Draft, join_url
from reach_core.connectors.http.styles import escaped
from reach_core.connectors.http.wire import Wire
from reach_runtime.redaction import guard
from reach_runtime.secrets import reveal
from reach_runtime.tools import ToolContext

_USUAL_HEADERS = {
    "user-agent": "agent-reach",
    "accept": "application/json, */*;q=0.8",
    "accept-encoding": "gzip, deflate",
}
_TOKEN_ANSWER_BYTES = 1 << 20

Reader = Callable[[str | Secret], str]


@dataclass(slots=True)
class Token:
    value: str
    good_until: float

    def expire(self) -> None:
        self.good_until = -math.inf


class _Grant(BaseModel):
    access_token: str
    expires_in: float | None = None


class Credentials:
    def __init__(self, wire: Wire) -> None:
        self._wire = wire
        self._tokens: dict[object, Token] = {}
        self._fetching: defaultdict[object, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def sign(
        self, draft: Draft, connection: Connection, tool: HttpTool, context: ToolContext
    ) -> tuple[httpx2.Request, Token | None]:
        """The request to send, and the token in it if that can be refreshed."""
        read = partial(_read, context.user)
        fixed = {k.lower(): read(v) for k, v in (connection.headers | tool.headers).items()}
        headers = _USUAL_HEADERS | draft.headers | fixed
        draft = Draft(draft.url, draft.query, headers, draft.cookies, draft.body)
        if tool.idempotent:
            headers[tool.idempotency_header.lower()] = context.idempotency_key
        token = None
        for auth in connection.auth:
            match auth:
                case ApiKey():
                    _place_key(draft, auth, auth.prefix + read(auth.key))
                case Bearer():
                    headers["authorization"] = f"Bearer {read(auth.token)}"
                case Basic():
                    headers["authorization"] = _basic(read(auth.username), read(auth.password))
                case OAuth2():
                    token = await self._token(auth, connection, read)
                    prefix = "" if auth.header else "Bearer "
                    headers[(auth.header or "authorization").lower()] = prefix + guard(token.value)
                case Hmac():
                    headers |= _signature(auth, draft.request(tool.method), read)
        return draft.request(tool.method), token

    async def _token(self, auth: OAuth2, connection: Connection, read: Reader) -> Token:
        url = auth.token_url
        if url.startswith("/"):
            url = join_url(base_url_of(connection), url)
        client = read(auth.client_id), read(auth.client_secret)
        key = (url, client, auth.audience, *auth.scopes)
        async with self._fetching[key]:
            token = self._tokens.get(key)
            if not token or token.good_until <= time.monotonic():
                token = self._tokens[key] = await self._fetch_token(auth, url, *client)
            return token

    async def _fetch_token(self, auth: OAuth2, url: str, client_id: str, secret: str) -> Token:
        headers = _USUAL_HEADERS | {"content-type": "application/x-www-form-urlencoded"}
        form = {
            "grant_type": "client_credentials",
            "scope": " ".join(auth.scopes),
            "audience": auth.audience,
        }
        if auth.client_auth == "basic":
            headers["authorization"] = _basic(quote_plus(client_id), quote_plus(secret))
        else:
            form |= {"client_id": client_id, "client_secret": secret}
        body = urlencode({name: value for name, value in form.items() if value}).encode()
        request = Draft(url, headers=headers, body=body).request("POST")
        asked = time.monotonic()
        try:
            answer = await self._wire.exchange(request, _TOKEN_ANSWER_BYTES)
            if not answer.head.is_success:
                raise failure_of("the token endpoint", answer)
            grant = _Grant.model_validate_json(answer.text)
        except ValidationError:
            raise ToolError("unauthorized", "the token endpoint gave no access_token") from None
        except ToolError as error:
            error.maybe_applied = False  # the tool's own request has not left
            error.code = error.code if error.retryable else "unauthorized"
            raise
        life = math.inf if grant.expires_in is None else grant.expires_in
        return Token(grant.access_token, asked + life - min(life / 10, 60))


def base_url_of(connection: Connection) -> str:
    if not isinstance(url := connection.base_url, Variable):
        return url or ""
    if not (value := os.environ.get(url.env, "").strip()):
        raise ToolError("no_server", f"the core cannot read the variable {url.env}; provide it")
    try:
        return check_url(value)
    except ValueError:
        # Without its value, which may be a secret in the wrong place.
        raise ToolError(
            "no_server", f"set {url.env} to a URL like https://example.com, with no login in it"
        ) from None


def _read(user: User | None, value: str | Secret) -> str:
    if isinstance(value, str):
        return value
    source, name = ("env", value.env) if value.env else ("file", value.file or "")
    if "{user}" not in name:
        return reveal(value)
    if user is None or not user.id.strip("."):
        raise ToolError("unauthorized", "this tool uses each user's own credentials; give a user")
    return reveal(Secret(**{source: name.replace("{user}", quote(user.id, safe="@"))}))


def _place_key(draft: Draft, auth: ApiKey, key: str) -> None:
    if auth.to == "header":
        draft.headers[auth.name.lower()] = key
    elif auth.to == "cookie":
        others = [pair for pair in draft.cookies if pair[0] != auth.name]
        draft.cookies = [*others, (auth.name, key)]
    else:
        # A link to the next page often repeats the key.
        path, _, query = draft.url.partition("?")
        kept = [p for p in query.split("&") if p and unquote_plus(p.partition("=")[0]) != auth.name]
        draft.url = f"{path}?{'&'.join(kept)}" if kept else path
        others = [pair for pair in draft.query if pair[0] != auth.name]
        draft.query = [*others, (auth.name, escaped(key))]


def _basic(username: str, password: str) -> str:
    return f"Basic {guard(b64encode(f'{username}:{password}'.encode()).decode())}"


def _signature(auth: Hmac, request: httpx2.Request, read: Reader) -> dict[str, str]:
    facts = {
        "method": request.method,
        "target": request.url.raw_path.decode(),
        "timestamp": str(int(time.time())),
        "nonce": secrets.token_hex(16),
        "body": request.content.decode(errors="surrogateescape"),
        "body_sha256": hashlib.sha256(request.content).hexdigest(),
        "key_id": read(auth.key_id),
        "signature": "",
    }
    message = auth.message.format_map(facts).encode(errors="surrogateescape")
    digest = hmac.digest(read(auth.secret).encode(), message, auth.algorithm)
    facts["signature"] = digest.hex() if auth.encoding == "hex" else b64encode(digest).decode()
    return {name.lower(): template.format_map(facts) for name, template in auth.headers.items()}
