"""Hold the costs that a source states against the price of the same calls."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from math import fsum

from msgspec import Struct, field

from ae_adapters.reading.meter.metered import STEP_KINDS
from ae_adapters.reading.parts.adding import Sums, sums_of, terms_of
from ae_adapters.reading.tasks import StatedCost
from ae_adapters.reading.traces import Together, Traces
from ae_kernel import Problem, TraceEvent
from ae_kernel.costing.pricing import PriceList, Unknown
from ae_kernel.costing.stated import StatedSums
from ae_kernel.evidence.records import Estimate


class Stated(Struct, array_like=True):
    """What some parts show of the costs that their source states."""

    sums: Sums = field(default_factory=Sums)
    taken_models: set[str] = set()

    @property
    def whole_usd(self) -> float | None:
        """Their sum, or `None` if the source states none."""
        return self.sums.amount("whole") if self.sums.count("statements") else None

    def taken(self) -> Iterator[str]:
        """A sentence on the calls that their stated cost prices, if there are any."""
        calls, usd = self.sums.count("taken"), self.sums.amount("taken")
        return StatedSums(taken_calls=calls, taken_usd=usd, taken_models=frozenset(self.taken_models)).warnings()

    def disagreement(self) -> Iterator[str]:
        """A sentence if the stated costs and the price of the calls that they cover differ by more than 5%."""
        calls, amount = self.sums.count("compared"), self.sums.amount
        return StatedSums(compared_calls=calls, stated_usd=amount("stated"), priced_usd=amount("priced")).warnings()


def stated_by(events: Iterable[TraceEvent]) -> list[StatedCost]:
    """The costs that single events state."""
    return [StatedCost(event.stated_cost_usd, (event.event_id,)) for event in events if event.stated_cost_usd]


def stated_in(traces: Traces, card: PriceList, taken: Sequence[TraceEvent]) -> Stated:
    """`taken` are the calls that their stated cost prices.

    A statement is compared only if rates price all its calls, since the report names the others already.
    """
    if not traces.stated_costs and not taken:
        return Stated()
    stated: list[float] = []
    priced: list[float] = []
    for statement, events in with_events(traces):
        costs = ((event, card.cost_usd(event, 0)) for event in events)
        known = ((event, cost) for event, cost in costs if not isinstance(cost, Unknown))
        rated = [cost for event, cost in known if cost != event.stated_cost_usd or not card.takes_stated(event)]
        if statement.usd and events and len(rated) == len(events):
            stated.append(statement.usd)
            priced += rated
    amounts = {
        "whole": [statement.usd for statement in traces.stated_costs],
        "taken": [event.stated_cost_usd or 0.0 for event in taken],
        "stated": stated,
        "priced": priced,
    }
    counts = {"statements": len(traces.stated_costs), "taken": len(taken), "compared": len(priced)}
    return Stated(sums_of(counts, amounts), {event.model or "(not named)" for event in taken})


def stated_together(traces: Traces) -> Together:
    """What is stated for calls together stands on no event."""
    if traces.together is not None:
        return traces.together
    together = [(each.usd, events) for each, events in with_events(traces) if events and each.usd]
    return Together(
        is_any=not all(len(events) == 1 and events[0].stated_cost_usd for _, events in together),
        task_ids=list({event.task_id for _, events in together for event in events}),
        usd=terms_of([usd for usd, _ in together]),
    )


def stated_for_several(traces: Traces) -> list[Estimate]:
    """What is stated for calls together. A decision holds it against their tasks' cost."""
    together = stated_together(traces)
    task_ids = tuple(sorted(together.task_ids))
    doubt = Problem(code="stated-cost", where="the export", problem="states a cost", fix="", task_ids=task_ids)
    return [Estimate(doubt=doubt, extra_usd=fsum(together.usd), is_whole=True)] if together.is_any else []


def with_events(traces: Traces) -> Iterator[tuple[StatedCost, list[TraceEvent]]]:
    """Each statement with the model calls and gaps that it covers."""
    if not traces.stated_costs:
        return
    by_id = {event.event_id: event for event in traces.events if event.event_type != "tool"}
    beside_call: dict[str, list[TraceEvent]] = defaultdict(list)
    for event in by_id.values():
        if event.name in STEP_KINDS:
            beside_call[event.event_id.rpartition(f":{event.name}:")[0]].append(event)
    for statement in traces.stated_costs:
        events = [by_id[event_id] for event_id in statement.event_ids if event_id in by_id]
        events += [step for event_id in statement.event_ids for step in beside_call.get(event_id, ())]
        yield statement, events
