"""The tokens that a model's server says that it has read and written."""

from typing import Any

from pydantic import BaseModel, NonNegativeInt, ValidationError


class TokenCount(BaseModel):
    """`input` includes what was read from the provider's cache, and what was written to it."""

    input: int
    output: int
    cached: int = 0
    cache_written: int = 0
    cache_written_long: int = 0  # the part of that which is kept for longer, at a higher price

    @property
    def total(self) -> int:
        return self.input + self.output


class _Lifetimes(BaseModel):
    ephemeral_1h_input_tokens: NonNegativeInt | None = None  # Anthropic's longer one
    ttl_12h_tokens: NonNegativeInt | None = None


class _CacheUsage(BaseModel):
    """Servers give these under several names, among a usage's details or beside its totals."""

    cached_tokens: NonNegativeInt | None = None
    prompt_cache_hit_tokens: NonNegativeInt | None = None  # DeepSeek's name
    cache_read_input_tokens: NonNegativeInt | None = None
    cache_write_tokens: NonNegativeInt | None = None
    cache_creation_input_tokens: NonNegativeInt | None = None
    cache_write_tokens_details: _Lifetimes | None = None
    cache_creation: _Lifetimes | None = None

    def split(self, prompt: int, output: int, details: "_CacheUsage | None") -> TokenCount:
        both = self.model_copy(update={key: n for key, n in details or () if n})
        read = both.cached_tokens or both.prompt_cache_hit_tokens or both.cache_read_input_tokens
        read = min(read or 0, prompt)
        written = both.cache_write_tokens or both.cache_creation_input_tokens
        written = min(written or 0, prompt - read)
        kept = both.cache_write_tokens_details or both.cache_creation or _Lifetimes()
        long = min(kept.ephemeral_1h_input_tokens or kept.ttl_12h_tokens or 0, written)
        return TokenCount(
            input=prompt, output=output, cached=read, cache_written=written, cache_written_long=long
        )


class _ReportedUsage(_CacheUsage):
    prompt_tokens: NonNegativeInt | None = None
    completion_tokens: NonNegativeInt | None = None
    total_tokens: NonNegativeInt | None = None
    prompt_tokens_details: _CacheUsage | None = None


class _NativeUsage(_CacheUsage):
    """As the Responses and Messages APIs count. Only the first has the cache within its input."""

    input_tokens: NonNegativeInt
    output_tokens: NonNegativeInt
    input_tokens_details: _CacheUsage | None = None

    def count(self) -> TokenCount | None:
        read, written = self.cache_read_input_tokens or 0, self.cache_creation_input_tokens or 0
        if not (prompt := self.input_tokens + read + written):
            return None
        return self.split(prompt, self.output_tokens, self.input_tokens_details)


def reported_tokens(result: Any) -> TokenCount | None:
    """What the server counted. None if it gave no count, half of one, or zeros."""
    try:
        if "choices" not in result and ("output" in result or "content" in result):
            return _NativeUsage.model_validate(result["usage"]).count()
        usage = _ReportedUsage.model_validate(result["usage"])
    except (LookupError, TypeError, ValidationError):
        return None
    prompt, total = usage.prompt_tokens or 0, usage.total_tokens or 0
    if "choices" not in result:
        return TokenCount(input=prompt or total, output=0) if prompt or total else None
    if not prompt or (usage.completion_tokens is None and not total):
        return None
    # Some servers count reasoning in the total alone.
    output = max(usage.completion_tokens or 0, total - prompt)
    return usage.split(prompt, output, usage.prompt_tokens_details)
