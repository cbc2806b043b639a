"""The core's own tools. Every agent may call them."""

from typing import Any

from reach_contracts.calls import (
    ALERT,
    ASK,
    CALL_OFF,
    DELEGATE,
    DESCRIBE_TOOL,
    HOLD_LIMIT,
    LIST_TOOLS,
    PATCHED,
    READ_RESULT,
    SEARCH_TOOLS,
    SLEEP,
    WAIT,
)
from reach_contracts.config.policy import LinkedCall
from reach_contracts.config.routing import MAX_QUERY_CHARACTERS
from reach_contracts.config.tools import BuiltinTool

_SECONDS = {"type": "number", "minimum": 0, "maximum": 3650 * 86400}
_TYPE = {"type": "string", "pattern": r"^[^\s\x00*#]+$", "maxLength": 255}


def _builtin(description: str, required: list[str], **properties: Any) -> BuiltinTool:
    schema = {
        "type": "object",
        "required": required,
        "properties": properties,
        "additionalProperties": False,
    }
    return BuiltinTool(kind="builtin", effect="read", description=description, input_schema=schema)


BUILTINS = {
    ASK: _builtin(
        "Ask a person, and wait for the answer",
        ["question"],
        question={"type": "string", "minLength": 1},
        schema={"type": "object", "description": "A JSON Schema that the answer must fit"},
        context={"type": "object", "description": "Whatever helps the person to answer"},
        expires={"type": "number", "exclusiveMinimum": 0, "maximum": 1e8, "description": "Seconds"},
    ),
    DELEGATE: _builtin(
        "Run a child task, and wait until it is final",
        ["workflow", "data"],
        workflow={"type": "string"},
        data={"type": "object"},
    ).model_copy(
        update={"effect": "write", "undo": LinkedCall(tool=CALL_OFF, args={"id": "result.id"})}
    ),
    CALL_OFF: _builtin(
        "Undo a delegation: cancel the child, and undo its writes", ["id"], id={"type": "string"}
    ).model_copy(update={"effect": "write"}),
    WAIT: _builtin(
        "Wait for the task's next event of one of these types",
        ["types"],
        types={"type": "array", "items": _TYPE, "minItems": 1, "maxItems": 100},
        seconds=_SECONDS | {"description": "After this long, the result is null"},
    ),
    SLEEP: _builtin("Wait for some time", ["seconds"], seconds=_SECONDS),
    ALERT: _builtin(
        "Put an alert in the inbox, and carry on",
        ["summary"],
        summary={"type": "string", "minLength": 1},
        detail={"type": "object", "description": "Whatever helps the person who reads it"},
    ),
    PATCHED: _builtin(
        "Tell whether this step is free to take a change to its code",
        ["change"],
        change={"type": "string", "minLength": 1},
    ),
    HOLD_LIMIT: _builtin(
        "Draw on a shared limit, and hold a slot of it",
        ["name", "cost", "lease"],
        name={"type": "string"},
        cost={"type": "integer", "minimum": 0},
        lease={"type": "integer", "description": "Makes each run of a step draw anew"},
        args={"type": "object", "description": "For a limit that is split by an argument"},
    ).model_copy(update={"cost": "args.cost"}),
    SEARCH_TOOLS: _builtin(
        "Find the tools that suit a request, best first",
        ["query"],
        query={"type": "string", "maxLength": MAX_QUERY_CHARACTERS, "description": "What to do"},
        top={"type": "integer", "minimum": 1, "description": "How many tools"},
        explain={"type": "boolean", "description": "Say why each ranks as it does"},
    ).model_copy(update={"timeout": 30}),
    LIST_TOOLS: _builtin(
        "List the caller's tools in order of name, and its models",
        ["limit"],
        limit={"type": "integer", "minimum": 0, "description": "How many tools"},
    ),
    DESCRIBE_TOOL: _builtin(
        "Read a tool's full description and schemas",
        ["name"],
        name={"type": "string", "maxLength": 1000},
    ),
    READ_RESULT: _builtin(
        "Read a part of an earlier call's whole result",
        ["ref"],
        ref={"type": "string", "pattern": r"^[\w~./-]+$", "description": "The call's id"},
        path={"type": "string", "description": 'Dotted, such as items.3.lines or a."b.c"'},
        fields={"type": "array", "items": {"type": "string"}, "description": "Only these fields"},
        keys={"type": "boolean", "description": "Only list the object's keys"},
        offset={"type": "integer", "minimum": 0},
        limit={"type": "integer", "minimum": 1, "description": "Rows, fields or characters"},
        budget={"type": "integer", "minimum": 1, "maximum": 100_000, "description": "Or tokens"},
    ),
}
