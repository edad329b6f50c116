"""What one event costs. A cost that cannot be known is an `Unknown`, never zero."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from ae_kernel.evidence.records import PRICE_FIELDS, ModelRate, RateCard, TokenPrices, ToolRate, TraceEvent
from ae_kernel.near_names import NearNames
from ae_kernel.phrases import listed, quoted

RATE_CARD = "the rate card"
_LEAST_PER_MILLION_USD = 0.001  # below any list price, and above any price per token


class Unknown(NamedTuple):
    """Why an event has no cost, what would give it one, and the assumption that can stand in."""

    cause: str
    fix: str
    assumption: str = "unknown_event_cost_usd"
    is_gap: bool = False
    """Whether the source itself says that it lacks the spend."""


PARTIAL = Unknown(
    "the recorded output count may be too low (partial_usage)", "Export the final usage", "missing_output_tokens"
)
NO_USAGE = Unknown("input_tokens or output_tokens is blank, or no token is recorded", "Fill in the counts or the cost")


class PriceList:
    """A rate card, laid out for pricing many events. Next steps call it `card_name`."""

    def __init__(self, rates: RateCard, card_name: str = RATE_CARD) -> None:
        self._card_name = card_name
        self._models = {name: rate for name, rate in rates.items() if isinstance(rate, ModelRate)}
        self._tools = {name[5:]: rate.per_call_usd for name, rate in rates.items() if isinstance(rate, ToolRate)}
        others = self._tools.get("*")
        self._by_folded_name = {name.casefold(): name for name, usd in self._tools.items() if usd != others}

    def cost_usd(self, event: TraceEvent, missing_output_tokens: int | None = None) -> float | Unknown:
        """The event's direct cost if it has one, else its price by the rate card, else a model call's stated cost.

        A stated 0 is no price: libraries write it for a model that they do not know.
        """
        if event.direct_cost_usd is not None:
            return event.direct_cost_usd
        if event.event_type == "model":
            cost = self.model_cost_usd(event, missing_output_tokens)
            if event.stated_cost_usd and isinstance(cost, Unknown) and cost is not PARTIAL:
                return event.stated_cost_usd
            return cost
        if event.event_type == "tool":
            return self._tool_cost_usd(event)
        if event.event_type == "gap":
            return Unknown(f"the source lacks this spend ({event.name})", "Export the missing records", is_gap=True)
        cause = f"an event of type {quoted(event.event_type)} has no direct_cost_usd"
        return Unknown(cause, f"Give its cost (0 if free), or the type model or tool to price it by {self._card_name}")

    def model_cost_usd(self, event: TraceEvent, missing_output_tokens: int | None = None) -> float | Unknown:
        """The price of the event's tokens, whatever direct cost it has."""
        fresh, output = event.input_tokens, event.output_tokens
        if fresh is None or output is None:
            return NO_USAGE
        read, write, write_1h = event.cache_read_tokens, event.cache_write_tokens, event.cache_write_1h_tokens
        context = fresh + read + write + write_1h
        if not context and not output:
            return NO_USAGE
        rate = self._models.get(event.model)
        if rate is None:
            if not event.model:
                return Unknown("a model call names no model", "Fill in its model or its cost")
            return Unknown(f"model {quoted(event.model)} has no rate", f"Add it to {self._card_name}")
        prices: TokenPrices = rate
        if rate.long_context is not None and context > rate.long_context.above_input_tokens:
            if event.calls > 1 or event.unknown_calls:
                cause = f"one row stands for several calls and passes the long_context size of {quoted(event.model)}"
                return Unknown(cause, "Give one row for each call, or the row's cost")
            prices = rate.long_context
        if event.partial_usage:
            output += (missing_output_tokens or 0) * (event.calls or 1)
        try:
            per_million = (
                (fresh and fresh * prices.input_per_million_usd)  # type: ignore[operator]
                + (output and output * prices.output_per_million_usd)  # type: ignore[operator]
                + (read and read * prices.cache_read_per_million_usd)  # type: ignore[operator]
                + (write and write * prices.cache_write_per_million_usd)  # type: ignore[operator]
                + (write_1h and write_1h * prices.cache_write_1h_per_million_usd)  # type: ignore[operator]
            )
        except TypeError:  # a bucket that was used has no price
            return _unpriced(event.model, prices, (fresh, output, read, write, write_1h), self._card_name)
        return PARTIAL if event.partial_usage and missing_output_tokens is None else per_million / 1e6

    def _tool_cost_usd(self, event: TraceEvent) -> float | Unknown:
        if event.name in self._tools:  # with a blank price it is undecided, so `tool:*` does not stand in for it
            per_call = self._tools[event.name]
        elif meant := self._by_folded_name.get(event.name.casefold()):
            cause = f"tool {quoted(event.name)} differs only in case from the entry {quoted(f'tool:{meant}')}"
            return Unknown(cause, f"Spell the name alike in {self._card_name}, or give the tool an entry of its own")
        else:
            per_call = self._tools.get("*")
        if per_call is None:
            entry = f'Add "tool:NAME" or "tool:*" to {self._card_name}, as {{"per_call_usd": 0}} if it is free'
            return Unknown(f"tool {quoted(event.name)} has neither a cost nor a rate", entry)
        if event.partial_usage or has_tokens(event):
            cause = f"tool {quoted(event.name)} used tokens, which its per-call rate does not price"
            return Unknown(cause, "Give its cost, or record the tokens as a model event")
        return per_call * event.calls


def entry_for(event: TraceEvent) -> str:
    """The name of the entry in a rate card that would price this event."""
    return f"tool:{event.name}" if event.event_type == "tool" else event.model


def misspelt_tool_rates(rates: RateCard, tools: Collection[str]) -> Iterator[tuple[str, str]]:
    """Each entry that prices none of these tools, with the similar tool that `tool:*` prices in its place."""
    unlisted = NearNames(name for name in tools if f"tool:{name}" not in rates)
    for name, rate in sorted(rates.items()):
        tool = name.removeprefix("tool:")
        if not isinstance(rate, ToolRate) or tool in tools or rate == rates.get("tool:*"):
            continue
        if near := unlisted.nearest(tool):
            yield name, near


def warnings_about(rates: RateCard, tools: Collection[str]) -> Iterator[str]:
    """Entries that look mistyped, given the names of the tools that the card priced."""
    for name, near in misspelt_tool_rates(rates, tools):
        yield f"The rate {quoted(name)} prices no call, and the similar {quoted(near)} is priced by tool:*."
    too_low = [name for name, rate in sorted(rates.items()) if isinstance(rate, ModelRate) and _looks_per_token(rate)]
    if too_low:
        yield f"The prices of {listed(too_low)} look like prices per token, and are taken as per million tokens."


def has_tokens(event: TraceEvent) -> bool:
    """Whether any token bucket is used."""
    cached = event.cache_read_tokens or event.cache_write_tokens or event.cache_write_1h_tokens
    return bool(event.input_tokens or event.output_tokens or cached)


def _looks_per_token(rate: ModelRate) -> bool:
    return 0 < max(getattr(rate, field) or 0 for field in PRICE_FIELDS) < _LEAST_PER_MILLION_USD


def _unpriced(model: str, prices: TokenPrices, counts: tuple[int, ...], card_name: str) -> Unknown:
    missing = [
        field for field, count in zip(PRICE_FIELDS, counts, strict=True) if count and getattr(prices, field) is None
    ]
    tier = "" if isinstance(prices, ModelRate) else " under long_context"
    return Unknown(f"model {quoted(model)} has no {' or '.join(missing)}{tier}", f"Add the price to {card_name}")
