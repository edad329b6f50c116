"""A response's usage. Nearly all have one plain shape, which is told and read without the meter's general way."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Raw, Struct

from ae_adapters.reading.meter.accounting import CACHE_APART
from ae_adapters.reading.meter.metered import Buckets, Metered
from ae_adapters.reading.meter.usage import metered
from ae_adapters.sources.claude_code.fields import decoded

_Count = Annotated[int, Meta(ge=0, le=10**14)]


class _Lifetimes(Struct, forbid_unknown_fields=True, gc=False):
    ephemeral_5m_input_tokens: _Count
    ephemeral_1h_input_tokens: _Count


class _Iteration(Struct, gc=False):
    type: Literal["message"]


class _Plain(Struct, forbid_unknown_fields=True, gc=False):
    """Tokens alone, on standard terms. Any other key or value fails to decode."""

    input_tokens: _Count
    output_tokens: _Count
    cache_read_input_tokens: _Count = 0
    cache_creation_input_tokens: _Count = 0
    cache_creation: _Lifetimes | None = None
    server_tool_use: dict[str, Literal[0]] | None = None
    output_tokens_details: dict[Literal["thinking_tokens"], _Count] | None = None
    service_tier: Literal["standard"] | None = None
    speed: Literal["standard"] | None = None
    inference_geo: Literal["", "global", "not_available"] | None = None
    iterations: list[_Iteration] | None = None


_decode_plain = msgspec.json.Decoder(_Plain).decode


def plain_buckets(usage: Raw) -> Buckets | None:
    """What `usage_of` would give, if that is all that there is to know."""
    try:
        plain = _decode_plain(usage)
    except (msgspec.DecodeError, UnicodeError):
        return None
    write, lifetimes = plain.cache_creation_input_tokens, plain.cache_creation
    hour = lifetimes.ephemeral_1h_input_tokens if lifetimes else 0
    if plain.output_tokens_details and sum(plain.output_tokens_details.values()) > plain.output_tokens:
        return None
    if not plain.input_tokens or (lifetimes and lifetimes.ephemeral_5m_input_tokens + hour != write):
        return None
    return plain.input_tokens, plain.output_tokens, plain.cache_read_input_tokens, write - hour, hour


def usage_of(usage: Raw, model: str = "") -> Metered:
    """Anthropic's input leaves out the cache."""
    return metered(decoded(usage, dict[str, Any], {}), model, CACHE_APART)
