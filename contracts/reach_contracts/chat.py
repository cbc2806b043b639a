"""What is said to a model and by it, in OpenAI's shapes, and how many tokens that is."""

import math
import string
from typing import Any

from pydantic_core import to_json

from reach_contracts.forwarding import FORWARDED_HEADERS, fields_of
from reach_contracts.payloads import MAX_DATA_BYTES, MAX_PROMPT_BYTES, Data

MODEL_PREFIX = "model."

Message = Data

_PROSE = (string.ascii_letters + string.whitespace).encode()
_KINDS = bytes.maketrans(
    (string.ascii_letters + string.digits).encode(), b"a" * 26 + b"A" * 26 + b"0" * 10
)
_BREAKS = (b"aA", b"a0", b"A0")
_TOKENS_AROUND_A_MESSAGE = 4
# An image or a sound is charged by its size or length, not by its base64.
_TOKENS_FOR_AN_ATTACHMENT = 1000
_SEALED = ("encrypted_content", "signature")  # reasoning that is sent back
_SEALED_CHARACTERS_A_TOKEN = 6

_NUMBER, _TEXT, _FLAG = {"type": "number"}, {"type": "string"}, {"type": "boolean"}
_COUNT, _OBJECT = {"type": "integer", "minimum": 1}, {"type": "object"}


def _object(**required: Data) -> Data:
    return {"type": "object", "required": list(required), "properties": required}


_FUNCTION = _object(function=_object(name=_TEXT))
# Closed, because `model`, `n` and their like would spend what was not reserved.
_CHAT: Data = {
    "required": ["messages"],
    "additionalProperties": False,
    "properties": {
        "messages": {"type": "array", "minItems": 1, "items": _object(role=_TEXT)},
        "tools": {"type": "array", "items": _FUNCTION},
        "tool_choice": {"anyOf": [{"enum": ["auto", "none", "required"]}, _FUNCTION]},
        "parallel_tool_calls": _FLAG,
        "response_format": _object(type=_TEXT),
        "max_tokens": _COUNT | {"maximum": 10_000_000},
        "temperature": _NUMBER,
        "top_p": _NUMBER,
        "presence_penalty": _NUMBER,
        "frequency_penalty": _NUMBER,
        "logit_bias": _OBJECT,
        "logprobs": _FLAG,
        "top_logprobs": {"type": "integer"},
        "reasoning_effort": _TEXT,
        "seed": {"type": "integer"},
        "stop": {"type": ["string", "array"], "items": _TEXT},
        "user": _TEXT,
    },
}
# Open, as `_FORWARDED` is: providers have fields of their own, such as `input_type`.
_EMBEDDINGS = {
    "properties": {
        **dict.fromkeys(("model", "messages", "stream", "headers", "encoding_format"), False),
        "input": {"type": ["string", "array"], "minItems": 1, "items": _TEXT},
        "dimensions": _COUNT,
        "user": _TEXT,
    },
}
CHAT_FIELDS = frozenset(_CHAT["properties"])
_HEADER = _TEXT | {"pattern": "^[!-~]+( [!-~]+)*$"}
# Open: `refuse_escapes` judges the other fields.
_FORWARDED = {
    "properties": {
        "protocol": {"enum": ["chat", "responses", "messages"]},
        "headers": _OBJECT
        | {"propertyNames": {"enum": [*FORWARDED_HEADERS]}, "additionalProperties": _HEADER},
        "max_tokens": _CHAT["properties"]["max_tokens"],
        "model": False,
        "stream": False,
    },
    "if": {"properties": {"protocol": {"const": "chat"}}},
    "then": _CHAT | {"additionalProperties": True},
}
REQUEST_SCHEMA: Data = {
    "type": "object",
    "if": {"required": ["protocol"]},
    "then": _FORWARDED,
    "else": {"if": {"required": ["input"]}, "then": _EMBEDDINGS, "else": _CHAT},
}


def model_tool(model: str) -> str:
    return MODEL_PREFIX + model.removeprefix(MODEL_PREFIX)


def argument_limit(tool: str) -> int:
    return MAX_PROMPT_BYTES if tool.startswith(MODEL_PREFIX) else MAX_DATA_BYTES


def wants_embeddings(request: Data) -> bool:
    return "input" in request and "protocol" not in request


def split_thought(content: str) -> tuple[str, str]:
    """The opening tag may have been in the prompt, and the closing one may be cut off."""
    opened = content.lstrip().startswith("<think>")
    thought, closed, text = content.partition("</think>")
    if opened or (closed and "<think>" not in thought and text[:1] == "\n"):
        return thought.strip().removeprefix("<think>").strip(), text.strip()
    return "", content


def estimate_tokens(value: object) -> int:
    """For text, or anything else as JSON, and for no tokenizer in particular.

    A token is four ASCII letters, one and a half digits or signs, or one Chinese character.
    A capital or a digit within a word starts another, which makes ids and base64 costly.
    """
    data = value.encode(errors="replace") if isinstance(value, str) else to_json(value)
    rest = data.translate(None, _PROSE)
    signs = len(rest.decode("ascii", "ignore"))
    breaks = sum(map(data.translate(_KINDS).count, _BREAKS))
    return breaks + math.ceil((len(data) - len(rest)) / 4 + signs / 1.5 + (len(rest) - signs) / 3)


def estimate_prompt(request: Data) -> int:
    if wants_embeddings(request):
        return estimate_tokens(request["input"])
    schemas = [request[key] for key in ("tools", "response_format") if key in request]
    tokens = sum(map(estimate_tokens, schemas))
    if "protocol" in request:  # a field that the core does not know may be part of the prompt
        others = fields_of(request).keys() - {"tools", "response_format", "max_tokens"}
        return tokens + _estimate_any([request[key] for key in others])
    return tokens + sum(map(_estimate_message, request["messages"]))


def _estimate_any(value: Any) -> int:
    match value:
        case (
            {"type": "image" | "image_url" | "input_image" | "input_audio" | "input_file" | "file"}
            | {"type": "document", "source": {"type": "base64" | "url" | "file"}}
            | {"type": "computer_screenshot"}
        ):
            return _TOKENS_FOR_AN_ATTACHMENT
        case dict():
            return _TOKENS_AROUND_A_MESSAGE + sum(
                len(str(each)) // _SEALED_CHARACTERS_A_TOKEN
                if key in _SEALED
                else _estimate_any(each)
                for key, each in value.items()
            )
        case list():
            return sum(map(_estimate_any, value))
    return estimate_tokens(value)


def _estimate_message(message: Message) -> int:
    tokens = _TOKENS_AROUND_A_MESSAGE
    for key, value in message.items():
        if key == "content" and isinstance(value, list):
            tokens += sum(
                _TOKENS_FOR_AN_ATTACHMENT
                if isinstance(part, dict) and "text" not in part
                else estimate_tokens(part)
                for part in value
            )
        elif key == "reasoning_items":
            tokens += _estimate_any(value)
        elif value:
            tokens += estimate_tokens(value)
    return tokens
