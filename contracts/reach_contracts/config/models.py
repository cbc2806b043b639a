"""Language models: endpoints that the core calls as tools."""

from decimal import Decimal
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import Field, PositiveInt, field_validator, model_validator

from reach_contracts.chat import REQUEST_SCHEMA, estimate_prompt, model_tool, wants_embeddings
from reach_contracts.config.http import HeaderName, check_url
from reach_contracts.config.policy import ToolPolicy
from reach_contracts.config.providers import PROVIDERS
from reach_contracts.config.secrets import Secret
from reach_contracts.config.section import JsonSchema, Section
from reach_contracts.errors import ToolError, suggest
from reach_contracts.forwarding import counts_only, is_native, refuse_escapes
from reach_contracts.payloads import Data
from reach_contracts.token_counts import TokenCount, reported_tokens
from reach_contracts.units import Seconds
from reach_contracts.usage import Usage

Price = Annotated[Decimal, Field(ge=0)]
ModelProtocol = Literal["chat", "responses", "messages"]

USUAL_PATHS = {
    "chat": "chat/completions",
    "responses": "responses",
    "messages": "messages",
    "embeddings": "embeddings",
}
_DECIDED_BY_THE_CORE = ("model", "messages", "stream", "n", "max_tokens", "max_completion_tokens")
# Where the protocols put a prompt. The caller chooses among them, so they are redacted as one.
_PROMPT = ("messages", "input", "instructions", "system", "prompt", "prediction")


class Prices(Section):
    """For a million tokens, in the one currency that the project's budgets use."""

    input: Price = Decimal(0)
    output: Price = Decimal(0)
    cached_input: Price | None = None
    cache_write: Price | None = None
    long_cache_write: Price | None = None

    def of(self, count: TokenCount) -> Usage:
        read = self.input if self.cached_input is None else self.cached_input
        write = self.input if self.cache_write is None else self.cache_write
        long_write = write if self.long_cache_write is None else self.long_cache_write
        money = (
            (count.input - count.cached - count.cache_written) * self.input
            + count.cached * read
            + (count.cache_written - count.cache_written_long) * write
            + count.cache_written_long * long_write
            + count.output * self.output
        )
        return Usage(count.total, money / 1_000_000)

    def at_most(self, prompt: int, output: int) -> Usage:
        """Some servers write a prompt to their cache unasked."""
        dearest = max(self.input, self.cache_write or 0, self.long_cache_write or 0)
        return Usage(prompt + output, (prompt * dearest + output * self.output) / 1_000_000)


class ModelRoute(Section):
    """Where a server speaks one protocol."""

    path: str | None = None  # under base_url, or from its host if it starts with a slash
    key_header: HeaderName = "Authorization"  # in that one alone, "Bearer " precedes the key


class ScriptedReply(Section):
    when: str = ""  # text that the prompt must contain, in any case
    result: Any  # as a stub's: text, a typed answer, or tool calls


