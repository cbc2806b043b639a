"""What a provider will bill for a try whose answer broke off or could not be used."""

import contextlib

from pydantic_core import from_json

from reach_contracts.chat import estimate_prompt, estimate_tokens
from reach_contracts.config.models import ModelTool
from reach_contracts.payloads import Data
from reach_contracts.token_counts import TokenCount, reported_tokens
from reach_contracts.usage import Usage


class Bill:
    def __init__(self) -> None:
        self._written: list[str] = []
        self._usage: Data = {}

    def add(self, text: str, usage: Data) -> None:
        self._written.append(text)
        self._usage |= {name: count for name, count in usage.items() if count is not None}

    def add_whole(self, body: bytes) -> None:
        """An answer that was not streamed, as far as it can be read."""
        with contextlib.suppress(ValueError, AttributeError):
            answer = from_json(body, allow_partial="trailing-strings")
            usage, parts = answer.get("usage") or {}, ("choices", "output", "content")
            was_written = not usage and any(map(answer.get, parts))
            self.add(body.decode(errors="replace") if was_written else "", usage)

    def total(self, tool: ModelTool, request: Data) -> Usage | None:
        """By the server's own count, where that is known and no less than what has come."""
        shape = "content" if "input_tokens" in self._usage else "choices"
        count = reported_tokens({shape: [], "usage": self._usage})
        count = count or TokenCount(input=estimate_prompt(request), output=0)
        heard = min(estimate_tokens("".join(self._written)), tool.allowance(request))
        count.output = max(count.output, heard)
        return tool.prices.of(count) if count.output else None
