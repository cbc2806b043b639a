"""Outcomes that a test task was given for its calls."""

from reach_contracts.errors import Failure
from reach_contracts.patterns import fits
from reach_contracts.payloads import MAX_RESULT_BYTES, Data, decode, encode
from reach_contracts.requests.working import Spawn
from reach_contracts.stubs import take_stub
from reach_core.domain.calls import states
from reach_core.domain.rows import OpenCall, TaskRow
from reach_core.domain.unit import Unit


def answer_from_stubs(unit: Unit, call: OpenCall) -> bool:
    task = unit.tasks.get(call.task_id or "")
    if not task or not task.stubs:
        return False
    stubs = decode(task.stubs)
    stub, left = take_stub(stubs, call.tool, call.agent, decode(call.args))
    if not stub:
        return False
    if len(left) < len(stubs):
        task.stubs = _stored(left)
    if error := stub["error"]:
        states.fail(unit, call, Failure.model_validate(error))
    else:
        result = encode(stub["result"], "the stub's result", MAX_RESULT_BYTES, 80)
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
