"""Gives each tool its process, notices what ails one, and replaces it."""

import asyncio
import contextlib
import math
import time
from collections import Counter
from dataclasses import dataclass, field

import psutil
import structlog

from reach_contracts.config import PythonTool
from reach_core.connectors.python import wire
from reach_core.connectors.python.process import Job, Nursery, ToolProcess

log = structlog.get_logger()
_ROUND_SECONDS = 0.25
# A call is cancelled at its deadline. One that is not done this many rounds later is stuck. Rounds
# and not seconds, so that a machine which stood still blames nobody.
_ROUNDS_TO_STOP = 4
_ROUNDS_TO_KILL = 20  # for a process that was dismissed
_STUCK_SECONDS = 30  # for which a call may run on, since a write is better late than cut short
_MOST_STUCK = 256
_RELOAD_SECONDS = 2  # between two imports of a module that cannot be loaded
_REMEMBERED_SECONDS = 600
_LEAST_IDLE_SECONDS = 1  # a process is warmed up a moment before its call
_BLOCKS = (
    "it blocked its process; if it is `async`, make it a plain `def` or await what is slow, "
    "and otherwise look for code that holds the GIL, such as a regular expression"
)


@dataclass(slots=True)
class _Ward:
    """What is known of one process."""

    home: str | None  # none if it only describes tools
    tools: dict[str, PythonTool] = field(default_factory=dict)  # those that it has run
    overdue: Counter[Job] = field(default_factory=Counter)  # in rounds
    interrupted: Job | None = None
    failed_at: dict[str, float] = field(default_factory=dict)  # of imports
    used_at: float = field(default_factory=time.monotonic)


