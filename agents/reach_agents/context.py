"""What a handler can do."""

import asyncio
import concurrent.futures
import itertools
import uuid
from collections.abc import AsyncIterator, Coroutine, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager
from datetime import datetime
from typing import Any, TypeVar, overload

from pydantic import BaseModel, TypeAdapter

from reach_agents.chat import OutputT, Prompt, Reply, Tools, chat
from reach_agents.step_calls import StepCalls
from reach_contracts.calls import ALERT, ASK, DELEGATE, HOLD_LIMIT, PATCHED, SLEEP, WAIT, CallResult
from reach_contracts.chat import argument_limit
from reach_contracts.errors import ReachError, ToolError
from reach_contracts.events import Delivery, Event
from reach_contracts.output import Streaming
from reach_contracts.payloads import MAX_DATA_BYTES, Data, decode, encode, fingerprint
from reach_contracts.recent_items import appended
from reach_contracts.requests.streaming import Retraction
from reach_contracts.requests.working import Append, Emit, Move, Spawn
from reach_contracts.tasks import Priority, Task
from reach_contracts.units import Duration, seconds

ResultT = TypeVar("ResultT")


class Effects:
    """What a run of a step has decided so far; stored together when its handlers return."""

    def __init__(self) -> None:
        self.stored: dict[str, Any] = {}  # as the fields of `Commit`
        self.uuids = itertools.count()

    def add(self, kind: str, effect: object) -> None:
        self.stored.setdefault(kind, []).append(effect)


class _BaseContext:
    def __init__(self, agent: str, delivery: Delivery, effects: Effects, calls: StepCalls) -> None:
        self.agent = agent
        self._delivery = delivery
        self._effects = effects
        self._calls = calls

    @property
    def task(self) -> Task:
        """The task as it was when this run began; for an event with none, an empty stand-in."""
        return self._delivery.task

    @property
    def attempt(self) -> int:
        """1, plus the number of runs of this step that failed or died."""
        return self._delivery.attempt

    @property
    def rerun(self) -> bool:
        """Whether this step may have run before: it failed, died or was parked."""
        return self._delivery.rerun

    @property
    def outdated(self) -> bool:
        """Whether the task has moved since this event."""
        return self._delivery.entered > self._delivery.step.seq

    def emit(self, type: str, data: Data | BaseModel | None = None, *, after: Duration = 0) -> None:
        """Add an event to the task, now or `after` a delay."""
        event = Emit(type=type, data=_snapshot(data, "the event's data"), after=seconds(after))
        self._effects.add("emits", event)

    def spawn(
        self, workflow: str, data: Data | BaseModel | None = None, *, key: str | None = None
    ) -> None:
        """Start a child task. When all children are final, `W.children_finished` brings them."""
        child = Spawn(workflow=workflow, data=_snapshot(data, "the child's data"), key=key)
        self._effects.add("spawns", child)

    def progress(self, data: Data | BaseModel) -> None:
        """Show `data` at once to whoever follows the task. A replay does not show it again."""
        self._calls.progress(_snapshot(data, "the progress"))

    def retract(self, call_id: str) -> None:
        """Tell whoever follows the task to disregard a streamed reply, by its `result.id`."""
        self._calls.output.add(Retraction(kind="retraction", call=call_id))

    def alias(self, name: str) -> None:
        """Let outside senders address this task by another name, such as a tracking number."""
        self._effects.add("aliases", name)

    def transition(self, state: str, data: Data | BaseModel | None = None) -> None:
        """Move the task, and merge `data` into the top level of its data."""
        if earlier := self._effects.stored.get("move"):
            raise ReachError(
                "second_move",
                f"this step already moves {self.task.workflow!r} to {earlier.to!r}; "
                "a step makes one transition",
            )
        self._effects.stored["move"] = Move(
            to=state, data=_snapshot(data, "the transition's data"), entered=self._delivery.entered
        )

    def update(self, data: Data | BaseModel) -> None:
        """Merge `data` into the top level of the task's data, without a move."""
        stored, update = self._effects.stored, _snapshot(data, "the update's data")
        stored["update"] = stored.get("update", {}) | update
        for key in update.keys() & stored.get("appends", ()):
            del stored["appends"][key]

    def append(self, key: str, *items: object, keep: int = 50) -> list[Any]:
        """Add to the list at `key` in the task's data, after others' items, and return it.

        Only the newest `keep` items stay, and fewer if they are over 256 KiB.
        """
        stored = self._effects.stored
        update, appends = stored.get("update", {}), stored.setdefault("appends", {})
        kept = appended(key, (self.task.data | update).get(key), items, keep)
        added = len(items) + (appends[key].added if key in appends else 0)
        replaces = key in update and key not in appends
        self.update({key: kept})
        if not replaces:
            appends[key] = Append(added=added, keep=keep)
        return kept

    def raise_priority(self, priority: Priority) -> None:
        """From the end of this step on, up to the agent's `max_priority`. It never lowers it."""
        self._effects.stored["priority"] = priority

    def now(self) -> datetime:
        """When this step first ran: the same on every rerun."""
        return self._delivery.started_at

    def uuid(self) -> uuid.UUID:
        """A new id on each use; a rerun gets the same ones in the same order."""
        step = self._delivery.step
        return step_uuid(step.task_id, step.seq, self.agent, next(self._effects.uuids))


