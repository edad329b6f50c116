"""The token counts of a run, from wherever its client and its export put them."""

from collections.abc import Iterator, Mapping
from typing import Any

from ae_adapters.families.spans.tokens import Tokens
from ae_adapters.families.spans.values import count, member, object_in
from ae_adapters.sources.langsmith.rows import Row

_TIERS = ("priority", "flex")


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
