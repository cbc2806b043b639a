import pytest

from reach_contracts.errors import ReachError
from reach_contracts.schemas import Schema
from tests.support.openapi_documents import TEXT, carrying, document, ref

NUMBER = {"type": "integer"}


def posting(schema, schemas=None, media_type="application/json", path="/a", **more):
    operation = {"operationId": "it", "requestBody": carrying(schema, media_type), **more}
    return document({path: {"post": operation}}, schemas)


def having(**properties):
    return {"type": "object", "properties": properties}


NODE = having(n=NUMBER, kids={"type": "array", "items": ref("Node")})
LOCAL = having(n=NUMBER, up={"$ref": "#/$defs/Up"})
CLOSED = {"additionalProperties": False}
SCHEMAS = {
    "refers to itself": (
        posting(ref("Node"), {"Node": NODE}),
        {"kids": [{"kids": [{"n": 1}]}]},
        {"kids": [{"kids": [{"kids": [{"n": "x"}]}]}]},
    ),
    "has its own $defs": (
        posting(LOCAL | {"$defs": {"Up": LOCAL}}),
        {"up": {"up": {"n": 1}}},
        {"up": {"up": {"n": "x"}}},
    ),
    "anyOf with null": (
        posting(having(a={"anyOf": [TEXT, {"type": "null"}]})),
        {"a": None},
        {"a": 1},
    ),
    "nullable": (
        posting(
            having(a=TEXT | {"enum": ["x"], "nullable": True}, b=ref("N") | {"nullable": True}),
            {"N": NUMBER},
        ),
        {"a": None, "b": None},
        {"a": "y"},
    ),
    "an old exclusive bound": (
        posting(having(a=NUMBER | {"minimum": 0, "exclusiveMinimum": True, "required": True})),
        {"a": 1},
        {"a": 0},
    ),
    "requires what only the server sends": (
        posting(having(id=TEXT | {"readOnly": True}, a=TEXT) | {"required": ["id", "a"]}),
        {"a": "x"},
        {},
    ),
    "is closed and then extended": (
        posting(
            having(x={"allOf": [ref("Base"), having(b=NUMBER)]} | CLOSED),
            {"Base": having(a=NUMBER) | CLOSED},
        ),
        {"x": {"a": 1, "b": 2}},
        {"x": {"a": "one"}},
    ),
    "is its own parent's choice": (
        posting(
            having(pet=ref("Pet")),
            {"Pet": {"oneOf": [ref("Cat")]}, "Cat": {"allOf": [ref("Pet"), having(lives=NUMBER)]}},
        ),
        {"pet": {"lives": 9}},
        {"pet": {"lives": "nine"}},
    ),
    "has a broken pattern": (
        posting(having(a=TEXT | {"pattern": "(["})),
        {"a": "x"},
        {"a": 1},
    ),
    "may be left out, but not given in part": (
        posting(
            {},
            requestBody=carrying(having(a=TEXT, b=TEXT) | {"required": ["a"]})
            | {"required": False},
        ),
        {},
        {"b": "x"},
    ),
}


@pytest.mark.parametrize("case", SCHEMAS)
def test_import_ends_and_validation_holds(load, case):
    source, good, bad = SCHEMAS[case]
    schema = Schema(load(source).tools["shop.it"].input_schema)
    assert schema.problems(good) is None
    assert schema.problems(bad)


def test_a_remote_reference_is_reported_and_not_fetched(load, server):
    load(posting(having(a={"$ref": f"{server.url}/a.json"})))
    assert "was not fetched" in load.last.warnings[0]
    assert not server.connections


def test_names_are_legal_and_distinct_and_effects_follow_the_method(load):
    long = "很长" * 70
    paths = {
        "/a": {"get": {"operationId": "a/b c"}, "post": {"operationId": "a b/c"}},
        "/b/{id}": {"delete": {}, "head": {"operationId": f"{long}1"}},
        "/c": {"put": {"operationId": f"{long}2"}},
    }
    tools = load(document(paths)).tools
    assert {tool.method: (tool.effect, tool.destructive) for tool in tools.values()} == {
        **dict.fromkeys(["GET", "HEAD"], ("read", False)),
        **dict.fromkeys(["POST", "PUT"], ("write", False)),
        "DELETE": ("write", True),
    }
    assert "shop.delete_b_by_id" in tools


async def test_namesakes_in_path_query_header_and_body_each_reach_their_place(load, run, server):
    source = posting(having(id=NUMBER), path="/a/{id}", parameters=[{"name": "id", "in": "header"}])
    source["paths"]["/a/{id}"]["parameters"] = [{"name": "id", "in": p} for p in ("query", "path")]
    config = load(source)
    args = {"id": 1, "query_id": 2, "header_id": 3, "body": {"id": 4}}
    assert config.tools["shop.it"].input_schema["properties"].keys() == args.keys()
    await run(config, "shop.it", args)
    [sent] = server.requests
    assert (sent.target, sent.headers["id"], sent.json) == ("/a/1?id=2", "3", {"id": 4})


async def test_forms_and_files_are_sent_as_such(load, run, server):
    fields = having(note=TEXT, scan=TEXT | {"format": "binary"})
    form = load(posting(fields, media_type="application/x-www-form-urlencoded"))
    await run(form, "shop.it", {"note": "a&b"})
    multipart = load(posting(fields, media_type="multipart/form-data"))
    await run(multipart, "shop.it", {"note": "hi", "scan": {"base64": "AAE=", "filename": "s.png"}})
    first, second = server.requests
    assert first.body == b"note=a%26b"
    assert second.headers["content-type"].startswith("multipart/form-data; boundary=")
    assert b'name="note"\r\n\r\nhi\r\n' in second.body
    assert b'filename="s.png"\r\nContent-Type: image/png\r\n\r\n\0\1\r\n' in second.body


