"""A browser's login: its token, in two halves that each tell nothing alone.

A browser sends a cookie to every port of a host, so the cookie is only random bytes. The token
masked with them stays in storage that is private to the console's origin, and the console's script
sends it in a header. No other site can set that header, and no server keeps anything.
"""

import secrets

from fastapi import Request, Response

from reach_contracts.payloads import fingerprint

HEADER = "reach-login"


def start(request: Request, response: Response, token: str) -> str:
    """Sets the cookie, and returns the script's half."""
    origin, mask = request.headers.get("origin", ""), secrets.token_bytes(len(token))
    secure = request.url.scheme == "https" or origin.startswith("https:")
    name = f"reach_login_{fingerprint(origin)[:8]}"  # each stack on a host has its own
    response.set_cookie(name, mask.hex(), httponly=True, samesite="strict", secure=secure)
    return f"{name}.{_masked(token.encode(), mask).hex()}"


def token_in(request: Request) -> str | None:
    name, half = _scripts_half(request)
    try:
        mask = bytes.fromhex(request.cookies.get(name, ""))
        return _masked(bytes.fromhex(half), mask).decode("ascii")
    except ValueError:
        return None


def end(request: Request, response: Response) -> None:
    name, _ = _scripts_half(request)
    if name.isascii() and name.isidentifier():
        response.delete_cookie(name)


def _scripts_half(request: Request) -> tuple[str, str]:
    name, _, half = request.headers.get(HEADER, "").partition(".")
    return name, half


def _masked(text: bytes, mask: bytes) -> bytes:
    return bytes(a ^ b for a, b in zip(text, mask, strict=True))
