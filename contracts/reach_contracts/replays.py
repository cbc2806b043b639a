"""What a task was given, and how a rerun of it differs."""

from typing import Any, Literal

from pydantic import BaseModel, computed_field

from reach_contracts.payloads import Data

MAX_STUB_BYTES = 4 << 20


class Recording(BaseModel):
    """What a task's timeline leaves out: its data as submitted, and its results by call id."""

    input: Data
    results: dict[str, Any]


class Difference(BaseModel):
    """`was` is None for what only the rerun did, and `now` for what only the original did."""

    task: str  # the workflow, or the way down to a child
    kind: Literal["move", "event", "call", "child", "inbox"]
    name: str
    was: Data | None
    now: Data | None


class Replay(BaseModel):
    original_id: str
    replay_id: str
    differences: list[Difference]
    notes: list[str]  # where the rerun could not be given what the original was

    @computed_field  # type: ignore[prop-decorator]
    @property
    def same(self) -> bool:
        return not self.differences