class Context(_BaseContext):
    """The context of an `async def` handler."""

    async def call(
        self,
        tool: str,
        args: Data | BaseModel | None = None,
        *,
        key: str | None = None,
        name: str | None = None,
        stream: Streaming | None = None,
    ) -> CallResult:
        """Have the core use a tool, or raise `ToolError`. A rerun gets the stored result.

        With `key`, the call happens once in the whole task, whichever step makes it. With
        `name`, it stays the same call in this step, even if a rerun gives it other arguments.
        """
        request = self._calls.request(tool, _arguments(tool, args), key, name)
        return await (self._calls.stream(request, stream) if stream else self._calls.send(request))

    async def start(
        self,
        tool: str,
        args: Data | BaseModel | None = None,
        *,
        event: str,
        key: str | None = None,
        name: str | None = None,
    ) -> str:
        """Start a slow call and return its id. `event` will bring `{id, tool, data, error}`."""
        request = self._calls.request(tool, _arguments(tool, args), key, name, event)
        return (await self._calls.send(request)).id

    async def delegate(
        self, workflow: str, data: Data | BaseModel | None = None, *, name: str | None = None
    ) -> Task:
        """Run a child task, and return it when it is final, even if it failed or was cancelled."""
        args = {"workflow": workflow, "data": _snapshot(data, "the child's data")}
        return Task.model_validate((await self.call(DELEGATE, args, name=name)).data)

    async def wait_for(
        self, type: str | Sequence[str], *, timeout: Duration | None = None, name: str | None = None
    ) -> Event | None:
        """The task's next event of this type, or of one of these; None once `timeout` has passed.

        It may have come already. Each event ends one of this agent's waits, the oldest first.
        """
        types = [type] if isinstance(type, str) else sorted(set(type))
        args = {"types": types} | ({} if timeout is None else {"seconds": max(seconds(timeout), 0)})
        # Named for its types, so that a rerun with another timeout still gets the event it took.
        event = (await self.call(WAIT, args, name=name or fingerprint(types))).data
        return None if event is None else Event.model_validate(event)

    async def sleep(self, duration: Duration, *, name: str | None = None) -> None:
        """Wait, holding no slot. Give a `name` if a rerun could work out another duration."""
        await self.call(SLEEP, {"seconds": max(seconds(duration), 0)}, name=name)

    async def alert(self, summary: str, detail: Data | BaseModel | None = None) -> None:
        """Put an alert in the inbox, and carry on. An agent has at most one open for a task."""
        await self.call(ALERT, {"summary": summary, "detail": _snapshot(detail, "the detail")})

    async def patched(self, change: str) -> bool:
        """False if this step had passed this point before `change` was added to its code.

        The answer is stored, so every later run of the step takes the same branch.
        """
        return bool((await self.call(PATCHED, {"change": change}, name=change)).data)

    @asynccontextmanager
    async def limit(self, name: str, *, cost: int = 0, **args: object) -> AsyncIterator[None]:
        """Draw on a shared limit for the agent's own code, and hold a slot of it meanwhile.

        `args` are for a limit that is split by an argument. The step does not park while it waits.
        """
        draw = {"name": name, "cost": cost, "lease": self._delivery.step.lease, "args": args}
        request = self._calls.request(HOLD_LIMIT, _snapshot(draw, "the limit's arguments"))
        await self._calls.send(request)
        try:
            yield
        finally:
            self._calls.withdraw(request)

    async def chat(
        self,
        model: str,
        messages: Prompt,
        *,
        tools: Tools = (),
        output: type[OutputT] | None = None,
        name: str | None = None,
        stream: bool = False,
        **options: Any,
    ) -> Reply[OutputT]:
        """Ask `[models.MODEL]`, or raise `ToolError`. A rerun gets the stored reply.

        With `stream`, whoever follows the task sees the text as it is written.
        `options` are `system`, `tool_choice`, `corrections` (how often an invalid `output` goes
        back to the model), and settings such as `temperature` and `max_tokens`.
        """
        last: CallResult | None = None

        async def call(tool: str, args: Data) -> CallResult:
            nonlocal last
            if last and stream:  # it is being asked to correct that one
                self.retract(last.id)
            last = await self.call(tool, args, name=name, stream=Streaming() if stream else None)
            return last

        try:
            return await chat(call, model, messages, tools=tools, output=output, **options)
        except ToolError:
            if last and stream:
                self.retract(last.id)
            raise

    @overload
    async def ask(
        self,
        question: str,
        schema: type[ResultT],
        *,
        context: Data | None = ...,
        expires: Duration | None = ...,
        name: str | None = ...,
    ) -> ResultT: ...
    @overload
    async def ask(
        self,
        question: str,
        schema: Data | None = ...,
        *,
        context: Data | None = ...,
        expires: Duration | None = ...,
        name: str | None = ...,
    ) -> Any: ...
    async def ask(
        self,
        question: str,
        schema: Any = None,
        *,
        context: Data | None = None,
        expires: Duration | None = None,
        name: str | None = None,
    ) -> Any:
        """Put a question in the inbox, and park until a person answers it.

        `schema` is a JSON Schema or a type, such as `bool` or a model, that the answer must fit.
        Raises `ToolError` if the question is rejected or expires.
        """
        adapter = None if schema is None or isinstance(schema, dict) else TypeAdapter(schema)
        args = {
            "question": question,
            "schema": adapter.json_schema() if adapter else schema,
            "context": context,
            "expires": expires and seconds(expires),
        }
        answer = await self.call(ASK, {key: each for key, each in args.items() if each}, name=name)
        return adapter.validate_python(answer.data) if adapter else answer.data


