"""What the core would make of each call of a rerun, by the step's journal alone."""

from typing import NamedTuple

from pydantic_core import to_json

from reach_contracts.differences import Difference, differences, distance, likeness_of
from reach_contracts.errors import ReachError, suggest
from reach_contracts.journals import GrantedTool, Journal, Journals, StoredCall
from reach_contracts.payloads import Data
from reach_contracts.requests.working import Call


class Asked(NamedTuple):
    request: Call
    name: str  # its tool's own, and not an alias
    tool: GrantedTool


class Comparison(NamedTuple):
    stored: StoredCall
    args: Data  # of the call now asked for, with its defaults
    found: list[Difference]
    likeness: str
    is_twin: bool  # it has only been given a name, or lost one


class Ledger:
    def __init__(self, page: Journals, journal: Journal) -> None:
        self._agent, self._tools = page.agent, page.tools
        self._event = journal.delivery.event.type
        self._stored = {call.id: call for call in journal.calls}
        self._last_write = max((c.created_at for c in journal.calls if c.wrote), default=None)
        # What earlier runs did that this one has not asked for, oldest first.
        self.unmatched = {call.id: call for call in journal.calls if call.weight}

    def identify(self, request: Call) -> Asked:
        if tool := self._tools.get(request.tool):
            return Asked(request, request.tool, tool)
        for name, tool in self._tools.items():
            if request.tool in tool.aliases:
                return Asked(request, name, tool)
        problem = f"the live config grants {self._agent} no tool {request.tool!r}"
        raise ReachError("denied", f"{problem}; {suggest(request.tool, self._tools)}")

    def match(self, asked: Asked) -> StoredCall | None:
        for name in (asked.name, *asked.tool.aliases):
            if stored := self._stored.get(asked.request.id_as(self._agent, name)):
                self.unmatched.pop(stored.id, None)
                return stored
        return None

    def adopt(self, asked: Asked, stored: StoredCall) -> StoredCall:
        del self._stored[stored.id], self.unmatched[stored.id]
        self._stored[asked.request.id_as(self._agent, asked.name)] = stored
        return stored

    def obstacles(self, asked: Asked) -> list[StoredCall]:
        """What a new call might double or contradict, so that the core would hold it."""
        if asked.tool.effect == "write":
            return [
                call
                for call in self.unmatched.values()
                if call.weight == "write" or (call.weight == "seen" and call.tool == asked.name)
            ]
        return [
            call
            for call in self.earlier_answers(asked)
            if call.finished_at and self._last_write and call.finished_at <= self._last_write
        ]

    def earlier_answers(self, asked: Asked) -> list[StoredCall]:
        return [c for c in self.unmatched.values() if (c.weight, c.tool) == ("answer", asked.name)]

    def compare(self, asked: Asked, candidates: list[StoredCall]) -> Comparison:
        """With the nearest of the same tool, or else with the oldest."""

        def completed(stored: StoredCall) -> Data:
            # What the core computes is taken to come out as it did before.
            computed = {k: v for k, v in (stored.args or {}).items() if k in asked.tool.computed}
            return asked.tool.defaults | computed | asked.request.args

        def unlikeness(rival: StoredCall) -> tuple[bool, int]:
            return distance(to_json(rival.args).decode(), to_json(completed(rival)).decode())

        rivals = [call for call in candidates if call.tool == asked.name]
        stored = min(rivals, key=unlikeness) if rivals else candidates[0]
        args = completed(stored) if rivals else asked.request.args
        found = list(differences(stored.args, args)) if rivals else []
        likeness = likeness_of(self._agent, self._event, stored.stored_as, asked.name, found)
        return Comparison(stored, args, found, likeness, bool(rivals) and stored.args == args)
