"""Puts the server together."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import Depends, FastAPI

from reach_agents import Client
from reach_coordinator import console
from reach_coordinator.api import (
    errors,
    governance,
    health,
    installation,
    metrics,
    output,
    replicas,
    stream,
    tasks,
)
from reach_coordinator.api.parameters import refuse_unknown
from reach_coordinator.api.webhooks import LiveWebhooks, webhook_router
from reach_coordinator.gateways import mcp_route, openai_api
from reach_coordinator.server.gate import Gate


def create_app(broker_url: str) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[dict[str, object]]:
        async with Client(broker_url) as reach:
            yield {"reach": reach, "webhooks": LiveWebhooks(reach)}

    app = FastAPI(
        title="Agent-Reach",
        version=version("reach-coordinator"),
        lifespan=lifespan,
        responses={"4XX": {"model": errors.Refusal, "description": "Refused"}},
        openapi_url=None,  # it needs a token, like the rest; the default pages use a CDN
    )
    app.add_middleware(Gate)
    for refused in errors.REFUSED:
        app.add_exception_handler(refused, errors.refusal)
    app.router.routes += [openai_api.route, mcp_route.route]  # first, since they are the busiest
    app.include_router(health.router)
    app.include_router(metrics.router)
    for part in (tasks, stream, output, governance, replicas, installation):
        app.include_router(part.router, prefix="/api", dependencies=[Depends(refuse_unknown)])
    app.include_router(webhook_router)
    app.include_router(console.router)
    return app
