"""Which outside events are repeats.

An event's id is kept as a name of its task, in a space that also says whose id it is and what the
event held. Senders choose their ids alone, so an equal id is not enough to drop an event.
"""

from typing import NamedTuple, Self

from reach_contracts.payloads import fingerprint
from reach_contracts.requests.operating import Publish
from reach_core.domain.callers import Caller
from reach_core.domain.rows import TaskRow
from reach_core.domain.unit import EVENT_ID, Unit

_DIGITS = 16


class Receipt(NamedTuple):
    id: str
    series: str  # a hash of the sender and the type
    content: str  # one event may come by two roads, such as a webhook and a poller
    former_id: str | None

    @classmethod
    def of(cls, installation: str, request: Publish, caller: Caller) -> Self:
        # A tool chooses the same id whichever agent calls it.
        sender = "" if caller.role == "agent" else caller.label
        series = fingerprint(sender, [request.series] if request.series else request.type)
        address = request.task_id, request.key, request.workflow
        content = fingerprint(installation, request.type, address, request.data)
        return cls(request.id, series[:_DIGITS], content[:_DIGITS], request.former_id)

    def earlier(self, unit: Unit) -> TaskRow | None:
        """The task that took the first copy. An id with no more to it matches any event."""
        for name in unit.names.get(self.id, ()):
            space, *marks = name.space.split()
            is_copy = not marks or self.series in marks or self.content in marks
            if space == EVENT_ID and not name.test and is_copy:
                return unit.tasks.get(name.task_id)
        return unit.named(self.former_id, EVENT_ID, test=False) if self.former_id else None

    def keep(self, unit: Unit, task: TaskRow) -> None:
        unit.name(task, self.id, f"{EVENT_ID} {self.series} {self.content}")
