"""The rate card that the list gives for some events: each model's prices at the times of its calls."""

from collections import defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict, replace

from ae_adapters.reading.traces import Traces
from ae_kernel import ModelRate, TraceEvent
from ae_kernel.costing.pricing import has_tokens
from ae_kernel.evidence.records import ListedPrices, ModelPrices
from ae_kernel.evidence.units import UNITS, units_in
from ae_kernel.phrases import listed
from agent_economics.traces.list_prices import NAME, Listing, listing_of, matched_model

Hosts = Mapping[str, str]
"""The provider that served each model, where the source names one."""


class ListCard(Struct, frozen=True):
    """Entries for the models that the list has, and what a report says of them."""

    rates: dict[str, ModelRate]
    hosts: Hosts
    warnings: list[str]

    def matched(self, model: str) -> str | None:
        """The listed model that a name is taken for."""
        return matched_model(model, self.hosts.get(model, ""))


def list_card(events: Iterable[TraceEvent], hosts: Hosts) -> ListCard:
    """An entry has the prices of other units only if some call used them."""
    calls: dict[str, list[TraceEvent]] = defaultdict(list)
    for event in events:
        if event.model and event.direct_cost_usd is None:
            calls[event.model].append(event)
    rates, early = {}, []
    for model, own in calls.items():
        listing = listing_of(model, hosts.get(model, ""))
        if listing is None or not any(map(has_tokens, own)):
            continue
        times = _minutes_of(own) if listing.has_changed else []
        if periods := _periods(listing, times, own):
            rates[model] = ModelRate(**_without_time(periods[-1]), listed=tuple(periods))
        if times and listing.tier_start(times[0]):
            early.append(model)
    return ListCard(rates, hosts, list(early_tiers(early)))


def early_tiers(models: Sequence[str]) -> Iterable[str]:
    """A sentence on the models whose tier is priced before the list has it."""
    if models:
        yield (
            f"Some calls of {listed(sorted(models))} are older than the prices that {NAME} has for that tier. "
            "They are priced at the tier's first ratio to the standard prices."
        )


def for_calls(prices: ModelPrices, calls: Iterable[TraceEvent]) -> ModelPrices:
    """Without the prices of other units that none of the calls used."""
    used = {name for call in calls if call.other_units for name in units_in(call.other_units)}
    unused = {unit.price: None for name, unit in UNITS.items() if name not in used}
    above = prices.long_context
    above = above and replace(above, **{field: None for field in unused if hasattr(above, field)})
    return replace(prices, long_context=above, **unused)


def split_by_host(traces: Traces, card: Container[str] = ()) -> tuple[Traces, Hosts]:
    """The traces with one list price for each model's name, and the hosts of those names.

    A model that ran at hosts with different prices gets a name for each, `HOST/NAME`, unless the card prices it.
    """
    if not traces.hosts:
        return traces, {}
    host_of = traces.hosts.get
    seen: dict[str, set[str]] = defaultdict(set)
    for event in traces.events:
        if event.event_type == "model" and has_tokens(event):
            seen[event.model].add(host_of(event.event_id, ""))
    hosts = {model: max(names) for model, names in seen.items()}
    renamed: dict[tuple[str, str], str] = {}
    for model, names in seen.items():
        if len({listing and listing.prices_at(None) for listing in (listing_of(model, host) for host in names)}) > 1:
            hosts[model] = ""
            renamed |= {(model, host): f"{host}/{model}" for host in names if host and model not in card}
    if not renamed:
        return traces, hosts
    events = [
        replace(event, model=name) if (name := renamed.get((event.model, host_of(event.event_id, "")))) else event
        for event in traces.events
    ]
    return replace(traces, events=events), hosts | {name: host for (_, host), name in renamed.items()}


def _minutes_of(calls: Iterable[TraceEvent]) -> list[datetime]:
    """In order. Prices change on the minute."""
    by_minute = {call.timestamp.timestamp() // 60: call.timestamp for call in calls if call.timestamp}
    return [by_minute[minute].replace(second=0, microsecond=0) for minute in sorted(by_minute)]


def _periods(listing: Listing, times: Sequence[datetime], calls: Sequence[TraceEvent]) -> list[ListedPrices]:
    """Calls without a time take the prices of the model's last call, or today's if none has a time."""
    periods: list[ListedPrices] = []
    before = None
    for when in times or (None,):
        prices = listing.prices_at(when)
        if prices is not None and prices is not before:
            own = asdict(for_calls(prices, calls))
            if not periods or own != _without_time(periods[-1]):
                periods.append(ListedPrices(**own, since=when if periods else None))
        before = prices
    return periods


def _without_time(period: ListedPrices) -> dict[str, Any]:
    return {field: getattr(period, field) for field in ModelPrices.__struct_fields__}
