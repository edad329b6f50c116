"""Hold the costs that a source states against the price of the same calls."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from math import fsum

from ae_adapters.reading.meter.metered import STEP_KINDS
from ae_adapters.reading.tasks import StatedCost
from ae_adapters.reading.traces import Traces
from ae_kernel import Problem, TraceEvent
from ae_kernel.costing.pricing import PriceList, Unknown
from ae_kernel.costing.stated import difference
from ae_kernel.evidence.records import Estimate


def stated_by(events: Iterable[TraceEvent]) -> list[StatedCost]:
    """The costs that single events state."""
    return [StatedCost(event.stated_cost_usd, (), (event.event_id,)) for event in events if event.stated_cost_usd]


def disagreement(traces: Traces, card: PriceList) -> list[str]:
    """A warning if the stated costs and the price of the calls that they cover differ by more than 5%.

    A statement is left out unless rates price all its calls, since the report names the others already.
    """
    stated: list[float] = []
    priced: list[float] = []
    for statement, events in with_events(traces):
        costs = ((event, card.cost_usd(event, 0)) for event in events)
        known = ((event, cost) for event, cost in costs if not isinstance(cost, Unknown))
        rated = [cost for event, cost in known if cost != event.stated_cost_usd or not card.takes_stated(event)]
        if statement.usd and events and len(rated) == len(events):
            stated.append(statement.usd)
            priced += rated
    return list(difference(stated, priced))


def stated_for_several(traces: Traces) -> list[Estimate]:
    """What is stated for calls together, and so stands on no event. A decision holds it against their tasks' cost."""
    together = [(each.usd, events) for each, events in with_events(traces) if events and each.usd]
    if all(len(events) == 1 and events[0].stated_cost_usd for _, events in together):
        return []
    task_ids = tuple(sorted({event.task_id for _, events in together for event in events}))
    doubt = Problem(code="stated-cost", where="the export", problem="states a cost", fix="", task_ids=task_ids)
    return [Estimate(doubt=doubt, extra_usd=fsum(usd for usd, _ in together), is_whole=True)]


def with_events(traces: Traces) -> Iterator[tuple[StatedCost, list[TraceEvent]]]:
    """Each statement with the model calls and gaps that it covers."""
    if not traces.stated_costs:
        return
    by_id = {event.event_id: event for event in traces.events if event.event_type != "tool"}
    by_task: dict[str, list[TraceEvent]] = defaultdict(list)
    beside_call: dict[str, list[TraceEvent]] = defaultdict(list)
    for event in by_id.values():
        by_task[event.task_id].append(event)
        if event.name in STEP_KINDS:
            beside_call[event.event_id.rpartition(f":{event.name}:")[0]].append(event)
    for statement in traces.stated_costs:
        events = [event for task in statement.task_ids for event in by_task[task]]
        events += [by_id[event_id] for event_id in statement.event_ids if event_id in by_id]
        events += [step for event_id in statement.event_ids for step in beside_call.get(event_id, ())]
        yield statement, events
