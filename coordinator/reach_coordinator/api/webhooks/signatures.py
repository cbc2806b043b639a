"""Checks that a delivery comes from the holder of a secret."""

import hmac
from base64 import b64decode, b64encode
from collections.abc import Iterable, Mapping

from reach_contracts.errors import ReachError

WINDOW_SECONDS = 300
# Senders that sign the body alone, and the header that each puts the signature in.
BODY_SIGNERS = {"shopify": "x-shopify-hmac-sha256", "woocommerce": "x-wc-webhook-signature"}


def check_body(sender: str, secret: str, headers: Mapping[str, str], body: bytes) -> None:
    _check(secret.encode(), body, [headers.get(BODY_SIGNERS[sender], "")])


def check_standard(secret: str, headers: Mapping[str, str], body: bytes, now: float) -> None:
    """Standard Webhooks. While a sender rotates its secret, it signs with several."""
    id, sent = headers.get("webhook-id", ""), headers.get("webhook-timestamp", "")
    offered = headers.get("webhook-signature", "").split()
    signatures = [each.removeprefix("v1,") for each in offered if each.startswith("v1,")]
    key = b64decode(secret.removeprefix("whsec_") + "==")
    _check(key, f"{id}.{sent}.".encode("latin-1") + body, signatures)
    if not (sent.isdecimal() and abs(now - float(sent)) <= WINDOW_SECONDS):
        raise ReachError(
            "unauthorized", f"webhook-timestamp must be within {WINDOW_SECONDS} s of now"
        )


def unsigned() -> ReachError:
    return ReachError(
        "unauthorized", "the signature is missing or wrong, or no such webhook is live"
    )


def _check(key: bytes, message: bytes, signatures: Iterable[str]) -> None:
    if not key:
        raise ValueError("the secret is empty")
    right = b64encode(hmac.digest(key, message, "sha256"))
    if not any(hmac.compare_digest(right, each.encode("latin-1")) for each in signatures):
        raise unsigned()
