"""How tools are chosen for a request."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Literal

from pydantic import Field, StringConstraints

from reach_contracts.chat import MODEL_PREFIX, model_tool
from reach_contracts.config.section import Section
from reach_contracts.config.tools import Tool
from reach_contracts.errors import suggest

MAX_QUERY_CHARACTERS = 100_000


class Routing(Section):
    top: int = Field(default=5, ge=1)
    # A name in `[models]`; with a slash, a Hugging Face repository or a folder; false for none.
    embedder: Annotated[str, StringConstraints(min_length=1)] | Literal[False] = (
        "Xenova/all-MiniLM-L6-v2"
    )
    # Whether the embedder reads more than English. Unset, a local one's vocabulary tells.
    multilingual: bool | None = None
    # By tool, beside those in its `note`. `reach tools accept` adds to them.
    typical_queries: dict[str, list[str]] = {}

    def with_queries(self, name: str, tool: Tool) -> Tool:
        """The tool as a search sees it."""
        if not (added := self.typical_queries.get(name)):
            return tool
        queries = list(dict.fromkeys([*tool.note.typical_queries, *added]))
        note = tool.note.model_copy(update={"typical_queries": queries})
        return tool.model_copy(update={"note": note})

    @property
    def model_tool(self) -> str | None:
        """The tool that embeds, if the embedder is one of `[models]`."""
        if not self.embedder or "/" in self.embedder:
            return None
        return model_tool(self.embedder)

    def problems(self, tools: Mapping[str, Tool]) -> Iterator[str]:
        if not (name := self.model_tool):
            return
        if not (model := tools.get(name)):
            models = [n.removeprefix(MODEL_PREFIX) for n, t in tools.items() if t.kind == "model"]
            hint = suggest(name.removeprefix(MODEL_PREFIX), models)
            yield f"routing.embedder: {self.embedder!r} is not in [models]; {hint}"
        elif model.limits or model.approval:
            yield (
                "routing.embedder: a search waits for no limits or approval; "
                "give it a [models] entry of its own, without them"
            )
