"""A list is followed to its end, and is never called complete unless the service said so."""

import pytest

from reach_contracts.errors import ToolError
from tests.support.http_server import reply

A, B = {"id": "a"}, {"id": "b"}
# The keys of `paginate`, what the first page adds, the second's query, and what that page adds.
SCHEMES = {
    "graph": ({"next": "@odata.nextLink"}, {"@odata.nextLink": "URL/?s=1"}, {"s": "1"}, {}),
    "stripe": (
        {"argument": "starting_after"},
        {"has_more": True},
        {"starting_after": "a"},
        {"has_more": False},
    ),
    "last item": ({"next": "data.-1.id"}, {"has_more": True}, {"cursor": "a"}, {"has_more": False}),
    "slack": ({"next": "m.c"}, {"m": {"c": "x"}}, {"cursor": "x"}, {"m": {"c": ""}}),
    "confluence": ({"by": "link", "next": "l.next"}, {"l": {"next": "/?c=1"}}, {"c": "1"}, {}),
    "django": ({"by": "link"}, {"next": "URL/?page=2"}, {"page": "2"}, {"next": None}),
    "twilio": ({"next": "next_page_uri"}, {"next_page_uri": "/?P=1"}, {"P": "1"}, {}),
    "jira": ({"by": "offset"}, {"isLast": False}, {"offset": "1"}, {"isLast": True}),
}


@pytest.mark.parametrize("scheme", SCHEMES)
async def test_a_list_is_followed_to_its_end(call, server, scheme):
    keys, first, query, last = SCHEMES[scheme]
    first = {k: v.replace("URL", server.url) if isinstance(v, str) else v for k, v in first.items()}
    server.answer = lambda r: reply(
        {"data": [B]} | last if r.query == query else {"data": [A]} | first
    )
    result = await call(effect="read", paginate={"by": "cursor", "items": "data"} | keys)
    assert result == {"items": [A, B], "more": False, "next": None}


@pytest.mark.parametrize(
    ("page", "more"),
    [
        ({}, False),
        ({"data": [], "meta": {"warning": None}}, False),
        ({"data": [], "pg": "x"}, None),
        ({"has_more": True}, True),
        ({"nextPageToken": "x"}, True),
        ({"next_cursor": "http://127.0.0.1:1/"}, True),
    ],
)
async def test_a_list_that_cannot_be_followed_is_not_called_complete(call, server, page, more):
    server.answer = lambda _: reply(page)
    result = await call(effect="read", paginate={"by": "cursor", "items": "data"})
    assert result == {"items": [], "more": more, "next": None}


ROUND = [{"id": n} for n in range(25)]
# What the one page holds, its headers, the call's arguments, and whether more remains.
UNRESOLVED = {
    "a flag": ({"meta": {"has_more": True}}, {}, {}, True),
    "a flag of another list": (
        {"refunds": {"data": [], "has_more": False}, "total": 2},
        {},
        {},
        True,
    ),
    "a flag that is not done": ({"done": False}, {}, {}, True),
    "a larger total": ({"meta": {"total_count": 2}}, {}, {}, True),
    "a total in a header": ({}, {"x_total_count": 2}, {}, True),
    "a cursor in a header": ({}, {"x_next_page": 2}, {}, True),
    "a link to another server": ({}, {"link": '<http://127.0.0.1:1/>; rel="next"'}, {}, True),
    "a cursor by another name": ({"paging": {"cursors": {"after": "x"}}}, {}, {}, True),
    "a cursor that is an object": ({"LastEvaluatedKey": {"id": "a"}}, {}, {}, True),
    "as many as were asked for": ({}, {}, {"per_page": 1}, True),
    "as many as the page says": ({"limit": 1}, {}, {}, True),
    "a usual size": ({"data": ROUND}, {}, {}, True),
    "a short page": ({"kind": "list", "count": 1}, {}, {"limit": 5}, None),
    "nothing but a short list": ({}, {}, {}, None),
    "a cursor by an unheard-of name": ({"meta": {"pg": "x"}}, {}, {}, None),
    "a total that is reached": ({"total": 1}, {}, {"limit": 1}, False),
    "a total reached in a header": ({}, {"x_total_count": 1}, {}, False),
    "a total beside a cursor": ({"total": 1, "nextToken": "x"}, {}, {}, True),
    "a total, from the middle": ({"total": 1}, {}, {"cursor": "x"}, None),
    "only a way back": ({"prev_cursor": "x", "nextSyncToken": "y"}, {}, {}, None),
    "a full page that says so": ({"data": ROUND, "has_more": False}, {}, {}, False),
    "a null where it was sought": ({"data": ROUND, "nxet": None}, {}, {}, False),
    "a null beside a cursor": ({"nxet": None, "meta": {"next": "x"}}, {}, {}, None),
    "a null beside a larger total": ({"nxet": None, "total": 2}, {}, {}, None),
}


