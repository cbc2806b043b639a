"""Keeps a config's index and vectors ready, off the event loop, and searches them."""

import asyncio
import time
from collections.abc import Sequence

import structlog

from reach_contracts.config import Config
from reach_core.connectors import Connectors
from reach_core.search.embedders import Embedder, open_embedder
from reach_core.search.keywords import Floats
from reach_core.search.ranks import Hit, Index
from reach_core.search.requests import Request
from reach_core.search.similarity import Meaning, passages
from reach_core.search.vectors import vectors_of
from reach_runtime.redaction import scrub

log = structlog.get_logger()

_RETRY_AFTER = 60


class Router:
    """Searches wait `patience` seconds for the embedder, then use keywords until it is ready."""

    def __init__(self, patience: float | None = 5) -> None:
        self._patience = patience
        self._connectors = Connectors()
        self._config: Config | None = None
        self._preparing: asyncio.Task[tuple[Embedder, Meaning] | None] | None = None
        self._waited = False
        self._failed_at: float | None = None

    async def search(self, config: Config, query: str, top: int, among: Sequence[str]) -> list[Hit]:
        if config is not self._config:
            self._adopt(config)
        index, request = await asyncio.shield(self._indexing), Request(query)
        similarity = None
        if len(among) > top and config.routing.embedder and config is self._config:
            similarity = await self._similarity(config, index, request)
        return await asyncio.to_thread(index.rank, request, top, among, similarity)

    async def close(self) -> None:
        if self._preparing:
            self._preparing.cancel()
        await self._connectors.close()

    def _adopt(self, config: Config) -> None:
        if self._preparing:
            self._preparing.cancel()
        tools = {
            name: config.routing.with_queries(name, tool)
            for name, tool in config.tools.items()
            if tool.kind != "model"
        }
        self._indexing = asyncio.create_task(asyncio.to_thread(Index, tools))
        self._config, self._preparing, self._failed_at, self._waited = config, None, None, False

    async def _similarity(self, config: Config, index: Index, request: Request) -> Floats | None:
        if self._failed_at and time.monotonic() - self._failed_at < _RETRY_AFTER:
            return None
        if not (ready := await self._prepared(config, index)):
            return None
        embedder, meaning = ready
        if not (texts := request.to_embed(embedder.multilingual)):
            return None
        try:
            async with asyncio.timeout(self._patience):
                vectors = await embedder.embed(texts)
            similarity = await asyncio.to_thread(meaning.similarity, vectors)
        except Exception as error:
            self._do_without(config, error)
            return None
        self._failed_at = None
        return similarity

    async def _prepared(self, config: Config, index: Index) -> tuple[Embedder, Meaning] | None:
        task = self._preparing or asyncio.create_task(self._prepare(config, index))
        self._preparing = task
        if not (task.done() or self._waited):
            await asyncio.wait([task], timeout=self._patience)
            self._waited = True
        return task.result() if task.done() and not task.cancelled() else None

    async def _prepare(self, config: Config, index: Index) -> tuple[Embedder, Meaning] | None:
        try:
            embedder = await open_embedder(config, self._connectors)
            groups = await asyncio.to_thread(passages, index.tools, embedder.multilingual)
            vectors = await vectors_of([text for group in groups for text in group], embedder)
            return embedder, await asyncio.to_thread(Meaning, vectors, [*map(len, groups)])
        except Exception as error:
            self._do_without(config, error)
            self._preparing = None
            return None

    def _do_without(self, config: Config, error: Exception) -> None:
        if not self._failed_at:
            log.warning(
                "the embedder is unavailable, so tools are searched by keywords alone; "
                "see routing.embedder in reach.toml",
                embedder=config.routing.embedder,
                cause=scrub(str(error) or type(error).__name__),
            )
        self._failed_at = time.monotonic()
