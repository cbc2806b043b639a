"""The official MCP client against `/mcp`."""

import json
import re
import subprocess
import sys
from contextlib import asynccontextmanager

import httpx2
import mcp
import pytest
from mcp.client.streamable_http import streamable_http_client

from reach_contracts.chat import estimate_tokens
from reach_coordinator.gateways.mcp_tools import _listed_name

OWN = ["reach__search", "reach__describe", "reach__result", "reach__call"]


@pytest.fixture
def connect(url, tokens):
    @asynccontextmanager
    async def connect(agent="clerk", **options):
        headers = {"Authorization": f"Bearer {tokens[agent]}"}
        async with (
            httpx2.AsyncClient(headers=headers, timeout=60) as http,
            mcp.Client(streamable_http_client(f"{url}/mcp", http_client=http), **options) as client,
        ):
            yield client

    return connect


async def result_of(client, tool, /, **args):
    result = await client.call_tool(tool, args)
    assert not result.is_error, result.content
    return json.loads(result.content[0].text)


async def refusal_of(client, tool, /, **args):
    result = await client.call_tool(tool, args)
    assert result.is_error
    return json.loads(result.content[0].text)["error"]


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_exactly_the_granted_tools_are_listed_and_can_be_called(connect, mode):
    async with connect(mode=mode) as client:
        orders, refund, stock, *own = (await client.list_tools()).tools
        assert [each.name for each in (orders, refund, *own)] == [
            "orders__list",
            "orders__refund",
            *OWN,
        ]
        assert (orders.description, orders.input_schema["required"]) == (
            "List the orders.",
            ["count"],
        )
        assert orders.annotations.read_only_hint and not refund.annotations.read_only_hint
        for name in ("orders__list", "orders.list"):
            assert await result_of(client, name, count=1) == [{"id": "A0", "amount": 0}]
            assert await result_of(client, "reach__call", name=name, args={"count": 0}) == []
            assert (await result_of(client, "reach__describe", name=name))["name"] == "orders.list"
        assert re.fullmatch(r"shop_stock_count_\w{8}", stock.name)
        assert await result_of(client, stock.name, colour="teal") == 4


async def test_an_awkward_argument_is_listed_by_a_legal_name_and_answers_to_both(connect):
    async with connect("analyst") as client:
        [listed] = (await client.list_tools()).tools[0].input_schema["required"]
        assert re.fullmatch(r"top_[0-9a-f]{8}", listed)
        for name in (listed, "$top"):
            assert await result_of(client, "reports__find", **{name: 3}) == {"$top": 3}


@pytest.mark.parametrize("name", ["a.b", "a__b", "2fa.send", "-x", "庫存.查", "a." + "9" * 150])
def test_every_provider_takes_a_listed_name(name):
    assert re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{0,63}", _listed_name(name))


async def test_a_result_is_followed_by_its_source_age_and_latency(connect):
    async with connect() as client:
        _, about = (await client.call_tool("orders.list", {"count": 2})).content
    told = json.loads(about.text)
    assert (told["source"], told["age_seconds"]) == ("live", 0)
    assert told["latency_seconds"] >= 0


async def test_a_large_catalog_is_searched_not_listed(connect):
    async with connect("librarian") as client:
        assert [each.name for each in (await client.list_tools()).tools] == OWN
        found = await result_of(client, "reach.search", query="count the atlases")
        assert (found["tools"][0]["name"], found["total"]) == ("shelf.n41", 51)
        described = await result_of(client, "reach.describe", name="shelf.n41")
        assert described["input_schema"]["required"] == ["colour"]
        assert await result_of(client, "reach.call", name="shelf.n41", args={"colour": "red"}) == 3


async def test_a_large_result_is_a_view_whose_pages_only_its_caller_can_read(connect):
    async with connect() as client, connect("librarian") as other:
        shown = await result_of(client, "orders.list", count=500)
        assert estimate_tokens(shown) <= 300
        rows, offset = [], 0
        while offset is not None:
            page = await result_of(client, "reach.result", ref=shown["ref"], offset=offset)
            rows, offset = rows + page["value"], page["next_offset"]
        assert rows == [{"id": f"A{n}", "amount": n} for n in range(500)]
        assert (await refusal_of(other, "reach.result", ref=shown["ref"]))["code"] == "not_found"


