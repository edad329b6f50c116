"""Usage by group: by the attributes of each call's task, and by the call's own day, model or agent."""

from collections import defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from datetime import UTC, date, tzinfo
from itertools import compress
from math import fsum
from operator import attrgetter

from msgspec import Struct

from ae_adapters.reading.attributes import AGENT
from ae_adapters.reading.parts.adding import Sums, sums_of
from ae_adapters.reading.spend.periods import PERIODS, period_of
from ae_adapters.reading.spend.stated_costs import with_events
from ae_adapters.reading.traces import Traces
from ae_kernel import TraceEvent
from ae_kernel.costing.pricing import PriceList
from ae_kernel.evidence.period import day_of
from ae_kernel.evidence.records import FAILED, TOKEN_FIELDS, Excess
from ae_kernel.numeric.rounding import rounded

OF_CALLS = (*PERIODS, "model")
"""The names that need no attribute."""

Key = tuple[str | None, ...]


class Group(Struct, kw_only=True):
    """The calls with one value for each name. A task counts in every group in which it has a call."""

    key: dict[str, str | None]
    tasks: int
    model_calls: int
    failed_model_calls: int
    tool_calls: int
    known_cost_usd: float
    unknown_cost_events: int
    partial_calls: int
    stated_cost_usd: float | None
    """A cost that is stated for calls in several groups is divided as their known cost is."""
    input_tokens: int
    output_tokens: int
    cache_read_tokens: int
    cache_write_tokens: int
    cache_write_1h_tokens: int


class Grouping(Struct, frozen=True, kw_only=True):
    """What to group by, and the zone in which days begin."""

    names: tuple[str, ...]
    timezone: str = "UTC"
    zone: tzinfo = UTC


NO_GROUPS = Grouping(names=())


class Breakdown(Struct, kw_only=True):
    """How the groups were made."""

    by: tuple[str, ...]
    timezone: str
    cache_costs_usd: list[float]
    """For each group in turn, the part of its known cost that rates charge for reading and writing the cache."""
    cache_read_costs_usd: list[float]
    cache_write_costs_usd: list[float]
    avoidable_costs_usd: dict[str, list[float]]
    """For each cause, its cost in each group in turn."""


class Priced(Struct, kw_only=True):
    """Events with what pricing found, so that none is priced twice."""

    events: list[TraceEvent]
    costs: list[float]
    """For each event in turn. It is 0 where the cost is unknown."""
    unknown: Container[str]
    """The IDs of the gaps and of the unpriced model calls."""
    as_stated: Container[str]
    excess: Sequence[tuple[Excess, float | None]]
    card: PriceList


def sums_by_key(traces: Traces, priced: Priced, grouping: Grouping) -> dict[Key, Sums]:
    """What one part adds to each group."""
    keys = _keys(priced.events, traces, grouping)
    members: dict[Key, list[int]] = defaultdict(list)
    for position, key in enumerate(keys):
        members[key].append(position)
    further = _stated(traces, priced, keys, (None,) * len(grouping.names))
    key_of = dict(zip(map(attrgetter("event_id"), priced.events), keys, strict=True)) if priced.excess else {}
    for each, cost_usd in priced.excess:
        further[key_of[each.call.event_id]][each.cause].append(cost_usd or 0.0)
    return {key: _sums(members[key], priced, further[key]) for key in members.keys() | further.keys()}


def grouped(sums: Mapping[Key, Sums], causes: Iterable[str], grouping: Grouping) -> tuple[list[Group], Breakdown]:
    """The groups, in order of time if the first name is a period, and else the dearest first."""
    rows = [(_group(dict(zip(grouping.names, key, strict=True)), own), own) for key, own in sums.items()]
    rows.sort(key=lambda row: _rank(row[0], grouping.names[0]))
    reads, writes = ([rounded(own.amount(name) / 1e6) for _, own in rows] for name in ("reads", "writes"))
    breakdown = Breakdown(
        by=grouping.names,
        timezone=grouping.timezone,
        cache_costs_usd=[rounded(read + write) for read, write in zip(reads, writes, strict=True)],
        cache_read_costs_usd=reads,
        cache_write_costs_usd=writes,
        avoidable_costs_usd={cause: [rounded(own.amount(cause)) for _, own in rows] for cause in sorted(causes)},
    )
    return [group for group, _ in rows], breakdown