def listing(call, args=None, **keys):
    return call(args, effect="read", paginate={"by": "cursor", "items": "data"} | keys)


@pytest.mark.parametrize("case", UNRESOLVED)
async def test_a_next_that_finds_nothing_is_not_taken_for_the_end(call, server, case):
    page, headers, args, more = UNRESOLVED[case]
    server.answer = lambda _: reply({"data": [A]} | page, **headers)
    result = await listing(call, args, next="nxet", more="has_mroe")
    assert result == {"items": page.get("data", [A]), "more": more, "next": None}


@pytest.mark.parametrize(
    ("keys", "page", "more"),
    [
        ({"by": "link", "items": ""}, [A], False),
        ({"by": "link"}, {"data": [A], "onward": "/?p=2"}, None),
        ({"by": "link", "next": "nxet"}, {"data": [A]}, None),
        ({"next": "data.-1.di"}, {"data": [A]}, None),
        ({}, {"data": [A], "kind": "list"}, None),
        ({"next": "nextPageToken"}, {"data": [A], "kind": "list"}, False),
        ({"next": "nextPageToken"}, {"data": [A], "next_page_token": "x"}, True),
        ({"next": "meta.next"}, {"data": [A], "meta": None, "pg": "x"}, None),
    ],
)
async def test_one_short_page_gives_its_items_and_claims_no_more_than_it_knows(
    call, server, keys, page, more
):
    server.answer = lambda _: reply(page)
    assert await listing(call, **keys) == {"items": [A], "more": more, "next": None}


async def test_a_link_header_is_followed_where_next_finds_nothing(call, server):
    link = '</?p=2>; rel="next"'
    server.answer = lambda r: reply({"data": [B]}) if r.query else reply({"data": [A]}, link=link)
    assert await listing(call, next="nxet") == {"items": [A, B], "more": False, "next": None}


@pytest.mark.parametrize("last", [{"data": ROUND}, {"warnings": ["late"]}])
async def test_a_cursor_that_was_found_before_ends_the_list_by_its_absence(call, server, last):
    server.answer = lambda r: reply(last if r.query else {"data": [A], "token": "x"})
    result = await listing(call, next="token")
    assert (result["items"], result["more"]) == ([A, *last.get("data", [])], False)


@pytest.mark.parametrize(
    "error",
    [
        {"ok": False},
        {"data": [], "error": "cursor expired"},
        {"errors": [{"code": 88}], "token": None},
        {"status": "ERROR", "has_more": False},
    ],
)
@pytest.mark.parametrize(("by", "more", "place"), [("cursor", True, "x"), ("page", None, 2)])
async def test_an_error_inside_a_200_does_not_end_a_list(call, server, error, by, more, place):
    first = {"data": [A]} | ({"token": "x"} if by == "cursor" else {})
    server.answer = lambda r: reply(error if r.query.get(by) == str(place) else first)
    result = await listing(call, by=by, next="token")
    assert result == {"items": [A], "more": more, "next": {by: place}}


@pytest.mark.parametrize("by", ["page", "offset", "cursor"])
async def test_a_service_that_ignores_the_argument_gives_no_complete_list(call, server, by):
    server.answer = lambda _: reply({"data": [A], "next_cursor": "x"})
    assert await listing(call, by=by) == {"items": [A], "more": True, "next": None}


async def test_a_repeated_last_page_is_the_end(call, server):
    server.answer = lambda r: reply({"data": [A] if r.query["page"] == "1" else [B]})
    assert await listing(call, by="page") == {"items": [A, B], "more": False, "next": None}


async def test_a_search_that_stops_short_of_its_total_is_not_complete(call, server):
    server.answer = lambda r: reply({"data": [A] * (r.query["page"] == "1"), "total_count": 9})
    assert await listing(call, by="page") == {"items": [A], "more": True, "next": None}


async def test_ids_are_followed_to_an_empty_page_where_there_is_no_flag(call, server):
    pages = {None: [A], "a": [B], "b": []}
    server.answer = lambda r: reply({"data": pages[r.query.get("since_id")]})
    result = await listing(call, argument="since_id")
    assert result == {"items": [A, B], "more": False, "next": None}


