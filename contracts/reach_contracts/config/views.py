"""How a tool's results are shown to a model."""

from typing import Literal

from pydantic import Field

from reach_contracts.config.section import Section

ViewMode = Literal["auto", "full", "fields", "rows", "numbers", "text", "log"]

DEFAULT_BUDGET = 800
MIN_BUDGET = 100  # a reference, and the way to use it, take most of this


class ViewPolicy(Section):
    mode: ViewMode = "auto"
    budget: int = Field(default=DEFAULT_BUDGET, ge=MIN_BUDGET)  # tokens
    fields: list[str] = []
