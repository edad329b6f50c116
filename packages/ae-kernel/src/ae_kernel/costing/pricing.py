"""What one event costs. A cost that cannot be known is an `Unknown`, never zero."""

from collections.abc import Collection, Iterator
from math import fsum
from operator import attrgetter
from typing import NamedTuple

from msgspec.structs import replace

from ae_kernel.costing.rates import charges, history_of, is_long
from ae_kernel.evidence.records import (
    PRICE_FIELDS,
    TOKEN_FIELDS,
    ModelPrices,
    ModelRate,
    RateCard,
    TokenPrices,
    ToolRate,
    TraceEvent,
)
from ae_kernel.evidence.units import UNKNOWN_USAGE
from ae_kernel.near_names import NearNames
from ae_kernel.phrases import listed, quoted

RATE_CARD = "the rate card"
_LEAST_PER_MILLION_USD = 0.001  # below any list price, and above any price per token
_NO_PRICES = ModelPrices(input_per_million_usd=None, output_per_million_usd=None)
_tokens = attrgetter(*TOKEN_FIELDS)


class Unknown(NamedTuple):
    """Why an event has no cost, what would give it one, and the assumption that can stand in."""

    cause: str
    fix: str
    assumption: str = "unknown_event_cost_usd"
    is_gap: bool = False
    """Whether the source itself says that it lacks the spend."""
    lacks_one_price: bool = False
    """Whether the card has the model, and leaves a price blank that the event needs."""


PARTIAL = Unknown(
    "the recorded output count may be too low (partial_usage)", "Export the final usage", "missing_output_tokens"
)
NO_USAGE = Unknown("input_tokens or output_tokens is blank, or no token is recorded", "Fill in the counts or the cost")


