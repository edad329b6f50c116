"""The fields that are read from a LangSmith export, and the token counts wherever the client put them."""

from collections.abc import Mapping
from typing import Any

from msgspec import Raw, Struct

from ae_adapters.io.formats.header import Kind
from ae_adapters.reading.meter.accounting import INSIDE
from ae_adapters.reading.meter.metered import Metered
from ae_adapters.reading.meter.usage import best_of, metered, of_response, response_in
from ae_adapters.reading.values import NOTHING, Plain, member, object_in


class Row(Struct, gc=False):
    """A run, a piece of feedback, or an object that holds runs. Only its fields tell which."""

    id: Plain = None
    run_id: Plain = None
    trace_id: Plain = None
    thread_id: Plain = None
    run_type: Plain = None
    name: Plain = None
    parent_run_id: Plain = None
    parent_run_ids: Raw = NOTHING
    dotted_order: Plain = None
    start_time: Plain = None
    end_time: Plain = None
    status: Plain = None
    error: Raw = NOTHING
    inputs: Raw = NOTHING
    outputs: Raw = NOTHING

    extra: Raw = NOTHING
    metadata: Raw = NOTHING
    custom_metadata: Raw = NOTHING
    tags: Raw = NOTHING
    session_name: Plain = None
    """The name of the project. `session_id` is its ID, and no conversation."""
    session_id: Plain = None
    project_id: Plain = None
    reference_example_id: Plain = None

    prompt_tokens: Plain = None
    completion_tokens: Plain = None
    prompt_token_details: Raw = NOTHING
    total_cost: Plain = None
    token_usage: Raw = NOTHING
    costs: Raw = NOTHING

    feedback_stats: Raw = NOTHING
    key: Plain = None
    score: Any = None
    value: Any = None
    feedback_source: Raw = NOTHING

    messages: Raw = NOTHING
    feedback: Raw = NOTHING
    child_runs: Raw = NOTHING
    runs: Raw = NOTHING
    items: Raw = NOTHING
    cursors: Raw = NOTHING
    next_cursor: Plain = None


class Listed(Struct):
    """A run on a page."""

    id: Plain = None


class Extra(Struct):
    """What the client adds to a run."""

    metadata: dict[str, Any] | None = None
    invocation_params: Raw = NOTHING


class Invocation(Struct):
    """The model that LangChain asked for. Before 2024 it stood nowhere else."""

    model: str | None = None
    model_name: str | None = None


class Votes(Struct):
    """All feedback of one name on one run."""

    avg: float | None = None
    values: dict[str, Any] | None = None


COLUMNS: dict[str, Kind] = {
    **dict.fromkeys(Row.__struct_fields__, "text"),
    **dict.fromkeys(("start_time", "end_time"), "time"),
    **dict.fromkeys(("prompt_tokens", "completion_tokens"), "count"),
    "total_cost": "amount",
}


def message_in(outputs: Mapping[str, Any]) -> dict[str, Any]:
    """The fields of the first message that a LangChain model gave back."""
    first = outputs.get("generations")
    while isinstance(first, list) and first:
        first = first[0]
    message = object_in(member(first, ("message",)))
    return object_in(message.get("kwargs")) or message


def usage_of(
    row: Row, metadata: Mapping[str, Any], outputs: Mapping[str, Any], model: str, is_embedding: bool
) -> Metered | None:
    """The provider's response comes first, then the client's figures, and then the server's sums of them."""
    message = message_in(outputs)
    holders = (metadata, outputs, message)
    of_client = next(filter(None, (holder.get("usage_metadata") for holder in holders)), None)
    own = metered(object_in(of_client), model, INSIDE, is_embedding) if of_client else None
    if own is None or own.input is None or row.prompt_tokens not in (None, own.input):
        own = best_of(own, _of_server(row, model, is_embedding))
    returned = {key: value for key, value in outputs.items() if key not in ("usage_metadata", "generations")}
    responses = (response_in(response) for response in (_response_of(message), returned) if response)
    return best_of(*(of_response(response, model, is_embedding) for response in responses), own)


def _response_of(message: Mapping[str, Any]) -> object:
    """LangChain moves the items of OpenAI's output, its searches among them, into the message."""
    response = message.get("response_metadata")
    items = member(message, ("additional_kwargs", "tool_outputs")) or message.get("content")
    return object_in(response) | {"output": items} if isinstance(items, list) else response


def _of_server(row: Row, model: str, is_embedding: bool) -> Metered:
    if not (row.prompt_tokens or row.completion_tokens):
        return metered(object_in(row.token_usage), model, INSIDE, is_embedding)
    details = object_in(row.prompt_token_details)
    counts = {
        "prompt": row.prompt_tokens,
        "completion": row.completion_tokens,
        "prompt_details": details.get("raw", details),
    }
    return metered(counts, model, INSIDE, is_embedding)
