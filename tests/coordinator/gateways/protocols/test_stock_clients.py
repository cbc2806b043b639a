"""Each client runs a streamed, tool-using turn through `/v1` and `/mcp`, given a URL and a key."""

import json
from contextlib import asynccontextmanager

import httpx2
import mcp
import pytest
from mcp.client.streamable_http import streamable_http_client

pytestmark = pytest.mark.slow

ASK = "How many red mugs are there?"


@pytest.fixture(autouse=True)
def no_uploads(monkeypatch):
    monkeypatch.setenv("OPENAI_AGENTS_DISABLE_TRACING", "1")
    monkeypatch.setenv("LANGSMITH_TRACING", "false")
    monkeypatch.setenv("LANGCHAIN_TRACING_V2", "false")
    monkeypatch.setenv("FASTMCP_CHECK_FOR_UPDATES", "off")


def bearing(key):
    return {"Authorization": f"Bearer {key}"}


@asynccontextmanager
async def tools_at(url, key):
    async with (
        httpx2.AsyncClient(headers=bearing(key), timeout=60) as http,
        mcp.Client(streamable_http_client(f"{url}/mcp", http_client=http)) as client,
    ):
        yield client, (await client.list_tools()).tools


async def openai_sdk(protocol, url, key):
    from openai import AsyncOpenAI

    async with AsyncOpenAI(base_url=f"{url}/v1", api_key=key) as client, tools_at(url, key) as host:
        session, listed = host
        functions = [{"name": each.name, "parameters": each.input_schema} for each in listed]
        turns = [{"role": "user", "content": ASK}]

        async def run(call):
            return (await session.call_tool(call.name, json.loads(call.arguments))).content[0].text

        for _ in range(2):
            if protocol == "chat":
                tools = [{"type": "function", "function": each} for each in functions]
                opening = client.chat.completions.stream(model="all", messages=turns, tools=tools)
                async with opening as stream:
                    async for event in stream:
                        if event.type == "content.delta":
                            yield event.delta
                    message = (await stream.get_final_completion()).choices[0].message
                turns.append(message)
                for call in message.tool_calls or ():
                    result = await run(call.function)
                    turns.append({"role": "tool", "tool_call_id": call.id, "content": result})
            else:
                tools = [{"type": "function"} | each for each in functions]
                async with client.responses.stream(model="all", input=turns, tools=tools) as stream:
                    async for event in stream:
                        if event.type == "response.output_text.delta":
                            yield event.delta
                    turns += (await stream.get_final_response()).output
                if (call := turns[-1]).type == "function_call":
                    result = {"call_id": call.call_id, "output": await run(call)}
                    turns.append({"type": "function_call_output"} | result)


async def anthropic_sdk(protocol, url, key):
    from anthropic import AsyncAnthropic
    from anthropic.lib.tools.mcp import async_mcp_tool

    async with AsyncAnthropic(base_url=url, api_key=key) as client, tools_at(url, key) as host:
        session, listed = host
        runner = client.beta.messages.tool_runner(
            model="all",
            max_tokens=100,
            messages=[{"role": "user", "content": ASK}],
            tools=[async_mcp_tool(each, session) for each in listed],
            stream=True,
        )
        async for stream in runner:
            async for text in stream.text_stream:
                yield text


async def openai_agents(protocol, url, key):
    from agents.mcp import MCPServerStreamableHttp

    import agents

    agents.set_tracing_disabled(True)
    chosen = {"use_responses": False} if protocol == "chat" else {}
    models = agents.OpenAIProvider(base_url=f"{url}/v1", api_key=key, **chosen)
    place = {"url": f"{url}/mcp", "headers": bearing(key), "timeout": 60}
    async with MCPServerStreamableHttp(place, client_session_timeout_seconds=60) as server:
        agent = agents.Agent(name="Clerk", model=models.get_model("all"), mcp_servers=[server])
        async for event in agents.Runner.run_streamed(agent, ASK).stream_events():
            if event.type == "raw_response_event" and event.data.type.endswith("output_text.delta"):
                yield event.data.delta


async def pydantic_ai(protocol, url, key):
    from pydantic_ai import Agent
    from pydantic_ai.mcp import MCPToolset
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
    from pydantic_ai.providers.anthropic import AnthropicProvider
    from pydantic_ai.providers.openai import OpenAIProvider

    if protocol == "messages":
        model = AnthropicModel("all", provider=AnthropicProvider(base_url=url, api_key=key))
    else:
        kind = OpenAIChatModel if protocol == "chat" else OpenAIResponsesModel
        model = kind("all", provider=OpenAIProvider(base_url=f"{url}/v1", api_key=key))
    tools = MCPToolset(f"{url}/mcp", headers=bearing(key), init_timeout=60)
    async with Agent(model, toolsets=[tools]).run_stream(ASK) as run:
        async for text in run.stream_text(delta=True, debounce_by=None):
            yield text


async def langchain(protocol, url, key):
    from fastmcp import Client
    from langchain.agents import create_agent
    from langchain.mcp import MCPAdapter
    from langchain_anthropic import ChatAnthropic
    from langchain_openai import ChatOpenAI

    if protocol == "messages":
        model = ChatAnthropic(model="all", base_url=url, api_key=key)
    else:
        chosen = {"use_responses_api": protocol == "responses"}
        model = ChatOpenAI(model="all", base_url=f"{url}/v1", api_key=key, **chosen)
    async with MCPAdapter(Client(f"{url}/mcp", auth=key)) as adapter:
        agent = create_agent(model, await adapter.list_tools())
        async for message, about in agent.astream({"messages": ASK}, stream_mode="messages"):
            if about["langgraph_node"] == "model":
                yield message.text


@pytest.mark.parametrize(
    ("client", "protocol"),
    [
        (openai_sdk, "chat"),
        (openai_sdk, "responses"),
        (anthropic_sdk, "messages"),
        (openai_agents, "chat"),
        (openai_agents, "responses"),
        *((pydantic_ai, protocol) for protocol in ("chat", "responses", "messages")),
        *((langchain, protocol) for protocol in ("chat", "responses", "messages")),
    ],
)
async def test_a_streamed_turn_with_a_tool(client, protocol, url, tokens, provider):
    pieces = [piece async for piece in client(protocol, url, tokens["clerk"]) if piece]
    assert pieces[0] == "I got "
    assert "7 red mugs" in "".join(pieces[1:])
    assert [each.json["stream"] for each in provider.requests] == [True, True]
    assert all(protocol in each.target for each in provider.requests)
