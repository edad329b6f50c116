"""The fields that are read from LiteLLM's logs, and the tokens of a call among them."""

from typing import Any

from msgspec import Raw, Struct, field

from ae_adapters.families.spans.tokens import Tokens
from ae_adapters.families.spans.values import NOTHING, count, member, object_in, shaped
from ae_adapters.io.formats.header import Kind

Plain = str | bool | int | float | None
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


class Row(Struct, gc=False):
    """A logging payload, a row of the spend logs, or a page of such rows."""

    call_type: Plain = None
    litellm_call_id: Plain = None
    session_id: Plain = None
    status: Plain = None
    start: Plain = field(name="startTime", default=None)
    end: Plain = field(name="endTime", default=None)
    model: Plain = None
    model_group: Plain = None
    custom_llm_provider: Plain = None
    prompt_tokens: Plain = None
    completion_tokens: Plain = None
    cache_hit: Plain = None
    end_user: Plain = None
    request_tags: Raw = NOTHING
    metadata: Raw = NOTHING
    messages: Raw = NOTHING
    response: Raw = NOTHING

    # Only a payload has these.
    id: Plain = None
    trace_id: Plain = None
    response_cost: Plain = None
    cost_breakdown: Raw = NOTHING
    error_str: Raw = NOTHING

    # Only the spend logs have these.
    request_id: Plain = None
    spend: Plain = None
    user: Plain = None
    team_id: Plain = None
    mcp_namespaced_tool_name: Plain = None
    proxy_server_request: Raw = NOTHING

    data: Raw = NOTHING
    total: Plain = None
    total_is_capped: Plain = None
    page: Plain = None
    total_pages: Plain = None


class Metadata(Struct, gc=False):
    """What LiteLLM and the caller noted about a call."""

    usage_object: Any = None
    additional_usage_values: Any = None
    cost_breakdown: Any = None
    status: Any = None
    litellm_call_id: Any = None
    error_information: Any = None
    mcp_tool_call_metadata: Any = None
    spend_logs_metadata: Any = None
    requester_metadata: Any = None
    user_api_key_hash: Any = None
    user_api_key_alias: Any = None
    user_api_key_user_id: Any = None
    user_api_key_team_id: Any = None
    user_api_key_team_alias: Any = None


class Request(Struct, gc=False):
    """The body that the proxy received."""

    messages: Raw = NOTHING
    input: Raw = NOTHING
    prompt: Raw = NOTHING


class Response(Struct, gc=False):
    """The body that the proxy returned."""

    usage: Any = None


COLUMNS: dict[str, Kind] = {
    **dict.fromkeys(Row.__struct_encode_fields__, "text"),
    **dict.fromkeys(("startTime", "endTime"), "time"),
    **dict.fromkeys(("prompt_tokens", "completion_tokens"), "count"),
    **dict.fromkeys(("spend", "response_cost"), "amount"),
}


def usage_of(row: Row, metadata: Metadata) -> Usage:
    """The details of the usage, from the first place that has any. Earlier versions have fewer of these places.

    LiteLLM gives the usage of every provider in OpenAI's shape, with some of Anthropic's fields.
    """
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
