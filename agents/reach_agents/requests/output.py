"""Following what tasks show as they work."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing

from reach_agents.requests.session import Session, build
from reach_contracts.errors import Pending, ReachError
from reach_contracts.output import Output, OutputPage, TaskToken
from reach_contracts.requests.streaming import CreateTaskToken, ReadOutput
from reach_contracts.tasks import Task
from reach_contracts.units import Duration


class OutputRequests(Session):
    async def stream(
        self, task: Task | str, *, after: str | None = None
    ) -> AsyncGenerator[Output, None]:
        """The progress and text of a task and its descendants, until it is final.

        It starts at the task's beginning, or `after` an item's cursor, and outlasts any outage.
        """
        request = build(ReadOutput, task_id=_id_of(task), after=after or "0")
        async with aclosing(self.output_pages(request)) as pages:
            async for page in pages:
                for item in page.items:
                    yield item

    async def task_token(self, task: Task | str, *, expires: Duration = "15m") -> TaskToken:
        """A token with which a browser can follow this task's output, and do nothing else."""
        return await self._ask(CreateTaskToken, task_id=_id_of(task), expires=expires)

    async def output_pages(self, request: ReadOutput) -> AsyncGenerator[OutputPage, None]:
        """What `stream` reads, for a gateway. An empty page comes at least every few seconds."""
        begun = False
        while True:
            try:
                async with aclosing(self._one_answer(request)) as pages:
                    async for page in pages:
                        if page.after != request.after:
                            break  # one was lost, or the request was sent again
                        begun, request = True, request.model_copy(update={"after": page.cursor})
                        yield page
                        if page.items and page.items[-1].kind == "end":
                            return
            except ReachError as error:
                if not (begun and error.retryable):
                    raise
                await asyncio.sleep(0.2)

    async def _one_answer(self, request: ReadOutput) -> AsyncGenerator[OutputPage, None]:
        """A core sends only so much for one request, so a slow reader piles up no more."""
        parts = asyncio.Queue[Pending | None]()
        reply = self.send(request, parts.put_nowait)
        reply.add_done_callback(lambda _: parts.put_nowait(None))
        try:
            while pending := await parts.get():
                if pending.part:
                    yield OutputPage.model_validate(pending.part)
            yield reply.result()
        finally:
            if not reply.cancel() and not reply.cancelled():
                reply.exception()  # or asyncio would report it


def _id_of(task: Task | str) -> str:
    return task if isinstance(task, str) else task.id
