"""What a task that has been retried remembers of its earlier passes.

A pass goes over the same ground with new events, and so with new steps. Each step takes over the
standing writes of its *forerunners*, the steps that handled the same event before, and from there
is much like a rerun. Children are taken over too, when they are spawned again.
"""

from datetime import datetime
from itertools import chain

from pydantic import BaseModel

from reach_contracts.payloads import Data, fingerprint
from reach_core.domain.rows import Step, TaskRow


class Retries(BaseModel):
    at: datetime | None = None  # the latest
    # For each kind of event, the seqs of the forerunners of each time that it is yet to come.
    ahead: dict[str, list[list[int]]] = {}
    forerunners: dict[int, list[int]] = {}  # of each event that has come again
    # Those that have not been spawned again: the id of each, and when it was made.
    children: dict[str, dict[str, datetime]] = {}
    delayed: list[str] = []  # hashes of the delayed events that earlier passes have on their way
    detached: bool = False  # its parent has moved on, and is not told when it ends

    @staticmethod
    def of(task: TaskRow) -> "Retries":
        return Retries.model_validate_json(task.retries or "{}")

    def store(self, task: TaskRow) -> None:
        task.retries = self.model_dump_json(exclude_defaults=True)

    @property
    def outdated(self) -> set[int]:
        """The events of earlier passes that a later one has gone over, or may yet."""
        lines = [*self.forerunners.values(), *chain(*self.ahead.values())]
        return set(chain(*lines))


def link_to_forerunners(task: TaskRow, kind: str) -> None:
    """For the event that the task has just logged."""
    retries = Retries.of(task)
    if ahead := retries.ahead.get(kind):
        retries.forerunners[task.last_seq] = ahead.pop(0)
        retries.store(task)


def forerunners_of(task: TaskRow, step: Step) -> list[int]:
    return Retries.of(task).forerunners.get(step.seq, []) if task.retries else []


def is_on_its_way(task: TaskRow, **event: object) -> bool:
    """Whether an earlier pass has set this delayed event. Each counts once."""
    retries = Retries.of(task)
    if (name := fingerprint(event)) not in retries.delayed:
        return False
    retries.delayed.remove(name)
    retries.store(task)
    return True


def is_detached(task: TaskRow) -> bool:
    return bool(task.retries) and Retries.of(task).detached


def child_name(workflow: str, key: str | None, data: Data) -> str:
    """What makes a spawn the same as an earlier one."""
    return fingerprint(workflow, key or data)
