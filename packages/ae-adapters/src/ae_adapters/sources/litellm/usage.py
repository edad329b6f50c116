"""The tokens of a call. LiteLLM gives the usage of every provider in OpenAI's shape, with some of Anthropic's fields."""

from typing import Any

from ae_adapters.families.spans.tokens import Tokens
from ae_adapters.families.spans.values import count, member, object_in, shaped
from ae_adapters.sources.litellm.rows import Metadata, Response, Row

Usage = dict[str, Any]

_READ = ("cache_read_input_tokens", "prompt_tokens_details.cached_tokens", "input_tokens_details.cached_tokens")
_WRITE_IN_PROMPT = ("prompt_tokens_details.cache_write_tokens", "prompt_tokens_details.cache_creation_tokens")
_WRITE = ("cache_creation_input_tokens", *_WRITE_IN_PROMPT)
_WRITE_1H = "prompt_tokens_details.cache_creation_token_details.ephemeral_1h_input_tokens"
_PRICED_APART = (
    "prompt_tokens_details.audio_tokens",
    "completion_tokens_details.audio_tokens",
    "completion_tokens_details.image_tokens",
    "server_tool_use.web_search_requests",
)


def usage_of(row: Row, metadata: Metadata) -> Usage:
    """The details of the usage, from the first place that has any. Earlier versions have fewer of these places."""
    for usage in (metadata.usage_object, metadata.additional_usage_values):
        if usage and isinstance(usage, dict):
            return usage
    response = shaped(object_in(row.response), Response)
    return object_in(response and response.usage)


def tokens_of(row: Row, usage: Usage) -> Tokens | None:
    """`None` if there are none, since LiteLLM writes zeros for usage that it never saw."""
    prompt, output = count(row.prompt_tokens), count(row.completion_tokens)
    read, write = _first(usage, *_READ), _first(usage, *_WRITE)
    if prompt is not None and write and _first(usage, *_WRITE_IN_PROMPT) is None:
        prompt += write  # the versions without that detail leave cache writes out of the prompt's count
    if not prompt:
        return Tokens(output=output) if output else None
    tokens = Tokens(prompt, output, read, write, min(_first(usage, _WRITE_1H) or 0, write or 0), settled=True)
    if tokens.cached > prompt:  # the provider's own count, which leaves out the cache, was passed through
        tokens.input = prompt + tokens.cached
    return tokens


def priced_apart(usage: Usage) -> tuple[str, ...]:
    """The counts that have prices of their own, which no rate card holds."""
    return tuple(path for path in _PRICED_APART if _first(usage, path))


def tier_of(row: Row, metadata: Metadata, usage: Usage) -> str:
    """The service tier, where one is recorded."""
    if usage.get("speed") == "fast":
        return "fast"
    breakdown = object_in(metadata.cost_breakdown or row.cost_breakdown)
    return str(breakdown.get("service_tier") or usage.get("service_tier") or "")


def _first(usage: Usage, *paths: str) -> int | None:
    for path in paths:
        if (value := member(usage, tuple(path.split(".")))) is not None:
            return count(value)
    return None
