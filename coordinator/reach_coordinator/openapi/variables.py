"""The environment variables that an import reads, and where their values may go.

A document chooses its title, its schemes' names and its servers. So a variable's name ends in a
digest of the servers that get its value: one that is set was set for those servers.
"""

import re
from collections.abc import Iterator
from urllib.parse import urlsplit

from reach_contracts.payloads import Data, fingerprint

_DIGEST_LENGTH = 16  # too long for a document to find another server with the same one


def origin_of(url: str | None) -> str:
    parts = urlsplit(url or "")
    return f"{parts.scheme}://{parts.netloc}".lower()


class Variables:
    def __init__(self, import_name: str, earlier_connections: Data) -> None:
        self._import_name = import_name
        self._earlier = {
            (variable, origin_of(connection["base_url"]), origin_of(auth.get("token_url")))
            for connection in earlier_connections.values()
            for auth in connection["auth"]
            for variable in variables_of(auth)
        }

    def name(self, words: list[str], base_url: str | None, token_url: str | None) -> str:
        name = re.sub(r"[^A-Z0-9]+", "_", "_".join([self._import_name, *words]).upper())
        name = name if name[0].isalpha() else f"API_{name.lstrip('_')}"
        receivers = origin_of(base_url), origin_of(token_url)
        if (name, *receivers) in self._earlier:  # the project already sends this one there
            return name
        return f"{name}_{fingerprint(self._import_name, *receivers)[:_DIGEST_LENGTH].upper()}"


def variables_of(auth: Data) -> Iterator[str]:
    return (value["env"] for value in auth.values() if isinstance(value, dict) and "env" in value)


def redirected_secrets(own: Data, earlier: Data, imported: Data) -> Iterator[tuple[str, str]]:
    """Each table of reach.toml whose secret would go to a server new to it, and that server."""
    for section in ("connections", "tools"):
        for name, table in own.get(section, {}).items():
            if name in imported[section] and _holds_secret(table):
                now = _server(own, imported, section, name)
                if now and origin_of(now) != origin_of(_server(own, earlier, section, name)):
                    yield f"{section}.{name}", now


def _holds_secret(table: Data) -> bool:
    headers = table.get("headers", {}).values()
    return bool(table.get("auth")) or any(isinstance(each, dict) for each in headers)


def _server(own: Data, imported: Data, section: str, name: str) -> str | None:
    """None unless it is the import that chooses it."""
    ours, theirs = own.get(section, {}).get(name, {}), imported.get(section, {}).get(name, {})
    if section == "connections":
        return None if "base_url" in ours else theirs.get("base_url")
    if "kind" in ours:
        return None
    return _server(own, imported, "connections", (theirs | ours).get("connection", ""))
