"""What each expression in a config may name."""

from datetime import UTC, datetime
from unittest.mock import Mock

import pytest

from reach_contracts.config import Config
from reach_contracts.config.scopes import DATES, TASK, unknown_names
from reach_core.domain.calls.arguments import dates
from reach_core.domain.permissions import condition_variables

HTTP = {"kind": "http", "url": "http://127.0.0.1/"}
FLOW = {"start": "a", "states": {"a": ["b"], "b": []}}


def limit(per):
    return {"limits": {"shop": {"rate": "1/s", "per": per}}}


def tool(**keys):
    return {"tools": {"get": HTTP | {"effect": "read"}, "it": HTTP | keys}}


def watcher(**keys):
    return tool() | {"triggers": {"w": {"every": "1m", "tool": "get", "event": "x.y"} | keys}}


def webhook(workflow=FLOW, **keys):
    hook = {"signature": "shopify", "secret": {"env": "S"}, "workflow": "order"} | keys
    return {"workflows": {"order": workflow}, "webhooks": {"shop": hook}}


def problems(written):
    return [f"{where}: {text}" for where, text in unknown_names(Config.model_validate(written))]


@pytest.mark.parametrize(
    ("written", "words"),
    [
        (limit("task.data.customer"), "task has only id, key, priority, state, test, workflow"),
        (
            {"limits": {"shop": {"rate": "1/s", "fair_by": "shop"}}},
            "fair_by uses the unknown name 'shop'",
        ),
        (limit("task['data'].customer"), "task.data"),
        (limit('has(task . data) ? "a" : "b"'), "task.data"),
        (limit("task.key.customer"), "task.key has no fields"),
        (limit("user.id.name"), "user.id has no fields"),
        (limit("agent.name"), "agent has no fields"),
        (limit("customer"), "it can see agent, args, task, user"),
        (tool(cost="size(result)", limits=["t"]) | {"limits": {"t": {"tokens": "9/s"}}}, "cost"),
        (tool(approval="task.total > 5"), "task.total"),
        (tool(defaults={"day": "dates.tomorow"}), "tomorrow"),
        (tool(row_filter="row.order == task.key"), "it can see agent, args, row, user"),
        (tool(mask={"a": "!admin"}), "mask.a"),
        (tool(undo={"tool": "get", "args": {"id": "reslt.id"}}), "undo.args.id"),
        (tool(verify={"tool": "get", "found": "idempotency_key in result"}), "verify.found"),
        (tool(error_when="args.strict"), "it can see headers, result, status"),
        (tool() | {"agents": {"a": {"may_call": [{"tool": "it", "when": "task.vip"}]}}}, "vip"),
        (watcher(when="item.low"), "it can see result"),
        (watcher(each="result", key="item.id", when="result.low"), "it can see item"),
        (webhook(key="headers['x-shopify-event-id']"), "headers are not signed"),
        (webhook(FLOW | {"revised": "x.y"}, data={"a": "headers.a"}), "headers are not signed"),
    ],
)
def test_a_name_that_can_never_be_there_is_reported_with_those_that_are(written, words):
    [problem] = problems(written)
    assert words in problem


@pytest.mark.parametrize(
    "written",
    [
        limit("user.tenant.region + task.key + agent + user['id']"),
        limit("args.task.data + args['task'].data + 'task.data' + \"it's task.data\""),
        limit("args.jobs.map(task, task.data)[0]"),
        limit("task.key.startsWith('a') ? task.workflow : task[args.field] // not task.data"),
        limit("type(args.id) == string ? args.id : ''"),
        tool(defaults={"day": "dates.today", "year": "now.getFullYear()"}),
        watcher(each="result.rows", key="item.id", when="item.low"),
        webhook(key="body.id", when="headers.a == 'b'", data={"topic": "headers.a"}),
        webhook(signature="standard", key="headers['webhook-id']"),
    ],
)
def test_what_can_be_there_passes(written):
    assert problems(written) == []


def test_the_fields_that_are_checked_are_those_that_the_core_gives():
    assert condition_variables("a", {}, None, Mock(priority=0))["task"].keys() == TASK.keys()
    assert dates(datetime.now(UTC)).keys() == DATES.keys()
