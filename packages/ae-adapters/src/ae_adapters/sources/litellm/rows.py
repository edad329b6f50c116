"""The fields that are read from LiteLLM's logs."""

from typing import Any

from msgspec import Raw, Struct, field

from ae_adapters.families.spans.values import NOTHING
from ae_adapters.io.formats.header import Kind

Plain = str | bool | int | float | None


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
