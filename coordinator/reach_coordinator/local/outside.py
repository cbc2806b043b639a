"""Servers that the user runs, named by the three REACH_*_URL variables."""

import asyncio

import asyncpg

from reach_agents.project import given_url
from reach_bus.link import Link
from reach_bus.management import Management
from reach_bus.topology import Broker
from reach_contracts.errors import ReachError
from reach_coordinator.local.access import Access
from reach_coordinator.local.environment import SERVER_SETTINGS, user_environment
from reach_runtime.postgres import address_of, connect_postgres
from reach_runtime.state_folder import StateFolder

_ANSWER_SECONDS = 5


def outside_servers(state: StateFolder) -> dict[str, str]:
    """The three settings, or none if the project is to run its own servers."""
    user = user_environment(state.project)
    given = {name: url for name in SERVER_SETTINGS if (url := given_url(name, user))}
    if own := Access.read(state):
        # Left in the shell by `eval $(reach env)`.
        passwords = (own.database_password, own.broker_password)
        given = {name: url for name, url in given.items() if not any(p in url for p in passwords)}
    if given and (missing := [name for name in SERVER_SETTINGS if name not in given]):
        raise ReachError(
            "missing_setting",
            f"to use your own servers, set {' and '.join(missing)} as well; "
            f"to run local ones, unset {' and '.join(given)}",
        )
    return given


async def check_reachable(settings: dict[str, str]) -> None:
    """Refuse at once what a core would wait for without end."""
    database, amqp, management = (settings[name] for name in SERVER_SETTINGS)
    broker = Broker(amqp)
    problems = await asyncio.gather(
        _database_problem(database), _broker_problem(broker), _api_problem(management, broker)
    )
    if any(problems):
        remedy = "To run local servers instead, unset " + ", ".join(SERVER_SETTINGS)
        raise ReachError("unavailable", "\n".join([*filter(None, problems), remedy]))


async def _database_problem(url: str) -> str | None:
    try:
        await (await connect_postgres(url, timeout=_ANSWER_SECONDS)).close()
    except (
        OSError,
        ValueError,
        OverflowError,
        asyncpg.PostgresError,
        asyncpg.InterfaceError,
    ) as error:
        address = address_of(url)
        problem = str(error) or type(error).__name__
        return (
            f"cannot use PostgreSQL at {address} ({problem}); start it, or check REACH_DATABASE_URL"
        )
    return None


async def _broker_problem(broker: Broker) -> str | None:
    link = Link(broker, lambda _: asyncio.sleep(0), quiet=True)
    try:
        while not (link.channel or link.trouble):
            await asyncio.sleep(0.02)
    finally:
        await link.close()
    # Logged in, but with the vhost refused: a core makes it if it is missing.
    if link.trouble is None or link.vhost_refused:
        return None
    return (
        f"cannot use RabbitMQ at {broker.address} ({link.trouble}); "
        "start it, or check REACH_AMQP_URL"
    )


async def _api_problem(management_url: str, broker: Broker) -> str | None:
    try:
        async with Management(broker, management_url) as api:
            if not (await api.send("GET", "users")).is_success:
                return "cannot use REACH_MANAGEMENT_URL: it is not RabbitMQ's management API"
            grants = await api.send("GET", f"vhosts/{api.vhost}/permissions")
        if grants.is_success and broker.username not in {each["user"] for each in grants.json()}:
            return f"RabbitMQ user {broker.username!r} needs permissions on vhost {broker.vhost!r}"
    except (ReachError, ValueError) as error:
        return f"cannot use RabbitMQ's management API ({error})"
    return None
