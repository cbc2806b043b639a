"""A call's arguments as the body that this provider understands."""

from pydantic_core import to_json

from reach_contracts.argument_names import may_have_stand_ins, with_legal_names, with_own_names
from reach_contracts.chat import Message
from reach_contracts.config.models import ModelTool
from reach_contracts.errors import ToolError, suggest
from reach_contracts.forwarding import without_openais_own
from reach_contracts.payloads import Data, decode
from reach_contracts.tool_schemas import plain_object


def embeddings_body(tool: ModelTool, request: Data) -> Data:
    body = tool.extra_body | request | {"model": tool.model, "encoding_format": "float"}
    body.pop("stream_options", None)
    return body


def chat_body(tool: ModelTool, request: Data, *, rename: bool) -> Data:
    """`rename` needs `restore_argument_names` on the answer."""
    if tool.provider != "openai":
        request = without_openais_own(request, tool.allow)
    body: Data = tool.extra_body | request | {"model": tool.model}
    body.pop("max_tokens", None)
    body[tool.max_tokens_field] = tool.allowance(request)
    if isinstance(choice := body.get("tool_choice"), dict):
        body |= _forcing(choice["function"]["name"], body.get("tools", []))
    if not body.get("tools"):
        for key in ("tools", "tool_choice", "parallel_tool_calls"):
            body.pop(key, None)
    else:
        body["tools"] = [_acceptable(each, rename=rename) for each in body["tools"]]
    if choice == "none" and not tool.forced_tools:
        body.pop("tools", None)
    if not tool.forced_tools and body.pop("tool_choice", None) == "required":
        body["messages"] = _telling("Reply by calling one of the tools.", body["messages"])
    wanted = body.get("response_format", {}).get("json_schema")
    if isinstance(wanted, dict) and tool.structured_output != "json_schema":
        del body["response_format"]
        schema = to_json(wanted.get("schema", {})).decode()
        ask = f"Answer with only a JSON object that fits this JSON Schema:\n{schema}"
        body["messages"] = _telling(ask, body["messages"])
        if tool.structured_output == "json_object":
            body["response_format"] = {"type": "json_object"}
    return body


def for_chat_completions(tool: ModelTool, body: Data) -> Data:
    """The replies in a history may be another model's, such as the one that this stands in for."""
    # DeepSeek refuses a history in which a reply has no reasoning at all.
    needed = {"reasoning_content": ""} if tool.provider == "deepseek" else {}
    foreign = {"reasoning_items", "phase"}
    if tool.provider in ("groq", "mistral"):
        foreign.add("reasoning_content")
    messages = [
        needed | {key: value for key, value in each.items() if key not in foreign}
        if each["role"] == "assistant"
        else each
        for each in body["messages"]
    ]
    if tool.provider not in (None, "openai", "azure"):  # the others know only its older name
        messages = [
            each | {"role": "system"} if each["role"] == "developer" else each for each in messages
        ]
    if tool.provider == "mistral":  # which refuses every field that it does not know
        body = {
            "random_seed" if key == "seed" else key: value
            for key, value in body.items()
            if key != "user"
        }
    return body | {"messages": messages}


def restore_argument_names(completion: Data, request: Data) -> None:
    for call in completion["choices"][0]["message"].get("tool_calls", ()):
        called = call["function"]
        try:
            args = decode(called["arguments"])
        except ValueError:  # the asker tells the model what is wrong with them
            continue
        if isinstance(args, dict) and may_have_stand_ins(args):
            schema = _schema_of(called["name"], request)
            called["arguments"] = to_json(with_own_names(args, schema)).decode()


def _schema_of(name: str, request: Data) -> Data:
    offered = {each["function"]["name"]: each["function"] for each in request.get("tools", ())}
    written = offered.get(name, {}).get("parameters")
    return plain_object(written) if isinstance(written, dict) else {}


def _acceptable(tool: Data, *, rename: bool) -> Data:
    """One tool whose schema is not a plain object would have the whole request refused."""
    function = tool["function"]
    if not isinstance(written := function.get("parameters"), dict):
        return tool
    try:
        plain = with_legal_names(plain_object(written)) if rename else plain_object(written)
    except (TypeError, AttributeError):
        problem = f"the parameters of {function['name']!r} are not a JSON Schema"
        raise ToolError("invalid_arguments", problem) from None
    if plain == written:
        return tool
    if function.get("strict") and plain.get("additionalProperties") is not False:
        function = function | {"strict": False}
    return tool | {"function": function | {"parameters": plain}}


def _forcing(name: str, tools: list[Data]) -> Data:
    """llama.cpp takes a named choice for "auto"; this form means the same to every server."""
    offered = {each["function"]["name"]: each for each in tools}
    if name not in offered:
        message = f"tool_choice names {name!r}, which is not in tools; {suggest(name, offered)}"
        raise ToolError("invalid_arguments", message)
    return {"tools": [offered[name]], "tool_choice": "required"}


def _telling(ask: str, messages: list[Message]) -> list[Message]:
    """Joined to a system message that is there: many chat templates allow only one."""
    first, *rest = messages
    if first["role"] in ("system", "developer") and isinstance(first.get("content"), str):
        return [first | {"content": f"{first['content']}\n\n{ask}"}, *rest]
    return [{"role": "system", "content": ask}, *messages]
