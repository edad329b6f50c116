"""The fields that are read from LiteLLM's logs, and the tokens of a call among them."""

from typing import Any

from msgspec import Raw, Struct, field

from ae_adapters.io.formats.header import Kind
from ae_adapters.reading.meter.accounting import INSIDE, WRITES_APART
from ae_adapters.reading.meter.metered import Metered
from ae_adapters.reading.meter.terms import REGION_KEYS
from ae_adapters.reading.meter.usage import asked_tier, best_of, metered, of_response, response_in
from ae_adapters.reading.values import NOTHING, object_in, value_of

Plain = str | bool | int | float | None

_WRITES_IN_PROMPT = frozenset({"cache_write_tokens", "cache_creation_tokens"})
"""The versions without these details leave cache writes out of the prompt's count."""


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
    model_parameters: Raw = NOTHING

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


COLUMNS: dict[str, Kind] = {
    **dict.fromkeys(Row.__struct_encode_fields__, "text"),
    **dict.fromkeys(("startTime", "endTime"), "time"),
    **dict.fromkeys(("prompt_tokens", "completion_tokens"), "count"),
    **dict.fromkeys(("spend", "response_cost"), "amount"),
}


def usage_of(row: Row, metadata: Metadata, model: str, is_embedding: bool) -> Metered | None:
    """LiteLLM gives the usage of every provider in OpenAI's shape. Earlier versions keep its details in fewer places."""
    response = response_in(unquoted(row.response))
    places = (metadata.usage_object, metadata.additional_usage_values, response and response.usage)
    details = next((usage for usage in places if usage and isinstance(usage, dict)), {})
    breakdown = object_in(metadata.cost_breakdown or row.cost_breakdown)
    usage = dict(details)
    if row.prompt_tokens or row.completion_tokens:
        usage |= {"prompt_tokens": row.prompt_tokens, "completion_tokens": row.completion_tokens}
    if breakdown:
        usage |= {key: breakdown[key] for key in ("service_tier", *REGION_KEYS) if breakdown.get(key)}
    has_writes_inside = not _WRITES_IN_PROMPT.isdisjoint(object_in(usage.get("prompt_tokens_details")))
    if not has_writes_inside and usage.get("cache_creation_input_tokens"):
        usage["total_tokens"] = None  # it leaves them out too
    own = metered(usage, model, INSIDE if has_writes_inside else WRITES_APART, is_embedding)
    if response is not None:
        response.usage = None
    beside_usage = of_response(response, model)
    asked = asked_tier(row.model_parameters)
    return best_of(own, beside_usage, asked)


def unquoted(field: Raw) -> Raw:
    """A CSV cell holds its JSON as text, and so may a column of the database."""
    text = value_of(field) if memoryview(field)[0] == ord('"') else None
    return unquoted(Raw(text.encode())) if text and text[0] in '{["' else field
