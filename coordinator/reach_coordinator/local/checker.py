"""Replays an agent's waiting steps in a process of its own, which can be cut off."""

import asyncio
import contextlib
import os
import signal
import tempfile
from asyncio.subprocess import PIPE, Process
from collections.abc import AsyncIterator
from pathlib import Path

from reach_agents import Client, ReachError
from reach_agents.check.trial import Verdict
from reach_contracts.config import AgentConfig
from reach_contracts.journals import Divergence, Journals
from reach_coordinator.local.children import START_SECONDS
from reach_coordinator.local.environment import agent_environment, program, user_environment

# Not a URL, so that a `Client` in users' code is refused and does not look for the stack's login.
_NO_LOGIN = "none during a check"


async def check_steps(
    reach: Client, project: Path, name: str, agent: AgentConfig, patience: float
) -> tuple[int, list[Divergence]]:
    """How many steps were replayed, and where they diverge."""
    count, found = 0, []
    async with contextlib.AsyncExitStack() as exits:
        process: Process | None = None
        async for page in reach.journals(name):
            count += len(page.steps)
            # One event at a time, so that a handler that blocks takes no other's steps with it.
            for event in dict.fromkeys(step.delivery.event.type for step in page.steps):
                steps = [step for step in page.steps if step.delivery.event.type == event]
                process = process or await exits.enter_async_context(_started(project, agent))
                batch = page.model_copy(update={"steps": steps})
                divergences, is_sound = await _replay(process, batch, patience)
                found += divergences
                if not is_sound:
                    process = None
                    await exits.aclose()
    return count, found


async def _replay(
    process: Process, page: Journals, patience: float
) -> tuple[list[Divergence], bool]:
    """What was found, and whether the process can be used again."""
    assert process.stdin and process.stdout
    process.stdin.write(page.model_dump_json().encode() + b"\n")
    owed, found = dict(enumerate(page.steps)), []
    try:
        while owed and (line := await asyncio.wait_for(process.stdout.readline(), patience)):
            verdict = Verdict.model_validate_json(line)
            del owed[verdict.number]
            found += verdict.found
        found += [Divergence.of(step, "raises", "its process died") for step in owed.values()]
    except TimeoutError:
        summary = f"it was cut off after {patience:g} s; `reach agent check --timeout` gives longer"
        found += [Divergence.of(step, "hangs", summary) for step in owed.values()]
    return found, not owed


@contextlib.asynccontextmanager
async def _started(project: Path, agent: AgentConfig) -> AsyncIterator[Process]:
    with tempfile.TemporaryFile() as errors:
        process = await asyncio.create_subprocess_exec(
            *program("reach_agents.check", agent.run),
            cwd=project,
            env=agent_environment(user_environment(project), agent, _NO_LOGIN),
            stdin=PIPE,
            stdout=PIPE,
            stderr=errors,
            limit=1 << 28,
            start_new_session=True,
        )
        try:
            assert process.stdout
            try:
                is_ready = await asyncio.wait_for(process.stdout.readline(), START_SECONDS)
            except TimeoutError:
                problem = f"{agent.run} did not load within {START_SECONDS} s"
                raise ReachError("invalid_target", problem) from None
            if not is_ready:
                errors.seek(0)
                said = errors.read().decode(errors="replace").strip().splitlines()[-8:]
                raise ReachError(
                    "invalid_target", "\n".join([f"{agent.run} does not load:", *said])
                )
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            await process.wait()
