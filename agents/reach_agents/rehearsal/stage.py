"""Steering a test task: let it come to rest, skip time, and clear up after it."""

import asyncio
import contextlib

from reach_agents.rehearsal.family import Family
from reach_agents.requests import Requests
from reach_contracts.errors import ReachError


class Stage:
    """`timeout` bounds each wait for the agents."""

    def __init__(self, reach: Requests, task_id: str, timeout: float) -> None:
        self._reach = reach
        self._task_id = task_id
        self._timeout = timeout

    async def at_rest(self) -> Family:
        try:
            async with asyncio.timeout(self._timeout):
                await self._reach.wait(self._task_id, settled=True)
                # The tasks that an event with no task starts are nobody's children.
                family = await self.now()
                if not family.task.workflow:
                    for child in family.children:
                        await self._reach.wait(child.task.id, settled=True)
                    return await self.now()
                return family
        except TimeoutError:
            owed = {
                f"{step.agent} has {step.type} ({step.status})"
                for member in await self.now()
                for step in member.task.steps
            }
            raise ReachError(
                "timeout",
                f"test task {self._task_id} is still busy after {self._timeout:g} s: "
                f"{', '.join(sorted(owed)) or 'a call is under way'}; "
                "see `reach status`, or raise the timeout",
            ) from None

    async def now(self) -> Family:
        return await Family.read(self._reach, self._task_id)

    async def skip(self, seconds: float) -> Family:
        """From deadline to deadline, since what one sets off may set or clear the next."""
        while True:
            family = await self.at_rest()
            soonest = min(await self._elapse(family, 0), default=None)
            if soonest is not None and soonest <= 0:
                await asyncio.sleep(0.02)  # it is due, and a core is about to fire it
            elif seconds > 0 and soonest is not None:
                await self._elapse(family, min(seconds, soonest))
                seconds -= soonest
            elif (latest := await self.at_rest()) == family:
                return latest

    async def clear(self) -> None:
        """Cancel what has not ended, so that it leaves nothing in the inbox and no timer."""
        with contextlib.suppress(ReachError):
            family = await self.now()
            unfinished = [member.task.id for member in family if not member.task.final]
            await asyncio.gather(*map(self._reach.cancel, unfinished), return_exceptions=True)
            # A cancel raises an alert for each event whose step it cuts short.
            known = {item.id for member in family for item in member.inbox}
            for member in await self.now() if unfinished else ():
                for item in member.inbox:
                    if item.kind == "alert" and item.id not in known:
                        await self._reach.decide(item.id, "resolve")

    async def _elapse(self, family: Family, seconds: float) -> list[float]:
        each = await asyncio.gather(*(self._reach.elapse(m.task.id, seconds) for m in family))
        return [deadline for deadlines in each for deadline in deadlines]
