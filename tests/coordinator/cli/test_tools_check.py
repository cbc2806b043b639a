import json
import tomllib

import pytest

from reach_contracts.config import Config
from reach_coordinator.linter import check_project

SOUND = """
[agents.clerk]
may_call = ["order.*", "wiki.get_*", { tool = "order.add", when = "args.lines.all(l, l.n < 9)" }]

[tools.wiki]
kind = "mcp"
command = ["never-started"]

[tools."order.get"]
kind = "sql"
database = { env = "DB" }
statement = "SELECT * FROM orders WHERE id = :id AND item <> 'drop earrings'"
description = "Get an order"
effect = "read"
defaults = { id = "string(now)" }
mask = { price = "row.owner != user.id && type(row.id) == string" }

[tools."order.add"]
kind = "http"
method = "POST"
url = "http://127.0.0.1/orders"
description = "Place an order"
verify = { tool = "order.get", args = { id = "idempotency_key" }, found = "size(result.rows) > 0" }
"""
HTTP = {"kind": "http", "url": "http://127.0.0.1/", "description": "Something else"}
SQL = {"kind": "sql", "database": {"env": "DB"}, "description": "Something else"}


async def codes(extra=None, grants=()):
    written = tomllib.loads(SOUND)
    written["tools"] |= {"extra": extra} if extra else {}
    written["agents"]["clerk"]["may_call"] += grants
    return [each.code for each in await check_project(Config.model_validate(written))]


async def test_a_sound_project_has_no_findings():
    assert await codes() == []


@pytest.mark.parametrize(
    ("code", "tool"),
    [
        ("write_marked_read", HTTP | {"method": "post", "effect": "read"}),
        ("write_marked_read", SQL | {"statement": "UPDATE t SET a = :a", "effect": "read"}),
        ("similar_description", HTTP | {"description": "Places an order."}),
        ("no_description", HTTP | {"description": " "}),
        ("unguarded", HTTP | {"destructive": True}),
        ("unguarded", HTTP | {"method": "DELETE"}),
        ("unguarded", {"kind": "mcp", "command": ["x"], "overrides": {"a": {"destructive": True}}}),
        ("cached_write", HTTP | {"cache": "1m"}),
        ("verify_writes", HTTP | {"verify": {"tool": "order.add"}}),
        ("undo_reads", HTTP | {"undo": {"tool": "order.get"}}),
        ("fallback_effect", HTTP | {"effect": "read", "fallback": "order.add"}),
        ("unknown_variable", HTTP | {"approval": "arg.amount > 5"}),
        ("unknown_variable", HTTP | {"approval": "result.amount > 5"}),
        ("unknown_argument", SQL | {"statement": "SELECT :amount", "approval": "args.amont > 5"}),
    ],
)
async def test_each_likely_mistake_is_flagged(code, tool):
    assert await codes(tool) == [code]


async def test_grants_are_checked():
    grants = ["ordr.*", {"tool": "order.get", "when": "usr.admin"}]
    assert await codes(grants=grants) == ["unused_grant", "unknown_variable"]


@pytest.mark.parametrize(
    ("when", "expected"), [("headers.topic == 'paid'", ["shared_secret"]), ("body.paid", [])]
)
async def test_webhooks_with_one_secret_must_tell_their_bodies_apart(when, expected):
    hook = {"signature": "shopify", "secret": {"env": "SECRET"}}
    hooks = {
        "paid": hook | {"event": "a.paid", "when": when},
        "gone": hook | {"event": "a.gone", "when": "body.gone"},
    }
    found = await check_project(Config.model_validate({"webhooks": hooks}))
    assert [each.code for each in found] == expected


def test_the_command_needs_no_stack_and_fails_on_findings(offline, tmp_path):
    (tmp_path / "mine.py").write_text('print("loading")\ndef send():\n    "Send a letter"')
    python = '[tools.{0}]\nkind = "python"\nrun = "mine:{0}"\n'.format
    (tmp_path / "reach.toml").write_text(SOUND + python("send"))
    assert offline("tools", "check").returncode == 0
    (tmp_path / "reach.toml").write_text(SOUND + python("sent"))
    done = offline("tools", "check", "--json")
    finding = json.loads(done.stdout)
    assert (done.returncode, finding["where"], finding["code"]) == (1, "sent", "unloadable")
