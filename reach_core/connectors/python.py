"""Python functions as tools. Arguments arrive by name, validated against the annotations."""

import asyncio
import importlib
import inspect
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated, Any, get_args

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError, create_model

from reach_contracts.config import Config, PythonTool, Tool
from reach_contracts.errors import ReachError, ToolError, explain, suggest
from reach_contracts.payloads import Data
from reach_core.connectors.base import Connector, Invocation
from reach_core.connectors.declarations import filled_in
from reach_runtime.tools import ToolContext

_THREADS = 64


class _Function:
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
            declared["output_schema"] = TypeAdapter(returns).json_schema(mode="serialization")
        return declared | dict(getattr(self.function, "reach_tool", {}))

    def keywords(self, call: Invocation) -> Data:
        try:
            arguments = self._arguments.model_validate(call.args)
        except ValidationError as error:
            message = f"bad arguments for {call.name!r}: {explain(error)}"
            raise ToolError("invalid_arguments", message) from None
        return {
            **(arguments.model_extra or {}),
            **{name: arguments.__dict__[field] for field, name in self._names.items()},
            **dict.fromkeys(self._context_names, call.context),
        }


class PythonConnector(Connector[PythonTool]):
    def __init__(self) -> None:
        sys.path.insert(0, str(Path.cwd()))
        self._threads = ThreadPoolExecutor(_THREADS, "tool")
        self._functions: dict[str, _Function] = {}
        self._sources: dict[str, bytes] = {}
        self._config: Config | None = None
        self._loading = asyncio.Lock()

    async def describe(self, config: Config, name: str, tool: PythonTool) -> dict[str, Tool]:
        try:
            function = await self._function(config, tool.run)
            tool = filled_in(tool, function.declarations())
            if not (unknown := [each for each in tool.workflows if each not in config.workflows]):
                return {name: tool}
            hint = suggest(unknown[0], config.workflows)
            problem = f"workflows: unknown workflow {unknown[0]!r}; {hint}"
        except ValidationError as error:
            problem = explain(error)
        except (Exception, SystemExit) as error:
            problem = f"cannot load {tool.run!r}: {type(error).__name__}: {error}"
        raise ReachError("invalid_config", f'reach.toml: tools."{name}": {problem}')

    async def run(self, config: Config, tool: PythonTool, call: Invocation) -> object:
        target = await self._function(config, tool.run)
        keywords = target.keywords(call)

        def invoke() -> Any:
            call.sending()
            return target.function(**keywords)

        if target.is_async:
            result = invoke()
        else:
            call.unstoppable = True
            result = await asyncio.get_running_loop().run_in_executor(self._threads, invoke)
            call.unstoppable = False
        # An async function behind a plain decorator looks sync until it is called.
        return await result if inspect.isawaitable(result) else result

    async def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)

    async def _function(self, config: Config, target: str) -> _Function:
        if config is not self._config:
            self._config, self._functions = config, {}
        if function := self._functions.get(target):
            return function
        async with self._loading:
            if not (function := self._functions.get(target)):
                function = self._functions[target] = await asyncio.to_thread(self._load, target)
            return function

    def _load(self, target: str) -> _Function:
        """Import it, again if its file has been edited, so that `reach apply` needs no restart."""
        module_name, _, name = target.partition(":")
        importlib.invalidate_caches()
        module = importlib.import_module(module_name)
        if file := getattr(module, "__file__", None):
            source = Path(file).read_bytes()
            if self._sources.setdefault(module_name, source) != source:
                module = importlib.reload(module)
                self._sources[module_name] = source
        return _Function(getattr(module, name))
