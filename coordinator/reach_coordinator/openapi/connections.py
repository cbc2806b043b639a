"""Servers and security schemes as connections, whose secrets are named by variables."""

import json
from collections import Counter
from collections.abc import Iterable
from urllib.parse import urljoin

from reach_contracts.config.http import PLACEHOLDER, check_url
from reach_contracts.payloads import Data
from reach_coordinator.openapi.arguments import OWN_TOKEN
from reach_coordinator.openapi.document import Document, Operation
from reach_coordinator.openapi.names import distinct
from reach_coordinator.openapi.variables import Variables

_HEADER = "Authorization"


class Connections:
    """One for each combination of server and credentials that the operations use."""

    def __init__(
        self,
        document: Document,
        name: str,
        server: str | None,
        operations: Iterable[Operation],
        earlier: Data,
    ) -> None:
        self._document = document
        self._variables = Variables(name, earlier)
        self._server = server
        components = document.resolve(document.root.get("components"))
        schemes = document.root.get("securityDefinitions") or components.get("securitySchemes")
        self._schemes = {k: document.resolve(v) for k, v in document.resolve(schemes).items()}
        self._schemes.setdefault(_HEADER, {"type": "apiKey", "in": "header", "name": _HEADER})
        # Ranked over the whole document, so that names do not depend on what is chosen from it.
        needs = Counter(map(self._connection, operations)).most_common()
        self._names = {
            need: distinct(name, need) if rank else name for rank, (need, _) in enumerate(needs)
        }
        self.used: Data = {}

    def use(self, operation: Operation) -> str:
        """The name of the operation's connection. The busiest has the import's own name."""
        need = self._connection(operation)
        self.used[self._names[need]] = json.loads(need)
        return self._names[need]

    def keys_of(self, operation: Operation) -> set[tuple[str, str]]:
        """The parameters that the connection fills, and that are therefore no arguments."""
        schemes = [self._schemes[name] for name in self._requirement(operation)]
        keys = {(s["in"], s["name"].lower()) for s in schemes if s.get("type") == "apiKey"}
        return keys | {OWN_TOKEN for each in schemes if each.get("type") == "oauth2"}

    def _connection(self, operation: Operation) -> str:
        base_url = self._base_url(operation)
        auth = [self._auth(*each, base_url) for each in self._requirement(operation).items()]
        return json.dumps({"base_url": base_url, "auth": auth})

    def _requirement(self, operation: Operation) -> Data:
        """The first alternative that can be met. If the API allows it, that is no credentials."""
        # Some documents have no security scheme, and ask for the header as a parameter.
        asked = any(
            each.get("required") is True
            and (each.get("in"), str(each["name"]).title()) == ("header", _HEADER)
            for each in operation.spec["parameters"]
        )
        alternatives = operation.spec["security"] or [{_HEADER: []} if asked else {}]
        if all(alternatives):
            for each in alternatives:
                if all(self._auth(scheme, [], None) for scheme in each):
                    return dict(each)
            schemes = ", ".join(alternatives[0])
            self._document.warn(f"cannot log in by {schemes}; give the connection an auth yourself")
        return {}

    def _auth(self, name: str, scopes: list[str], base_url: str | None) -> Data | None:
        def secret(*suffix: str, token_url: str | None = None) -> Data:
            return {"env": self._variables.name([name, *suffix], base_url, token_url)}

        scheme = self._schemes.get(name, {})
        kind = str(scheme.get("scheme") if scheme.get("type") == "http" else scheme.get("type"))
        flow = (scheme.get("flows") or {}).get("clientCredentials") or {}
        if scheme.get("flow") == "application":
            flow = scheme
        token_url = urljoin(base_url or "", flow["tokenUrl"]) if flow.get("tokenUrl") else ""
        match kind.lower():
            case "apikey":
                return {
                    "kind": "api_key",
                    "to": scheme["in"],
                    "name": scheme["name"],
                    "key": secret(),
                }
            case "basic":
                return {"kind": "basic", "username": secret("user"), "password": secret("password")}
            case "oauth2" if _is_url(token_url):
                return {
                    "kind": "oauth2",
                    "token_url": token_url,
                    "client_id": secret("client_id", token_url=token_url),
                    "client_secret": secret("client_secret", token_url=token_url),
                    "scopes": sorted(scopes or []),
                }
            case "bearer" | "oauth2" | "openidconnect":
                return {"kind": "bearer", "token": secret("token")}
        return None

    def _base_url(self, operation: Operation) -> str | None:
        if self._server:
            return self._server
        root = self._document.root
        if self._document.is_swagger:
            schemes = operation.spec["schemes"] or ["https"]
            scheme = "https" if "https" in schemes else "http"
            urls = [f"{scheme}://{root.get('host') or ''}{root.get('basePath') or ''}"]
        else:
            urls = list(map(_with_defaults, operation.spec["servers"] or root.get("servers") or []))
        if not (url := next(filter(_is_url, urls), None)):
            self._document.warn("the document names no server; import it again with --server URL")
        return url


def _with_defaults(server: Data) -> str:
    variables = server.get("variables") or {}
    url = PLACEHOLDER.sub(
        lambda name: str(variables.get(name[1], {}).get("default", name[0])), server.get("url", "")
    )
    return f"https:{url}" if url.startswith("//") else url


def _is_url(text: str) -> bool:
    try:
        return "{" not in check_url(text)
    except ValueError:
        return False
