"""Connections from a PostgreSQL URL as a host or a framework hands it out.

asyncpg knows some of libpq's parameters, and sends any other to the server as a setting. So each
of the others is translated, dropped or refused here. A demand for security is never dropped.
"""

import os
import re
import ssl
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from reach_runtime.redaction import guard

if TYPE_CHECKING:
    import asyncpg

_SCHEME = re.compile(r"(jdbc:)?postgres(ql)?(\+\w+)?://")
# Hints and tuning for another driver's sockets and pools.
_DROPPED = re.compile(
    r"keepalives(_idle|_interval|_count)?|tcp_user_timeout|client_encoding|load_balance_hosts"
    r"|fallback_application_name|max_protocol_version|gssdelegation|sslcompression|sslsni"
    r"|sslkeylogfile|connection_limit|(pool|socket)_timeout|max_(idle_)?connection_lifetime"
    r"|(prepared_)?statement_cache_size|async_fallback|uselibpqcompat|supa|workaround"
)
# What asyncpg cannot do, with the values that ask for nothing.
_UNSUPPORTED = {
    "gssencmode": ("disable", "prefer"),
    "sslcertmode": ("allow",),
    "min_protocol_version": ("3.0",),
    "replication": ("0", "false", "off", "no"),
    **dict.fromkeys(("require_auth", "requirepeer", "sslcrldir", "sslidentity"), ()),
    **dict.fromkeys(("scram_client_key", "scram_server_key", "oauth_issuer", "oauth_scope"), ()),
    **dict.fromkeys(("oauth_client_id", "oauth_client_secret"), ()),
}
_FROM_ENVIRONMENT = {
    "channel_binding": "PGCHANNELBINDING",
    "gssencmode": "PGGSSENCMODE",
    "require_auth": "PGREQUIREAUTH",
    "requirepeer": "PGREQUIREPEER",
    "sslcertmode": "PGSSLCERTMODE",
    "sslcrldir": "PGSSLCRLDIR",
    "sslmode": "PGSSLMODE",
    "sslrootcert": "PGSSLROOTCERT",
}
_MODES = ("disable", "allow", "prefer", "require", "verify-ca", "verify-full")  # weakest first
_AS_NAMED = {mode: mode for mode in _MODES}
# The least `sslmode` that each value of a parameter asks for.
_DEMANDS: dict[str, dict[str, str | None]] = {
    "sslmode": {**_AS_NAMED, "no-verify": "require"},
    "ssl": {**_AS_NAMED, "true": "require", "1": "require", "false": "disable", "0": "disable"},
    "requiressl": {"1": "require", "0": None},
    "sslaccept": {"strict": "verify-full", "accept_invalid_certs": None},
    # asyncpg cannot bind a channel. A checked certificate keeps out the same man in the middle.
    "channel_binding": {"require": "verify-full", "prefer": None, "disable": None},
}
_TRANSACTION_POOLER = re.compile(r"-pooler\.[\w.-]+\.neon\.tech|\.supabase\.com?:6543")


async def connect_postgres(
    dsn: str | None = None, *, session: bool = True, **options: Any
) -> "asyncpg.Connection[asyncpg.Record]":
    """`asyncpg.connect` for a URL as its host gives it. Pass it to a pool as `connect=`.

    `session=False` says that nothing outlives a transaction, so that any pooler will do.
    """
    import asyncpg  # a process that is only an agent has none

    try:
        arguments = options | connection_arguments(dsn or "", session=session)
    except ValueError as error:
        raise asyncpg.ClientConfigurationError(str(error)) from None
    try:
        connection: asyncpg.Connection[asyncpg.Record] = await asyncpg.connect(**arguments)
    except ssl.SSLCertVerificationError as error:
        error.strerror = f"{error.strerror}; name the server's authority with sslrootcert=FILE"
        if "channel_binding=require" in str(dsn):
            error.strerror += ", since channel_binding=require is met by checking the certificate"
        raise
    except asyncpg.UndefinedObjectError as error:
        # The server's words depend on its language, but the name stands in them.
        words = re.findall(r"[\w.-]+", str(error))
        if not (
            unknown := [n for n, _ in parse_qsl(urlsplit(arguments["dsn"]).query) if n in words]
        ):
            raise
        raise asyncpg.ClientConfigurationError(
            f"{unknown[0]!r} in the database URL is neither a connection parameter nor a setting "
            f"that the server takes ({error}); correct or remove it"
        ) from None
    return connection