@pytest.mark.parametrize(
    ("tool", "args", "code", "remedy"),
    [
        ("vault.open", {"colour": "red"}, "denied", "agents.clerk.may_call"),
        ("vault__open", {"colour": "red"}, "denied", "agents.clerk.may_call"),
        ("reach.call", {"name": "vault.open"}, "denied", "agents.clerk.may_call"),
        ("orders.lst", {}, "unknown_tool", "did you mean 'orders.list'"),
        ("orders.list", {"count": "many"}, "invalid_arguments", "count"),
        ("reach.call", {"tool": "orders.list"}, "invalid_arguments", "name: Field required"),
        ("no such tool!", {}, "invalid_request", "letters, digits"),
    ],
)
async def test_a_refusal_is_a_tool_error_with_its_remedy(connect, tool, args, code, remedy):
    async with connect() as client:
        error = await refusal_of(client, tool, **args)
    assert error["code"] == code
    assert remedy in error["message"]


async def test_a_call_that_needs_a_person_is_collected_later_and_happens_once(connect, stack):
    args = {"order": "B7", "amount": 50}
    async with connect() as client:
        waiting = await refusal_of(client, "orders.refund", **args)
    assert waiting["code"] == "needs_person"
    [key] = re.findall(r"key '(\w+)'", waiting["message"])
    again = {"name": "orders.refund", "args": args, "key": key}
    async with connect() as client:
        assert (await refusal_of(client, "reach.call", **again))["code"] == "needs_person"
        [item] = await stack.reach.inbox()
        assert stack.lines("refunds.log") == []
        await stack.reach.decide(item.id, "approve")
        assert [await result_of(client, "reach.call", **again) for _ in range(2)] == [50, 50]
    assert stack.lines("refunds.log") == ["B7"]


async def test_it_takes_only_an_agents_token(url, tokens):
    ping = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
    async with httpx2.AsyncClient() as http:
        assert (await http.post(f"{url}/mcp", json=ping)).status_code == 401
        for token, status in (("reach_wrong", 401), (tokens["viewer"], 403)):
            headers = {"Authorization": f"Bearer {token}"}
            assert (await http.post(f"{url}/mcp", json=ping, headers=headers)).status_code == status


def modern(protocol="2026-07-28", name="orders.list", **meta):
    meta[mcp.types.PROTOCOL_VERSION_META_KEY] = protocol
    meta.setdefault(mcp.types.CLIENT_CAPABILITIES_META_KEY, {})
    headers = {"mcp-protocol-version": protocol, "mcp-method": "tools/call", "mcp-name": name}
    return headers, {"_meta": meta}


@pytest.mark.parametrize(
    ("headers", "params", "served"),
    [
        ({}, {}, True),
        ({"mcp-protocol-version": "2024-11-05"}, {}, True),
        ({"mcp-protocol-version": "2025-11-25"}, {"_meta": {"progressToken": 1}}, True),
        ({}, {"arguments": None}, True),
        (*modern(), True),
        (*modern(progressToken=[]), False),
        (*modern(name="orders.refund"), False),
        (*modern("2031-01-01"), False),
        (modern()[0], {}, False),
        ({"accept": "text/html"}, {}, False),
        ({}, {"name": 7}, False),
        ({}, {"arguments": [1]}, False),
    ],
)
async def test_a_call_gets_the_answer_that_the_sdk_would_give(url, tokens, headers, params, served):
    params = {"name": "orders.list", "arguments": {"count": 1}} | params
    call = {"jsonrpc": "2.0", "id": "a", "method": "tools/call", "params": params}
    headers = {"authorization": f"Bearer {tokens['clerk']}"} | headers
    answers = []
    async with httpx2.AsyncClient(headers=headers) as http:
        for more in ({}, {"a field that only the SDK lets by": 1}):
            answer = await http.post(f"{url}/mcp", json=call | more)
            timeless = re.sub(r"(_seconds\W+)[\d.]+", r"\g<1>0", answer.text)
            answers.append((answer.status_code, json.loads(timeless)))
    assert answers[0] == answers[1]
    assert ("result" in answers[0][1]) == served


def test_the_server_starts_without_loading_either_sdk():
    code = "import sys, reach_coordinator.server.app; print({'mcp', 'openai'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
