"""What each expression in a config can see, and the names that it will never find.

This is no validator, because a stored config must load whatever its expressions name.
"""

from collections.abc import Iterator, Mapping

from reach_contracts.config.project import Config
from reach_contracts.config.tools import Tool
from reach_contracts.config.webhooks import Webhook
from reach_contracts.errors import suggest
from reach_contracts.expressions import paths_in, variables_in

# A value's fields. With `...` among them, it may have others too.
Shape = Mapping[object, "Shape"]
Use = tuple[str, object, Shape]  # a key, its value (an expression, if it is text), what it sees


def _plain(names: str) -> dict[object, Shape]:
    return {name: {} for name in names.split()}


_ANY: Shape = {...: {}}
TASK = _plain("id key workflow state priority test")
DATES = _plain(
    "today yesterday tomorrow week_start month_start "
    "last_week_start last_week_end last_month_start last_month_end"
)
_USER: Shape = {**_plain("id admin"), **_ANY}
_CALLER = _plain("agent") | {"args": _ANY, "user": _USER}
_STEP = _plain("agent") | {
    "user": _USER,
    "task": TASK | _plain("parent_id") | {"data": _ANY, "user": _USER},
    "event": _plain("type source") | {"data": _ANY},
}
_CALL = _CALLER | {"task": TASK}
_ROW = _CALLER | {"row": _ANY}
_DEFAULT = _CALL | _plain("now") | {"dates": DATES}
_LINK = _CALL | _plain("idempotency_key") | {"result": _ANY}
_ANSWER = _plain("status") | {"result": _ANY, "headers": _ANY}
_DELIVERY = _plain("delivery") | {"body": _ANY, "headers": _ANY, "event": _ANY}


def unknown_names(config: Config) -> Iterator[tuple[str, str]]:
    """The table and the problem, for each variable or field that an expression cannot find."""
    for where, uses in _tables(config):
        for key, expression, scope in uses:
            if isinstance(expression, str):
                for problem in sorted(set(_problems(expression, scope))):
                    yield where, f"{key} uses {problem}"
    for name, hook in config.webhooks.items():
        for key in _unsigned_keys(hook, config):
            problem = "headers are not signed, so a copy of a delivery would count again"
            yield f"webhooks.{name}", f"{key} uses headers, but {problem}; use body or delivery"


def with_overrides(name: str, tool: Tool) -> Iterator[tuple[str, Tool]]:
    yield name, tool
    for remote, override in tool.overrides.items() if tool.kind == "mcp" else ():
        keys = {key: getattr(override, key) for key in override.model_fields_set}
        yield f"{name}.{remote}", tool.model_copy(update=keys)


def uses_in_tool(tool: Tool) -> Iterator[Use]:
    yield "approval", tool.approval, _CALL
    yield "cost", tool.cost, _CALL
    yield "row_filter", tool.row_filter, _ROW
    yield from _each("mask", tool.mask, _ROW)
    yield from _each("defaults", tool.defaults, _DEFAULT)
    if tool.verify:
        yield "verify.found", tool.verify.found, _CALLER | {"result": _ANY}
        yield "verify.result", tool.verify.result, _CALLER | {"result": _ANY}
        yield from _each("verify.args", tool.verify.args, _LINK)
    if tool.undo:
        yield from _each("undo.args", tool.undo.args, _LINK)
    if tool.kind == "http":
        yield "error_when", tool.error_when, _ANSWER
        yield "retry_when", tool.retry_when, _ANSWER


def _each(key: str, expressions: Mapping[str, str], scope: Shape) -> Iterator[Use]:
    return ((f"{key}.{name}", each, scope) for name, each in expressions.items())


def _tables(config: Config) -> Iterator[tuple[str, list[Use]]]:
    for name, entry in config.tools.items():
        for part, tool in with_overrides(name, entry):
            yield f"tools.{part}", list(uses_in_tool(tool))
    for name, agent in config.agents.items():
        uses: list[Use] = [(f"the condition on {g.tool!r}", g.when, _CALL) for g in agent.may_call]
        yield f"agents.{name}", [*uses, ("fair_by", agent.fair_by, _STEP)]
    for name, limit in config.limits.items():
        yield f"limits.{name}", [("per", limit.per, _CALL), ("fair_by", limit.fair_by, _CALL)]
    for name, trigger in config.triggers.items():
        whole: Shape = {"result": _ANY}
        one: Shape = {"item": _ANY} if trigger.each else whole
        uses = [("each", trigger.each, whole), ("key", trigger.key, one)]
        yield f"triggers.{name}", [*uses, ("when", trigger.when, one)]
    for name, hook in config.webhooks.items():
        yield f"webhooks.{name}", [(key, each, _DELIVERY) for key, each in hook.expressions()]


def _problems(expression: str, scope: Shape) -> Iterator[str]:
    for name in variables_in(expression) - scope.keys():
        yield f"the unknown name {name!r}; it can see {_choices(name, scope)}"
    for variable, *fields in paths_in(expression):
        path, shape = variable, scope.get(variable, _ANY)
        for field in fields:
            if field not in shape:
                if ... not in shape:
                    has = f"only {_choices(field, shape)}" if shape else "no fields"
                    yield f"{path}.{field}, but {path} has {has}"
                break
            path, shape = f"{path}.{field}", shape[field]


def _choices(name: str, shape: Shape) -> str:
    known = sorted(map(str, shape))
    hint = suggest(name, known)
    return ", ".join(known) + (f"; {hint}" if hint.endswith("?") else "")


def _unsigned_keys(hook: Webhook, config: Config) -> Iterator[str]:
    """A task is told from others by its key, and a revision by its data."""
    if hook.scheme and hook.workflow:
        telling = ("key", "data") if config.workflows[hook.workflow].revised else ("key",)
        signed = {
            ("headers", name) for name in hook.scheme.id_header + hook.scheme.timestamp_header
        }
        for key, expression in hook.expressions():
            read = {path[:2] for path in paths_in(expression) if path[0] == "headers"}
            if key.startswith(telling) and read - signed:
                yield key


def shared_secrets(config: Config) -> Iterator[tuple[str, str]]:
    """No sender signs the address, so only the body can show which webhook it was meant for."""
    for name, hook in config.webhooks.items():
        others = [n for n, other in config.webhooks.items() if _passes_for(other, hook)]
        is_read = hook.format == "cloudevents" or (
            hook.workflow and config.workflows[hook.workflow].reader
        )
        if others and not is_read and "body" not in variables_in(hook.when or "true"):
            problem = f"it would take a body that was signed for {others[0]!r}"
            remedy = "say in `when` what its own bodies hold, or give it its own secret"
            yield f"webhooks.{name}", f"{problem}; {remedy}"


def _passes_for(other: Webhook, hook: Webhook) -> bool:
    """Whether a delivery to `other` has a signature that would do something else at `hook`."""
    theirs, ours = other.scheme, hook.scheme
    if not (theirs and ours) or other.secret != hook.secret or other.purpose == hook.purpose:
        return False
    return (theirs.signs, theirs.algorithm) == (ours.signs, ours.algorithm)
