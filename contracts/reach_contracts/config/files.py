"""Tools that work on the files under one folder."""

import posixpath
from typing import Literal, Self

from pydantic import Field, model_validator

from reach_contracts.config.policy import ToolPolicy
from reach_contracts.payloads import MAX_RESULT_BYTES, Data


class FileTool(ToolPolicy):
    kind: Literal["file"]
    root: str = Field(min_length=1)
    operation: Literal["read", "write", "append", "list"]
    encoding: Literal["utf-8", "base64"] = "utf-8"  # of `content`
    max_bytes: int = Field(default=1 << 20, ge=1, le=MAX_RESULT_BYTES // 2)
    max_entries: int = Field(default=1000, ge=1, le=20_000)

    @property
    def changes_files(self) -> bool:
        return self.operation in ("write", "append")

    def settled(self, args: Data) -> Data:
        """Without `.` and `..`, so that a condition sees where the path leads."""
        if not isinstance(path := args.get("path"), str):
            return args
        slash = "/" if self.operation == "list" and path.endswith("/") else ""
        return args | {"path": posixpath.normpath(path).removesuffix(slash) + slash}

    @model_validator(mode="after")
    def _check_the_effect(self) -> Self:
        if self.changes_files and self.effect == "read":
            raise ValueError(f"the operation {self.operation!r} is a write; leave out `effect`")
        return self