@pytest.mark.parametrize("body", [b"<html>Log in</html>", {"rows": [A]}, [], {"data": {"a": A}}])
async def test_an_answer_that_is_no_page_is_not_an_empty_list(call, server, body):
    server.answer = lambda _: reply(body)
    with pytest.raises(ToolError, match=r"correct paginate\.items"):
        await listing(call)


QUERY = "query ($after: String) { orders(after: $after) { nodes { id } %s } }"
PAGING = {"by": "cursor", "items": "data.orders.nodes", "argument": "after"}


async def test_graphql_is_followed_by_its_page_info(call, server):
    def answer(request):
        first = "after" not in request.json["variables"]
        info = {"hasNextPage": first, "endCursor": "c1" if first else "c2"}
        return reply({"data": {"orders": {"nodes": [A if first else B], "pageInfo": info}}})

    server.answer = answer
    keys = {"effect": "read", "graphql": QUERY % "pageInfo { hasNextPage endCursor }"}
    assert await call(paginate=PAGING, **keys) == {"items": [A, B], "more": False, "next": None}
    part = await call(paginate=PAGING | {"max_pages": 1}, **keys)
    assert part == {"items": [A], "more": True, "next": {"after": "c1"}}


@pytest.mark.parametrize(("keys", "hint"), [({}, "pageInfo"), ({"argument": "aft"}, r"no \$aft")])
def test_a_query_that_cannot_be_paged_is_refused(call, keys, hint):
    with pytest.raises(ValueError, match=hint):
        call(effect="read", graphql=QUERY % "", paginate=PAGING | keys)


async def test_a_list_that_starts_again_past_its_end_has_no_item_twice(call, server):
    server.answer = lambda r: reply([B] if r.query["page"] == "2" else [A])
    result = await call(effect="read", paginate={"by": "page"})
    assert result == {"items": [A, B], "more": False, "next": None}


@pytest.mark.parametrize(
    ("flag", "on_the_last"),
    [
        ("isLast", True),
        ("done", True),
        ("end_of_stream", True),
        ("no_more", True),
        ("IsTruncated", False),
        ("incomplete", False),
        ("isNotLast", False),
        ("unfinished", False),
        ("has_extended", False),
        ("weiter", False),
    ],
)
async def test_a_named_flag_is_read_the_way_that_its_name_says(call, server, flag, on_the_last):
    first = {"data": [A], "next_cursor": "x", flag: not on_the_last}
    server.answer = lambda r: reply({"data": [B], flag: on_the_last} if r.query else first)
    assert await listing(call, more=flag) == {"items": [A, B], "more": False, "next": None}


async def test_a_flag_whose_name_tells_nothing_cannot_end_a_list_beside_a_cursor(call, server):
    first = {"data": [A], "next_cursor": "x", "fertig": False}
    server.answer = lambda r: reply({"data": [B], "fertig": True} if r.query else first)
    assert (await listing(call, more="fertig"))["items"] == [A, B]


SIGNS_OF_MORE = {
    "a flag": ({"has_more": True}, {}),
    "a total": ({"count": 2}, {}),
    "a total in a header": ({}, {"x_total": 2}),
    "a link": ({}, {"link": '</?page=2>; rel="next"'}),
    "a link in the body": ({"next": "/?page=2"}, {}),
}


@pytest.mark.parametrize("sign", SIGNS_OF_MORE)
@pytest.mark.parametrize("second", [reply({}, 404), reply(b""), reply({}, 202)])
async def test_a_page_that_was_announced_and_did_not_come_is_not_the_end(
    call, server, sign, second
):
    fields, headers = SIGNS_OF_MORE[sign]
    first = reply({"data": [A]} | fields, **headers)
    server.answer = lambda r: first if r.query["page"] == "1" else second
    assert await listing(call, by="page") == {"items": [A], "more": True, "next": {"page": 2}}


@pytest.mark.parametrize("sign", [{"has_more": True}, {"total": 2}])
@pytest.mark.parametrize("by", ["page", "offset", "cursor"])
async def test_an_empty_object_does_not_take_back_a_flag_or_a_total(call, server, sign, by):
    pages = iter([{"data": [A], "next_cursor": "x"} | sign, {}])
    server.answer = lambda _: reply(next(pages))
    result = await listing(call, by=by)
    assert (result["items"], result["more"]) == ([A], True)


