"""OpenAPI's styles and encodings, from a document to the wire."""

from email import message_from_bytes

import pytest

from reach_contracts.errors import ToolError
from reach_contracts.schemas import Schema
from tests.support.openapi_documents import TEXT, document

FORM, MULTIPART = "application/x-www-form-urlencoded", "multipart/form-data"
LIST, OBJECT = {"type": "array", "items": TEXT}, {"type": "object"}
SCHEMAS = {str: TEXT, list: LIST, dict: OBJECT}
# The specification's values for `color`, and what each style, exploded or not, makes of them.
VALUES = ("", "blue", ["blue", "black", "brown"], {"R": 100, "G": 200, "B": 150})
STYLES = {
    ("matrix", False): (
        ";color",
        ";color=blue",
        ";color=blue,black,brown",
        ";color=R,100,G,200,B,150",
    ),
    ("matrix", True): (
        ";color",
        ";color=blue",
        ";color=blue;color=black;color=brown",
        ";R=100;G=200;B=150",
    ),
    ("label", False): (".", ".blue", ".blue,black,brown", ".R,100,G,200,B,150"),
    ("label", True): (".", ".blue", ".blue.black.brown", ".R=100.G=200.B=150"),
    ("simple", False): ("", "blue", "blue,black,brown", "R,100,G,200,B,150"),
    ("simple", True): ("", "blue", "blue,black,brown", "R=100,G=200,B=150"),
    ("form", False): ("color=", "color=blue", "color=blue,black,brown", "color=R,100,G,200,B,150"),
    ("form", True): (
        "color=",
        "color=blue",
        "color=blue&color=black&color=brown",
        "R=100&G=200&B=150",
    ),
    ("spaceDelimited", False): (
        None,
        None,
        "color=blue%20black%20brown",
        "color=R%20100%20G%20200%20B%20150",
    ),
    ("pipeDelimited", False): (
        None,
        None,
        "color=blue%7Cblack%7Cbrown",
        "color=R%7C100%7CG%7C200%7CB%7C150",
    ),
    ("deepObject", True): (None, None, None, "color%5BR%5D=100&color%5BG%5D=200&color%5BB%5D=150"),
}
PLACES = {"matrix": ["path"], "label": ["path"], "simple": ["path", "header"]}
PLACES["form"] = ["query", "body", "cookie"]


@pytest.fixture
def send(load, run, server):
    """Imports one operation, calls it with valid arguments, and gives the request."""

    async def send(operation, args, path="/a"):
        config = load(document({path: {"post": {"operationId": "it"} | operation}}))
        assert Schema(config.tools["shop.it"].input_schema).problems(args) is None
        await run(config, "shop.it", args)
        return server.requests[-1]

    return send


@pytest.fixture
def written(send):
    """How a value for `color` is written in a place."""

    async def written(place, value, path="/a{color}", **keys):
        schema, args = keys.pop("schema", SCHEMAS.get(type(value))), {"color": value}
        if place == "body":
            return (await send(form(FORM, {"color": schema}, color=keys), args)).body.decode()
        parameter = {"name": "color", "in": place, "schema": schema} | keys
        sent = await send({"parameters": [parameter]}, args, path if place == "path" else "/a")
        in_url = sent.target.removeprefix("/a").removeprefix("?")
        return sent.headers.get("color" if place == "header" else "cookie", in_url)

    return written


def form(media_type, properties, **encoding):
    media = {"schema": {"type": "object", "properties": properties}, "encoding": encoding}
    return {"requestBody": {"content": {media_type: media}}}


def parts_of(sent):
    head = f"Content-Type: {sent.headers['content-type']}\r\n\r\n".encode()
    return [
        (
            part.get_param("name", header="content-disposition"),
            part["content-type"],
            part.get_payload(),
        )
        for part in message_from_bytes(head + sent.body).get_payload()
    ]


@pytest.mark.parametrize(("style", "explode"), STYLES)
async def test_the_table_of_styles(written, style, explode):
    for place in PLACES.get(style, ["query", "body"]):
        for value, text in zip(VALUES, STYLES[style, explode], strict=True):
            if text is not None:
                old, new = {"body": ("%20", "+"), "cookie": ("&", "; ")}.get(place, ("", ""))
                sent = await written(place, value, style=style, explode=explode)
                assert sent == text.replace(old, new), place


