import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Literal, Self

from pydantic import field_validator, model_validator

from reach_contracts.config.secrets import Secret
from reach_contracts.config.section import Section
from reach_contracts.config.signatures import SENDERS, Sender, Signature
from reach_contracts.errors import ReachError
from reach_contracts.expressions import Expression, evaluate, variables_in
from reach_contracts.names import EventType, Key, Word
from reach_contracts.tasks import Priority

_VARIABLES = {"body", "headers", "delivery", "event"}
_FIELD = re.compile(r"\{([^{}]+)\}")


class Webhook(Section):
    """Turns a signed POST into a task or an event."""

    signature: Sender | Literal["token"] | Signature
    secret: Secret | None = None
    format: Literal["json", "cloudevents"] = "json"

    workflow: Word | None = None
    event: EventType | None = None  # a CloudEvent needs neither: it has a type
    key: str | None = None  # the new task's, or that of the task which the event is for
    scope: Key | None = None  # goes before a key that the workflow's reader gives
    data: Expression | dict[str, Expression] | None = None
    when: Expression | None = None
    priority: Priority = "normal"

    @cached_property
    def scheme(self) -> Signature | None:
        """None if the sender brings a token."""
        if isinstance(self.signature, Signature):
            return self.signature
        return Signature.model_validate(SENDERS[self.signature]) if self.secret else None

    @property
    def purpose(self) -> object:
        """Equal for webhooks that do the same with a body that one secret has signed."""
        return self.secret, self.workflow, self.event, self.key, self.scope

    def expressions(self) -> Iterator[tuple[str, str]]:
        """Each with the key that holds it."""
        yield from (("key", each) for each in _FIELD.findall(self.key or ""))
        if isinstance(self.data, dict):
            yield from ((f"data.{name}", each) for name, each in self.data.items())
        elif self.data:
            yield "data", self.data
        if self.when:
            yield "when", self.when

    def key_for(self, variables: Mapping[str, object]) -> str | None:
        def fill(field: re.Match[str]) -> str:
            value = evaluate(field[1], variables)
            # Else every delivery that lacks it would share one key, and count as a repeat.
            if value == "" or type(value) not in (str, int):
                raise ReachError(
                    "bad_expression", f"the key needs text or a whole number in `{field[1]}`"
                )
            return str(value)

        return self.key and _FIELD.sub(fill, self.key)

    @field_validator("key")
    @classmethod
    def _read_a_bare_expression(cls, key: str | None) -> str | None:
        return key if not key or _FIELD.search(key) else f"{{{key}}}"

    @model_validator(mode="after")
    def _check_the_parts(self) -> Self:
        if (self.signature == "token") == bool(self.secret):
            raise ValueError('a signature needs a secret; signature = "token" takes none')
        if (self.workflow and self.event) or not (
            self.workflow or self.event or self.format == "cloudevents"
        ):
            raise ValueError("give either workflow or event")
        if self.scope and not self.workflow:
            raise ValueError("scope is for a workflow's tasks; for an event, put it in the key")
        for _, each in self.expressions():
            for name in variables_in(each) - _VARIABLES:
                raise ValueError(f"`{each}` cannot see {name!r}; did you mean body.{name}?")
        return self
