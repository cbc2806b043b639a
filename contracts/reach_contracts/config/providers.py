"""What `provider = "NAME"` stands for: keys of `[models.NAME]`, which the entry's own overrule."""

from reach_contracts.payloads import Data

_ALL: Data = {"chat": {}, "responses": {}, "messages": {}}
_ROOM_TO_THINK = 8192  # these models reason unasked, and that counts against max_tokens
_OPENAI: Data = {
    "protocol": "responses",  # the newest refuse tools with reasoning over chat completions
    "max_tokens": _ROOM_TO_THINK,
    "max_tokens_field": "max_completion_tokens",
}

PROVIDERS: dict[str, Data] = {
    "openai": {
        "base_url": "https://api.openai.com/v1",
        "api_key": {"env": "OPENAI_API_KEY"},
        "speaks": ["chat", "responses"],
        **_OPENAI,
    },
    "azure": {
        "api_key": {"env": "AZURE_OPENAI_API_KEY"},
        "speaks": {"chat": {"key_header": "api-key"}, "responses": {"key_header": "api-key"}},
        **_OPENAI,
    },
    "anthropic": {
        "base_url": "https://api.anthropic.com/v1",
        "api_key": {"env": "ANTHROPIC_API_KEY"},
        "speaks": {"chat": {}, "messages": {"key_header": "x-api-key"}},
        "max_tokens": _ROOM_TO_THINK,
        "structured_output": "prompt",  # its chat completions ignore response_format
    },
    "deepseek": {
        "base_url": "https://api.deepseek.com",
        "api_key": {"env": "DEEPSEEK_API_KEY"},
        "speaks": _ALL
        | {"messages": {"path": "/anthropic/v1/messages", "key_header": "x-api-key"}},
        "max_tokens": _ROOM_TO_THINK,
        "structured_output": "json_object",
        "forced_tools": False,
    },
    "gemini": {
        "base_url": "https://generativelanguage.googleapis.com/v1beta/openai",
        "api_key": {"env": "GEMINI_API_KEY"},
        "max_tokens": _ROOM_TO_THINK,
    },
    "groq": {
        "base_url": "https://api.groq.com/openai/v1",
        "api_key": {"env": "GROQ_API_KEY"},
        "speaks": ["chat", "responses"],
        "max_tokens_field": "max_completion_tokens",
    },
    "mistral": {"base_url": "https://api.mistral.ai/v1", "api_key": {"env": "MISTRAL_API_KEY"}},
    "openrouter": {
        "base_url": "https://openrouter.ai/api/v1",
        "api_key": {"env": "OPENROUTER_API_KEY"},
        "speaks": _ALL,
        "max_tokens": _ROOM_TO_THINK,
    },
    "qwen": {
        "base_url": "https://dashscope-intl.aliyuncs.com/compatible-mode/v1",
        "api_key": {"env": "DASHSCOPE_API_KEY"},
        "speaks": _ALL
        | {"messages": {"path": "/apps/anthropic/v1/messages", "key_header": "x-api-key"}},
        "structured_output": "json_object",
    },
    "ollama": {"base_url": "http://localhost:11434/v1", "speaks": _ALL, "forced_tools": False},
    "vllm": {"base_url": "http://localhost:8000/v1", "speaks": _ALL},
    "llama.cpp": {"base_url": "http://localhost:8080/v1", "speaks": _ALL},
}
