"""The steps of a turn, which each `turn_*` script makes durable in its own way."""

import json

import httpx2
from openai import AsyncOpenAI

from benchmarks.peers import world

model = AsyncOpenAI(base_url=f"{world.URL}/v1", api_key="none")
http = httpx2.AsyncClient()


async def ask(messages: list[dict]) -> dict:
    reply = await model.chat.completions.create(model="m", messages=messages, tools=world.TOOLS)
    return reply.choices[0].message.to_dict()


async def act(arguments: dict) -> dict:
    return (await http.post(f"{world.URL}/note", json=arguments)).json()


async def converse(messages: list[dict], ask, act) -> str:
    """The model loop, given the durable forms of both steps."""
    while calls := (said := await ask(messages)).get("tool_calls"):
        result = await act(json.loads(calls[0]["function"]["arguments"]))
        answer = {"role": "tool", "tool_call_id": calls[0]["id"], "content": json.dumps(result)}
        messages = [*messages, said, answer]
    return said["content"]
