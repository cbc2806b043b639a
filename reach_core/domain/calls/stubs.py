"""Outcomes that a test task was given for its calls."""

from reach_contracts.errors import Failure
from reach_contracts.patterns import fits
from reach_contracts.payloads import MAX_RESULT_BYTES, Data, decode, encode
from reach_contracts.requests.working import Spawn
from reach_core.domain.calls import states
from reach_core.domain.rows import OpenCall, TaskRow
from reach_core.domain.unit import Unit


def answer_from_stubs(unit: Unit, call: OpenCall) -> bool:
    """The first stub that fits is used up, unless it is the last that does."""
    task = unit.tasks.get(call.task_id or "")
    if not task or not task.stubs:
        return False
    stubs, args = decode(task.stubs), decode(call.args)
    fitting = [
        stub
        for stub in stubs
        if stub["tool"] == call.tool and stub["agent"] in (None, call.agent) and not stub["child"]
        if fits(stub["args"], args, exact=stub["exact"])
    ]
    if not fitting:
        return False
    if len(fitting) > 1:
        stubs.remove(fitting[0])
        task.stubs = _stored(stubs)
    if error := fitting[0]["error"]:
        states.fail(unit, call, Failure.model_validate(error))
    else:
        result = encode(fitting[0]["result"], "the stub's result", MAX_RESULT_BYTES, 80)
        states.succeed(unit, call, result, "simulated")
    return True


def inherited_stubs(parent: TaskRow, spawn: Spawn) -> str | None:
    """Those meant for every task, and those whose way leads down through this child."""
    if not parent.stubs:
        return None
    child = {"workflow": spawn.workflow, "key": spawn.key, "data": spawn.data}
    return _stored(
        [
            stub | {"child": way and way[1:]}
            for stub in decode(parent.stubs)
            if (way := stub["child"]) is None or (way and fits(way[0], child))
        ]
    )


def _stored(stubs: list[Data]) -> str:
    return encode(stubs, "the stubs", MAX_RESULT_BYTES, 80)
