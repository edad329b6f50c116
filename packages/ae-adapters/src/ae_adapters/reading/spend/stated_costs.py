"""Hold the costs that a source states against the price of the same calls."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

from msgspec.structs import replace

from ae_adapters.reading.tasks import StatedCost
from ae_adapters.reading.traces import Traces
from ae_kernel import TraceEvent
from ae_kernel.costing.pricing import Unknown
from ae_kernel.costing.stated import difference

Price = Callable[[TraceEvent, int], float | Unknown]


def stated_by(events: Iterable[TraceEvent]) -> list[StatedCost]:
    """The costs that single events state."""
    return [StatedCost(event.stated_cost_usd, (), (event.event_id,)) for event in events if event.stated_cost_usd]


def is_priced_as_stated(event: TraceEvent, cost: float | Unknown, price: Price) -> bool:
    """Whether the event has this cost only because it states it."""
    return cost == event.stated_cost_usd and isinstance(price(replace(event, stated_cost_usd=None), 0), Unknown)


def disagreement(traces: Traces, price: Price) -> list[str]:
    """A warning if the stated costs and the price of the calls that they cover differ by more than 5%.

    A statement is left out if no rate prices one of its calls, since the report names that call already.
    """
    stated: list[float] = []
    priced: list[float] = []
    for statement, events in with_events(traces):
        costs = [(event, price(event, 0)) for event in events]
        rated = [
            cost
            for event, cost in costs
            if not isinstance(cost, Unknown) and not is_priced_as_stated(event, cost, price)
        ]
        if statement.usd and len(rated) == len(events):
            stated.append(statement.usd)
            priced += rated
    return list(difference(stated, priced))


def with_events(traces: Traces) -> Iterator[tuple[StatedCost, list[TraceEvent]]]:
    """Each statement with the model calls and gaps that it covers."""
    if not traces.stated_costs:
        return
    by_id = {event.event_id: event for event in traces.events if event.event_type != "tool"}
    by_task: dict[str, list[TraceEvent]] = defaultdict(list)
    for event in by_id.values():
        by_task[event.task_id].append(event)
    for statement in traces.stated_costs:
        events = [event for task in statement.task_ids for event in by_task[task]]
        events += [by_id[event_id] for event_id in statement.event_ids if event_id in by_id]
        yield statement, events
