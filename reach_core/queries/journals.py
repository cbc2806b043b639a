"""The journals of an agent's waiting steps, for a check of new code against them."""

from asyncpg import Record
from orjson import Fragment

from reach_bus import frames
from reach_contracts.calls import PATCHED
from reach_contracts.errors import ReachError
from reach_contracts.journals import GrantedTool
from reach_contracts.payloads import MAX_DATA_BYTES, decode
from reach_contracts.replays import MAX_STUB_BYTES
from reach_contracts.requests.operating import ListJournals
from reach_core.db.pool import Connection, Pool, snapshot
from reach_core.domain.callers import Caller
from reach_core.domain.calls import matches
from reach_core.domain.calls.replies import PRUNED
from reach_core.domain.permissions import condition_variables
from reach_core.domain.rows import ShownTask
from reach_core.domain.rules import Rules
from reach_core.store.columns import columns_of
from reach_core.store.dispatch import delivery_of
from reach_core.store.rulebook import RuleBook
from reach_runtime.statements import statements_beside

SQL = statements_beside(__file__)
SQL["steps"] = SQL["steps"].format(task=columns_of(ShownTask).listed("t."))
_TASK_COLUMNS = slice(-len(columns_of(ShownTask).names), None)


async def journals(pool: Pool, rulebook: RuleBook, request: ListJournals, _: Caller) -> object:
    rules, agent = await rulebook.fresh(), request.agent
    rules.permissions.grants(agent)
    page: list[Fragment] = []
    room = 2 * MAX_DATA_BYTES
    async with snapshot(pool) as connection:
        after = (request.after.task_id, request.after.seq) if request.after else ("", 0)
        for step in await connection.fetch(SQL["steps"], agent, *after, request.limit):
            text = frames.render(await _journal(connection, rules, agent, step))
            if (room := room - len(text)) < 0 and page:
                break
            page.append(Fragment(text))
    return {"agent": agent, "tools": _granted(rules, agent), "steps": page}


async def _journal(connection: Connection, rules: Rules, agent: str, step: Record) -> object:
    is_test = step["test"] or step["simulated"]
    calls = await connection.fetch(
        SQL["calls"], step["task_id"], agent, step["seq"], is_test, MAX_STUB_BYTES
    )
    return {
        "delivery": delivery_of(step),
        "failed": step["status"] in ("delayed", "dead"),
        "calls": [
            _stored(rules, agent, step, call)
            for call in calls
            if call["agent"] == agent or _may_share(rules, agent, step, call)
        ],
        "precedents": {
            likeness: precedent.decision
            for likeness, precedent in rules.precedents.items()
            if step["began"] <= precedent.at
        },
    }


def _stored(rules: Rules, agent: str, step: Record, call: Record) -> object:
    own = (call["agent"], call["step"]) == (agent, step["seq"])
    wrote = own and call["effect"] == "write" and _takes_effect(step, call)
    stored = {key: call[key] for key in ("id", "status", "created_at", "finished_at")} | {
        "tool": rules.config.present_name(call["tool"]),
        "stored_as": call["tool"],
        "args": call["args"] and Fragment(call["args"]),
        "wrote": wrote,
        "weight": _weight(rules, call, wrote) if own and call["lease"] is not None else None,
    }
    if call["error"]:
        return stored | {"error": Fragment(call["error"])}
    if call["status"] != "done" or not call["args"]:
        return stored
    if call["result"] is None:
        return stored | {"error": PRUNED.model_dump()}
    took = call["finished_at"] - (call["started_at"] or call["finished_at"])
    result = {key: call[key] for key in ("id", "tool", "source", "trace_id")} | {
        "data": Fragment(call["result"]),
        "replayed": True,
        "age": (call["now"] - call["fetched_at"]).total_seconds(),
        "latency": took.total_seconds(),
        "view": rules.view_of(call["tool"]),
    }
    return stored | {"result": result}


def _takes_effect(step: Record, write: Record) -> bool:
    """A parked step runs again only after its call has ended. Any other can still call it off."""
    if write["status"] in ("done", "held"):
        return bool(write["source"])
    may_be_sent = write["doubt"] or write["status"] in ("running", "linked", "child")
    return bool(may_be_sent or step["status"] in ("parked", "running"))


def _weight(rules: Rules, call: Record, wrote: bool) -> str | None:
    if wrote:
        return "seen" if call["lease"] == matches.SEEN else "write"
    tool, is_open = rules.tool(call["tool"]), call["status"] != "done"
    is_answer = tool and call["tool"] != PATCHED and matches.is_answer(call["tool"], tool)
    if is_answer and (call["binding"] or is_open) and call["status"] != "held":
        return "answer"
    return "mark" if call["binding"] or (is_open and call["effect"] == "write") else None


def _may_share(rules: Rules, agent: str, step: Record, call: Record) -> bool:
    if not (call["args"] and rules.tool(call["tool"])):
        return False
    task = ShownTask(*step[_TASK_COLUMNS])
    variables = condition_variables(agent, decode(call["args"]), task.acts_for, task)
    try:
        rules.permissions.check_sharing(
            agent, rules.config.present_name(call["tool"]), call["agent"], variables
        )
    except ReachError:
        return False
    return True


def _granted(rules: Rules, agent: str) -> dict[str, object]:
    granted: dict[str, object] = {}
    for name, tool in rules.tools.items():
        try:
            rules.permissions.conditions(agent, name)
        except ReachError:
            continue
        granted[name] = GrantedTool(
            effect=tool.effect,
            is_answer=matches.is_answer(name, tool),
            aliases=tool.aliases,
            computed=list(tool.defaults),
            defaults=tool.schema_defaults,
        ).model_dump()
    return granted
