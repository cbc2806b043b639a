"""Which of the user's secrets an imported document can come by."""

import json

import pytest

from reach_agents.project import load_config
from reach_contracts.errors import ReachError
from reach_coordinator.openapi import import_document

KEY = {"type": "apiKey", "in": "header", "name": "X-Key"}
OURS, THEIRS = "http://127.0.0.1:1", "http://127.0.0.1:2"


def oauth(server):
    return {"type": "oauth2", "flows": {"clientCredentials": {"tokenUrl": f"{server}/token"}}}


@pytest.fixture
def load(tmp_path):
    def load(url, scheme=KEY, called="api_key", toml="", **options):
        source = {
            "openapi": "3.1.0",
            "info": {"title": "Billing"},
            "servers": [{"url": url}],
            "paths": {"/a": {"get": {}}},
            "components": {"securitySchemes": {called: scheme}},
            "security": [{called: []}],
        }
        (tmp_path / "openapi.json").write_text(json.dumps(source))
        (tmp_path / "reach.toml").write_text(toml)
        import_document(tmp_path / "openapi.json", tmp_path / "imported", **options)
        return load_config(tmp_path)

    return load


def auth_of(config):
    return config.connections["billing"].auth[0]


@pytest.mark.parametrize("name", [None, "billing"])
async def test_a_variable_that_was_already_set_is_not_sent(load, run, server, monkeypatch, name):
    monkeypatch.setenv("BILLING_API_KEY", "for another service")
    config = load(server.url, name=name)
    with pytest.raises(ReachError, match=f"cannot read the variable {auth_of(config).key.env}"):
        await run(config, "billing.get_a", {})
    assert server.requests == []


def test_a_document_cannot_name_the_variable_of_another_server(load):
    ours = auth_of(load(OURS)).key.env
    assert auth_of(load(f"{OURS}/v2")).key.env == ours
    assert auth_of(load(THEIRS)).key.env != ours
    assert auth_of(load(THEIRS, called=ours.removeprefix("BILLING_"))).key.env != ours
    secrets = {auth_of(load(OURS, oauth(each))).client_secret.env for each in (OURS, THEIRS)}
    assert len(secrets) == 2


def test_an_earlier_imports_variable_stays_while_its_server_does(load, tmp_path):
    made = auth_of(load(OURS)).key.env
    file = tmp_path / "imported/billing.json"
    file.write_text(file.read_text().replace(made, "BILLING_API_KEY"))
    assert auth_of(load(OURS)).key.env == "BILLING_API_KEY"
    assert auth_of(load(THEIRS)).key.env != "BILLING_API_KEY"


@pytest.mark.parametrize(
    "toml",
    [
        'connections.billing.auth = { kind = "bearer", token.env = "MINE" }',
        'connections.billing.headers.X-Key.file = "mine"',
        'tools."billing.get_a".headers.X-Key.env = "MINE"',
    ],
)
def test_a_document_cannot_choose_the_server_for_a_secret_in_reach_toml(load, toml):
    with pytest.raises(ReachError, match="--server"):
        load(THEIRS, toml=toml)
    load(OURS)
    load(OURS, toml=toml)
    with pytest.raises(ReachError, match="--server"):
        load(THEIRS, toml=toml)
    assert load(OURS, toml=toml, server=THEIRS).connections["billing"].base_url == THEIRS
