"""Token counts, brought to one meaning: input holds the cache, and output holds the reasoning."""

from collections.abc import Mapping, Sequence
from typing import Any

from msgspec import Struct

from ae_adapters.families.spans.attributes import TOKENS
from ae_adapters.families.spans.values import count


class Tokens(Struct, gc=False, array_like=True):
    """`None` is not reported, which is no proof of zero."""

    input: int | None = None
    output: int | None = None
    read: int | None = None
    write: int | None = None
    write_1h: int | None = None
    reasoning: int | None = None
    total: int | None = None
    settled: bool = False
    """Whether `input` is known to hold the cache."""
    partial: bool = False
    """Whether the total shows tokens that no count has."""
    reasoning_added: bool = False

    @property
    def cached(self) -> int:
        """Tokens read from the cache or written to it."""
        return (self.read or 0) + (self.write or 0)

    @property
    def surplus(self) -> int:
        """What the total has beyond input and output."""
        if self.total is None or self.input is None or self.output is None:
            return 0
        return max(self.total - self.input - self.output, 0)

    def proves_cache_apart(self) -> bool:
        """Whether these counts only add up if the input leaves out the cache."""
        cached = self.cached
        return bool(cached) and self.input is not None and (cached > self.input or cached == self.surplus)


def tokens_of(fields: Mapping[str, Any], embedding: bool, cache_apart: bool) -> Tokens | None:
    """The counts among a span's fields. Libraries write zeros for usage that they never saw, so those are `None`."""
    counts = fields
    for field, value in fields.items():
        if field in TOKENS and not (type(value) is int and 0 <= value <= 10**14):
            counts = {field: count(value) for field, value in fields.items() if field in TOKENS}
            break
    get = counts.get
    tokens = Tokens(
        get("input"), get("output"), get("read"), get("write"), get("write_1h"), get("reasoning"), get("total")
    )
    if tokens.write_1h:
        tokens.write = max(tokens.write or 0, tokens.write_1h)
    uncached = get("bare_input") if cache_apart else get("uncached")
    if uncached is None and get("raw_write") is not None:
        uncached = get("raw_input")
    if uncached is not None:
        # Langfuse's `input` should leave out the cache. Where the total shows that it does not, believe the total.
        holds_cache = (
            tokens.input is None and tokens.cached <= uncached and tokens.total == uncached + (tokens.output or 0)
        )
        tokens.input = uncached if holds_cache else max(uncached + tokens.cached, tokens.input or 0)
        tokens.settled = True
    if (apart := get("reasoning_apart")) and tokens.output is not None and (tokens.total is None or tokens.surplus):
        tokens.output += apart
    if embedding:
        tokens.input, tokens.output = tokens.input or tokens.total or get("embedded"), tokens.output or 0
    elif tokens.output is None and tokens.input and tokens.total and tokens.total >= tokens.input:
        tokens.output = tokens.total - tokens.input
    if not tokens.input and not tokens.cached:  # no call has an empty prompt
        tokens.input = None
        return tokens if tokens.output else None
    return tokens


def settle(library: Sequence[Tokens], family: str, known_apart: bool) -> bool:
    """Correct the counts that one library wrote for one family of models. Returns whether it left out the cache.

    A call with more input than cache fits either meaning, so one call that proves it decides for all.
    """
    unsettled = (tokens for tokens in library if not tokens.settled)
    apart = any(tokens.proves_cache_apart() or (known_apart and tokens.cached) for tokens in unsettled)
    for tokens in library:
        if apart and not tokens.settled and tokens.input is not None:
            tokens.input += tokens.cached
        if tokens.output is not None and (tokens.total or tokens.reasoning):
            _settle_output(tokens, tokens.output, family)
    return apart


def family_of(model: str) -> str:
    """Models whose provider reports usage in one way."""
    return next((family for family in ("claude", "gemini", "gpt") if family in model.lower()), model)


def _settle_output(tokens: Tokens, output: int, family: str) -> None:
    surplus, reasoning = tokens.surplus, tokens.reasoning or 0
    if reasoning > output or (reasoning and reasoning == surplus):
        tokens.output = output + reasoning
        tokens.reasoning_added = True
    elif surplus and family == "gemini" and tokens.reasoning is None:
        tokens.output = output + surplus
        tokens.reasoning_added = True
    elif surplus and surplus != tokens.cached:
        tokens.partial = True


def combined(preferred: Tokens | None, other: Tokens | None) -> Tokens | None:
    """Two records of one call, field by field."""
    if preferred is None or other is None:
        return preferred or other
    cache = other if other.cached > preferred.cached or (preferred.read, preferred.write) == (None, None) else preferred
    whole = preferred.input if preferred.input is not None else other.input
    if cache.cached and cache.input is not None:
        whole = cache.input
    elif whole is not None:
        whole = max(whole, cache.cached)
    return Tokens(
        input=whole,
        output=preferred.output if preferred.output is not None else other.output,
        read=cache.read,
        write=cache.write,
        write_1h=min(preferred.write_1h or other.write_1h or 0, cache.write or 0),
        partial=preferred.partial and other.partial,
        reasoning_added=preferred.reasoning_added,
    )