class Supervisor:
    def __init__(self) -> None:
        self._nursery = Nursery()
        self._serving: dict[str | None, ToolProcess] = {}
        self._wards: dict[ToolProcess, _Ward] = {}  # also of those that only finish their calls
        self._tools: dict[str, PythonTool] = {}
        self._max_idle: dict[str | None, float] = {}  # by home
        self._apart: set[str] = set()  # functions that have harmed a process which they shared
        self._troubles: dict[str, tuple[str, float]] = {}
        self._watching: asyncio.Task[None] | None = None

    def process_for(self, tool: PythonTool) -> ToolProcess:
        home = self._home(tool)
        if home not in self._serving:
            self._serving[home] = self.start(home)
        self._wards[self._serving[home]].used_at = time.monotonic()
        return self._serving[home]

    def start(self, home: str | None = None) -> ToolProcess:
        process = ToolProcess(self._nursery, self._ended)
        self._wards[process] = _Ward(home)
        self._watching = self._watching or asyncio.create_task(self._watch())
        return process

    def calling(self, process: ToolProcess, name: str, tool: PythonTool) -> None:
        ward = self._wards[process]
        if not ward.tools:
            # Now, or its fellows could not even queue behind a first call that blocks.
            for fellow in self._tools.values():
                if self._home(fellow) == ward.home:
                    process.load(fellow.run)
        ward.tools[name] = tool

    def serves(self, process: ToolProcess) -> bool:
        return process in self._wards and self._serving.get(self._wards[process].home) is process

    def blame(self, name: str, problem: str) -> None:
        if name not in self._troubles:
            log.warning("a tool is in trouble", tool=name, problem=problem)
        self._troubles[name] = (problem, time.monotonic())

    def absolve(self, name: str, tool: PythonTool, process: ToolProcess) -> None:
        """A call has ended in time. That clears the tool, unless its other calls are stuck."""
        if name not in self._troubles or self._serving.get(self._home(tool)) is not process:
            return
        if not any(
            job.call and job.call.name == name
            for ward in self._wards.values()
            for job in ward.overdue
        ):
            del self._troubles[name]

    def troubles(self) -> dict[str, str]:
        since = time.monotonic() - _REMEMBERED_SECONDS
        return {name: problem for name, (problem, at) in self._troubles.items() if at > since}

    def follow(self, tools: dict[str, PythonTool]) -> None:
        """Replace the processes whose code has been edited, and end those that have no tool."""
        self._troubles = {name: each for name, each in self._troubles.items() if name in tools}
        self._tools = tools
        homes = set(map(self._home, tools.values()))
        self._max_idle = {}
        for tool in tools.values():
            idle = math.inf if tool.max_idle is None else tool.max_idle
            for each in (tool.process or "", _home_apart(tool)):
                self._max_idle[each] = max(idle, self._max_idle.get(each, _LEAST_IDLE_SECONDS))
        for home, process in list(self._serving.items()):
            if any(wire.checksum(file) != was for file, was in process.sources.items()):
                self._apart -= process.loads.keys()
                self._retire(process)
            elif home not in homes:
                self._retire(process)

    async def close(self) -> None:
        if self._watching:
            self._watching.cancel()
        processes = list(self._wards)
        self._serving.clear()
        for process in processes:
            process.kill("was stopped") if process.jobs else process.dismiss()
        if processes:
            await asyncio.wait([process.running for process in processes], timeout=5)
        await asyncio.to_thread(self._nursery.close)

    def _home(self, tool: PythonTool) -> str:
        return _home_apart(tool) if tool.run in self._apart else tool.process or ""

    def _retire(self, process: ToolProcess) -> None:
        """New calls go to a new process. This one ends when its own calls have."""
        if self.serves(process):
            del self._serving[self._wards[process].home]

    def _ended(self, process: ToolProcess) -> None:
        if not process.killed and (self.serves(process) or process.jobs):
            suspects = self._suspects(process)
            for name in suspects or (self._wards[process].tools if self.serves(process) else ()):
                self.blame(name, f"its process {process.fate}")
            self._set_apart(process, suspects)
        self._retire(process)
        del self._wards[process]

    def _suspects(self, process: ToolProcess) -> set[str]:
        """The tool that had the event loop, or else all that were running."""
        marks = [(process.mark(job), job.call.name) for job in process.jobs.values() if job.call]
        for telling in (wire.ON_LOOP, wire.IN_THREAD, wire.AWAITING):
            if names := {name for mark, name in marks if mark == telling}:
                return names
        return set()

    def _set_apart(self, process: ToolProcess, suspects: set[str]) -> None:
        """Only on good evidence, since it parts a tool from the state that it shares."""
        tools = self._wards[process].tools
        if len(suspects) == 1 and len(process.loads) > 1:
            self._apart |= {tools[name].run for name in suspects}

    async def _watch(self) -> None:
        while True:
            await asyncio.sleep(_ROUND_SECONDS)
            for process, ward in list(self._wards.items()):
                if ward.home is None:
                    continue
                now = time.monotonic()
                self._check_calls(process, ward, now)
                self._check_memory(process, ward)
                self._check_loads(process, ward, now)
                self._check_use(process, ward, now)
                if not self.serves(process):
                    self._end_if_done(process, now)

    def _check_calls(self, process: ToolProcess, ward: _Ward, now: float) -> None:
        late = [job for job in process.jobs.values() if job.call and job.deadline < now]
        ward.overdue = Counter({job: ward.overdue[job] + 1 for job in late})
        # The first round only sends the ping that tells a blocked loop from a stuck call.
        stuck = [job for job in late if ward.overdue[job] - 1 > _ROUNDS_TO_STOP]
        is_shared = len(ward.tools) > 1 and process.jobs
        is_blocked = (late or is_shared) and process.ping() > _ROUNDS_TO_STOP
        if is_blocked and self._free_the_loop(process, ward, now):
            return
        if is_blocked and late:
            suspects = self._suspects(process)
            for name in suspects or ward.tools:
                self.blame(name, _BLOCKS)
            if self.serves(process):
                self._set_apart(process, suspects)
            self._retire(process)
            return
        running = [job for job in stuck if process.mark(job) != wire.UNSENT]
        for name, count in Counter(job.call.name for job in running if job.call).items():
            self.blame(name, f"{count} of its calls have passed their timeout, and still run")
        if len(running) >= _MOST_STUCK or any(j.deadline + _STUCK_SECONDS < now for j in stuck):
            self._retire(process)

    def _free_the_loop(self, process: ToolProcess, ward: _Ward, now: float) -> bool:
        """Interrupt a call that blocks it, once it is late or has cost another half of its time."""
        calls = [(job, job.call.name) for job in process.jobs.values() if job.call]
        for job, name in calls:
            if process.mark(job) != wire.ON_LOOP or job is ward.interrupted:
                continue
            others = [(each, ward.tools[other]) for each, other in calls if other != name]
            is_late = job.deadline < now and len(process.loads) > 1
            if is_late or any(each.deadline - now < tool.timeout / 2 for each, tool in others):
                ward.interrupted = job
                process.interrupt()
                self.blame(name, _BLOCKS)
                self._set_apart(process, {name})
                return True
        return False

    def _check_memory(self, process: ToolProcess, ward: _Ward) -> None:
        if not (process.pid and ward.tools):
            return
        used = 0
        with contextlib.suppress(psutil.Error):
            used = psutil.Process(process.pid).memory_info().rss >> 20
        if used > (allowed := max(tool.max_memory_mb for tool in ward.tools.values())):
            why = f"grew to {used:,} MB, and max_memory_mb is {allowed:,}"
            for name in ward.tools:
                self.blame(name, f"its process {why}")
            self._retire(process)
            if used > 2 * allowed and len(ward.tools) == 1:
                process.kill(why)

    def _check_loads(self, process: ToolProcess, ward: _Ward, now: float) -> None:
        """Forget a failed import after a while, so that a later call tries it again."""
        for target, load in list(process.loads.items()):
            failed = load.done() and isinstance(load.result(), str)
            if failed and now > ward.failed_at.setdefault(target, now) + _RELOAD_SECONDS:
                del process.loads[target], ward.failed_at[target]
        if any(not job.call and job.deadline < now for job in process.jobs.values()):
            self._retire(process)  # an import hangs, and holds its module's lock

    def _check_use(self, process: ToolProcess, ward: _Ward, now: float) -> None:
        if process.jobs:
            ward.used_at = now
        elif now - ward.used_at > self._max_idle.get(ward.home, math.inf):
            self._retire(process)

    def _end_if_done(self, process: ToolProcess, now: float) -> None:
        jobs = process.jobs.values()
        if not jobs and process.ping() <= _ROUNDS_TO_KILL:
            process.dismiss()
        elif all(now > job.deadline + self._patience(process, job) for job in jobs):
            process.kill("was killed, because calls ran on after their timeout")

    def _patience(self, process: ToolProcess, job: Job) -> float:
        """Past its deadline, only a write that has begun is worth waiting for."""
        is_write = job.call and self._wards[process].tools[job.call.name].effect == "write"
        return _STUCK_SECONDS if is_write and process.mark(job) != wire.UNSENT else 0


def _home_apart(tool: PythonTool) -> str:
    return f"apart {tool.run}"
