"""What a report says of the costs that a source states."""

from collections.abc import Iterable, Iterator, Sequence
from math import fsum

from msgspec import Struct

from ae_kernel.costing.pricing import PriceList, Unknown
from ae_kernel.evidence.records import TraceEvent
from ae_kernel.numeric.figures import usd
from ae_kernel.phrases import counted, listed

TOLERATED_SHARE = 0.05
"""Two figures for the same calls agree if they are this close."""


class StatedSums(Struct, frozen=True, kw_only=True):
    """Model calls that state a cost, added up. Sums of separate tasks add up with `+`."""

    taken_calls: int = 0
    """Those whose stated cost is taken."""
    taken_usd: float = 0.0
    taken_models: frozenset[str] = frozenset()
    compared_calls: int = 0
    stated_usd: float = 0.0
    priced_usd: float = 0.0

    def __add__(self, other: "StatedSums") -> "StatedSums":
        numbers = {
            name: getattr(self, name) + getattr(other, name)
            for name in self.__struct_fields__
            if name != "taken_models"
        }
        return StatedSums(taken_models=self.taken_models | other.taken_models, **numbers)

    def warnings(self) -> Iterator[str]:
        """Which calls are priced by their stated cost, and whether the others agree with their rates."""
        if self.taken_calls:
            yield (
                f"The cost that the source states, {usd(self.taken_usd)}, is taken for "
                f"{counted(self.taken_calls, 'model call')} ({listed(sorted(self.taken_models))}), since no rate prices "
                "them or it knows more than a list price."
            )
        yield from _disagreement(self.stated_usd, self.priced_usd, self.compared_calls)


def stated_sums(events: Iterable[TraceEvent], prices: PriceList) -> StatedSums:
    """The sums over those of the events that are model calls with a stated cost and no direct one."""
    taken: list[TraceEvent] = []
    stated: list[float] = []
    priced: list[float] = []
    for event in events:
        if not event.stated_cost_usd or event.event_type != "model" or event.direct_cost_usd is not None:
            continue
        cost = prices.model_cost_usd(event, 0)
        if isinstance(cost, Unknown) or prices.takes_stated(event):
            taken.append(event)
        else:
            stated.append(event.stated_cost_usd)
            priced.append(cost)
    return _taken(taken) + StatedSums(compared_calls=len(priced), stated_usd=fsum(stated), priced_usd=fsum(priced))


def difference(stated: Sequence[float], priced: Sequence[float]) -> Iterator[str]:
    """A sentence if the stated costs differ by more than 5% from the prices of the calls that they cover."""
    return _disagreement(fsum(stated), fsum(priced), len(priced))


def _taken(events: Sequence[TraceEvent]) -> StatedSums:
    return StatedSums(
        taken_calls=len(events),
        taken_usd=fsum(event.stated_cost_usd or 0 for event in events),
        taken_models=frozenset(event.model or "(not named)" for event in events),
    )


def _disagreement(stated_usd: float, priced_usd: float, compared_calls: int) -> Iterator[str]:
    if abs(stated_usd - priced_usd) <= TOLERATED_SHARE * priced_usd:
        return
    if stated_usd > priced_usd:
        advice = "The export may lack some calls or tokens, or the prices may be too low."
    else:
        advice = "The prices may be too high, or the source may have used other ones."
    calls = counted(compared_calls, "model call")
    yield (
        f"The source states a cost of {usd(stated_usd)} where the tokens of {calls} come to {usd(priced_usd)}. "
        f"{advice} Check both against your bill."
    )
