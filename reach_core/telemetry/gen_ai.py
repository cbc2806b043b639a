"""A call in the terms of OpenTelemetry's conventions for generative AI. No text is included."""

import json

from reach_contracts.chat import wants_embeddings
from reach_contracts.config.models import ModelTool
from reach_contracts.config.policy import ToolPolicy
from reach_contracts.token_counts import reported_tokens
from reach_core.domain.rows import OpenCall
from reach_runtime.spans import Attributes

# Where the conventions' name is not ours.
_PROVIDER_NAMES = {"azure": "azure.ai.openai", "gemini": "gcp.gemini", "mistral": "mistral_ai"}


def of_call(call: OpenCall, tool: ToolPolicy) -> Attributes:
    caller: Attributes = {"gen_ai.agent.name": call.agent}
    if not isinstance(tool, ModelTool):
        return caller | {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": call.tool}
    request = json.loads(call.args)
    # An endpoint that names no provider is known only by the protocol that it speaks.
    provider = tool.provider or ("anthropic" if request.get("protocol") == "messages" else "openai")
    return caller | {
        "gen_ai.operation.name": "embeddings" if wants_embeddings(request) else "chat",
        "gen_ai.provider.name": _PROVIDER_NAMES.get(provider, provider),
        "gen_ai.request.model": tool.model,
        "gen_ai.request.max_tokens": tool.allowance(request) or None,
    }


def of_result(tool: ToolPolicy, result: object) -> Attributes:
    if not isinstance(tool, ModelTool) or not isinstance(result, dict):
        return {}
    from reach_core.connectors.model.readings import finish_reasons_in  # the whole connector

    attributes: Attributes = {
        "gen_ai.response.id": _text(result, "id"),
        "gen_ai.response.model": _text(result, "model"),
        "gen_ai.response.finish_reasons": finish_reasons_in(result) or None,
    }
    if count := reported_tokens(result):
        attributes |= {
            "gen_ai.usage.input_tokens": count.input,
            "gen_ai.usage.output_tokens": count.output,
            "gen_ai.usage.cache_read.input_tokens": count.cached,
            "gen_ai.usage.cache_creation.input_tokens": count.cache_written,
        }
    return attributes


def _text(holder: object, key: str) -> str | None:
    value = holder.get(key) if isinstance(holder, dict) else None
    return value if isinstance(value, str) else None