class SyncContext(_BaseContext):
    """The context of a plain `def` handler, which runs in a thread. Calls block."""

    def __init__(self, agent: str, delivery: Delivery, effects: Effects, calls: StepCalls) -> None:
        super().__init__(agent, delivery, effects, calls)
        self._async = Context(agent, delivery, effects, calls)
        self._loop = asyncio.get_running_loop()

    def call(
        self,
        tool: str,
        args: Data | BaseModel | None = None,
        *,
        key: str | None = None,
        name: str | None = None,
    ) -> CallResult:
        return self._block_on(self._async.call(tool, args, key=key, name=name))

    def start(self, tool: str, args: Data | BaseModel | None = None, **options: Any) -> str:
        return self._block_on(self._async.start(tool, args, **options))

    def chat(
        self, model: str, messages: Prompt, *, output: type[OutputT] | None = None, **options: Any
    ) -> Reply[OutputT]:
        return self._block_on(self._async.chat(model, messages, output=output, **options))

    def ask(self, question: str, schema: Any = None, **options: Any) -> Any:
        return self._block_on(self._async.ask(question, schema, **options))

    def delegate(
        self, workflow: str, data: Data | BaseModel | None = None, *, name: str | None = None
    ) -> Task:
        return self._block_on(self._async.delegate(workflow, data, name=name))

    def wait_for(
        self, type: str | Sequence[str], *, timeout: Duration | None = None, name: str | None = None
    ) -> Event | None:
        return self._block_on(self._async.wait_for(type, timeout=timeout, name=name))

    def sleep(self, duration: Duration, *, name: str | None = None) -> None:
        self._block_on(self._async.sleep(duration, name=name))

    def alert(self, summary: str, detail: Data | BaseModel | None = None) -> None:
        self._block_on(self._async.alert(summary, detail))

    def patched(self, change: str) -> bool:
        return self._block_on(self._async.patched(change))

    @contextmanager
    def limit(self, name: str, **options: Any) -> Iterator[None]:
        held = self._async.limit(name, **options)
        self._block_on(held.__aenter__())
        try:
            yield
        finally:
            self._block_on(held.__aexit__(None, None, None))

    def _block_on(self, work: Coroutine[Any, Any, ResultT]) -> ResultT:
        try:
            return asyncio.run_coroutine_threadsafe(work, self._loop).result()
        except concurrent.futures.CancelledError:
            # Unlike that one, this passes through a handler's `except Exception`.
            raise asyncio.CancelledError from None


def step_uuid(task_id: str, seq: int, agent: str, number: int) -> uuid.UUID:
    return uuid.UUID(fingerprint(task_id, seq, agent, number), version=4)


def _arguments(tool: str, args: Data | BaseModel | None) -> Data:
    return _snapshot(args, "the arguments", argument_limit(tool))


def _snapshot(data: Data | BaseModel | None, what: str, limit: int = MAX_DATA_BYTES) -> Data:
    """Plain JSON values, checked here so that a traceback points at the handler's own line."""
    if data is None:
        return {}
    plain = decode(encode(data, what, limit))
    if not isinstance(plain, dict):
        raise ReachError("invalid_data", f"{what} must be a dict or a model")
    return plain
