"""Outcomes that a test task was given for its calls."""

from reach_contracts.errors import Failure
from reach_contracts.payloads import MAX_RESULT_BYTES, decode, encode
from reach_core.calls import states
from reach_core.store.records import OpenCall
from reach_core.store.unit import Unit


def answer_from_stubs(unit: Unit, call: OpenCall) -> bool:
    """The first stub whose `args` fit is used up, unless it is the last that does."""
    task = unit.tasks.get(call.task_id or "")
    if not task or not task.stubs:
        return False
    stubs, args = decode(task.stubs), decode(call.args)
    fitting = [s for s in stubs if s["tool"] == call.tool and args | s["args"] == args]
    if not fitting:
        return False
    if len(fitting) > 1:
        stubs.remove(fitting[0])
        task.stubs = encode(stubs, "the stubs", MAX_RESULT_BYTES, 80)
    if error := fitting[0]["error"]:
        states.fail(unit, call, Failure.model_validate(error))
    else:
        result = encode(fitting[0]["result"], "the stub's result", MAX_RESULT_BYTES, 80)
        states.succeed(unit, call, result, "simulated")
    return True
