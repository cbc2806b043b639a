"""What a POST holds: one JSON body, or CloudEvents in structured, binary or batch form."""

import hashlib
import re
from base64 import b64decode
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple
from urllib.parse import parse_qsl, unquote

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter
from starlette.exceptions import HTTPException

from reach_contracts.config.signatures import Signature
from reach_contracts.config.webhooks import Webhook
from reach_contracts.payloads import Data, fingerprint
from reach_coordinator.api.bodies import read_json
from reach_coordinator.api.webhooks.signatures import first_of

BATCH = "application/cloudevents-batch+json"
MAX_BATCH = 1000
_FORM = re.compile(rb"[\w.%-]+=")  # no JSON starts so


class Message(NamedTuple):
    id: str  # the same in a redelivery; under a signature, made only of what is signed
    body: Any
    event: Data  # a CloudEvent's attributes
    binary: bool = False  # whether those came in headers


class _CloudEvent(BaseModel):
    model_config = ConfigDict(extra="allow")

    specversion: Literal["1.0"]
    id: str = Field(min_length=1)
    source: str = Field(min_length=1)
    type: str = Field(min_length=1)
    subject: str | None = None
    datacontenttype: str | None = None
    data: Any = None
    data_base64: str | None = None


_EVENTS = TypeAdapter(list[_CloudEvent])


def is_ping(hook: Webhook, body: bytes) -> bool:
    """WooCommerce tries a new webhook's address with this, unsigned, and wants a 200."""
    return hook.signature == "woocommerce" and bool(re.fullmatch(rb"webhook_id=\d{1,20}", body))


def greeting(hook: Webhook, body: bytes) -> Data | None:
    """GitHub and Slack try a new address with a signed body that tells of no event."""
    if hook.signature not in ("github", "slack") or not isinstance(content := _read(body), dict):
        return None
    greets = content.get("type") == "url_verification" or {"zen", "hook_id"} <= content.keys()
    return content if greets else None


def plain_message(scheme: Signature | None, headers: Mapping[str, str], body: bytes) -> Message:
    content = _read(body) if scheme else read_json(body)
    if scheme and scheme.id_field and isinstance(content, dict):
        id = content.get(scheme.id_field)
        if id and type(id) in (str, int):
            return Message(str(id), content, {})
    return Message(_delivery_id(scheme, headers, body), content, {})


def cloudevents(
    scheme: Signature | None, media_type: str, headers: Mapping[str, str], body: bytes
) -> list[Message]:
    if media_type == BATCH:
        if isinstance(batch := read_json(body), list) and len(batch) > MAX_BATCH:
            raise HTTPException(413, f"a batch holds at most {MAX_BATCH} events")
        return [_message(event) for event in _EVENTS.validate_python(batch)]
    if media_type.startswith("application/cloudevents") or "ce-specversion" not in headers:
        return [_message(_CloudEvent.model_validate(read_json(body)))]
    # No signature covers these headers, so anyone could add them to a signed structured event.
    if scheme and b'"specversion"' in body:
        raise HTTPException(415, "the signed body holds a CloudEvent; send it in structured form")
    attributes = {name[3:]: unquote(headers[name]) for name in headers if name[:3] == "ce-"}
    message = _message(_CloudEvent.model_validate(attributes | {"data": _data(body, media_type)}))
    id = _delivery_id(scheme, headers, body) if scheme else message.id
    return [message._replace(id=id, binary=True)]


def _read(body: bytes) -> Any:
    """JSON, a form's fields, or the JSON that GitHub and Slack wrap in a form's `payload`."""
    if not _FORM.match(body):  # no signature covers the media type
        return read_json(body)
    fields = dict(parse_qsl(body.decode(errors="replace"), keep_blank_values=True))
    return read_json(fields["payload"].encode()) if fields.keys() == {"payload"} else fields


def _delivery_id(scheme: Signature | None, headers: Mapping[str, str], body: bytes) -> str:
    """Shopify, WooCommerce and GitHub send ids too, but sign only the body."""
    names = scheme.id_header if scheme else ["idempotency-key"]
    return first_of(names, headers) or hashlib.sha256(body).hexdigest()


def former_id(hook: Webhook, message: Message, headers: Mapping[str, str]) -> str:
    """The id that release 0.1 stored a delivery under, which trusted headers that are unsigned."""
    if hook.signature != "shopify":
        return message.id
    if message.event:
        return fingerprint(message.event["source"], message.event["id"])
    if action := headers.get("x-shopify-event-id"):
        return f"{headers.get('x-shopify-topic', '')}:{action}"
    return headers.get("x-shopify-webhook-id") or message.id


def _message(event: _CloudEvent) -> Message:
    data = event.data
    if event.data_base64:
        try:
            data = _data(b64decode(event.data_base64), event.datacontenttype or "")
        except ValueError:
            raise HTTPException(400, "data_base64 is not base64") from None
    attributes = event.model_dump(exclude={"data", "data_base64"}, exclude_none=True)
    return Message(fingerprint(event.source, event.id), {} if data is None else data, attributes)


def _data(content: bytes, media_type: str) -> Any:
    if not media_type.startswith("text/"):
        return read_json(content) if content else None
    try:
        return content.decode()
    except UnicodeDecodeError:
        raise HTTPException(400, "the event's text is not UTF-8") from None
