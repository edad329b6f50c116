"""Join what two exports show of one task, so that no call is lost and none counts twice."""

from collections.abc import Mapping, Sequence
from datetime import timedelta
from itertools import starmap

from ae_adapters.reading.meter.metered import STEP_KINDS
from ae_adapters.reading.meter.terms import split_terms
from ae_kernel import TraceEvent
from ae_kernel.costing.pricing import has_tokens

_LONGEST_CALL = timedelta(hours=1)
_CUT_TOTAL = "an agent's total exceeds the calls in the exports"


def joined(older: Sequence[TraceEvent], newer: Sequence[TraceEvent]) -> list[TraceEvent]:
    """The task's events. An export that shows all of its calls also settles its gaps and totals."""
    old_calls, new_calls = call_ids(older), call_ids(newer)
    before = {event.event_id: event for event in older}
    newer = [_more_complete(before.get(event.event_id), event) for event in newer]
    if new_calls >= old_calls and not _lost_totals(older, newer):
        return newer
    if new_calls < old_calls and not _lost_totals(newer, older):
        updated = {event.event_id: event for event in newer}
        return [updated.get(event.event_id, event) for event in older]

    now = {event.event_id for event in newer}
    only_older = [event for event in older if event.event_id not in now]
    only_newer = [event for event in newer if event.event_id not in before]
    shared = [event for event in newer if event.event_id in before]
    return shared + _without_repeats(only_older, only_newer) + _without_repeats(only_newer, only_older)


def calls_differ(older: Sequence[TraceEvent], newer: Sequence[TraceEvent]) -> bool:
    """Whether `newer` shows a call that `older` does not, under a new ID or under a known one."""
    before = {event.event_id: event for event in older if event.event_type != "gap"}
    shared = ((before[event.event_id], event) for event in newer if event.event_id in before)
    has_new_call = any(_is_call(event) and not _is_known(event, before) for event in newer)
    return has_new_call or not all(starmap(_may_be_one_call, shared))


def _is_known(call: TraceEvent, before: Mapping[str, TraceEvent]) -> bool:
    """A step within a call, such as a compaction, has the ID `CALL:KIND:NUMBER`, and is no news once the call is known."""
    known = before.get(call.event_id.rsplit(":", 2)[0] if call.name in STEP_KINDS else call.event_id)
    return known is not None and _is_call(known)


def _may_be_one_call(first: TraceEvent, second: TraceEvent) -> bool:
    """One export may have been taken while the call ran, and the rate card decides whether a model has its host's name."""
    if "gap" in (first.event_type, second.event_type):
        return True
    models = (split_terms(event.model)[0].rpartition("/")[2] for event in (first, second))
    if first.event_type != second.event_type or _differ(*models) or _differ(first.name, second.name):
        return False
    if _has_usage(first) != _has_usage(second):  # a source may stamp a call when its last part arrives
        return not (first.timestamp and second.timestamp) or abs(first.timestamp - second.timestamp) < _LONGEST_CALL
    if _differ(first.timestamp, second.timestamp):
        return False
    if not (has_tokens(first) and has_tokens(second)):
        return first.direct_cost_usd is None or second.direct_cost_usd in (None, first.direct_cost_usd)
    (first_input, first_output), (second_input, second_output) = _tokens([first]), _tokens([second])
    was_streaming = first.timestamp is not None or first.partial_usage
    return first_input == second_input and (first_output == second_output or was_streaming)


def _differ(first: object, second: object) -> bool:
    return bool(first and second) and first != second


def _has_usage(event: TraceEvent) -> bool:
    return not event.partial_usage if has_tokens(event) else bool(event.direct_cost_usd)


def call_ids(events: Sequence[TraceEvent]) -> set[str]:
    """The IDs of the events that record calls, and do not only stand in for some."""
    return {event.event_id for event in events if _is_call(event)}


def _is_call(event: TraceEvent) -> bool:
    return event.event_type != "gap" and not event.unknown_calls and event.calls > 0


def _is_total(event: TraceEvent) -> bool:
    return event.unknown_calls and event.event_type == "model"


def _more_complete(old: TraceEvent | None, new: TraceEvent) -> TraceEvent:
    """An export that was taken while a call ran has less of its usage than a later one, whichever is read last."""
    if old is None or not has_tokens(old):
        return new
    lost_usage = not has_tokens(new) and new.direct_cost_usd is None
    return old if lost_usage or (new.partial_usage and not old.partial_usage) else new


def _lost_totals(events: Sequence[TraceEvent], others: Sequence[TraceEvent]) -> bool:
    """Whether `events` has a total that `others` neither has nor accounts for."""
    known = {event.event_id for event in others}
    absent = [event for event in events if _is_total(event) and event.event_id not in known]
    return bool(_without_repeats(absent, others))


def _without_repeats(events: Sequence[TraceEvent], others: Sequence[TraceEvent]) -> list[TraceEvent]:
    """An agent's total stands in for calls that its export lacks. It goes once the other export has them."""
    kept = []
    for event in events:
        covered = _calls_under(event, others) if _is_total(event) else []
        if not covered:
            kept.append(event)
        elif any(whole > part for whole, part in zip(_tokens([event]), _tokens(covered), strict=True)):
            kept.append(TraceEvent(event.task_id, event.event_id, "gap", event.timestamp, _CUT_TOTAL))
    return kept


def _calls_under(total: TraceEvent, others: Sequence[TraceEvent]) -> list[TraceEvent]:
    calls = [event for event in others if _is_call(event) and has_tokens(event)]
    start = total.timestamp
    return [call for call in calls if start is None or call.timestamp is None or call.timestamp >= start]


def _tokens(events: Sequence[TraceEvent]) -> tuple[int, int]:
    """Input with the cache, since a total may not tell them apart, and output."""
    cached = sum(event.cache_read_tokens + event.cache_write_tokens + event.cache_write_1h_tokens for event in events)
    fresh = sum(event.input_tokens or 0 for event in events)
    return fresh + cached, sum(event.output_tokens or 0 for event in events)
