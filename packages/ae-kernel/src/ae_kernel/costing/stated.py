"""What a report says of the costs that a source states."""

from collections.abc import Iterable, Iterator, Sequence
from math import fsum

from ae_kernel.costing.pricing import PriceList, Unknown
from ae_kernel.evidence.records import TraceEvent
from ae_kernel.numeric.figures import usd
from ae_kernel.phrases import counted, listed

_TOLERATED_SHARE = 0.05


def stated_cost_warnings(events: Iterable[TraceEvent], prices: PriceList) -> Iterator[str]:
    """Which of these events are priced by their stated cost, and whether the others agree with their rates."""
    taken: list[TraceEvent] = []
    stated: list[float] = []
    priced: list[float] = []
    for event in events:
        if not event.stated_cost_usd or event.event_type != "model" or event.direct_cost_usd is not None:
            continue
        cost = prices.model_cost_usd(event, 0)
        if isinstance(cost, Unknown):
            taken.append(event)
        else:
            stated.append(event.stated_cost_usd)
            priced.append(cost)
    yield from taken_as_stated(taken)
    yield from difference(stated, priced)


def taken_as_stated(events: Sequence[TraceEvent]) -> Iterator[str]:
    """A sentence on the calls that their stated cost prices, if there are any."""
    if not events:
        return
    total_usd = fsum(event.stated_cost_usd or 0 for event in events)
    models = listed(sorted({event.model or "(not named)" for event in events}))
    yield (
        f"The cost that the source states, {usd(total_usd)}, is taken for {counted(len(events), 'model call')} "
        f"that no rate prices ({models})."
    )


def difference(stated: Sequence[float], priced: Sequence[float]) -> Iterator[str]:
    """A sentence if the stated costs differ by more than 5% from the prices of the calls that they cover."""
    stated_usd, priced_usd = fsum(stated), fsum(priced)
    if abs(stated_usd - priced_usd) <= _TOLERATED_SHARE * priced_usd:
        return
    if stated_usd > priced_usd:
        advice = "The export may lack some calls or tokens, or the prices may be too low."
    else:
        advice = "The prices may be too high, or the source may have used other ones."
    calls = counted(len(priced), "model call")
    yield (
        f"The source states a cost of {usd(stated_usd)} where the tokens of {calls} come to {usd(priced_usd)}. "
        f"{advice} Check both against your bill."
    )