def connection_arguments(url: str, *, session: bool) -> dict[str, Any]:
    """For `asyncpg.connect`. No error quotes the URL, which holds a password."""
    if not (scheme := _SCHEME.match(url := url.strip())):
        raise ValueError("give a URL such as postgresql://user:password@host/database")
    parts = urlsplit(f"postgresql://{url[scheme.end() :]}")
    login, at, hosts = parts.netloc.rpartition("@")
    # Else part of such a password would be taken for the port, and quoted in an error.
    if not at and "@" in url and not re.search(r"[?&](user|password)=[^&]*@", url):
        raise ValueError("percent-encode the / ? or # in the password of the database URL")
    given = {name: os.environ.get(variable, "") for name, variable in _FROM_ENVIRONMENT.items()}
    given |= parse_qsl(parts.query)
    given = {name: value for name, value in given.items() if value and not _DROPPED.fullmatch(name)}
    guard(given.get("password") or unquote(login.partition(":")[2]))
    _refuse_the_unsupported(given)
    _settle_tls(given)
    hosts = _settle_hosts(given, hosts)

    # As in libpq, a parameter overrules the URL's own part.
    names = {"user": "user", "password": "password", "dbname": "database"}
    arguments: dict[str, Any] = {names[name]: given.pop(name) for name in names if name in given}
    if "servicefile" in given:
        arguments["servicefile"] = given.pop("servicefile")
    if not re.fullmatch(r"-?\d+", seconds := given.pop("connect_timeout", "0")):
        raise ValueError("connect_timeout must be a whole number of seconds")
    if int(seconds) > 0:
        arguments["timeout"] = int(seconds)
    if (schema := given.pop("schema", "public")) != "public":
        given["search_path"] = '"{}"'.format(schema.replace('"', '""'))
    if "currentSchema" in given:
        given["search_path"] = given.pop("currentSchema")
    if given.pop("pgbouncer", "") == "true" or _TRANSACTION_POOLER.search(hosts):
        if session:
            raise ValueError(
                "this URL is a transaction pooler's, which keeps no session; use the host's direct "
                "or session URL: with no pgbouncer=true, no -pooler in its name, not port 6543"
            )
        arguments["statement_cache_size"] = 0
    netloc = login.replace("@", "%40") + at + hosts
    return arguments | {"dsn": f"postgresql://{netloc}{parts.path}?{urlencode(given)}"}


def user_of(url: str) -> str:
    parts = urlsplit(url.strip().removeprefix("jdbc:"))
    return dict(parse_qsl(parts.query)).get("user") or unquote(parts.username or "")


def address_of(url: str) -> str:
    """The host and the database, with no login."""
    found = re.fullmatch(r"[\w:+]+://(?:.*@)?([^?#@]*).*", url.partition("password=")[0].strip())
    return found[1] if found else "the given URL"


def _refuse_the_unsupported(given: dict[str, str]) -> None:
    for name, harmless in _UNSUPPORTED.items():
        if (value := given.pop(name, None)) and value not in harmless:
            raise ValueError(
                f"our PostgreSQL driver cannot honour this {name}; remove it, "
                "and use sslmode=verify-full to be sure of the server"
            )


def _settle_tls(given: dict[str, str]) -> None:
    """Leave one `sslmode`, the strictest that any parameter asks for."""
    asked = ["verify-full"] if given.get("sslrootcert") == "system" else []
    for name, modes in _DEMANDS.items():
        if (value := given.pop(name, None)) is None:
            continue
        if value not in modes:
            raise ValueError(f"{name} must be one of {', '.join(modes)}")
        if mode := modes[value]:
            asked.append(mode)
    if not asked:
        return
    given["sslmode"] = strictest = max(asked, key=_MODES.index)
    if "disable" in asked and strictest != "disable":
        raise ValueError("the URL both turns TLS off and demands it; remove one of the two")
    own_roots = os.access(os.path.expanduser("~/.postgresql/root.crt"), os.R_OK)  # noqa: PTH111
    roots = given.get("sslrootcert", None if own_roots else "system")
    if strictest == "verify-full" and roots == "system":
        if not (file := ssl.get_default_verify_paths().cafile):
            raise ValueError("this system has no file of trusted roots; give sslrootcert=FILE")
        given["sslrootcert"] = file


def _settle_hosts(given: dict[str, str], hosts: str) -> str:
    """What is left of the URL's own hosts, once the parameters have overruled them."""
    if "hostaddr" in given:
        if given.get("sslmode") == "verify-full":
            raise ValueError("a certificate's name cannot be checked with hostaddr; remove that")
        given["host"] = given.pop("hostaddr")
    if "host" not in given:
        return re.sub(r":\d+(?=,|$)", "", hosts) if "port" in given else hosts
    if ports := re.findall(r":(\d+)(?=,|$)", hosts):
        given.setdefault("port", ",".join(ports))
    return ""
