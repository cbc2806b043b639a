"""Which stub answers a call, in a test task and in an evaluation alike."""

from reach_contracts.chat import MODEL_PREFIX
from reach_contracts.model_stubs import as_answer
from reach_contracts.patterns import fits
from reach_contracts.payloads import Data


def take_stub(
    stubs: list[Data], tool: str, agent: str, args: Data
) -> tuple[Data | None, list[Data]]:
    """The first `Stub` that fits, and those left. It is used up, unless it is the last to fit.

    They are plain JSON, as a task stores them: a replay has too many to validate for each call.
    """
    fitting = [
        at
        for at, stub in enumerate(stubs)
        if stub["tool"] == tool and stub["agent"] in (None, agent) and not stub["child"]
        if fits(stub["args"], args, exact=stub["exact"])
    ]
    if not fitting:
        return None, stubs
    first = fitting[0]
    stub = stubs[first]
    if tool.startswith(MODEL_PREFIX) and not stub["error"]:
        stub = stub | {"result": as_answer(stub["result"], args)}
    return stub, stubs[:first] + stubs[first + 1 :] if fitting[1:] else stubs
