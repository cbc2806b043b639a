"""One run of a handler, which awaits its calls in turn."""

import json

import orjson

from reach_contracts.calls import ASK, PATCHED
from reach_contracts.errors import Failure, Pending
from reach_contracts.events import StepRef
from reach_contracts.requests.working import Call, Commit, Move
from reach_core.domain.calls import pipeline
from reach_core.domain.tasks.commit import commit
from tests.core.domain.machine.project import plain

MOVES = {"received": ("received", "unpaid"), "paid": ("unpaid", "packing")}


class HandlerRun:
    def __init__(self, core, step, task, lines, settings, on_stored):
        self.claim = StepRef(task_id=task.id, seq=step.seq, lease=step.lease)
        self.ref, self.event, self.receipts, self.over = task.key, plain(step.type), [], False
        self._core, self._task, self._settings, self._on_stored = core, task, settings, on_stored
        self._code, self._reply, self._parks_on = self._handle(lines), None, None
        self.can_go_on = True

    @property
    def can_park(self):
        return bool(self._parks_on) and not self.can_go_on

    def park(self):
        self._commit(parked_on=[self._parks_on])

    def fail(self, error):
        self._commit(error=error)

    def go_on(self):
        self.can_go_on, self._parks_on, core = False, None, self._core
        if isinstance(self._reply, Failure) and self._reply.code != "rejected":
            self.fail(self._reply.code)
            return
        rejected = isinstance(self._reply, Failure | None)
        try:
            call = self._code.send(
                None if rejected else orjson.loads(orjson.dumps(self._reply["data"]))
            )
        except StopIteration as end:
            self._commit(move=end.value)
        else:
            core.ask(lambda me: pipeline.call(core.current, call, me), self._hear, "clerk", "agent")

    def _hear(self, reply):
        if isinstance(reply, Pending):
            self._parks_on = reply.call_id if reply.park_after is not None else None
        else:
            self._reply, self.can_go_on = reply, True

    def _commit(self, **outcome):
        def hear(reply):
            if reply == "stored" and "move" in outcome:
                self._on_stored(self)

        request, self.over = Commit(step=self.claim, **outcome), True
        self._core.ask(lambda me: commit(request, me), hear, "clerk", "agent")

    def _handle(self, lines):
        end = json.loads(self._task.input)["end"]
        state, to = (MOVES | {"packing": ("packing", end)}).get(self.event, (None, None))
        if plain(self._task.state) != state:
            return None
        for line in lines:
            if line.patched:
                ask = Call(
                    tool=PATCHED, args={"change": line.slot}, name=line.slot, step=self.claim
                )
                if (yield ask) is not True:
                    continue
            tool, args = line.tool, {"ref": self.ref, "slot": line.slot, "wording": line.wording}
            if tool == "ask":
                tool, args = ASK, {"question": f"{line.slot} {line.wording}?"}
            identity = {line.identity: line.slot} if line.identity else {}
            # The code goes by a tool's old name or by its new one.
            tool = self._settings.name(tool) if self.claim.lease % 2 else tool
            result = yield Call(tool=tool, args=args, step=self.claim, **identity)
            if isinstance(result, dict) and "receipt" in result:
                self.receipts.append((line.slot, result["receipt"]))
        return Move(to=self._settings.name(to), data={}, entered=self._task.entered)