def task_ids_by_key(traces: Traces, grouping: Grouping) -> dict[Key, set[str]]:
    """The tasks that have a call in each group."""
    task_ids = defaultdict(set)
    for key, event in zip(_keys(traces.events, traces, grouping), traces.events, strict=True):
        task_ids[key].add(event.task_id)
    return task_ids


def days_of(events: Sequence[TraceEvent], zone: tzinfo) -> list[date | None]:
    """The day of each event in this zone."""
    times = map(attrgetter("timestamp"), events)
    if zone is UTC:  # which every event's time is in
        return [time.date() if time else None for time in times]
    return [day_of(time, zone) for time in times]


def _keys(events: list[TraceEvent], traces: Traces, grouping: Grouping) -> list[Key]:
    return list(zip(*(_values(name, events, traces, grouping.zone) for name in grouping.names), strict=True))


def _values(name: str, events: list[TraceEvent], traces: Traces, zone: tzinfo) -> Iterable[str | None]:
    if name in PERIODS:
        days = days_of(events, zone)
        return map({day: period_of(day, name) for day in set(days)}.get, days)
    if name == "model":
        return [event.model or None for event in events]
    if name == AGENT and traces.agents is not None:
        return map(traces.agents.get, map(attrgetter("event_id"), events))
    return map(traces.attributes.get(name, {}).get, map(attrgetter("task_id"), events))


def _sums(positions: list[int], priced: Priced, further: Mapping[str, list[float]]) -> Sums:
    events = list(map(priced.events.__getitem__, positions))
    costs = list(map(priced.costs.__getitem__, positions))
    is_model = [event.event_type == "model" for event in events]
    models = list(compress(events, is_model))
    failed = sum([event.calls for event in models if event.status in FAILED])
    counts = {
        "tasks": len({event.task_id for event in events}),
        "model_calls": sum([event.calls for event in models]) - failed,
        "failed_model_calls": failed,
        "tool_calls": sum([event.calls for event in events if event.event_type == "tool"]),
        "unknown_cost_events": sum([event.event_id in priced.unknown for event in events]) if priced.unknown else 0,
        "partial_calls": sum([event.event_id not in priced.as_stated for event in models if event.partial_usage]),
        **{field: sum(filter(None, map(attrgetter(field), models))) for field in TOKEN_FIELDS},
    }
    cache = _cache_charges(compress(models, compress(costs, is_model)), priced)
    return sums_of(counts, {"known": costs, **cache, **further})


def _group(key: dict[str, str | None], sums: Sums) -> Group:
    stated_usd = rounded(sums.amount("stated")) if "stated" in sums.terms else None
    return Group(key=key, known_cost_usd=rounded(sums.amount("known")), stated_cost_usd=stated_usd, **sums.counts)


def _cache_charges(calls: Iterable[TraceEvent], priced: Priced) -> dict[str, list[float]]:
    """In millionths of a dollar."""
    reads, writes = [], []
    for call in calls:
        read, write, hour = call.cache_read_tokens, call.cache_write_tokens, call.cache_write_1h_tokens
        if not (read or write or hour) or call.direct_cost_usd is not None:
            continue
        prices = priced.card.token_prices_of(call)
        if prices is None or (call.stated_cost_usd and call.event_id in priced.as_stated):
            continue
        reads.append(read * (prices.cache_read_per_million_usd or 0))
        writes.append(
            write * (prices.cache_write_per_million_usd or 0) + hour * (prices.cache_write_1h_per_million_usd or 0)
        )
    return {"reads": reads, "writes": writes}


def _stated(traces: Traces, priced: Priced, keys: list[Key], no_key: Key) -> dict[Key, dict[str, list[float]]]:
    """The parts of the stated costs that fall to each group."""
    parts: dict[Key, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    if not traces.stated_costs:
        return parts
    position_of = {event.event_id: position for position, event in enumerate(priced.events)}
    for statement, events in with_events(traces):
        positions = [position_of[event.event_id] for event in events]
        whole_usd = fsum(priced.costs[position] for position in positions)
        for position in positions:
            share = priced.costs[position] / whole_usd if whole_usd else 1 / len(positions)
            parts[keys[position]]["stated"].append(statement.usd * share)
        if not positions:
            parts[no_key]["stated"].append(statement.usd)
    return parts


def _rank(group: Group, first_name: str) -> tuple[object, ...]:
    values = [(value is None, value or "") for value in group.key.values()]
    return (values[0] if first_name in PERIODS else ()), -group.known_cost_usd, values
