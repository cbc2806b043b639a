from collections.abc import Callable
from dataclasses import dataclass

from reach_bus import frames
from reach_contracts.status import Role

Send = Callable[[str, bytes], None]


@dataclass(slots=True)
class Caller:
    """Who sent a request, by the broker's word, and the way back to them."""

    name: str
    role: Role
    queue: str
    request_id: int
    send: Send

    @property
    def label(self) -> str:
        """How the log names them. No agent's name has a colon."""
        return self.name if self.role == "agent" else f"operator:{self.name}"

    def reply(self, reply: object) -> None:
        self.send(self.queue, frames.reply_line(self.request_id, reply))
