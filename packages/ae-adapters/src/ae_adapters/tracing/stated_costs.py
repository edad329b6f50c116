"""Hold the costs that a source states against the price of the same calls."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from math import fsum

from ae_adapters.tracing.traces import StatedCost, Traces
from ae_kernel import TraceEvent
from ae_kernel.costing.pricing import Unknown
from ae_kernel.numeric.figures import usd
from ae_kernel.phrases import counted

_TOLERATED_SHARE = 0.05

Price = Callable[[TraceEvent, int], float | Unknown]


def disagreement(traces: Traces, price: Price) -> list[str]:
    """A warning if the stated costs and the price of the calls that they cover differ by more than 5%.

    A statement is left out if one of its calls has no price, since the report names that call already.
    """
    stated: list[float] = []
    priced: list[float] = []
    for statement, events in _with_events(traces):
        costs = [price(event, 0) for event in events]
        known = [cost for cost in costs if not isinstance(cost, Unknown)]
        if statement.usd and len(known) == len(costs):
            stated.append(statement.usd)
            priced += known
    stated_usd, priced_usd = fsum(stated), fsum(priced)
    if abs(stated_usd - priced_usd) <= _TOLERATED_SHARE * priced_usd:
        return []
    if stated_usd > priced_usd:
        advice = "The export may lack some calls or tokens, or the prices may be too low."
    else:
        advice = "The prices may be too high, or the source may have used other ones."
    calls = counted(len(priced), "model call")
    return [
        f"The source states a cost of {usd(stated_usd)} where the tokens of {calls} come to {usd(priced_usd)}. "
        f"{advice} Check both against your bill."
    ]


def _with_events(traces: Traces) -> Iterator[tuple[StatedCost, list[TraceEvent]]]:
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
