"""How a webhook's sender signs: an HMAC, described by a few settings."""

import re
from typing import Annotated, Literal, Self

from pydantic import Field, StringConstraints, model_validator

from reach_contracts.config.section import ONE_OR_MANY, Section

PLACEHOLDER = re.compile(r"\{(\w*)\}")
# Of several names, the first that a delivery has counts.
_Headers = Annotated[list[Annotated[str, StringConstraints(to_lower=True)]], ONE_OR_MANY]


class Signature(Section):
    header: _Headers = Field(min_length=1)
    prefix: str = ""  # goes before each signature in that header
    signs: str = "{body}"
    algorithm: Literal["sha256", "sha512", "sha1"] = "sha256"
    encoding: Literal["hex", "base64"] = "hex"
    secret_encoding: Literal["text", "base64"] = "text"
    timestamp_header: _Headers = []
    timestamp_prefix: str | None = None  # if the time is in the signature's own header
    id_header: _Headers = []
    id_field: str | None = None  # of the body

    @model_validator(mode="after")
    def _sign_all_that_is_believed(self) -> Self:
        needed = {"body"}
        if self.timestamp_header or self.timestamp_prefix:
            needed.add("timestamp")
        if self.id_header:
            needed.add("id")
        if set(PLACEHOLDER.findall(self.signs)) != needed:
            raise ValueError(
                "signs must hold {body}; {timestamp} if and only if there is a timestamp_header "
                "or timestamp_prefix; and {id} if and only if there is an id_header"
            )
        return self


Sender = Literal["shopify", "woocommerce", "standard", "stripe", "github", "slack"]
SENDERS: dict[str, dict[str, object]] = {
    "shopify": {"header": "x-shopify-hmac-sha256", "encoding": "base64"},
    "woocommerce": {"header": "x-wc-webhook-signature", "encoding": "base64"},
    "standard": {
        "header": ["webhook-signature", "svix-signature"],
        "prefix": "v1,",
        "signs": "{id}.{timestamp}.{body}",
        "encoding": "base64",
        "secret_encoding": "base64",
        "timestamp_header": ["webhook-timestamp", "svix-timestamp"],
        "id_header": ["webhook-id", "svix-id"],
    },
    "stripe": {
        "header": "stripe-signature",
        "prefix": "v1=",
        "signs": "{timestamp}.{body}",
        "timestamp_prefix": "t=",
        "id_field": "id",
    },
    "github": {"header": "x-hub-signature-256", "prefix": "sha256="},
    "slack": {
        "header": "x-slack-signature",
        "prefix": "v0=",
        "signs": "v0:{timestamp}:{body}",
        "timestamp_header": "x-slack-request-timestamp",
        "id_field": "event_id",
    },
}
