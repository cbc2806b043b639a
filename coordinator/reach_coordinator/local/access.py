"""The ports and passwords of a project's own servers, kept from one run to the next."""

import random
import secrets
import socket
from collections.abc import Sequence
from typing import Self

from pydantic import BaseModel, Field, ValidationError

from reach_contracts.errors import ReachError
from reach_runtime.state_folder import StateFolder, write_private

HOST = "127.0.0.1"
USER = VHOST = "reach"
# Below the range of outgoing connections, one of which could take a port during a restart.
_PORTS = range(20_000, 32_000)
_LISTENERS = ("postgres", "amqp", "management", "distribution", "epmd", "http")


class Access(BaseModel):
    database_password: str = Field(default_factory=lambda: secrets.token_hex(16), repr=False)
    broker_password: str = Field(default_factory=lambda: secrets.token_hex(16), repr=False)
    ports: dict[str, int] = {}

    @classmethod
    def read(cls, state: StateFolder) -> Self | None:
        try:
            return cls.model_validate_json(state.services_file.read_bytes())
        except FileNotFoundError:
            return None
        except ValidationError:
            raise ReachError(
                "invalid_state",
                f"{state.services_file} is damaged; restore it, or delete {state.path} to start "
                "again with no tasks",
            ) from None

    @classmethod
    def of(cls, state: StateFolder) -> Self:
        """The stored ones, with a new port for each that is now taken."""
        access = cls.read(state) or cls()
        access.move(state, access.without_a_free_port(_LISTENERS))
        return access

    def without_a_free_port(self, listeners: Sequence[str]) -> list[str]:
        return [
            each for each in listeners if not (each in self.ports and _is_free(self.ports[each]))
        ]

    def move(self, state: StateFolder, listeners: Sequence[str]) -> None:
        """Give each a new port, and store them."""
        if listeners:
            candidates = random.SystemRandom().sample(_PORTS, 200)
            spare = (p for p in candidates if p not in self.ports.values() and _is_free(p))
            for listener in listeners:
                self.ports[listener] = next(spare)
            write_private(state.services_file, self.model_dump_json())

    @property
    def database_url(self) -> str:
        login = f"{USER}:{self.database_password}"
        return f"postgresql://{login}@{HOST}:{self.ports['postgres']}/postgres"

    @property
    def http_url(self) -> str:
        return f"http://{HOST}:{self.ports['http']}"

    @property
    def amqp_url(self) -> str:
        return f"amqp://{USER}:{self.broker_password}@{HOST}:{self.ports['amqp']}/{VHOST}"

    @property
    def management_url(self) -> str:
        return f"http://{USER}:{self.broker_password}@{HOST}:{self.ports['management']}"


def _is_free(port: int) -> bool:
    try:
        socket.create_server((HOST, port)).close()
    except OSError:
        return False
    return True
