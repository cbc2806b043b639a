"""Where a core finds its services."""

import os
from typing import NamedTuple

from reach_contracts.errors import ReachError


class Settings(NamedTuple):
    database_url: str
    amqp_url: str
    management_url: str | None


def read_settings() -> Settings:
    needed = ("REACH_DATABASE_URL", "REACH_AMQP_URL")
    if missing := " and ".join(name for name in needed if not os.environ.get(name)):
        raise ReachError(
            "missing_setting", f"a core needs {missing}; `reach env` prints the local stack's"
        )
    database_url, amqp_url = (os.environ[name] for name in needed)
    return Settings(database_url, amqp_url, os.environ.get("REACH_MANAGEMENT_URL") or None)
