"""The fields that are read from a Langfuse export."""

from typing import cast

import msgspec
from msgspec import Raw, Struct

from ae_adapters.io.formats.header import Kind
from ae_adapters.reading.values import NOTHING, Plain


class Row(Struct, gc=False):
    """An observation, a trace, a score, or an object that holds some. Only its fields tell which."""

    id: Plain = None
    trace_id: Plain = None
    project_id: Plain = None
    session_id: Plain = None
    user_id: Plain = None
    name: Plain = None
    trace_name: Plain = None
    environment: Plain = None
    release: Plain = None
    version: Plain = None
    timestamp: Plain = None
    html_path: Plain = None
    """Only the API gives a trace this, and an observation `usage`."""
    tags: Raw = NOTHING
    trace_tags: Raw = NOTHING
    metadata: Raw = NOTHING
    input: Raw = NOTHING
    output: Raw = NOTHING

    type: Plain = None
    parent_observation_id: Plain = None
    start_time: Plain = None
    end_time: Plain = None
    level: Plain = None
    status_message: Raw = NOTHING
    model: Plain = None
    provided_model_name: Plain = None
    prompt_name: Plain = None
    prompt_version: Plain = None
    usage_details: Raw = NOTHING
    provided_usage_details: Raw = NOTHING
    cost_details: Raw = NOTHING
    provided_cost_details: Raw = NOTHING
    model_parameters: Raw = NOTHING
    calculated_total_cost: Plain = None
    total_cost: Plain = None

    # Before version 3, these were the only counts.
    usage: Raw = NOTHING
    unit: Plain = None
    prompt_tokens: Plain = None
    completion_tokens: Plain = None
    total_tokens: Plain = None

    value: Raw = NOTHING
    string_value: Plain = None
    data_type: Plain = None
    config_id: Plain = None
    source: Plain = None
    observation_id: Plain = None
    subject: Raw = NOTHING

    trace: Raw = NOTHING
    traces: Raw = NOTHING
    observations: Raw = NOTHING
    scores: Raw = NOTHING
    data: Raw = NOTHING
    meta: Raw = NOTHING


class Subject(Struct, rename="camel"):
    """What a score of the third version of the API is about."""

    kind: str = ""
    id: str = ""
    trace_id: str | None = None


CamelRow = cast(
    type[Row],
    msgspec.defstruct(
        "CamelRow", [(field.name, field.type, field.default) for field in msgspec.structs.fields(Row)], rename="camel"
    ),
)
"""The API and the web page spell keys so. Blob storage and the Python SDK spell them as `Row` does."""

COLUMNS: dict[str, Kind] = {
    **dict.fromkeys(Row.__struct_fields__, "text"),
    **dict.fromkeys(("timestamp", "start_time", "end_time"), "time"),
    **dict.fromkeys(("prompt_tokens", "completion_tokens", "total_tokens"), "count"),
    **dict.fromkeys(("calculated_total_cost", "total_cost"), "amount"),
}
