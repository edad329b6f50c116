"""Join the traces of several sources: keep their IDs apart, and count once a call that two of them hold."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from operator import attrgetter
from typing import Any

from msgspec.structs import replace

from ae_adapters.io.formats.times import EPOCH
from ae_adapters.reading.spend.stated_costs import with_events
from ae_adapters.reading.traces import CACHE_HIT, StatedCost, Traces
from ae_kernel import TraceEvent
from ae_kernel.evidence.records import TOKEN_FIELDS
from ae_kernel.phrases import counted

MIXED = "source.mixed"
_NEAR = timedelta(minutes=5)
"""One source may record the start of a call and another its end, on clocks that differ."""
_tokens = attrgetter(*TOKEN_FIELDS)


def distinct_ids(ids: Mapping[str, Iterable[str]]) -> dict[str, dict[str, str]]:
    """For each kind, new names for the IDs that an earlier kind has too. The others stay, and so do their labels."""
    taken: set[str] = set()
    renamed: dict[str, dict[str, str]] = {}
    for kind, each in ids.items():
        own = set(each)
        clashes = sorted(own & taken)
        taken |= own
        renamed[kind] = {}
        for old in clashes:
            new = f"{kind}:{old}"
            while new in taken:
                new += "+"
            taken.add(new)
            renamed[kind][old] = new
    return renamed


def joined(parts: Mapping[str, Traces]) -> Traces:
    """The traces of all kinds. A call that several hold stays in the task of the first."""
    tasks = distinct_ids({kind: map(attrgetter("task_id"), part.events) for kind, part in parts.items()})
    events = distinct_ids({kind: map(attrgetter("event_id"), part.events) for kind, part in parts.items()})
    whole = Traces(source_id=MIXED, events=[])
    for kind, part in parts.items():
        whole.sources.append(f"{part.source_id}@{part.source_version}")
        if tasks[kind] or events[kind]:
            _rename(part, tasks[kind], events[kind])
        whole.warnings += [f"{kind}: {warning}" for warning in part.warnings]
        if twins := _twins(whole, part):
            _give_up(whole, part, twins)
            calls = counted(len(twins), "model call")
            whole.warnings.append(f"{kind} shares {calls} with another source, by response ID. Each counts once.")
        if alike := _count_alike(whole, part):
            whole.warnings.append(
                f"{kind} and another source have {counted(alike, 'model call')} with the same model and tokens at "
                "about the same time, and no response ID to match them by. They may be counted twice. If both sources "
                "record the same traffic, give only one."
            )
        _add(whole, part)
    return whole


def _rename(part: Traces, tasks: Mapping[str, str], events: Mapping[str, str]) -> None:
    def task(old: str) -> str:
        return tasks.get(old, old)

    def event(old: str) -> str:
        return events.get(old, old)

    part.events = [replace(each, task_id=task(each.task_id), event_id=event(each.event_id)) for each in part.events]
    part.edges = [(event(start), event(end)) for start, end in part.edges]
    part.identities = tuple(replace(each, task_id=task(each.task_id)) for each in part.identities)
    part.stated_costs = [
        StatedCost(each.usd, tuple(map(task, each.task_ids)), tuple(map(event, each.event_ids)))
        for each in part.stated_costs
    ]
    for by_task in (part.starts, part.labels, part.verdicts, *part.attributes.values()):
        _rename_keys(by_task, tasks)
    for by_event in (part.gaps, part.argument_digests, part.hosts, part.response_ids, part.agents or {}):
        _rename_keys(by_event, events)


def _rename_keys(values: Any, renamed: Mapping[str, str]) -> None:
    values.update({new: values.pop(old) for old, new in renamed.items() if old in values})


def _twins(whole: Traces, part: Traces) -> dict[str, str]:
    """For each call of the part that the whole has too, its event ID there."""
    known = _by_response(whole)
    pairs = [(own, known[response]) for response, own in _by_response(part).items() if response in known]
    twins = {own.event_id: twin.event_id for own, twin in pairs}
    partners = {own.task_id: twin.task_id for own, twin in pairs}
    return twins | _twins_without_id(whole, part, partners, twins) if twins else {}


def _twins_without_id(
    whole: Traces, part: Traces, partners: Mapping[str, str], twins: Mapping[str, str]
) -> dict[str, str]:
    """An embedding has no response ID. In two tasks that share other calls, equal counts show that it is one call."""
    waiting: dict[tuple[str, tuple[str, int, int]], list[str]] = defaultdict(list)
    for event in whole.events:
        if event.input_tokens and event.event_id not in whole.response_ids:
            waiting[event.task_id, _looks(event)].append(event.event_id)
    found = {}
    for event in part.events if waiting else ():
        if event.event_id not in twins and (equal := waiting.get((partners.get(event.task_id, ""), _looks(event)))):
            found[event.event_id] = equal.pop(0)
    return found


def _by_response(traces: Traces) -> dict[tuple[str, int], TraceEvent]:
    """By the response's ID, and by 0 for the call that made it or the number of its repeat from a cache.

    An ID that a gateway gives to responses with different counts names none.
    """
    uses: dict[str, list[TraceEvent]] = defaultdict(list)
    for event in traces.events:
        if response := traces.response_ids.get(event.event_id):
            uses[response].append(event)
    found: dict[tuple[str, int], TraceEvent] = {}
    for response, events in uses.items():
        billed = {_tokens(event) for event in events if event.name != CACHE_HIT}
        if len(billed) <= 1:
            events.sort(key=lambda event: (event.name == CACHE_HIT, event.timestamp or EPOCH))
            found |= {(response, number): event for number, event in enumerate(events, 0 if billed else 1)}
    return found


def _give_up(whole: Traces, part: Traces, twins: Mapping[str, str]) -> None:
    """Take the twins out of the part, and hand over what only the part knows of them."""
    positions = {event.event_id: position for position, event in enumerate(whole.events)}
    heirs: dict[str, str] = {}
    for event in part.events:
        if twin := twins.get(event.event_id):
            kept = whole.events[positions[twin]]
            heirs.setdefault(event.task_id, kept.task_id)
            if _completeness(event) > _completeness(kept):
                whole.events[positions[twin]] = replace(event, task_id=kept.task_id, event_id=twin)
                whole.gaps.pop(twin, None)

    covered = {event.event_id for _, events in with_events(whole) for event in events}
    statements = []
    for statement, events in with_events(part):
        ids = tuple(twins.get(event.event_id, event.event_id) for event in events)
        if covered.isdisjoint(ids):
            statements.append(StatedCost(statement.usd, event_ids=ids))
    part.stated_costs = statements

    rest = [event for event in part.events if event.event_id not in twins]
    emptied = heirs.keys() - {
        event.task_id for event in rest if event.event_type != "tool" and not _is_free_failure(event)
    }
    with_tools = {event.task_id for event in whole.events if event.event_type == "tool"}
    part.events = [
        replace(event, task_id=heirs[event.task_id]) if event.task_id in emptied else event
        for event in rest
        if event.task_id not in emptied or event.event_type != "tool" or heirs[event.task_id] not in with_tools
    ]
    for task in sorted(emptied & part.labels.keys()):
        whole.labels.setdefault(heirs[task], part.labels.pop(task))
    for task in sorted(emptied & part.verdicts.keys()):
        whole.verdicts.setdefault(heirs[task], part.verdicts.pop(task))
    left = {event.event_id for event in part.events}
    part.edges = [edge for edge in part.edges if left.issuperset(edge)]
    part.gaps = {key: gap for key, gap in part.gaps.items() if key in left}
    part.response_ids = {key: response for key, response in part.response_ids.items() if key in left}
    part.identities = tuple(identity for identity in part.identities if identity.task_id not in emptied)
    part.attributes = {
        name: {task: value for task, value in values.items() if task not in emptied}
        for name, values in part.attributes.items()
    }


def _is_free_failure(event: TraceEvent) -> bool:
    """An attempt that a proxy repeated has no response, and belongs to the task of the attempt that was answered."""
    return event.status == "error" and event.direct_cost_usd == 0


def _completeness(event: TraceEvent) -> tuple[bool, bool, bool, int]:
    """Whether it is known to be free, whether it has usage, whether that is final, and how many buckets it fills."""
    has_usage = event.input_tokens is not None
    return event.name == CACHE_HIT, has_usage, not event.partial_usage, sum(map(bool, _tokens(event)))


def _count_alike(whole: Traces, part: Traces) -> int:
    """How many calls of the part look like one of the whole."""
    times: dict[tuple[str, int, int], list[datetime | None]] = defaultdict(list)
    for event in whole.events:
        if _is_comparable(event):
            times[_looks(event)].append(event.timestamp)
    count = 0
    for event in part.events if times else ():
        others = times.get(_looks(event), ()) if _is_comparable(event) else ()
        own = event.timestamp
        count += any(own is None or other is None or abs(own - other) <= _NEAR for other in others)
    return count


def _is_comparable(event: TraceEvent) -> bool:
    return bool(event.output_tokens or (event.input_tokens and event.name == "embeddings"))


def _looks(event: TraceEvent) -> tuple[str, int, int]:
    """Sources differ in the provider's prefix, in the date after a model's name, and in how they split the input."""
    model = event.model.rpartition("/")[2].lower().partition("-20")[0]
    return model, sum(filter(None, _tokens(event))), event.output_tokens or 0


def _add(whole: Traces, part: Traces) -> None:
    whole.events += part.events
    whole.edges += part.edges
    whole.identities += part.identities
    whole.starts |= part.starts
    whole.labels |= part.labels
    whole.verdicts |= part.verdicts
    whole.gaps |= part.gaps
    whole.argument_digests |= part.argument_digests
    whole.stated_costs += part.stated_costs
    whole.hosts |= part.hosts
    whole.response_ids |= part.response_ids
    whole.attribute_names = sorted({*whole.attribute_names, *part.attribute_names})
    for name, values in part.attributes.items():
        whole.attributes.setdefault(name, {}).update(values)
    if part.agents is not None:
        whole.agents = (whole.agents or {}) | part.agents
