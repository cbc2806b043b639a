"""A Python function as a tool. Arguments arrive by name, validated against the annotations."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any, get_args

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError, create_model

from reach_contracts.config.policy import derived_output, overruled
from reach_contracts.errors import ToolError, explain
from reach_contracts.payloads import Data
from reach_runtime.tools import ToolContext


class Function:
    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self.is_async = inspect.iscoroutinefunction(function)
        self._signature = inspect.signature(function, eval_str=True)
        parameters = self._signature.parameters.values()
        for each in parameters:
            if each.kind is each.POSITIONAL_ONLY:
                raise TypeError(f"arguments come by name; remove the / after {each.name!r}")
        # An optional one too, or a caller could send a context of its own making as an argument.
        self._context_names = [
            p.name for p in parameters if ToolContext in (p.annotation, *get_args(p.annotation))
        ]
        named = [
            p
            for p in parameters
            if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD) and p.name not in self._context_names
        ]
        # Aliases, because a parameter may be named like one of a model's own attributes.
        self._names = {f"field_{index}": p.name for index, p in enumerate(named)}
        fields: dict[str, Any] = {
            field: (
                Annotated[Any if p.annotation is p.empty else p.annotation, Field(alias=p.name)],
                ... if p.default is p.empty else p.default,
            )
            for field, p in zip(self._names, named, strict=True)
        }
        takes_more = any(p.kind is p.VAR_KEYWORD for p in parameters)
        config = ConfigDict(extra="allow" if takes_more else "forbid")
        self._arguments = create_model("Arguments", __config__=config, **fields)

    def declarations(self) -> Data:
        declared: Data = {"input_schema": self._arguments.model_json_schema()}
        if description := inspect.getdoc(self.function):
            declared["description"] = description
        if (returns := self._signature.return_annotation) is not self._signature.empty:
            declared |= derived_output(TypeAdapter(returns).json_schema(mode="serialization"))
        return overruled(declared, dict(getattr(self.function, "reach_tool", {})))

    def keywords(self, name: str, args: Data, context: ToolContext) -> Data:
        try:
            arguments = self._arguments.model_validate(args)
        except ValidationError as error:
            message = f"bad arguments for {name!r}: {explain(error)}"
            raise ToolError("invalid_arguments", message) from None
        return {
            **(arguments.model_extra or {}),
            **{given: arguments.__dict__[field] for field, given in self._names.items()},
            **dict.fromkeys(self._context_names, context),
        }
