"""Where a failed task's next pass begins, and what it goes over again. Nothing here changes."""

from collections import defaultdict

from reach_contracts.payloads import decode
from reach_core.domain.pasts import PastEntry
from reach_core.domain.retries import Retries, child_name
from reach_core.domain.rows import TaskRow
from reach_core.domain.rules import Rules
from reach_core.domain.tasks import history


class Passes:
    def __init__(self, rules: Rules, task: TaskRow) -> None:
        assert task.past
        self._task, self._past, self._retries = task, task.past, Retries.of(task)
        self._workflow = rules.workflow(task.workflow)
        entries = task.past.entries
        self.pruned = len(entries) < task.last_seq
        self.ending = next((each for each in entries if each.seq == task.entered), None)
        failures = {
            each.seq
            for each in entries
            if each.kind == "move" and is_failure(rules, task.workflow, each.state)
        }
        # What a failure set off belongs to that failure, and a second one sets it off anew.
        gone = failures | self._retries.outdated
        self._entries = [e for e in entries if e.seq not in gone and e.cause not in failures]
        self._moves = [each for each in self._entries if each.kind == "move"]
        overtaken = {each.cause for each in entries if each.type == "superseded"}
        self._counted = {each.seq for each in self._entries} - overtaken

    def to_redo(self) -> list[int]:
        """The events whose steps made a write that was undone, or spawned a child."""
        seqs = [
            # A write that steps share by its key belongs to none of them.
            write.step or max((e.seq for e in self._moves if e.at <= write.created_at), default=1)
            for write in self._task.writes
            if write.undo_state
        ]
        seqs += [each.cause or 0 for each in self._spawns()]
        return [seq for seq in seqs if seq in self._counted]

    def default_state(self) -> PastEntry | None:
        """The move into the state that it failed in, or the earliest that has work to redo."""
        cause = self.ending and self.ending.cause
        earliest = min(self._task.entered - 1, cause or self._task.entered, *self.to_redo())
        return next((move for move in reversed(self._moves) if move.seq <= earliest), None)

    def latest_move(self, state: str) -> PastEntry | None:
        return next((move for move in reversed(self._moves) if move.state == state), None)

    def outside_events(self, start: PastEntry | None) -> list[PastEntry]:
        """Those that the pass would wait for in vain. An action is for a person to take again."""
        return [
            each
            for each in (self._entries if start else ())
            if start and each.seq > start.seq and each.event_id
            if each.type not in self._workflow.direct_events
        ]

    def remembered(self, start: PastEntry | None) -> Retries:
        """With no `start`, the state is new to the task, and may lead on to any that is not."""
        if start:
            again = [each for each in self._entries if each.seq >= start.seq]
        else:
            again = list({_kind(each): each for each in self._entries}.values())
        known, ahead = self._retries, defaultdict[str, list[list[int]]](list)
        for each in again:
            if each.kind != "note" and each.type not in self._workflow.direct_events:
                ahead[_kind(each)].append([each.seq, *known.forerunners.get(each.seq, [])])
        for kind, lines in known.ahead.items():
            ahead[kind] += lines
        since = start.seq if start else 0
        spawned = {decode(e.data or "")["task_id"] for e in self._spawns() if e.seq > since}
        children = {name: dict(left) for name, left in known.children.items()}
        for child in self._past.children:
            if child.id in spawned:
                name = child_name(child.workflow, child.key, decode(child.input))
                children.setdefault(name, {})[child.id] = child.created_at
        return known.model_copy(update={"ahead": dict(ahead), "children": children})

    def _spawns(self) -> list[PastEntry]:
        return [e for e in self._entries if e.kind == "note" and e.type in ("spawned", "respawned")]


def is_failure(rules: Rules, workflow: str, state: str) -> bool:
    return state in rules.workflow(workflow).failures or rules.has_failed(workflow, state)


def _kind(entry: PastEntry) -> str:
    return history.kind_of(entry.type, entry.data or "", entry.event_id)
