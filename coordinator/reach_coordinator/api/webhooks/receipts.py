"""From a message to a stored task or event."""

from collections.abc import Mapping
from typing import Literal

from pydantic import BaseModel

from reach_agents import Client, ReachError
from reach_contracts.config.webhooks import Webhook
from reach_contracts.expressions import evaluate, evaluate_all
from reach_contracts.names import new_id
from reach_contracts.requests.operating import Publish, Submit
from reach_coordinator.api.webhooks.messages import Message


class Receipt(BaseModel):
    status: Literal["created", "revised", "delivered", "held", "duplicate", "ignored"]
    task_id: str | None = None


def request_for(
    name: str, hook: Webhook, message: Message, headers: Mapping[str, str]
) -> Submit | Publish | None:
    """None if `when` does not hold. If it fails, that is an error: the sender will try again."""
    variables = {
        "body": message.body,
        "headers": headers,
        "delivery": message.id,
        "event": message.event,
    }
    if hook.when and not evaluate(hook.when, variables):
        return None
    data = message.body
    if isinstance(hook.data, dict):
        data = evaluate_all(hook.data, variables)
    elif hook.data:
        data = evaluate(hook.data, variables)
    data = data if isinstance(data, dict) else {"value": data}
    key, id = hook.key_for(variables), f"{name}:{message.id}"
    if hook.workflow:
        return Submit(
            id=new_id(),
            workflow=hook.workflow,
            data=data,
            key=key or id,
            scope=hook.scope,
            priority=hook.priority,
        )
    return Publish(id=id, type=hook.event or message.event["type"], data=data, key=key)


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
