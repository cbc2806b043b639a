"""Probes for load balancers and container runtimes. They need no token, and reveal nothing."""

import asyncio

from fastapi import APIRouter, Request, Response

from reach_agents import ReachError
from reach_coordinator.api.access import own_client

router = APIRouter(tags=["health"])


@router.get("/healthz")
async def healthz() -> dict[str, bool]:
    """This process is alive."""
    return {"ok": True}


@router.get("/readyz")
async def readyz(request: Request, response: Response) -> dict[str, bool]:
    """A core answers, and it can read its database."""
    try:
        await asyncio.wait_for(own_client(request).position(), 2)
    except (ReachError, TimeoutError):
        response.status_code = 503
        return {"ok": False}
    return {"ok": True}