SWAGGER = """
swagger: 2.0
host: {host}
basePath: /v1
schemes: [http]
securityDefinitions:
  key: {{type: apiKey, in: header, name: X-Key}}
security: [key: []]
x-text: &text {{type: string}}
paths:
  /parcels:
    post:
      operationId: send
      parameters:
        - {{name: on, in: query, type: array, items: {{<<: *text, enum: [NO, 2030-01-01, 1]}}}}
        - {{name: X-Key, in: header, required: true, <<: *text}}
        - {{name: Idempotency-Key, in: header, required: true, <<: *text}}
        - {{name: parcel, in: body, schema: {{$ref: '#/definitions/Parcel'}}}}
      responses:
        200: {{schema: {{$ref: '#/definitions/Parcel'}}}}
definitions:
  Parcel: {{properties: {{kg: {{type: number}}}}}}
"""


async def test_a_swagger_document_in_yaml_is_called_with_its_key(load, run, server, monkeypatch):
    text = SWAGGER.format(host=server.url.removeprefix("http://")).replace("\n", "\r\n")
    config = load(text, server=None)
    monkeypatch.setenv(config.connections["shop"].auth[0].key.env, "open-sesame")
    args = {"on": ["NO", "2030-01-01", "1"], "kg": 2}
    assert Schema(config.tools["shop.send"].input_schema).problems(args) is None
    assert Schema(config.tools["shop.send"].output_schema).problems({"kg": "two"})
    await run(config, "shop.send", args)
    [sent] = server.requests
    assert (sent.target, sent.json) == ("/v1/parcels?on=NO,2030-01-01,1", {"kg": 2})
    assert (sent.headers["x-key"], sent.headers["idempotency-key"]) == ("open-sesame", "key-1")


def test_each_operation_gets_only_the_credentials_that_it_asks_for(load, server):
    flows = {"clientCredentials": {"tokenUrl": "/token"}}
    source = document(
        {"/a": {"get": {}, "put": {}}, "/health": {"get": {"security": []}}},
        schemes={"login": {"type": "oauth2", "flows": flows}},
        security=[{"login": ["all"]}],
    )
    config = load(source)
    [auth] = config.connections[config.tools["shop.get_a"].connection].auth
    assert (auth.token_url, auth.scopes) == (f"{server.url}/token", ["all"])
    assert auth.client_secret.env.startswith("SHOP_LOGIN_CLIENT_SECRET_")
    assert not config.connections[config.tools["shop.get_health"].connection].auth


def test_importing_again_updates_and_keeps_what_reach_toml_overrules(load, server):
    toml = '[tools."shop.get_a"]\napproval = true\n[connections.shop]\nheaders = { V = "2" }'
    paths = {path: {"get": {"summary": "old"}} for path in ("/a", "/b", "/c")}
    assert list(load(document(paths), toml, only=["get_a"]).tools) == ["shop.get_a"]
    paths["/a"]["get"]["summary"] = "new"
    config = load(document(paths), toml, only=["/b*"], server=None)
    assert (list(config.tools), list(load.last.tools)) == (
        ["shop.get_a", "shop.get_b"],
        ["shop.get_b"],
    )
    assert (config.tools["shop.get_a"].summary, config.tools["shop.get_a"].approval) == (
        "new",
        True,
    )
    shop = config.connections["shop"]
    assert (shop.base_url, shop.headers) == (server.url, {"V": "2"})
    del paths["/b"]
    assert list(load(document(paths)).tools) == ["shop.get_a", "shop.get_c"]


DOUBLING = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


@pytest.mark.parametrize(
    ("source", "options", "problem"),
    [
        ("", {}, "not an OpenAPI"),
        ("a: [", {}, "cannot read"),
        (DOUBLING, {}, "aliases"),
        (document({"/a": {"get": {"parameters": 3}}}), {}, "does not follow OpenAPI"),
        (posting({}), {"only": ["itt"]}, "did you mean 'it'"),
        (posting({}), {"server": "shop.invalid"}, "--server"),
        (posting({}) | {"info": {"title": "Another"}}, {}, "give another --name"),
    ],
    ids=range(7),
)
def test_a_bad_import_is_explained_and_changes_nothing(load, source, options, problem):
    load(posting({}))
    before = load.last.file.read_bytes()
    with pytest.raises(ReachError, match=problem):
        load(source, **options)
    assert load.last.file.read_bytes() == before


async def test_a_required_authorization_parameter_becomes_a_login(load, run, server, monkeypatch):
    header = {"name": "authorization", "in": "header", "required": True}
    config = load(posting(having(a=TEXT), parameters=[header]))
    monkeypatch.setenv(config.connections["shop"].auth[0].key.env, "Token open-sesame")
    await run(config, "shop.it", {"a": "b"})
    assert server.requests[0].headers["authorization"] == "Token open-sesame"


@pytest.mark.parametrize(("about", "asked"), [("Authentication token.", False), ("Invite", True)])
def test_the_token_of_the_connection_is_no_argument(load, about, asked):
    token = {"name": "token", "in": "query", "required": True, "description": about}
    in_body = having(token=TEXT | {"description": about}) | {"required": ["token"]}
    login = {"security": [{"o": []}], "components": {"securitySchemes": {"o": {"type": "oauth2"}}}}
    for source in posting(having(a=TEXT), parameters=[token]), posting(in_body):
        schema = load(source | login).tools["shop.it"].input_schema
        assert ("token" in schema["properties"], "required" in schema) == (asked, asked)
