"""The state of a running installation."""

from typing import Literal
from urllib.parse import quote, urlsplit

from pydantic import BaseModel, Field

Role = Literal["agent", "viewer", "operator", "admin", "core"]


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


class Process(BaseModel):
    host: str
    pid: int


class AgentStatus(BaseModel):
    name: str
    replicas: list[Process]
    subscriptions: list[str]
    paused: bool
    backlog: int  # steps that wait for a slot, a retry, a call or an earlier step
    running: int
    dead: int


class Status(BaseModel):
    cores: list[Process]
    agents: list[AgentStatus]
    inbox: int


class Applied(BaseModel):
    version: int
    changes: list[str]
