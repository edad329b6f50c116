"""Find the calls that used more than they had to. This needs no price."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import timedelta
from operator import attrgetter

from msgspec.structs import replace

from ae_adapters.reading.parts.rest import Rest
from ae_adapters.reading.traces import Traces
from ae_kernel import TraceEvent
from ae_kernel.evidence.arguments import NO_ARGUMENTS
from ae_kernel.evidence.records import Cause, Excess, by_call

LONG_CONTEXT_TOKENS = 200_000
_LEAST_REBUILT_TOKENS = 20_000
_LEAST_CACHED_TOKENS = 1024
_MOST_CONTEXT_TOKENS = 2_100_000  # a row with more sums up several calls, whatever it says
_CACHE_LIFETIME = timedelta(minutes=5)
_READING = "models that read the cache"
_time = attrgetter("timestamp")


def excess_in(traces: Traces) -> Sequence[Excess]:
    """Each cause of each model call."""
    if traces.excess is not None:
        return traces.excess
    threads, reading = _threads(traces)
    traces.rest.tell(_READING, reading)
    abandoned = (event for event in traces.events if event.task_id in traces.abandoned) if traces.abandoned else ()
    found = [Excess("abandoned", event) for event in abandoned if event.event_type == "model"]
    for (_, model), calls in threads.items():
        if all(map(_time, calls)):
            calls.sort(key=_time)
        if model in reading:
            found += _in_caching(calls)
        elif any(either := (list(_in_caching(calls)), list(_in_uncached(calls)))):
            found += either[0] if traces.rest.holds(_READING, model) else either[1]
    return sorted(map(_without_arguments, found), key=by_call)


def among(excess: Sequence[Excess] | None, events: Iterable[TraceEvent]) -> Sequence[Excess] | None:
    """Only that of these events, each as it is now."""
    if not excess:
        return excess
    by_id = {event.event_id: event for event in events}
    present = (replace(each, call=by_id[each.call.event_id]) for each in excess if each.call.event_id in by_id)
    return list(map(_without_arguments, present))


def _without_arguments(excess: Excess) -> Excess:
    has_none = excess.call.arguments is NO_ARGUMENTS
    return excess if has_none else replace(excess, call=replace(excess.call, arguments=NO_ARGUMENTS))


def _threads(traces: Traces) -> tuple[dict[tuple[str, str], list[TraceEvent]], set[str]]:
    """The single calls of each conversation on each model, and the models that read the cache in any call."""
    threads: dict[tuple[str, str], list[TraceEvent]] = defaultdict(list)
    reading = set()
    pairs = (
        _by_task(traces.events, traces.rest)
        if traces.threads is None
        else zip(traces.events, traces.threads, strict=True)
    )
    for event, thread in pairs:
        if event.cache_read_tokens:
            reading.add(event.model)
        if thread and event.calls == 1 and not event.unknown_calls and event.direct_cost_usd is None:
            threads[thread, event.model].append(event)
    return threads, reading


def _by_task(events: list[TraceEvent], rest: Rest) -> Iterator[tuple[TraceEvent, str]]:
    """In a table of events a task stands for a conversation, and the order of rows means nothing."""
    calls = [event for event in events if event.event_type == "model"]
    has_counts = any(call.cache_read_tokens or call.cache_write_tokens or call.cache_write_1h_tokens for call in calls)
    if rest.holds("cache counts", here=has_counts):
        for call in sorted(calls, key=attrgetter("event_id")):
            yield call, call.task_id if call.timestamp else f" {call.event_id}"


def _in_caching(thread: list[TraceEvent]) -> Iterator[Excess]:
    """On a model that reads the cache somewhere in the export."""
    before, previous = thread[0], 0
    for call in thread:
        read = call.cache_read_tokens
        context = (call.input_tokens or 0) + read + call.cache_write_tokens + call.cache_write_1h_tokens
        if not 0 < context <= _MOST_CONTEXT_TOKENS:
            continue
        if read > LONG_CONTEXT_TOKENS:
            yield Excess("long-context", call, read - LONG_CONTEXT_TOKENS)
        if read < 0.5 * previous and previous > _LEAST_REBUILT_TOKENS and context >= 0.9 * previous:
            yield Excess(_cause_of_miss(before, call), call, min(context, previous) - read)
        before, previous = call, context


def _cause_of_miss(before: TraceEvent, call: TraceEvent) -> Cause:
    """Calls without a time show no pause."""
    has_paused = before.timestamp and call.timestamp and call.timestamp - before.timestamp > _CACHE_LIFETIME
    return "cache-expired" if has_paused else "cache-broken"


def _in_uncached(thread: list[TraceEvent]) -> Iterator[Excess]:
    """On a model that never reads the cache."""
    previous = 0
    for call in thread:
        context = (call.input_tokens or 0) + call.cache_write_tokens + call.cache_write_1h_tokens
        if not 0 < context <= _MOST_CONTEXT_TOKENS:
            continue
        if _LEAST_CACHED_TOKENS <= previous <= context:
            yield Excess("cache-unused", call, previous)
        previous = context
