from collections.abc import Callable
from functools import cache
from typing import Any, ClassVar, Generic, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, TypeAdapter

from reach_contracts.status import Role

ReplyT = TypeVar("ReplyT")

# Each track is its own queue, so a burst of submits delays neither commits nor urgent work.
Track = Literal["urgent", "work", "control", "bulk"]

ADMINS: frozenset[Role] = frozenset({"admin", "core"})
OPERATORS: frozenset[Role] = ADMINS | {"operator"}
VIEWERS: frozenset[Role] = OPERATORS | {"viewer"}
AGENTS: frozenset[Role] = frozenset({"agent"})

REQUESTS: dict[str, type["Request[Any]"]] = {}


class Request(BaseModel, Generic[ReplyT]):
    """Sending a request twice is harmless: senders resend until they are answered."""

    model_config = ConfigDict(defer_build=True, ser_json_inf_nan="constants")

    senders: ClassVar[frozenset[Role]]

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "senders" in cls.__dict__:
            REQUESTS[cls.__name__] = cls

    @property
    def track(self) -> Track:
        return "control"

    def to_json(self) -> bytes:
        # Not `exclude_unset`, which would also strip the defaults from models in users' data.
        return self.__pydantic_serializer__.to_json(self, include=self.model_fields_set)


@cache
def reply_reader(request: type[BaseModel]) -> Callable[[bytes], Any]:
    parent: Any = request.__base__
    return TypeAdapter(parent.__pydantic_generic_metadata__["args"][0]).validator.validate_json