@pytest.mark.parametrize(
    ("place", "value", "keys", "expected"),
    [
        ("path", {"R": 1}, {}, "R,1"),
        ("header", {"R": 1}, {}, "R,1"),
        ("query", {"R": 1}, {"schema": {"oneOf": [OBJECT, TEXT]}}, "R=1"),
        ("cookie", ["a", "b"], {}, "color=a; color=b"),
        ("query", ["a", "b"], {"style": "deepObject"}, "color%5B0%5D=a&color%5B1%5D=b"),
        ("body", {"k": [{"n": 1}]}, {"style": "deepObject"}, "color%5Bk%5D%5B0%5D%5Bn%5D=1"),
        # Delimiters within a value are escaped.
        ("query", ["a,b", "c&d"], {"explode": False}, "color=a%2Cb,c%26d"),
        ("path", {"a;b": "c=/d"}, {"style": "matrix", "explode": True}, ";a%3Bb=c%3D%2Fd"),
        ("cookie", {"a; b": "c; d"}, {"allowReserved": True}, "a%3B%20b=c%3B%20d"),
        ("query", "a/b:c", {}, "color=a%2Fb%3Ac"),
        ("query", "a/b:c?%2F%", {"allowReserved": True}, "color=a/b:c?%2F%25"),
        ("body", "a/b&c=d+e#[]", {"allowReserved": True}, "color=a/b%26c%3Dd%2Be%23%5B%5D"),
        ("path", "b/c:d?%2e", {"allowReserved": True}, "b/c:d%3F%252e"),
        # A media type in place of a style.
        ("query", [1], {"content": {"application/json": {}}}, "color=%5B1%5D"),
        ("path", [1], {"content": {"application/json": {}}}, "%5B1%5D"),
        ("header", "a b", {"content": {"text/plain": {}}}, "a b"),
        ("querystring", {"R": 1}, {"content": {FORM: {}}}, "R=1"),
        ("body", "a b", {}, "color=a+b"),
        ("body", ["a", "b"], {}, "color=a&color=b"),
        ("body", {"zip": "9+1"}, {}, "color=%7B%22zip%22%3A%229%2B1%22%7D"),
        ("body", [{}, {}], {"schema": LIST | {"items": OBJECT}}, "color=%7B%7D&color=%7B%7D"),
        ("body", "f81d", {"contentType": "application/json"}, "color=%22f81d%22"),
        ("body", ["a"], {"contentType": "application/json", "explode": True}, "color=a"),
    ],
)
async def test_defaults_escapes_and_media_types(written, place, value, keys, expected):
    assert await written(place, value, **keys) == expected


@pytest.mark.parametrize(
    ("value", "keys"),
    [
        (".", {"style": "label"}),
        ("", {"style": "label"}),
        *[(each, {"allowReserved": True}) for each in ("b/../c", "/b", "b/..;/c")],
    ],
)
async def test_no_style_leads_out_of_the_path(written, server, value, keys):
    with pytest.raises(ToolError, match="cannot be"):
        await written("path", value, "/a/{color}", **keys)
    assert not server.requests


async def test_each_part_has_its_type_or_style_and_files_go_last(send):
    properties = {"image": {}, "id": TEXT, "address": OBJECT, "history": OBJECT, "tags": LIST}
    operation = form(
        MULTIPART,
        properties | {"ids": LIST, "expand": LIST, "sizes": LIST},
        image={"contentType": "image/png, image/jpeg"},
        history={"contentType": "application/xml; charset=utf-8"},
        ids={"contentType": "application/json"},
        expand={"style": "deepObject"},
        sizes={"explode": False},
    )
    args = {"image": {"base64": "aGk=", "filename": "me.jpg"}, "id": "7", "address": {"n": 1}}
    args |= {"history": "<a/>", "tags": ["a", "b"], "ids": ["c"], "expand": ["d e"]}
    assert parts_of(await send(operation, args | {"sizes": ["S", "M"]})) == [
        ("id", None, "7"),
        ("address", "application/json", '{"n":1}'),
        ("history", "application/xml; charset=utf-8", "<a/>"),
        ("tags", None, "a"),
        ("tags", None, "b"),
        ("ids", "application/json", '["c"]'),
        ("expand[0]", None, "d e"),
        ("sizes", None, "S,M"),
        ("image", "image/jpeg", "hi"),
    ]


@pytest.mark.parametrize(
    ("collection", "expected"),
    [("csv", "a,b"), ("ssv", "a%20b"), ("tsv", "a%09b"), ("pipes", "a%7Cb"), ("multi", "a&q=b")],
)
async def test_the_collection_formats_of_swagger(load, run, server, collection, expected):
    parameter = LIST | {"name": "q", "in": "query", "collectionFormat": collection}
    paths = {"/a": {"get": {"operationId": "it", "parameters": [parameter]}}}
    await run(load({"swagger": "2.0", "paths": paths}), "shop.it", {"q": ["a", "b"]})
    assert server.requests[0].target == f"/a?q={expected}"


@pytest.mark.parametrize(
    "schema", [TEXT | {"format": "binary"}, {"oneOf": [OBJECT]}, {"properties": {"file": TEXT}}]
)
async def test_a_file_is_sent_though_the_document_does_not_mark_it(send, schema):
    operation = {"requestBody": {"content": {MULTIPART: {"schema": schema}}}}
    sent = await send(operation, {"file": {"base64": "aGk=", "filename": "a.txt"}})
    assert parts_of(sent) == [("file", "text/plain", "hi")]
    empty = await send(operation, {})
    assert empty.body.decode() == f"--{empty.headers['content-type'].partition('=')[2]}--\r\n"