async def test_an_empty_page_with_a_link_is_passed(call, server):
    link = '</?page=9>; rel="next"'
    pages = iter([reply([A], link=link), reply([], link=link), reply([B]), reply([])])
    server.answer = lambda _: next(pages)
    result = await listing(call, by="page", items="")
    assert result == {"items": [A, B], "more": False, "next": None}


@pytest.mark.parametrize(
    ("fields", "headers"),
    [({"count": 2}, {}), ({"next": None}, {}), ({}, {"x_wp_totalpages": 2})],
)
async def test_no_page_is_asked_for_past_a_stated_end(call, server, fields, headers):
    pages = {"1": reply({"data": [A]}), "2": reply({"data": [B]} | fields, **headers)}
    server.answer = lambda r: pages.get(r.query["page"]) or reply({}, 400)
    assert await listing(call, by="page") == {"items": [A, B], "more": False, "next": None}


async def test_a_total_that_counts_only_its_page_ends_no_numbered_list(call, server):
    pages = iter([{"data": [A], "total": 1}, {"data": [B], "total": 1}, {"data": [], "total": 0}])
    server.answer = lambda _: reply(next(pages))
    assert await listing(call, by="page") == {"items": [A, B], "more": False, "next": None}


async def test_an_empty_list_beside_a_full_one_is_not_called_complete(call, server):
    server.answer = lambda _: reply({"data": [], "result": [A]})
    assert await listing(call, by="page") == {"items": [], "more": None, "next": None}


@pytest.mark.parametrize(
    ("pages", "items"),
    [([ROUND[:3], ROUND[1:5]], ROUND[:5]), ([[1, 2], [2, 3]], [1, 2, 2, 3])],
)
async def test_records_that_two_pages_share_come_once(call, server, pages, items):
    pages = iter([*pages, []])
    server.answer = lambda _: reply({"data": next(pages)})
    assert await listing(call, by="offset") == {"items": items, "more": False, "next": None}


async def test_an_error_in_place_of_the_first_page_is_told(call, server):
    server.answer = lambda _: reply({"ok": False, "error": "invalid_auth"})
    with pytest.raises(ToolError, match="invalid_auth"):
        await listing(call)


async def test_an_error_field_that_says_ok_is_no_error(call, server):
    server.answer = lambda _: reply({"errcode": "0", "errmsg": "ok", "has_more": False})
    assert await listing(call) == {"items": [], "more": False, "next": None}


async def test_a_list_is_not_ended_by_an_empty_object_where_it_was_to_go_on(call, server):
    server.answer = lambda _: reply({})
    assert (await listing(call, {"cursor": "x"}))["more"] is None


async def test_empty_pages_that_link_on_for_ever_are_given_up(call, server):
    server.answer = lambda r: reply({"data": [A] * (r.query["page"] == "1"), "next": "/?page=9"})
    assert await listing(call, by="page") == {"items": [A], "more": None, "next": None}


async def test_a_count_of_a_pages_items_is_no_count_of_pages(call, server):
    pages = iter([ROUND[:2], ROUND[2:4], ROUND[4:5], []])
    server.answer = lambda _: reply({"data": (page := next(pages)), "page_count": len(page)})
    assert (await listing(call, by="page"))["items"] == ROUND[:5]


async def test_a_message_in_place_of_a_list_lacks_more_than_its_cursor(call, server):
    server.answer = lambda _: reply({"message": "backend busy"})
    assert (await listing(call, next="nextPageToken"))["more"] is None


FIRST = reply({"data": [A], "next_cursor": "x"})


async def test_a_list_goes_on_from_the_page_that_was_told_to_wait(call, server):
    pages = iter([FIRST, reply({}, 429, retry_after=0.01), reply({"data": [B]})])
    server.answer = lambda _: next(pages)
    assert await listing(call) == {"items": [A, B], "more": False, "next": None}


@pytest.mark.parametrize("wait", [0.01, 3600])
async def test_a_list_that_cannot_wait_says_where_to_go_on(call, server, wait):
    server.answer = lambda r: reply({}, 429, retry_after=wait) if r.query else FIRST
    assert await listing(call) == {"items": [A], "more": True, "next": {"cursor": "x"}}
    with pytest.raises(ToolError) as refusal:
        await listing(call, {"cursor": "x"})
    assert (refusal.value.code, refusal.value.retry_after) == ("rate_limited", wait)
