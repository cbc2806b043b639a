"""Checks that a delivery comes from the holder of a secret."""

import hmac
import re
from base64 import b64decode, b64encode
from collections.abc import Mapping

from reach_contracts.config.signatures import PLACEHOLDER, Signature
from reach_contracts.errors import ReachError

WINDOW_SECONDS = 300


def check(
    scheme: Signature, secret: str, headers: Mapping[str, str], body: bytes, now: float
) -> None:
    """While a sender rotates its secret, it signs with several."""
    offered, sent = first_of(scheme.header, headers), first_of(scheme.timestamp_header, headers)
    if scheme.timestamp_prefix:
        sent = next(iter(_after(scheme.timestamp_prefix, offered)), "")
    id = first_of(scheme.id_header, headers)
    parts = {"id": id.encode("latin-1"), "timestamp": sent.encode("latin-1"), "body": body}
    pieces = enumerate(PLACEHOLDER.split(scheme.signs))
    message = b"".join(parts[piece] if n % 2 else piece.encode() for n, piece in pieces)
    digest = hmac.digest(_key(scheme, secret), message, scheme.algorithm)
    if scheme.encoding == "hex":
        right, signatures = digest.hex().encode(), _after(scheme.prefix.lower(), offered.lower())
    else:
        right, signatures = b64encode(digest), _after(scheme.prefix, offered)
    if not any(hmac.compare_digest(right, each.encode("latin-1")) for each in signatures):
        raise unsigned()
    timely = sent.isdecimal() and abs(now - float(sent)) <= WINDOW_SECONDS
    if "{timestamp}" in scheme.signs and not timely:
        raise ReachError(
            "unauthorized", f"the signed timestamp must be within {WINDOW_SECONDS} s of now"
        )


def signed_headers(scheme: Signature, headers: Mapping[str, str]) -> dict[str, str]:
    """The checked value under each of its names, since anyone could add the other names."""
    groups = (scheme.id_header, scheme.timestamp_header)
    return {name: first_of(names, headers) for names in groups for name in names}


def first_of(names: list[str], headers: Mapping[str, str]) -> str:
    return next((headers[name] for name in names if name in headers), "")


def unsigned() -> ReachError:
    return ReachError(
        "unauthorized", "the signature is missing or wrong, or no such webhook is live"
    )


def _after(prefix: str, header: str) -> list[str]:
    return re.findall(rf"(?:^|[\s,;]){re.escape(prefix)}([^\s,;]+)", header)


def _key(scheme: Signature, secret: str) -> bytes:
    if scheme.secret_encoding == "base64":
        key = b64decode(secret.removeprefix("whsec_") + "==")
    else:
        key = secret.encode()
    if not key:
        raise ValueError("the secret is empty")
    return key
