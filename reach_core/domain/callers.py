from collections.abc import Callable
from dataclasses import dataclass

from reach_contracts.status import Role

Reply = Callable[[str, int, object], None]  # to a queue, for a request's id


@dataclass(slots=True)
class Caller:
    """Who sent a request, by the broker's word, and the way back to them."""

    name: str
    role: Role
    queue: str
    request_id: int
    send: Reply

    @property
    def label(self) -> str:
        """How the log names them. No agent's name has a colon."""
        return self.name if self.role == "agent" else f"operator:{self.name}"

    def reply(self, reply: object) -> None:
        self.send(self.queue, self.request_id, reply)