class ModelTool(ToolPolicy):
    kind: Literal["model"]
    provider: str | None = None
    base_url: str = ""  # empty only with a script
    script: list[ScriptedReply] = []  # in place of a server: the first reply that fits is given
    model: str = Field(min_length=1)
    api_key: Secret | None = None
    headers: dict[HeaderName, str | Secret] = {}
    speaks: dict[ModelProtocol, ModelRoute] = {"chat": ModelRoute()}
    protocol: Literal["chat", "responses"] = "chat"  # the one that `ctx.chat` is sent in
    prices: Prices = Prices()
    context_window: PositiveInt | None = None
    max_tokens: PositiveInt = 2048  # for a call that names no allowance of its own
    max_tokens_field: Literal["max_tokens", "max_completion_tokens"] = "max_tokens"
    structured_output: Literal["json_schema", "json_object", "prompt"] = "json_schema"
    forced_tools: bool = True  # whether it takes a tool_choice other than "auto"
    extra_body: Data = {}
    allow: list[str] = []  # fields and hosted tools that `refuse_escapes` lets through

    effect: Literal["read"] = "read"
    cost: None = None
    input_schema: JsonSchema = REQUEST_SCHEMA
    timeout: Seconds = Field(default=120, gt=0)

    replayed = True

    def route(self, protocol: ModelProtocol) -> ModelRoute | None:
        """None if the server does not speak it."""
        return self.speaks.get(protocol, ModelRoute() if protocol == self.protocol else None)

    def allowance(self, request: Data) -> int:
        """The most tokens that the answer may have."""
        return 0 if wants_embeddings(request) else int(request.get("max_tokens", self.max_tokens))

    def settled(self, args: Data) -> Data:
        """The schema would only say that a `function` is missing."""
        tools = args.get("tools")
        named = [*(tools if isinstance(tools, list) else ()), args.get("tool_choice")]
        if not is_native(args) and any(
            isinstance(each, dict) and each.get("type") == "custom" for each in named
        ):
            raise ToolError(
                "invalid_arguments",
                "a chat completion takes no `custom` tool here: declare it as a function with one "
                "string parameter, or use /v1/responses with a model that speaks it",
            )
        return args

    def estimate(self, variables: Data) -> Usage:
        """A request that no reservation could cover is refused here, before it waits."""
        request = variables["args"]
        if (protocol := request.get("protocol")) and not self.route(protocol):
            routes = [f"/v1/{path}" for each, path in USUAL_PATHS.items() if each in self.speaks]
            raise ToolError(
                "invalid_arguments",
                f"this model does not speak {protocol!r}, and requests are not translated: use "
                f"{' or '.join(routes)}, or if its server does, add it to `speaks` in reach.toml",
            )
        refuse_escapes(request, self.allow)
        if counts_only(request):
            return Usage()
        return self.prices.at_most(estimate_prompt(request), self.allowance(request))

    def used(self, result: Any) -> Usage | None:
        count = reported_tokens(result)
        return self.prices.of(count) if count else None

    @model_validator(mode="before")
    @classmethod
    def _state_what_every_model_is(cls, written: Any) -> Any:
        if not isinstance(written, dict):
            return written
        if "input_schema" in written:
            raise ValueError("input_schema: a model's arguments are fixed; remove it")
        table = _with_script(written) if written.get("script") else _with_provider(written)
        summary = f"Ask the model {table.get('model')}"
        return {"kind": "model", "effect": "read", "summary": summary} | table

    @field_validator("speaks", mode="before")
    @classmethod
    def _read_plain_names(cls, written: Any) -> Any:
        return {str(name): {} for name in written} if isinstance(written, list) else written

    @field_validator("base_url")
    @classmethod
    def _check_base_url(cls, url: str) -> str:
        parts = urlsplit(url)
        if "@" in parts.netloc:
            raise ValueError("keep credentials out of the URL: give them as api_key")
        for path in USUAL_PATHS.values():
            if parts.path.rstrip("/").endswith(f"/{path}"):
                raise ValueError(f"leave /{path} off its end; the core adds that")
        return url and check_url(url)

    @field_validator("fallback")
    @classmethod
    def _name_a_model(cls, name: str | None) -> str | None:
        return name and model_tool(name)

    @field_validator("redact")
    @classmethod
    def _redact_the_whole_prompt(cls, fields: list[str]) -> list[str]:
        return [*dict.fromkeys([*fields, *_PROMPT])] if set(fields) & set(_PROMPT) else fields

    @field_validator("extra_body")
    @classmethod
    def _keep_the_reservation_true(cls, body: Data) -> Data:
        for key in _DECIDED_BY_THE_CORE:
            if key in body:
                raise ValueError(f"the core decides {key!r}; remove it from here")
        return body


def _with_script(written: Data) -> Data:
    for key in ("provider", "base_url"):
        if written.get(key):
            raise ValueError(f"a script answers in place of a server; remove script or {key}")
    return {"model": "script"} | written


def _with_provider(written: Data) -> Data:
    name = written.get("provider")
    if name is not None and str(name) not in PROVIDERS:
        hint = suggest(str(name), PROVIDERS)
        raise ValueError(f"unknown provider {name!r}; {hint}. For another, give only base_url")
    table = PROVIDERS.get(str(name), {}) | written
    if not table.get("base_url"):
        raise ValueError(f"give base_url{'' if name else ' or provider'}")
    speaks = written.get("speaks")
    if "protocol" not in written and isinstance(speaks, list | dict):
        only = "responses" in speaks and "chat" not in speaks
        if only or "responses" not in speaks:
            table["protocol"] = "responses" if only else "chat"
    return table
