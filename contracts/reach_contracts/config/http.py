"""HTTP tools, and the connections that hold their base URL and credentials."""

import re
from collections.abc import Iterator, Mapping
from string import Formatter
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from reach_contracts.config.policy import ToolPolicy
from reach_contracts.config.secrets import Secret
from reach_contracts.config.section import ONE_OR_MANY, Section
from reach_contracts.errors import suggest
from reach_contracts.expressions import Expression
from reach_contracts.payloads import MAX_RESULT_BYTES

PLACEHOLDER = re.compile(r"\{([^{}]+)\}")
HEADER_NAME = r"^[A-Za-z0-9!#$%&'*+.^_`|~-]+$"
_SIGNED = ("method", "target", "timestamp", "nonce", "body", "body_sha256", "key_id", "signature")


def check_url(url: str) -> str:
    parts = urlsplit(url)
    if "@" in parts.netloc:
        raise ValueError("keep credentials out of the URL: give them as a connection's auth")
    if "{" in parts.netloc:
        raise ValueError("an argument may not choose the host; use {name} in the path or query")
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError(f"{url!r} is not a URL; start it with http:// or https:// and a host")
    return _check_whole(url)


def _check_whole(url: str) -> str:
    if "#" in url:
        raise ValueError("nothing after a # is sent, arguments included; remove it, or write %23")
    return url


def _check_url_or_path(url: str) -> str:
    return _check_whole(url) if url.startswith("/") else check_url(url)


def _check_signing_template(template: str) -> str:
    for _, name, _, _ in Formatter().parse(template):
        if name is not None and name not in _SIGNED:
            raise ValueError(f"unknown placeholder {name!r}; {suggest(name, _SIGNED)}")
    return template


def _in_upper_case(method: object) -> str:
    return str(method).upper()


