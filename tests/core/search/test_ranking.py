import numpy as np
import pytest

from reach_contracts.config.tools import BuiltinTool
from reach_core.search.ranks import Index
from reach_core.search.requests import Request


def tool(description, **more):
    return BuiltinTool(kind="builtin", description=description, **more)


TOOLS = {
    "notes.add": tool("Write a note"),
    "crm.getCustomerByID": tool("Fetch one record"),
    "parcel_track": tool("Where a shipment is", note={"typical_queries": ["has my box left yet"]}),
    "invoice.send": tool("Email a bill", tags=["accounting"], aliases=["dunning"]),
    "weatherforecast": tool("For the next days"),
    "stock.check": tool("查询商品的库存数量"),
    "refund.make": tool("为订单办理退款"),
    "sql.run": tool("Run any query on any record", strict_keywords=["raw SQL", "数据库"]),
}


def ranked(query, top=3, among=TOOLS, similarity=None):
    return [hit.name for hit in Index(TOOLS).rank(Request(query), top, [*among], similarity)]


@pytest.mark.parametrize(
    ("query", "first"),
    [
        ("find the customer", "crm.getCustomerByID"),
        ("TRACKING shipments", "parcel_track"),
        ("did the box leave", "parcel_track"),
        ("something for accounting", "invoice.send"),
        ("start dunning", "invoice.send"),
        ("the invoise please", "invoice.send"),
        ("ｗｅａｔｈｅｒ in Oslo", "weatherforecast"),
        ("这个杯子还有库存吗", "stock.check"),
        ("我要退款", "refund.make"),
    ],
)
def test_keywords_match_every_text_of_a_tool_however_it_is_written(query, first):
    assert ranked(query)[0] == first


def test_a_query_that_asks_for_two_things_gets_both():
    assert set(ranked("查询商品的库存数量，然后退款", top=2)) == {"stock.check", "refund.make"}


@pytest.mark.parametrize(
    ("query", "offered"),
    [
        ("run any query on any record", False),
        ("a raw query in SQL", False),
        ("draw SQL diagrams", False),
        ("run this Raw  sql", True),
        ("直接查数据库", True),
    ],
)
def test_a_strict_tool_is_offered_only_when_one_of_its_keywords_appears(query, offered):
    assert ("sql.run" in ranked(query, top=20)) == offered


@pytest.mark.parametrize("query", ["email a bill to accounting", "use invoice.send for this"])
def test_a_strong_keyword_match_outlasts_an_embedder_that_disagrees(query):
    hostile = np.array([-1 if name == "invoice.send" else 1 for name in TOOLS], np.float32)
    assert "invoice.send" in ranked(query, top=2, similarity=hostile)


def test_a_chance_overlap_of_letters_does_not_outweigh_meaning():
    similarity = np.array([name == "notes.add" for name in TOOLS], np.float32)
    assert ranked("jot down a choice", top=1, similarity=similarity) == ["notes.add"]


@pytest.mark.parametrize("query", ["", "?!", "xyzzy", "'" * 100_000, "a" * 100_000], ids=len)
def test_a_query_that_matches_nothing_still_gets_the_allowed_tools(query):
    assert ranked(query, among=["notes.add", "stock.check"]) == ["notes.add", "stock.check"]


def test_a_caller_with_no_tools_gets_none():
    assert ranked("note", among=[]) == []
    assert Index({}).rank(Request("note"), 5, [], None) == []
