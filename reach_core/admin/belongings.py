"""Finding what is stored of one user.

No index leads from a user to their calls and audit rows, so tables are read in pages.
PostgreSQL cannot look into JSON that holds \\u0000: it sifts by text, and the match is made here.
"""

from collections import defaultdict
from dataclasses import dataclass, field

import orjson

from reach_contracts.payloads import decode
from reach_core.db.pool import Pool
from reach_core.domain.pseudonyms import pseudonym
from reach_runtime.statements import statements_beside

SQL = statements_beside(__file__)
_PAGE = 50_000


@dataclass
class Belongings:
    tasks: set[str] = field(default_factory=set)
    # Those with no task, each with the positions of its audit rows. Refusals go under "".
    calls: defaultdict[str, list[int]] = field(default_factory=lambda: defaultdict(list))
    open_call: str | None = None  # the tool of one that has yet to end


async def belongings_of(pool: Pool, salt: str, user: str) -> Belongings:
    """Each place is read before the one that its rows move on to."""
    theirs, quoted, hashed = Belongings(), orjson.dumps(user).decode(), pseudonym(salt, user)
    for tool, acts_for in await pool.fetch(SQL["open_calls"], quoted):
        if decode(acts_for)["id"] == user:
            theirs.open_call = tool
    after = ""
    while after is not None:
        [(after, found)] = await pool.fetch(SQL["tasks"], after, _PAGE, quoted)
        theirs.tasks.update(id for id, acts_for in found if decode(acts_for)["id"] == user)
    theirs.tasks.update(await pool.fetchval(SQL["pruned_tasks"], hashed))
    decisions: list[tuple[str, int]] = []
    [(first, last)] = await pool.fetch(SQL["audit_span"])
    for start in range(first, last + 1, _PAGE):
        for position, task_id, text in await pool.fetch(SQL["audit"], start, _PAGE, quoted):
            detail = decode(text)
            if "user" not in detail:
                decisions.append((root_of(detail.get("call") or ""), position))
            elif detail["user"] == user and task_id:
                theirs.tasks.add(task_id)
            elif detail["user"] == user:
                theirs.calls[root_of(detail.get("call") or "")].append(position)
    for call in await pool.fetchval(SQL["call_users"], hashed):
        theirs.calls.setdefault(call, [])
    for call, position in decisions:
        if call and call in theirs.calls:
            theirs.calls[call].append(position)
    return theirs


def root_of(call_id: str) -> str:
    """Its verifies, fallbacks and earlier tries have ids that start with this."""
    return call_id.partition("~")[0].partition("/")[0]
