"""The two sources of vectors, a local model and an OpenAI-compatible endpoint, made alike."""

import asyncio
import threading
import time
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import Future
from typing import Any, NamedTuple

import numpy as np

from reach_contracts.config import Config
from reach_contracts.config.models import ModelTool
from reach_contracts.names import new_id
from reach_core.connectors import Connectors
from reach_core.connectors.base import Invocation
from reach_core.search.keywords import Floats
from reach_runtime.tools import ToolContext

BATCH = 10  # texts in one request: the most that DashScope takes


class Embedder(NamedTuple):
    version: str  # what its cached vectors are filed under
    multilingual: bool
    embed: Callable[[Sequence[str]], Awaitable[Floats]]


async def open_embedder(config: Config, connectors: Connectors) -> Embedder:
    routing = config.routing
    if isinstance(model := config.tools.get(routing.model_tool or ""), ModelTool):
        embedder = _remote(config, str(routing.model_tool), model, connectors)
    else:
        embedder = await _local(str(routing.embedder))
    if routing.multilingual is None:
        return embedder
    return embedder._replace(multilingual=routing.multilingual)


def _remote(config: Config, name: str, model: ModelTool, connectors: Connectors) -> Embedder:
    async def embed(texts: Sequence[str]) -> Floats:
        context = ToolContext(new_id(), "core", None, new_id(), test=False, user=None)
        call = Invocation(name, {"input": [*texts]}, context, time.monotonic() + model.timeout)
        async with asyncio.timeout(model.timeout):
            answer: Any = await connectors.run(config, model, call)
        return np.array([each["embedding"] for each in answer["data"]], np.float32)

    return Embedder(f"{model.base_url} {model.model} {model.extra_body}", True, embed)


async def _local(name: str) -> Embedder:
    loaded: Future[Embedder] = Future()
    loaded.set_running_or_notify_cancel()

    def load() -> None:
        try:
            from reach_core.search.local import LocalModel

            model = LocalModel(name)
        except Exception as error:
            loaded.set_exception(error)
            return

        async def embed(texts: Sequence[str]) -> Floats:
            return await asyncio.to_thread(model.embed, texts)

        loaded.set_result(Embedder(model.version, model.multilingual, embed))

    # A daemon, because a download cannot be cancelled and must not hold up a shutdown.
    threading.Thread(target=load, name="embedder", daemon=True).start()
    return await asyncio.wrap_future(loaded)
