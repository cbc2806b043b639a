from typing import Any, Self

from pydantic import model_validator

from reach_contracts.config.section import Section


class Secret(Section):
    """Where the core finds a secret. The secret itself is never part of the config."""

    env: str | None = None
    file: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _refuse_the_secret_itself(cls, written: Any) -> Any:
        if isinstance(written, str):
            raise ValueError(
                'keep secrets out of this file: use { env = "NAME" } or { file = "PATH" }'
            )
        return written

    @model_validator(mode="after")
    def _check_one_source(self) -> Self:
        if (self.env is None) == (self.file is None):
            raise ValueError("give either env or file")
        return self
