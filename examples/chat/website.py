"""Your own site. It starts a task, and gives the browser a token that follows only that task.

REACH_HTTP_URL=http://127.0.0.1:PORT uvicorn website:app --port 3000
"""

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Literal

from fastapi import FastAPI, Request
from fastapi.responses import FileResponse
from pydantic import BaseModel

from reach_agents import Client

REACH_HTTP_URL = os.environ["REACH_HTTP_URL"].rstrip("/")


class Message(BaseModel):
    role: Literal["user", "assistant"]
    content: str


@asynccontextmanager
async def connected(_: FastAPI) -> AsyncIterator[dict[str, Client]]:
    async with Client() as reach:
        yield {"reach": reach}


app = FastAPI(lifespan=connected)


@app.get("/")
async def page() -> FileResponse:
    return FileResponse(Path(__file__).with_name("index.html"))


@app.post("/ask")
async def ask(messages: list[Message], request: Request) -> dict[str, str]:
    # A real site checks its user's login here, and passes `user=` on.
    reach: Client = request.state.reach
    task = await reach.submit("question", {"messages": messages})
    token = (await reach.task_token(task, expires="5m")).token
    return {"output": f"{REACH_HTTP_URL}/api/tasks/{task.id}/output?token={token}"}
