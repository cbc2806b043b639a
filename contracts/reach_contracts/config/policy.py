"""What every kind of tool declares."""

import math
from functools import cached_property
from typing import Any, ClassVar, Literal, Self

from pydantic import Field, NonNegativeInt, model_validator

from reach_contracts.calls import Effect
from reach_contracts.config.section import JsonSchema, Section, ToolReference
from reach_contracts.config.views import ViewPolicy
from reach_contracts.errors import ReachError
from reach_contracts.expressions import Expression, evaluate, variables_in
from reach_contracts.names import ToolName
from reach_contracts.payloads import Data
from reach_contracts.units import Seconds
from reach_contracts.usage import Usage


class BusinessNote(Section):
    scenario: str = ""
    typical_queries: list[str] = []
    preconditions: list[str] = []


class LinkedCall(ToolReference):
    """Another tool, with its arguments computed from this call's."""

    tool: ToolName
    args: dict[str, Expression] = {}  # with none, it gets this call's


class Verify(LinkedCall):
    """A read that tells whether a write took effect. By default, any result but an empty one."""

    found: Expression | None = None
    result: Expression | None = None  # stands for the write's own; by default the read's, whole
    after: Seconds = 2  # how long past the write's deadline the receiver may still apply it


def derived_output(schema: Data | None) -> Data:
    """The keys for a schema that the user did not write, from which results may stray."""
    return {"output_schema": schema, "strict_output": False} if schema else {}


def overruled(keys: Data, written: Data) -> Data:
    """A tool's keys under those that the user wrote. A schema of the user's own is strict."""
    return keys | ({"strict_output": True} if "output_schema" in written else {}) | written


class ToolPolicy(Section):
    summary: str = ""
    description: str = ""
    tags: list[str] = []
    strict_keywords: list[str] = []  # a search offers it only if one of these appears
    aliases: list[ToolName] = []
    note: BusinessNote = BusinessNote()
    input_schema: JsonSchema = {"type": "object"}
    output_schema: JsonSchema | None = None
    strict_output: bool = True  # refuse a result that strays; false for a derived output_schema
    defaults: dict[str, Expression] = {}
    view: ViewPolicy = ViewPolicy()

    effect: Effect = "write"
    destructive: bool = False
    idempotent: bool = False  # the receiver takes one idempotency key only once
    verify: Verify | None = None
    undo: LinkedCall | None = None
    simulate: Any = None

    visibility: Literal["public", "user", "admin"] = "public"
    approval: bool | Expression = False
    approval_expires: Seconds = 7 * 86400
    rows: str = ""  # the dotted path to the rows within a result
    row_filter: Expression | None = None
    mask: dict[str, Expression] = {}  # field: when it is hidden
    redact: list[str] = []

    timeout: Seconds = Field(default=5, gt=0)
    retries: int = Field(default=2, ge=0, le=100)
    backoff: Seconds = 0.25
    max_wait: Seconds = 3600
    concurrency: int | None = Field(default=None, ge=1)  # a limit of its own, `tool:NAME`
    limits: list[str] = []
    cost: NonNegativeInt | Expression | None = None  # in the `tokens` of its limits
    cache: Seconds = 0
    stale: Seconds = 0  # the oldest result that may be used when a read fails
    fallback: ToolName | None = None

    # Whether it reaches a service that could be flooded, and so is limited even by omission.
    remote: ClassVar[bool] = True
    # Whether a read's result is kept for every rerun, because it is costly and never the same.
    replayed: ClassVar[bool] = False

    def settled(self, args: Data) -> Data:
        """A call's arguments as its schema, its conditions and the connector are to see them."""
        return args

    def estimate(self, variables: Data) -> Usage:
        """What to reserve for a call, from limits and budgets. `variables` has its `args`."""
        cost = evaluate(self.cost, variables) if isinstance(self.cost, str) else self.cost or 0
        if not isinstance(cost, int | float) or not 0 <= cost < 1e12:
            raise ReachError("bad_expression", f"cost `{self.cost}` gave {cost!r}, not an amount")
        return Usage(math.ceil(cost))

    def used(self, result: Any) -> Usage | None:
        """What a call really used, if its result says; else the estimate stands."""
        return None

    @cached_property
    def schema_defaults(self) -> dict[str, Any]:
        properties = self.input_schema.get("properties", {})
        return {
            field: schema["default"]
            for field, schema in properties.items()
            if isinstance(schema, dict) and schema.get("default") is not None
        }

    @property
    def screened(self) -> bool:
        return bool(self.row_filter or self.mask)

    @cached_property
    def screened_by_agent(self) -> bool:
        """Whether one agent's copy of a result may hold what another is not to see."""
        return any("agent" in variables_in(e) for e in (self.row_filter, *self.mask.values()) if e)

    def guards_like(self, other: "ToolPolicy") -> bool:
        guards = ("visibility", "rows", "row_filter", "mask")
        return all(getattr(self, key) == getattr(other, key) for key in guards)

    @property
    def one_line(self) -> str:
        return self.summary or self.description.strip().partition("\n")[0]

    @model_validator(mode="after")
    def _check_that_the_keys_suit_the_effect(self) -> Self:
        # A tool that has not said may yet turn out to be a read, by its own declaration.
        if "effect" in self.model_fields_set:
            only = {"read": ("cache", "stale"), "write": ("verify", "undo", "destructive")}
            other = "read" if self.effect == "write" else "write"
            for key in only[other]:
                if getattr(self, key):
                    raise ValueError(f"{key} is for a {other}, and this tool is a {self.effect}")
        return self