UrlOrPath = Annotated[str, AfterValidator(_check_url_or_path)]
HeaderName = Annotated[str, Field(pattern=HEADER_NAME)]
SigningTemplate = Annotated[str, AfterValidator(_check_signing_template)]
Method = Literal["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "TRACE", "QUERY"]


class ApiKey(Section):
    kind: Literal["api_key"]
    key: Secret
    to: Literal["header", "query", "cookie"] = "header"
    name: str = "X-API-Key"
    prefix: str = ""


class Bearer(Section):
    kind: Literal["bearer"]
    token: Secret


class Basic(Section):
    kind: Literal["basic"]
    username: str | Secret
    password: Secret


class OAuth2(Section):
    """The client credentials grant."""

    kind: Literal["oauth2"]
    token_url: UrlOrPath
    client_id: str | Secret
    client_secret: Secret
    client_auth: Literal["basic", "body"] = "basic"
    scopes: list[str] = []
    audience: str | None = None
    header: HeaderName | None = None  # takes the bare token, in place of `Authorization: Bearer`


class Hmac(Section):
    """A key pair: the id is sent, and the secret signs each request."""

    kind: Literal["hmac"]
    key_id: str | Secret
    secret: Secret
    algorithm: Literal["sha1", "sha256", "sha512"] = "sha256"
    encoding: Literal["hex", "base64"] = "hex"
    message: SigningTemplate = "{method}\n{target}\n{timestamp}\n{body_sha256}"
    headers: dict[HeaderName, SigningTemplate] = {
        "X-Key-Id": "{key_id}",
        "X-Timestamp": "{timestamp}",
        "X-Signature": "{signature}",
    }


Auth = Annotated[ApiKey | Bearer | Basic | OAuth2 | Hmac, Field(discriminator="kind")]


class Variable(Section):
    """A setting in the core's environment that is no secret."""

    env: str


class Connection(Section):
    """`{user}` in the name of a secret's variable or file stands for the user's id."""

    base_url: str | Variable | None = None
    headers: dict[HeaderName, str | Secret] = {}
    auth: Annotated[list[Auth], ONE_OR_MANY] = []

    @field_validator("base_url")
    @classmethod
    def _check_a_written_url(cls, url: str | Variable | None) -> str | Variable | None:
        return check_url(url) if isinstance(url, str) else url

    @model_validator(mode="after")
    def _check_token_paths(self) -> Self:
        for auth in self.auth:
            if isinstance(auth, OAuth2) and auth.token_url.startswith("/") and not self.base_url:
                raise ValueError("token_url: give a whole URL, or give the connection a base_url")
        return self


class Parameter(Section):
    """Where an argument goes: `field` and `file` are parts of the body, `body` is all of it."""

    to: Literal["path", "query", "header", "cookie", "field", "file", "body"]
    name: str | None = None
    separator: str | None = None  # joins a list, which otherwise repeats the name
    as_json: bool | Literal["objects"] = False
    style: Literal["label", "matrix"] | None = None  # in a path: `.value`, or `;name=value`
    reserved: bool = False  # leaves `/`, `:` and the like unescaped
    spread: bool = False  # an object becomes `key=value`, not `name[key]=value`
    indexed: bool = False  # a list becomes `name[0]=value`, at any depth
    content_type: str | None = Field(default=None, pattern=r"^[ -~]+$")  # of a multipart part

    @model_validator(mode="before")
    @classmethod
    def _read_a_plain_place(cls, written: Any) -> Any:
        return {"to": written} if isinstance(written, str) else written


class Pagination(Section):
    by: Literal["page", "offset", "cursor", "link"]
    items: str = ""  # the dotted path to a page's list
    argument: str | None = None  # takes the page number or cursor; by default named like `by`
    next: str | None = None  # the dotted path to the next cursor or URL
    more: str | None = None  # the dotted path to a flag that says whether the list goes on
    first: int | None = None  # by default page 1, or offset 0
    max_pages: int = Field(default=10, ge=1, le=10_000)


def _check_paged_query(query: str, paging: Pagination) -> None:
    variable = paging.argument or paging.by
    if not re.search(rf"\${re.escape(variable)}\b", query):
        raise ValueError(f"paginate: the query has no ${variable}; name its variable in argument")
    if paging.by == "cursor" and not paging.next and "endCursor" not in query:
        raise ValueError("paginate: ask for pageInfo { hasNextPage endCursor }, or set next")


class HttpTool(ToolPolicy):
    kind: Literal["http"]
    method: Annotated[Method, BeforeValidator(_in_upper_case)] = "GET"
    url: UrlOrPath
    connection: str | None = None
    headers: dict[HeaderName, str | Secret] = {}
    parameters: dict[str, Parameter] = {}
    graphql: str | None = None  # a query or mutation, whose variables are the arguments
    content_type: str = "application/json"
    idempotency_header: HeaderName = "Idempotency-Key"
    max_bytes: int = Field(default=MAX_RESULT_BYTES, ge=1, le=MAX_RESULT_BYTES)
    error_when: Expression | None = None
    retry_when: Expression | None = None
    paginate: Pagination | None = None

    @model_validator(mode="before")
    @classmethod
    def _take_a_named_header_as_idempotent(cls, written: Any) -> Any:
        named = isinstance(written, dict) and "idempotency_header" in written
        return {"idempotent": True} | written if named else written

    @model_validator(mode="before")
    @classmethod
    def _follow_graphql(cls, written: Any) -> Any:
        if isinstance(written, dict) and written.get("graphql"):
            return {"method": "POST", "error_when": "has(result.errors)"} | written
        return written

    @model_validator(mode="after")
    def _check_the_mapping(self) -> Self:
        if self.graphql and (self.parameters or "{" in self.url):
            raise ValueError(
                "graphql takes every argument as a variable; remove parameters "
                "and any {name} in the url"
            )
        if self.paginate and self.effect != "read":
            raise ValueError('paginate repeats the request, so it needs effect = "read"')
        if self.graphql and self.paginate:
            _check_paged_query(self.graphql, self.paginate)
        places: list[str] = [parameter.to for parameter in self.parameters.values()]
        if "body" in places and sum(map(places.count, ("body", "field", "file"))) > 1:
            raise ValueError("parameters: one argument is the whole body, so no other can be in it")
        if "file" in places and not self.content_type.startswith("multipart/"):
            raise ValueError('parameters: a file needs content_type = "multipart/form-data"')
        for argument, parameter in self.parameters.items():
            name = parameter.name or argument
            if parameter.to == "path" and f"{{{argument}}}" not in self.url:
                raise ValueError(f"parameters: {argument!r} is for the path; put it in the url")
            if parameter.to == "cookie" and parameter.reserved:
                raise ValueError(f"parameters: {name!r} is a cookie, so remove reserved")
            if parameter.to in ("header", "cookie") and not re.fullmatch(HEADER_NAME, name):
                raise ValueError(f"parameters: {name!r} cannot name a {parameter.to}; set its name")
        return self

    def connection_problems(self, connections: Mapping[str, Connection]) -> Iterator[str]:
        relative = self.url.startswith("/")
        if self.connection is None:
            if relative:
                yield "url: give a whole URL, or a connection that has a base_url"
        elif self.connection not in connections:
            hint = suggest(self.connection, connections)
            yield f"connection: unknown connection {self.connection!r}; {hint}"
        elif connections[self.connection].base_url and not relative:
            yield "url: the connection has a base_url, so give only the path, starting with /"
