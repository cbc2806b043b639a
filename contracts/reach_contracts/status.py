"""The state of a running installation."""

import hashlib
from datetime import datetime
from typing import Literal
from urllib.parse import quote, urlsplit

from pydantic import BaseModel, Field

from reach_contracts.names import Key

Role = Literal["agent", "viewer", "operator", "admin", "core"]

# A server may go on the core's word about a token for this long, so a revocation waits it out.
TOKEN_TRUST_SECONDS = 0.1


class Identity(BaseModel, frozen=True):
    name: str
    role: Role


class Login(BaseModel):
    """An agent's or operator's own broker user."""

    username: str
    password: str = Field(repr=False)

    def url(self, broker_url: str) -> str:
        """`broker_url`, logged in as this user."""
        parts = urlsplit(broker_url)
        host = parts.netloc.rpartition("@")[2]
        login = f"{quote(self.username, safe='')}:{quote(self.password, safe='')}"
        return parts._replace(netloc=f"{login}@{host}").geturl()


class Token(BaseModel):
    name: str
    role: Role
    agent: str | None
    created_at: datetime


def token_hash(token: str) -> str:
    """Tokens are long and random, so a fast hash is enough."""
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


class Process(BaseModel):
    host: Key
    pid: int = Field(ge=0, lt=1 << 62)


class AgentStatus(BaseModel):
    name: str
    replicas: list[Process]
    subscriptions: list[str]
    paused: bool
    backlog: int  # steps that wait for a slot, a retry, a call or an earlier step
    running: int
    dead: int
    tests: int = 0  # the steps of test tasks, which those three leave out
    problem: str | None = None  # why its backlog does not move


class ToolTrouble(BaseModel):
    """A tool that hangs, blocks or crashes, until it works again."""

    name: str
    problem: str
    core: Process


class Holdup(BaseModel):
    """Work that waits for a limit which nobody chose."""

    problem: str
    table: str  # of reach.toml, such as `[models.fast]`
    concurrency: int  # that would let it all go

    @property
    def line(self) -> str:
        return f"concurrency = {self.concurrency}"

    @property
    def advice(self) -> str:
        return (
            f"{self.problem}. To raise it, add `{self.line}` under {self.table} in reach.toml, "
            "and run `reach apply`"
        )


class Disk(BaseModel):
    """What the database takes, as of the last minute."""

    bytes: int
    bytes_per_day: int | None  # over the last day; None until it has been watched for ten minutes
    kept_for_ever: list[str]  # the keys of `[retention]` that it needs in order to stop growing


class Status(BaseModel):
    cores: list[Process]
    agents: list[AgentStatus]
    tools: list[ToolTrouble] = []  # only those in trouble
    holdups: list[Holdup] = []
    inbox: int
    inbox_tests: int = 0  # the items of test tasks, which `inbox` leaves out
    disk: Disk


class Applied(BaseModel):
    version: int
    changes: list[str]

    @property
    def warnings(self) -> list[str]:
        """Those of the changes that say what will become of calls that wait."""
        return [change for change in self.changes if change.startswith("warning: ")]
