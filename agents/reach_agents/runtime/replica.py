"""One process of an agent: takes steps, and tells the core which it holds."""

import asyncio
import contextlib
import math
import os
import socket
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import structlog
import uvloop

from reach_agents.agent import Agent
from reach_agents.runtime.step_run import StepRun
from reach_agents.runtime.watchdog import Watchdog
from reach_bus.rpc import Rpc
from reach_contracts.errors import ReachError
from reach_contracts.events import StepRef
from reach_contracts.requests.working import Heartbeat, Hello
from reach_contracts.status import Process
from reach_runtime.process import report_health

log = structlog.get_logger()

DRAIN_SECONDS = 25  # within the 30 that container runtimes allow before they kill
_BEAT_SECONDS = 1


class Replica:
    def __init__(self, agent: Agent, url: str) -> None:
        self._agent = agent
        self._url = url
        self._loop = asyncio.get_running_loop()
        self._process = Process(host=socket.gethostname(), pid=os.getpid())
        self._runs: dict[tuple[str, int], StepRun] = {}
        # The core bounds how many steps we hold; threads start only as they are needed.
        self._threads = ThreadPoolExecutor(sys.maxsize, "handler")
        # A few calls of `asyncio.to_thread` that hang would fill the loop's own small pool.
        self._side_threads = ThreadPoolExecutor(1000, "handler-side")
        self._loop.set_default_executor(self._side_threads)
        self._watchdog: Watchdog | None = None
        self._accepting = True
        self._stopped = threading.Event()
        self._rpc = Rpc(url, self._take)

    async def run(self, stop: asyncio.Event) -> bool:
        """Work until `stop` is set, then drain. Returns whether every handler ended in time."""
        stopping = asyncio.create_task(stop.wait())
        hello = self._rpc.ask(
            Hello(agent=self._agent.name, patterns=self._agent.patterns), math.inf
        )
        try:
            either: list[asyncio.Future[Any]] = [hello, stopping]
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
            if hello.done():
                for pattern in (welcome := hello.result()).ungranted:
                    key = f"agents.{self._agent.name}.may_subscribe"
                    log.error(f"no event will match {pattern!r}; add it to {key} in reach.toml")
                watchdog = Watchdog(self._agent.name, welcome.max_block, welcome.lease)
                self._watchdog = watchdog
                with contextlib.closing(watchdog):
                    return await self._work_until(stopping, watchdog)
            return True
        finally:
            self._stopped.set()
            stopping.cancel()
            await self._rpc.close()

    async def end_threads(self) -> bool:
        """Returns whether they all ended. That of a step which was taken away may hang for good."""
        for pool in (self._threads, self._side_threads):
            pool.shutdown(wait=False)
        until = time.monotonic() + 1
        while any(thread.name.startswith("handler") for thread in threading.enumerate()):
            if time.monotonic() > until:
                return False
            await asyncio.sleep(0.01)
        return True

    async def _work_until(self, stopping: asyncio.Task[bool], watchdog: Watchdog) -> bool:
        log.info("agent started", agent=self._agent.name, patterns=self._agent.patterns)
        # In a thread of its own, so that a handler which blocks the loop keeps its lease.
        beats = asyncio.create_task(asyncio.to_thread(lambda: uvloop.run(self._beat(watchdog))))
        await stopping
        self._accepting = False
        if self._runs:
            log.info("draining", steps=len(self._runs))
        until = time.monotonic() + DRAIN_SECONDS
        while self._runs and time.monotonic() < until:
            await asyncio.sleep(0.02)
        drained = not self._runs
        for run in self._runs.values():
            run.interrupt()
        self._stopped.set()
        await beats
        with contextlib.suppress(ReachError):
            await self._rpc.ask(self._heartbeat(leaving=True), 1)
        return drained

    def _take(self, step: StepRef, delivery: bytes) -> None:
        if not self._accepting:
            return  # never named in a heartbeat, so the core takes it back
        key = (step.task_id, step.seq)
        if earlier := self._runs.get(key):
            if earlier.step.lease >= step.lease:
                return
            earlier.interrupt()
        self._runs[key] = StepRun(
            self._agent, step, delivery, self._rpc, self._threads, self._end, self._watchdog
        )

    def _end(self, run: StepRun) -> None:
        if self._watchdog:
            self._watchdog.forget(run)
        if self._runs.get(key := (run.step.task_id, run.step.seq)) is run:
            del self._runs[key]

    def _drop(self, lost: list[StepRef]) -> None:
        for step in lost:
            if (run := self._runs.get((step.task_id, step.seq))) and run.step == step:
                run.interrupt()

    def _heartbeat(self, *, leaving: bool = False, stalled: bool = False) -> Heartbeat:
        return Heartbeat(
            session=self._rpc.session,
            mailbox=self._rpc.mailbox,
            process=self._process,
            accepting=self._accepting and self._rpc.connected and not stalled,
            leaving=leaving,
            steps=[] if leaving else [run.step for run in list(self._runs.values())],
        )

    async def _beat(self, watchdog: Watchdog) -> None:
        rpc = Rpc(self._url, quiet=True)
        while not self._stopped.is_set():
            began = time.monotonic()
            watchdog.check()
            heartbeat = self._heartbeat(stalled=watchdog.stalled)
            # A beat that is not answered in time is stale: send a fresh one, never a resend.
            with contextlib.suppress(ReachError, TimeoutError):
                lost = await asyncio.wait_for(rpc.ask(heartbeat, math.inf), _BEAT_SECONDS)
                self._loop.call_soon_threadsafe(self._drop, lost)
                report_health()
            await asyncio.to_thread(self._stopped.wait, _BEAT_SECONDS - time.monotonic() + began)
        await rpc.close()
