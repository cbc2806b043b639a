"""From a message to a stored task or event."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Literal, NamedTuple

from pydantic import BaseModel, TypeAdapter, ValidationError

from reach_agents import Client, ReachError
from reach_contracts.config import Config
from reach_contracts.config.webhooks import Webhook
from reach_contracts.expressions import evaluate, evaluate_all
from reach_contracts.names import Key, new_id
from reach_contracts.payloads import Data
from reach_contracts.requests.operating import Publish, Submit
from reach_coordinator.api.webhooks.messages import Message, former_id
from reach_coordinator.api.webhooks.signatures import signed_headers

_KEY = TypeAdapter(Key)


class Receipt(BaseModel):
    status: Literal["created", "revised", "delivered", "held", "duplicate", "ignored"]
    task_id: str | None = None


class Challenge(BaseModel):
    challenge: str


class LiveHook(NamedTuple):
    table: Webhook
    name: str
    counted_as: str  # goes before a delivery's id
    revises: bool = False  # whether other data under a known key is news


def live_hook(name: str, config: Config) -> LiveHook:
    """Webhooks that do the same for one secret count together: each would take the other's copy."""
    hook = config.webhooks[name]
    alike = (each for each, other in config.webhooks.items() if other.purpose == hook.purpose)
    revises = bool(hook.workflow and config.workflows[hook.workflow].revised)
    return LiveHook(hook, name, min(alike) if hook.secret else name, revises)


def request_for(
    live: LiveHook, message: Message, headers: Mapping[str, str]
) -> Submit | Publish | None:
    """None if `when` does not hold. If it fails, that is an error: the sender will try again."""
    hook, id = live.table, f"{live.counted_as}:{message.id}"
    variables = {
        "body": message.body,
        "headers": headers,
        "delivery": message.id,
        "event": message.event,
    }
    if hook.when and not evaluate(hook.when, variables):
        return None
    if hook.scheme and hook.workflow:
        # A task is told from others by its key, and a revision by its data.
        signed = variables | {
            "headers": signed_headers(hook.scheme, headers),
            "event": {} if message.binary else message.event,
        }
        try:
            key = hook.key_for(signed)
        except ReachError as error:
            remedy = "a new task's key sees only what is signed"
            raise ReachError(error.code, f"{error.message}; {remedy}") from None
        data = _data(hook, signed if live.revises else variables)
    else:
        key, data = hook.key_for(variables), _data(hook, variables)
    delivery = former_id(hook, message, headers)
    former = f"{live.name}:{delivery}"
    if hook.workflow:
        is_same = delivery == message.id
        former_key = key if is_same else hook.key_for(variables | {"delivery": delivery})
        return Submit(
            id=new_id(),
            workflow=hook.workflow,
            data=data,
            key=key or id,
            former_key=_if_other(former_key or former, key or id),
            scope=hook.scope,
            priority=hook.priority,
        )
    # The type may come from a header that no signature covers, so it must not make a copy new.
    event_type = hook.event or message.event["type"]
    return Publish(
        id=id,
        former_id=_if_other(former, id),
        series="webhooks",
        type=event_type,
        data=data,
        key=key,
    )


def _if_other(former: str, present: str) -> str | None:
    """An unsigned header may hold anything, and what is no key was never stored."""
    with suppress(ValidationError):
        return _KEY.validate_python(former) if former != present else None
    return None


def _data(hook: Webhook, variables: Data) -> Data:
    if isinstance(hook.data, dict):
        return evaluate_all(hook.data, variables)
    data = evaluate(hook.data, variables) if hook.data else variables["body"]
    return data if isinstance(data, dict) else {"value": data}


async def store(reach: Client, request: Submit | Publish | None) -> Receipt:
    if request is None:
        return Receipt(status="ignored")
    if isinstance(request, Publish):
        published = await reach.send(request)
        return Receipt(status=published.status, task_id=published.task_id)
    try:
        task = await reach.send(request)
    except ReachError as error:
        if error.code != "conflict":
            raise
        # Senders render a redelivery afresh, and retry a refusal for days. The first body stands.
        known = await reach.tasks(workflow=request.workflow, key=request.key)
        real = (task.id for task in known if not task.test)
        return Receipt(status="duplicate", task_id=next(real, None))
    return Receipt(status=task.outcome, task_id=task.id)
