"""Wherever a person's request takes a task's id, it takes the task's key or alias too."""

import re
from collections.abc import Callable
from inspect import iscoroutine
from typing import Any

from reach_contracts.errors import ReachError
from reach_contracts.names import ID_PATTERN
from reach_contracts.requests import Request, operating, streaming
from reach_contracts.requests.base import VIEWERS
from reach_core.db.pool import Pool
from reach_core.domain.callers import Caller
from reach_core.domain.pseudonyms import pseudonym
from reach_core.store.rulebook import RuleBook
from reach_runtime.statements import statements_beside

SQL = statements_beside(__file__)
Handler = Callable[[Any, Caller], object]

_is_id = re.compile(ID_PATTERN).match
# These come by the thousand, so what has the form of an id is taken for one with no look-up.
_FREQUENT = (
    streaming.ReadOutput,
    operating.AwaitTask,
    operating.Publish,
    operating.Inject,
    operating.ListTasks,
)


def taking_names(
    pool: Pool, rules: RuleBook, kind: type[Request[Any]], handler: Handler
) -> Handler:
    fields: list[str] = [name for name in ("task_id", "parent_id") if name in kind.model_fields]
    if kind is operating.ListTasks:
        fields.append("before")
    if not fields:
        return handler

    def handle(request: Request[Any], caller: Caller) -> object:
        names = {
            field: name
            for field in fields
            if (name := getattr(request, field))
            if not (kind in _FREQUENT and field != "parent_id" and _is_id(name))
        }
        if names and caller.role in VIEWERS:
            return look_up(request, caller, names)
        return handler(request, caller)

    async def look_up(request: Request[Any], caller: Caller, names: dict[str, str]) -> object:
        for field, name in names.items():
            # An erasure takes the name away, and may be sent again.
            salt = rules.current.installation
            erased = pseudonym(salt, name) if kind is operating.Forget else None
            try:
                setattr(request, field, await _id_of(pool, name, erased))
            except ReachError:
                # Whoever brings a task's token is a stranger so far, and must not learn which keys
                # exist. No token is signed for a key, so theirs is refused like any wrong one.
                if not isinstance(request, streaming.ReadOutput) or request.token is None:
                    raise
        answer = handler(request, caller)
        return await answer if iscoroutine(answer) else answer

    return handle


async def _id_of(pool: Pool, name: str, erased: str | None) -> str:
    found = await pool.fetch(SQL["named"], name, erased)
    if len(found) > 1:
        choices = ", ".join(f"{id} ({workflow})" for id, workflow in found)
        raise ReachError("ambiguous", f"{name!r} names several tasks: {choices}; give an id")
    if not (found or _is_id(name)):  # the audit trail may know the id of a task that is gone
        raise ReachError("not_found", f"no task has the id or key {name!r}; see `reach tasks list`")
    return str(found[0]["id"]) if found else name
