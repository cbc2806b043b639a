"""Requests that reach a model as their caller wrote them, and what they may not ask for.

Such a call's arguments are the request's fields, known to the core or not, with its `protocol`.
The most that it may write is always `max_tokens`.
"""

import re
from collections.abc import Collection, Iterator
from typing import Any

from reach_contracts.errors import ToolError
from reach_contracts.payloads import Data

FORWARDED_HEADERS = ("anthropic-version", "anthropic-beta")
# The events that end a stream which has not failed.
LAST_EVENTS = ("response.completed", "response.incomplete", "message_stop")
# Under a protocol's own path, where a prompt's tokens are counted.
COUNTING_PATHS = {"messages": "count_tokens", "responses": "input_tokens"}
COUNT_ONLY = "count_only"
# At this code, Anthropic's tool runner goes on with the whole conversation in each request.
NO_THREADS = "thread_unsupported_request"
# They concern OpenAI's own storage, caching and billing, and many other servers refuse them.
_OPENAIS_OWN = {
    "metadata",
    "prompt_cache_key",
    "prompt_cache_retention",
    "safety_identifier",
    "service_tier",
    "store",
}

_LONGER = "could make the answer longer than the tokens reserved for it"
_DEARER = "is charged for beyond the model's prices"
_ELSEWHERE = "could send the request to another model or account"
_STORED = "uses what the provider stores, which all callers share; send the content itself"
_HOSTED = "runs at the provider, beyond grants and budgets"

# By OpenAI, Anthropic, Gemini, OpenRouter, xAI, Qwen, LiteLLM, vLLM, Ollama and llama.cpp.
_FIELDS = {
    _LONGER: "n n_cmpl best_of candidate_count num_return_sequences use_beam_search n_predict "
    "num_predict max_new_tokens max_output_tokens max_completion_tokens max_tokens_to_sample "
    "options generation_config sampling_params prediction compaction",
    _DEARER: "service_tier speed inference_geo audio modalities image",
    _ELSEWHERE: "models fallbacks context_window_fallbacks content_policy_fallbacks route provider "
    "preset api_base base_url api_key extra_headers extra_body billing_policy",
    _STORED: "previous_response_id conversation prompt thread container cached_content id_slot",
    _HOSTED: "background web_search_options search_parameters enable_search plugins mcp_servers "
    "data_sources",
}
_WHY = {field: why for why, fields in _FIELDS.items() for field in fields.split()}
_HARMLESS: dict[str, list[object]] = {
    "n": [1],
    "service_tier": ["auto", "default", "flex", "standard_only"],
    "speed": ["standard"],
    "inference_geo": ["global"],
    "modalities": [["text"]],
}
# The kinds of tool that the caller runs. Anthropic's end in a date.
_CALLERS_TOOL = re.compile(
    r"function|custom|namespace|local_shell|apply_patch|computer(_use_preview)?"
    r"|(bash|text_editor|memory|computer|computer_toolset)_\d+"
)
# Where a conversation nests. A tool call's own arguments are not among these.
_NESTING = ("content", "output", "source", "file", "tool")


def is_native(request: Data) -> bool:
    """Whether it and its answer have another shape than a chat completion's."""
    return request.get("protocol") in ("responses", "messages")


def counts_only(request: Data) -> bool:
    """Whether it asks for its prompt's length, which is free, and for no answer."""
    return is_native(request) and request.get(COUNT_ONLY) is True


def fields_of(request: Data) -> Data:
    """Those that belong in the body."""
    ours = ("protocol", "headers", COUNT_ONLY)
    return {name: value for name, value in request.items() if name not in ours}


def without_openais_own(request: Data, allowed: Collection[str] = ()) -> Data:
    return {k: value for k, value in request.items() if k not in _OPENAIS_OWN or k in allowed}


def refuse_escapes(request: Data, allowed: Collection[str]) -> None:
    """Raises if it could spend what was not reserved, or read what is another caller's."""
    for name, why in _escapes(request):
        if name not in allowed:
            remedy = f'leave it out, or add "{name}" to the model\'s `allow` in reach.toml'
            raise ToolError(
                NO_THREADS if name == "thread" else "invalid_arguments", f"{name!r} {why}: {remedy}"
            )


def _escapes(request: Data) -> Iterator[tuple[str, str]]:
    for name, value in request.items():
        is_off = value is None or value is False or value == []  # but {} and 0 ask for something
        if name in _WHY and not is_off and value not in _HARMLESS.get(name, ()):
            yield name, _WHY[name]
    match request.get("reasoning"):
        case {"mode": str(mode)} if mode != "standard":
            yield "reasoning.mode", _DEARER
    match request.get("context_management"):
        case {"edits": [*edits]} | [*edits]:
            if any(str(each.get("type")).startswith("compact") for each in _objects(edits)):
                yield "compaction", _LONGER
    yield from _in_tools(request.get("tools"))
    yield from _in_conversation([request.get(key) for key in ("messages", "input", "system")])


def _in_tools(tools: Any) -> Iterator[tuple[str, str]]:
    for tool in _objects(tools):
        match tool:
            case {"type": "shell", "environment": {"type": "local"}}:
                pass
            case {"type": "tool_search", "execution": "client"}:
                pass
            case {"type": kind} if kind and not _CALLERS_TOOL.fullmatch(str(kind)):
                yield str(kind), _HOSTED
        yield from _in_tools(tool.get("tools"))


def _in_conversation(parts: Any) -> Iterator[tuple[str, str]]:
    for part in _objects(parts):
        if part.get("file_id"):
            yield "file_id", _STORED
        given = {key for key, value in part.items() if value is not None}
        if part.get("type") == "item_reference" or given == {"id"}:
            yield "item_reference", _STORED
        for key in given.intersection(("tools", "definition")):
            yield from _in_tools(part[key])
        for key in given.intersection(_NESTING):
            yield from _in_conversation(part[key])


def _objects(value: Any) -> Iterator[Data]:
    if isinstance(value, dict):
        yield value
    elif isinstance(value, list):
        for each in value:
            yield from _objects(each)
