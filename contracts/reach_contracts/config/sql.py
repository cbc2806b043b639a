"""Tools that run a statement on PostgreSQL."""

from typing import Literal, Self

from pydantic import Field, model_validator

from reach_contracts.config.policy import ToolPolicy
from reach_contracts.config.secrets import Secret


class SqlTool(ToolPolicy):
    kind: Literal["sql"]
    database: Secret  # a postgresql:// URL
    statement: str | None = Field(default=None, pattern=r"\S")  # with :name for each argument
    free_form: bool = False  # the caller writes the query
    max_rows: int = Field(default=1000, ge=1, le=1_000_000)

    @model_validator(mode="after")
    def _check_who_writes_the_statement(self) -> Self:
        if self.free_form == (self.statement is not None):
            raise ValueError("give either a statement or free_form = true")
        if self.free_form and "effect" in self.model_fields_set and self.effect == "write":
            raise ValueError("a free-form tool only reads; declare a statement for each write")
        return self
