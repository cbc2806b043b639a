"""Every key of `reach.toml`, from the schema that editors get."""

import json

from reach_contracts.config.editor_schema import editor_schema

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
TYPES = {"string": "text", "object": "table", "null": "not allowed"}


def values_of(schema):
    values = schema.get("enum") or ([schema["const"]] if "const" in schema else [])
    spellings = {str(value).lower(): value for value in reversed(values)}
    return [json.dumps(value) for value in reversed(spellings.values())]


def type_of(schema):
    if "$ref" in schema:
        return schema["$ref"].rpartition("/")[2]
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        if choices[0].get("items") == choices[-1]:
            return f"{type_of(choices[-1])}, or a list"
        return " or ".join(map(type_of, choices))
    if values := values_of(schema):
        return ", ".join(values)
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
    return json.dumps(default) if len(str(default)) < 60 else "<built in>"


def value_of(schema, required):
    """Its default and any alternatives; or with no default, what it takes."""
    default, values = default_of(schema), values_of(schema)
    if len(values) == 1:
        return values[0]
    if not default:
        return f"<{type_of(schema)}>" + "  # required" * required
    shown = {bool: "boolean", str: "string", dict: "object"}.get(type(schema["default"]))
    others = [value for value in values if value != default]
    others += [type_of(each) for each in schema.get("anyOf", []) if each.get("type") != shown]
    return f"{default}  # or {', '.join(others)}".removesuffix("  # or ")


def keys_of(model, inherited=None):
    """A line for each key, without those that it takes unchanged from `inherited`."""
    model = model.get("anyOf", [model])[0]
    for key, schema in model["properties"].items():
        if not inherited or (key != "kind" and schema != inherited["properties"].get(key)):
            yield f"{key} = {value_of(schema, key in model.get('required', ()))}"


def lines():
    models = editor_schema()["$defs"]
    for name, (written, page) in TABLES.items():
        keys = keys_of(models[name], models["ToolPolicy"] if name.endswith("Tool") else None)
        yield from (f"### [`{written}`]({page})", "", "```ini", *keys, "```", "")

    inner = []
    for name, model in models.items():
        if name not in TABLES:
            keys = list(keys_of(model))
            short = f", or only its `{keys[0].split()[0]}`" if "anyOf" in model else ""
            inner += ["", f"# {name}{short}", *keys]
    yield from ("### Inner tables", "", "```ini", *inner[1:], "```")