class PriceList:
    """A rate card, laid out for pricing many events. Next steps call it `card_name`."""

    def __init__(self, rates: RateCard, card_name: str = RATE_CARD) -> None:
        self._card_name = card_name
        self._tools = {name[5:]: rate.per_call_usd for name, rate in rates.items() if isinstance(rate, ToolRate)}
        others = self._tools.get("*")
        self._by_folded_name = {name.casefold(): name for name, usd in self._tools.items() if usd != others}
        models = {name: rate for name, rate in rates.items() if isinstance(rate, ModelRate)}
        self._histories = {name: history_of(rate) for name, rate in models.items() if rate.listed}
        self._own = {name: rate for name, rate in models.items() if not rate.listed or self._histories[name].is_edited}

    @property
    def edited_models(self) -> set[str]:
        """Those whose entry has list prices, and the user's own in their place."""
        return self._own.keys() & self._histories.keys()

    def cost_usd(self, event: TraceEvent, missing_output_tokens: int | None = None) -> float | Unknown:
        """The event's direct cost if it has one, else its price by the rate card or the stated cost that outranks it."""
        if event.direct_cost_usd is not None:
            return event.direct_cost_usd
        if event.event_type == "model":
            cost = self.model_cost_usd(event, missing_output_tokens)
            return event.stated_cost_usd if event.stated_cost_usd and self._is_outranked(cost, event) else cost
        if event.event_type == "tool":
            return (
                event.stated_cost_usd
                if event.stated_cost_usd and self.takes_stated(event)
                else self._tool_cost_usd(event)
            )
        if event.event_type == "gap" and event.name.startswith(UNKNOWN_USAGE):
            return Unknown(
                f"a model call has {event.name}", "Look up what it costs, and give that as the cost", is_gap=True
            )
        if event.event_type == "gap":
            return Unknown(f"the source lacks this spend ({event.name})", "Export the missing records", is_gap=True)
        cause = f"an event of type {quoted(event.event_type)} has no direct_cost_usd"
        return Unknown(cause, f"Give its cost (0 if free), or the type model or tool to price it by {self._card_name}")

    def takes_stated(self, event: TraceEvent) -> bool:
        """The user's own rates come first, then a billed cost, then list prices, and then any other stated cost.

        A stated 0 is no price: libraries write it for a model that they do not know.
        """
        if not event.stated_cost_usd or event.direct_cost_usd is not None:
            return False
        if event.event_type == "tool":
            return not self._tools.get(event.name)
        return event.event_type == "model" and self._is_outranked(self.model_cost_usd(event, 0), event)

    def may_charge_for(self, tool: str) -> bool:
        """Whether an entry that could be meant for this tool has a price above 0, or a blank one."""
        entries = [tool] if tool in self._tools else [self._by_folded_name.get(tool.casefold(), "*"), "*"]
        return any(self._tools.get(entry, 0) != 0 for entry in entries)

    def _is_outranked(self, cost: float | Unknown, event: TraceEvent) -> bool:
        is_unpriced = type(cost) is Unknown and cost is not PARTIAL
        return is_unpriced or (event.stated_as_billed and event.model not in self._own)

    def prices_of(self, event: TraceEvent) -> ModelPrices | None:
        """Those that hold for this model call, if the card has its model."""
        return self._own.get(event.model) or self.listed_prices_of(event)

    def token_prices_of(self, event: TraceEvent) -> TokenPrices | None:
        """The same, for a context as long as this call's."""
        prices = self.prices_of(event)
        return prices.long_context if prices and prices.long_context and is_long(event, prices) else prices

    def listed_prices_of(self, event: TraceEvent) -> ModelPrices | None:
        """The list prices at the time of this model call, if the card has them."""
        history = self._histories.get(event.model)
        return history.at(event.timestamp) if history else None

    def model_cost_usd(self, event: TraceEvent, missing_output_tokens: int | None = None) -> float | Unknown:
        """The price of the event's units, whatever direct or stated cost it has."""
        fresh, output = event.input_tokens, event.output_tokens
        if fresh is None or output is None:
            return NO_USAGE
        read, write, write_1h = event.cache_read_tokens, event.cache_write_tokens, event.cache_write_1h_tokens
        context = fresh + read + write + write_1h
        if not context and not output and not event.other_units:
            return NO_USAGE
        rate = self._own.get(event.model) or self.listed_prices_of(event)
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
        cost: float | Unknown
        if event.other_units or rate.per_request_usd:
            cost = self._sum_of_charges(replace(event, output_tokens=output), rate)
        else:
            try:  # the same sum, written out since nearly all calls take it
                per_million = (
                    (fresh and fresh * prices.input_per_million_usd)  # type: ignore[operator]
                    + (output and output * prices.output_per_million_usd)  # type: ignore[operator]
                    + (read and read * prices.cache_read_per_million_usd)  # type: ignore[operator]
                    + (write and write * prices.cache_write_per_million_usd)  # type: ignore[operator]
                    + (write_1h and write_1h * prices.cache_write_1h_per_million_usd)  # type: ignore[operator]
                )
                cost = per_million / 1e6
            except TypeError:  # a bucket that was used has no price
                cost = self._sum_of_charges(replace(event, output_tokens=output), rate)
        is_partial = event.partial_usage and missing_output_tokens is None
        return PARTIAL if is_partial and not isinstance(cost, Unknown) else cost

    def _sum_of_charges(self, event: TraceEvent, prices: ModelPrices) -> float | Unknown:
        paid = charges(event, prices)
        missing = [price for price, usd in paid.items() if usd is None]
        if not missing:
            return fsum(filter(None, paid.values()))
        of_long_context = is_long(event, prices) and missing[-1] in TokenPrices.__struct_fields__
        cause = f"model {quoted(event.model)} has no {' or '.join(missing)}{' under long_context' * of_long_context}"
        return Unknown(cause, f"Add the price to {self._card_name}", lacks_one_price=True)

    def _tool_cost_usd(self, event: TraceEvent) -> float | Unknown:
        if event.name in self._tools:  # with a blank price it is undecided, so `tool:*` does not stand in for it
            per_call = self._tools[event.name]
        elif event.other_units:  # the provider ran it, and charges for it at the model's prices
            return self._sum_of_charges(event, self.prices_of(event) or _NO_PRICES)
        elif meant := self._by_folded_name.get(event.name.casefold()):
            cause = f"tool {quoted(event.name)} differs only in case from the entry {quoted(f'tool:{meant}')}"
            return Unknown(cause, f"Spell the name alike in {self._card_name}, or give the tool an entry of its own")
        else:
            per_call = self._tools.get("*")
        if per_call is None:
            entry = f'Add "tool:NAME" or "tool:*" to {self._card_name}, as {{"per_call_usd": 0}} if it is free'
            return Unknown(f"tool {quoted(event.name)} has neither a cost nor a rate", entry)
        if event.partial_usage or any(_tokens(event)):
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
    """Whether any token bucket is used, or any other unit."""
    return any(_tokens(event)) or bool(event.other_units)


def _looks_per_token(rate: ModelRate) -> bool:
    return 0 < max(getattr(rate, field) or 0 for field in PRICE_FIELDS) < _LEAST_PER_MILLION_USD
