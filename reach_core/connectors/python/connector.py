"""Describes Python tools, and has each call run in its tool's process."""

import asyncio
import time
from typing import Any

from pydantic import ValidationError

from reach_contracts.config import Config, PythonTool, Tool
from reach_contracts.errors import ReachError, ToolError, explain, suggest
from reach_contracts.payloads import Data
from reach_core.connectors.base import Connector, Invocation
from reach_core.connectors.declarations import filled_in
from reach_core.connectors.python import wire
from reach_core.connectors.python.process import Job, ToolProcess
from reach_core.connectors.python.sharing import groups
from reach_core.connectors.python.supervisor import Supervisor
from reach_runtime.tracing import propagate

_WARM_UP_SECONDS = 5  # or the tool's timeout, if that is longer
_IDLE_SECONDS = 300  # for a tool that keeps no state, and so loses nothing with its process
_CONFIRMING_SECONDS = 1  # for a process to say that it has stopped a write at its deadline


class PythonConnector(Connector[PythonTool]):
    def __init__(self) -> None:
        self._supervisor = Supervisor()
        self._config: Config | None = None
        self._surveyed: tuple[Config, dict[str, Data | str]] | None = None

    async def describe(self, config: Config, name: str, tool: PythonTool) -> dict[str, Tool]:
        if not self._surveyed or self._surveyed[0] is not config:
            self._surveyed = config, await self._survey(_python_tools(config))
        try:
            if isinstance(found := self._surveyed[1][name], str):
                problem = f"cannot load {tool.run!r}: {found}"
            else:
                tool = filled_in(tool, found)
                if not (unknown := [w for w in tool.workflows if w not in config.workflows]):
                    return {name: tool}
                hint = suggest(unknown[0], config.workflows)
                problem = f"workflows: unknown workflow {unknown[0]!r}; {hint}"
        except ValidationError as error:
            problem = explain(error)
        raise ReachError("invalid_config", f'reach.toml: tools."{name}": {problem}')

    async def warm_up(self, tool: PythonTool) -> bool:
        if (load := self._supervisor.process_for(tool).load(tool.run)).done():
            return False
        await asyncio.wait([load], timeout=max(tool.timeout, _WARM_UP_SECONDS))
        return load.done() and not isinstance(load.result(), str)

    async def run(self, config: Config, tool: PythonTool, call: Invocation) -> object:
        await self.tidy(config)
        trace: dict[str, str] = {}
        propagate(trace)
        while True:
            process = await self._loaded(call.name, tool)
            self._supervisor.calling(process, call.name, tool)
            kind, body = await self._outcome(process, process.start(tool.run, call, trace), tool)
            # What a dead process never began is for the next one.
            if kind == "ended" and not call.sent:
                continue
            if kind not in ("ended", "timeout"):
                self._supervisor.absolve(call.name, tool, process)
            return _result(call.name, kind, body)

    def troubles(self) -> dict[str, str]:
        return self._supervisor.troubles()

    async def tidy(self, config: Config) -> None:
        if config is not self._config:
            self._config = config
            self._supervisor.follow(_python_tools(config))

    async def close(self) -> None:
        await self._supervisor.close()

    async def _survey(self, tools: dict[str, PythonTool]) -> dict[str, Data | str]:
        """What each tool declares, or why it cannot be loaded. A new process imports them all."""
        targets = sorted({tool.run for tool in tools.values()})
        found: dict[str, Data | str] = {}
        fatal: dict[str, Data | str] = {}
        process = None
        try:
            for target in targets:
                if (module := target.partition(":")[0]) not in fatal:
                    process = process or self._supervisor.start()
                    found[target] = await process.load(target, targets)
                    if process.jobs or process.fate:
                        process.kill("hung")
                        fatal[module], process = found[target], None
                found.setdefault(target, fatal.get(module, ""))
        finally:
            if process:
                process.kill("has done its work")
        loaded = {n: each for n, t in tools.items() if not isinstance(each := found[t.run], str)}
        if len(loaded) == len(tools):
            self._config = None  # an apply reloads edited code even if the config is the same
        shared = groups({name: each["footprint"] for name, each in loaded.items()})
        described = {name: found[tool.run] for name, tool in tools.items()}
        for name, each in loaded.items():
            _, state = each["footprint"]
            idle = {} if state else {"max_idle": _IDLE_SECONDS}
            described[name] = {"process": shared[name]} | idle | each["declarations"]
        return described

    async def _loaded(self, name: str, tool: PythonTool) -> ToolProcess:
        while True:
            process = self._supervisor.process_for(tool)
            if not (load := process.load(tool.run)).done():
                try:
                    await asyncio.shield(load)
                except asyncio.CancelledError:
                    self._supervisor.blame(name, f"a call timed out while {tool.run!r} was loading")
                    raise
            if isinstance(problem := load.result(), str):
                self._supervisor.blame(
                    name, f"{tool.run!r} cannot be loaded; `reach apply` says why"
                )
                message = f"cannot load {tool.run!r}: {problem}"
                raise ToolError("unavailable", message, retryable=True)
            if self._supervisor.serves(process):
                return process

    async def _outcome(self, process: ToolProcess, job: Job, tool: PythonTool) -> tuple[str, Any]:
        call = job.call
        assert call
        try:
            await job.ended
        except asyncio.CancelledError:
            if not job.outcome:
                await self._see_out(process, job, tool)
            if not job.outcome:
                raise
        finally:
            call.sent = process.mark(job) != wire.UNSENT
            call.unstoppable = not job.outcome
        assert job.outcome
        if job.outcome[0] == "ended" and time.monotonic() >= call.deadline:
            raise TimeoutError
        return job.outcome

    async def _see_out(self, process: ToolProcess, job: Job, tool: PythonTool) -> None:
        """The core's timer has fired. Wait until it is known whether the call ran, and runs on."""
        assert job.call
        job.ended = asyncio.get_running_loop().create_future()
        # Timers fire a little early, and until the deadline a call may still start.
        while not job.outcome and (left := job.deadline - time.monotonic()) > 0:
            await asyncio.wait([job.ended], timeout=left + 0.001)
        if process.mark(job) == wire.IN_THREAD:
            process.tell("overdue", job.slot, job.call.name)
        elif process.mark(job) != wire.UNSENT and tool.effect == "write":
            await asyncio.wait([job.ended], timeout=_CONFIRMING_SECONDS)


def _result(name: str, kind: str, body: Any) -> object:
    if kind == "timeout":
        raise TimeoutError
    if kind == "ended":
        raise ReachError("tool_crashed", f"the process of {name!r} {body}", retryable=True)
    if kind == "error":
        raise wire.read_error(body)
    return wire.read_error(body) if kind == "unusable" else body


def _python_tools(config: Config) -> dict[str, PythonTool]:
    return {name: tool for name, tool in config.tools.items() if tool.kind == "python"}
