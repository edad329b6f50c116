"""The fields that are read from a LangSmith export, and the token counts wherever the client put them."""

from collections.abc import Iterator, Mapping
from typing import Any

from msgspec import Raw, Struct

from ae_adapters.families.spans.tokens import Tokens
from ae_adapters.families.spans.values import NOTHING, Plain, count, member, object_in
from ae_adapters.io.formats.header import Kind

_TIERS = ("priority", "flex")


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


def tokens_of(
    row: Row, metadata: Mapping[str, Any], outputs: Mapping[str, Any], is_embedding: bool
) -> tuple[Tokens | None, str]:
    """The counts and the service tier. LangSmith shows zeros for usage that it never got, so those are unknown."""
    records = [record for record in _usage_records(row, metadata, outputs) if record]
    pairs = (
        (_first(record, "prompt_tokens", "input_tokens"), _first(record, "completion_tokens", "output_tokens"))
        for record in records
    )
    whole_input, output = next(filter(any, pairs), (None, None))
    if not whole_input and not output:
        return None, ""
    details = next(filter(None, map(_input_details, records)), {})
    tier = next((tier for tier in _TIERS if any(key.startswith(tier) for key in details)), "")
    read = _first(details, f"{tier}_cache_read", "cache_read", "cached_tokens")
    for_an_hour = _first(details, "ephemeral_1h_input_tokens") or 0
    by_lifetime = for_an_hour + (_first(details, "ephemeral_5m_input_tokens") or 0)
    write = max(_first(details, f"{tier}_cache_creation", "cache_creation") or 0, by_lifetime)
    cached = (read or 0) + write
    if cached > (whole_input or 0):  # older clients left the cache out of the input
        whole_input = (whole_input or 0) + cached
    tokens = Tokens(
        input=whole_input or None,
        output=output or 0 if is_embedding else output,
        read=read,
        write=write if details else None,
        write_1h=for_an_hour,
        settled=True,
    )
    return tokens, tier


def _usage_records(row: Row, metadata: Mapping[str, Any], outputs: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """The server's figures come first, then the client's, and then those of a response in OpenAI's form."""
    details = object_in(row.prompt_token_details)
    yield {
        "prompt_tokens": row.prompt_tokens,
        "completion_tokens": row.completion_tokens,
        "input_token_details": details.get("raw", details),
    }
    yield object_in(row.token_usage)
    for holder in (metadata, outputs, message_in(outputs)):
        yield object_in(holder.get("usage_metadata"))
    for usage in (member(outputs, ("llm_output", "token_usage")), outputs.get("usage")):
        if isinstance(usage, dict) and "prompt_tokens" in usage:
            yield usage


def _input_details(record: Mapping[str, Any]) -> dict[str, Any]:
    return object_in(record.get("input_token_details") or record.get("prompt_tokens_details"))


def _first(record: Mapping[str, Any], *keys: str) -> int | None:
    return next((number for key in keys if (number := count(record.get(key))) is not None), None)
