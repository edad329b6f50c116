"""The rate card that the list gives for some events: each model's prices at the times of its calls."""

from collections import defaultdict
from collections.abc import Collection, Container, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from operator import attrgetter
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict, replace

from ae_adapters.reading.parts.rest import Rest
from ae_adapters.reading.traces import Traces
from ae_kernel import ModelRate, TraceEvent
from ae_kernel.costing.pricing import has_tokens
from ae_kernel.evidence.records import ListedPrices, ModelPrices
from ae_kernel.evidence.units import UNITS, units_in
from ae_kernel.phrases import listed
from agent_economics.traces.list_prices import Listing, list_name, listing_of, matched_model

_time = attrgetter("timestamp")

Hosts = Mapping[str, str]
"""The provider that served each model, where the source names one."""
NOW = "now"
"""The topic under which a cached read is told the time, so that it is not kept if its prices rest on that."""


class ListCard(Struct, frozen=True):
    """Entries for the models that the list has, and what a report says of them."""

    rates: dict[str, ModelRate]
    hosts: Hosts
    early: list[str]
    """The models with calls from before the list has their tier."""

    def matched(self, model: str) -> str | None:
        """The listed model that a name is taken for."""
        return matched_model(model, self.hosts.get(model, ""))


def list_card(events: Iterable[TraceEvent], hosts: Hosts, rest: Rest | None = None, topic: str = "") -> ListCard:
    """An entry has the prices of other units only if some call used them. Each card of a part needs a `topic` of its own."""
    rates, early, rest = {}, [], rest or Rest()
    for model, listing, calls in _listed_calls(events, hosts):
        times = [call.timestamp for call in _first_calls(listing, calls) if call.timestamp]
        if listing.has_changed:
            early += [model] * bool(times and listing.is_early(times[0]))
            times += _for_untimed(calls, times, rest, f"last call of {model} {topic}")
        if periods := _periods(listing, times, calls):
            rates[model] = ModelRate(**_without_time(periods[-1]), listed=tuple(periods))
    return ListCard(rates, hosts, early)


def first_calls(events: Iterable[TraceEvent], hosts: Hosts) -> list[TraceEvent]:
    """Those whose times a card needs: for each model, the first in each period of a day."""
    return [call for _, listing, calls in _listed_calls(events, hosts) for call in _first_calls(listing, calls)]


def early_tiers(models: Collection[str]) -> Iterable[str]:
    """A sentence on the models whose tier is priced before the list has it."""
    if models:
        yield (
            f"Some calls of {listed(sorted(models))} are older than the prices that {list_name()} has for that tier. "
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
    if not traces.rest.holds("hosts", here=bool(traces.hosts)):
        return traces, {}
    host_of = traces.hosts.get
    calls = (event for event in traces.events if event.event_type == "model" and has_tokens(event))
    for model, host in {(call.model, host_of(call.event_id, "")) for call in calls}:
        traces.rest.tell(f"hosts of {model}", [host])
    seen = {model: traces.rest.values(f"hosts of {model}") for model in {event.model for event in traces.events} - {""}}
    hosts = {model: max(names) for model, names in seen.items() if names}
    renamed: dict[tuple[str, str], str] = {}
    for model, names in seen.items():
        listings = (listing_of(model, host) for host in names if len(names) > 1)
        if len({listing and listing.prices[-1] for listing in listings}) > 1:
            hosts[model] = ""
            renamed |= {(model, host): f"{host}/{model}" for host in names if host and model not in card}
    if not renamed:
        return traces, hosts
    events = [
        replace(event, model=name) if (name := renamed.get((event.model, host_of(event.event_id, "")))) else event
        for event in traces.events
    ]
    return replace(traces, events=events), hosts | {name: host for (_, host), name in renamed.items()}


def _listed_calls(events: Iterable[TraceEvent], hosts: Hosts) -> Iterator[tuple[str, Listing, list[TraceEvent]]]:
    calls: dict[str, list[TraceEvent]] = defaultdict(list)
    for event in events:
        if event.model and event.direct_cost_usd is None and (event.input_tokens or has_tokens(event)):
            calls[event.model].append(event)
    for model, own in calls.items():
        if listing := listing_of(model, hosts.get(model, "")):
            yield model, listing, own


def _first_calls(listing: Listing, calls: Sequence[TraceEvent]) -> list[TraceEvent]:
    """In order of time."""
    latest_first = sorted(filter(_time, calls), key=_time, reverse=True) if listing.has_changed else []
    firsts = {
        (_time(call).date(), listing.period_of(call.timestamp) if listing.times else 0): call for call in latest_first
    }
    return list(reversed(firsts.values()))


def _for_untimed(calls: Sequence[TraceEvent], times: Sequence[datetime], rest: Rest, topic: str) -> list[datetime]:
    """Calls without a time take the prices of the model's last call, or those of now if none has a time."""
    rest.tell(topic, [last.isoformat() for last in times[-1:]])
    latest = () if all(map(_time, calls)) else rest.values(topic) or rest.values(NOW)
    return sorted(map(datetime.fromisoformat, latest))[-1:]


def _periods(listing: Listing, times: Sequence[datetime], calls: Sequence[TraceEvent]) -> list[ListedPrices]:
    periods: list[ListedPrices] = []
    before = None
    for when in times or (None,):
        prices = listing.prices_at(when)
        if prices is not None and prices is not before:
            own = asdict(for_calls(prices, calls))
            if not periods or own != _without_time(periods[-1]):
                # Prices change on the minute.
                since = when.replace(second=0, microsecond=0) if when and periods else None
                periods.append(ListedPrices(**own, since=since))
        before = prices
    return periods


def _without_time(period: ListedPrices) -> dict[str, Any]:
    return {field: getattr(period, field) for field in ModelPrices.__struct_fields__}
