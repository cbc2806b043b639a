"""Every key of `reach.toml`, from the schema that editors get."""

import json

from reach_contracts.config.editor_schema import editor_schema
from tests.docs.references.markdown import table

# By model: where it is written, and the page that explains it.
TABLES = {
    "CoreConfig": ("[core]", "#the-core"),
    "Workflow": ("[workflows.NAME]", "../how-to/workflows.md"),
    "EventConfig": ("[events.TYPE]", "events.md#schemas"),
    "AgentConfig": ("[agents.NAME]", "../how-to/agents.md#settings"),
    "OperatorConfig": ("[operators.NAME]", "#operators"),
    "ToolPolicy": ("[tools.NAME]", "calls.md#what-every-tool-can-declare"),
    "PythonTool": ('kind = "python"', "../how-to/tools.md"),
    "HttpTool": ('kind = "http"', "../how-to/http-tools.md"),
    "SqlTool": ('kind = "sql"', "../how-to/connectors.md#sql"),
    "ShellTool": ('kind = "shell"', "../how-to/connectors.md#shell"),
    "FileTool": ('kind = "file"', "../how-to/connectors.md#file"),
    "McpTool": ('kind = "mcp"', "../how-to/connectors.md#mcp"),
    "ModelTool": ("[models.NAME]", "models.md#model-settings"),
    "Connection": ("[connections.NAME]", "../how-to/http-tools.md#connections"),
    "LimitConfig": ("[limits.NAME]", "../how-to/limits.md"),
    "UserConfig": ("[users.ID]", "../how-to/limits.md#budgets"),
    "Trigger": ("[triggers.NAME]", "../how-to/workflows.md#triggers"),
    "Webhook": ("[webhooks.NAME]", "http-api.md#webhooks"),
    "Routing": ("[routing]", "models.md#routing"),
    "Retention": ("[retention]", "../how-to/retention.md"),
}
TYPES = {"string": "text", "boolean": "true or false", "object": "table", "null": "not allowed"}


def type_of(schema):
    if "$ref" in schema:
        return schema["$ref"].rpartition("/")[2]
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        if choices[0].get("items") == choices[-1]:
            return f"{type_of(choices[-1])}, or a list"
        return " or ".join(map(type_of, choices))
    if values := schema.get("enum") or ("const" in schema and [schema["const"]]):
        spellings = {str(value).lower(): value for value in reversed(values)}
        return ", ".join(f"`{json.dumps(value)}`" for value in reversed(spellings.values()))
    if isinstance(item := schema.get("items") or schema.get("additionalProperties"), dict):
        inner = f"({type_of(item)})" if "anyOf" in item else type_of(item)
        return f"{'list' if 'items' in schema else 'table'} of {inner}"
    return schema.get("title") or TYPES.get(schema.get("type"), schema.get("type", "any"))


def default_of(schema):
    default = schema.get("default")
    if default in (None, "", [], {}):
        return ""
    if schema.get("title") == "duration" and default:
        units = {"d": 86400, "h": 3600, "m": 60, "s": 1, "ms": 0.001}
        unit = next(unit for unit, size in units.items() if (default / size).is_integer())
        default = f"{default / units[unit]:g}{unit}"
    return f"`{json.dumps(default)}`" if len(str(default)) < 60 else "built in"


def keys_of(model, inherited=None):
    """`(key, type, default)`, without those that it takes unchanged from `inherited`."""
    model = model.get("anyOf", [model])[0]
    for key, schema in model["properties"].items():
        if not inherited or (key != "kind" and schema != inherited["properties"].get(key)):
            required = key in model.get("required", ())
            yield f"`{key}`", type_of(schema), "required" if required else default_of(schema)


def lines():
    models = editor_schema()["$defs"]
    for name, (written, page) in TABLES.items():
        is_tool = name.endswith("Tool")
        yield from (f"### [`{written}`]({page})", "")
        if is_tool:
            yield from ("Besides the keys of every tool:", "")
        keys = keys_of(models[name], models["ToolPolicy"] if is_tool else None)
        yield from table(["key", "takes", "default"], keys)

    yield from ("### Inner tables", "", "Defaults are in brackets.", "")
    rows = []
    for name, model in models.items():
        if name not in TABLES:
            keys = [
                f"{key}: {kind}{f' ({default})' * bool(default)}"
                for key, kind, default in keys_of(model)
            ]
            short = f". Or only its {keys[0].partition(':')[0]}" if "anyOf" in model else ""
            rows.append((name, "; ".join(keys) + short))
    yield from table(["table", "keys"], rows)
