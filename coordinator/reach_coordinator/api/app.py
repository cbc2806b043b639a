"""Puts the server together."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import FastAPI

from reach_agents import Client, ReachError
from reach_coordinator.api import errors, health


def create_app(broker_url: str) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[dict[str, Client]]:
        async with Client(broker_url) as reach:
            yield {"reach": reach}

    app = FastAPI(
        title="Agent-Reach",
        version=version("reach-coordinator"),
        lifespan=lifespan,
        openapi_url=None,  # it needs a token, like the rest; the default pages use a CDN
    )
    app.add_exception_handler(ReachError, errors.refusal)
    app.include_router(health.router)
    return app
