"""Ways of a server that its refusal teaches, for a model whose entry does not state them."""

import re

from reach_contracts.config.models import ModelTool
from reach_contracts.payloads import Data
from reach_core.connectors.http.answers import Answer

_LACKS = r"(?=.*(not (support|compatible|available)|unsupported|unavailable|no endpoints))"
# What the server says, and the key and value that would have spared it. The first new one counts.
_LESSONS: tuple[tuple[str, str, object], ...] = (
    (r"(use|supported in) /?v1/responses", "protocol", "responses"),
    (r"use .{0,2}max_completion_tokens", "max_tokens_field", "max_completion_tokens"),
    (rf"^{_LACKS}.*(?<!auto-)tool.choice", "forced_tools", False),
    (r"json mode cannot be combined", "structured_output", "prompt"),
    (rf"^{_LACKS}(?!.*invalid schema).*response.format", "structured_output", "prompt"),
    (r"enable_thinking must be (set to )?false", "extra_body", {"enable_thinking": False}),
    (r"stream_options", "extra_body", {"stream_options": False}),
)


def taught_by(refusal: Answer, tool: ModelTool) -> ModelTool | None:
    """`tool` as it should have been. What is stated, or was learnt before, is never changed."""
    if refusal.status not in (400, 404, 422):
        return None
    for sign, key, value in _LESSONS:
        if not re.search(sign, refusal.gist, re.IGNORECASE):
            continue
        if isinstance(value, dict):  # a table gains the fields that it lacks
            is_new = not value.keys() <= tool.extra_body.keys()
            change: Data = {key: value | tool.extra_body}
        else:
            is_new, change = key not in tool.model_fields_set, {key: value}
        if is_new:
            return tool.model_copy(update=change)
    return None
