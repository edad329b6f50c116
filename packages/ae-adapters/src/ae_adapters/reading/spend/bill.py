"""Set an export beside the provider's bill, over the days that both cover. Providers bill by days in UTC."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from itertools import compress
from math import fsum
from operator import not_
from typing import NamedTuple

from msgspec import Struct

from ae_adapters.reading.meter.terms import split_terms
from ae_adapters.reading.parts.adding import terms_of
from ae_adapters.reading.spend.model_names import maker_of, plain_name
from ae_kernel import EvidenceError, Problem, TraceEvent
from ae_kernel.costing.pricing import PriceList, Unknown
from ae_kernel.costing.stated import TOLERATED_SHARE
from ae_kernel.evidence.records import HIGHER_BILL, Estimate
from ae_kernel.numeric.figures import usd
from ae_kernel.numeric.rounding import rounded


class Charge(NamedTuple):
    """One line of a bill. It is negative for a credit."""

    day: date
    model: str
    usd: float


class Bill(Struct, frozen=True):
    """A bill as it was read. It has at least one charge."""

    name: str
    charges: Sequence[Charge]
    maker: str = ""
    """If its format shows that it covers the models of only one maker."""


class BillRow(Struct, kw_only=True):
    """One day, and one model if the bill names models."""

    day: date
    model: str | None
    billed_usd: float
    counted_usd: float
    difference_usd: float


class Billed(Struct, kw_only=True):
    """The bill and the known cost of the export, from the first to the last day that both cover."""

    name: str
    first_day: date
    last_day: date
    billed_usd: float
    counted_usd: float
    difference_usd: float
    """The bill less the export."""
    credits_usd: float
    """Negative lines are left out of the bill, since they would hide missing spend."""
    not_compared_usd: float
    """The known cost of calls on other days, without a time, or on the `other_models`."""
    other_models: list[str]
    """Those of a maker that the bill does not cover."""
    rows: list[BillRow]

    @property
    def is_higher(self) -> bool:
        """Whether the bill lies more than 5% above the export."""
        return self.difference_usd > TOLERATED_SHARE * self.counted_usd

    @property
    def is_lower(self) -> bool:
        """Whether it lies more than 5% below."""
        return -self.difference_usd > TOLERATED_SHARE * self.counted_usd


Counted = dict[tuple[date | None, str], list[float]]
"""The known cost of some parts' calls, by day and model."""


class OnTheBill(Struct):
    """The tasks of some parts, as a bill sees them."""

    task_ids: list[str]
    """Those with a call that it covers."""
    unbilled: list[float]
    """The costs of their other calls."""
    other_task_ids: list[str]


def counted_in(events: Iterable[TraceEvent], card: PriceList) -> Counted:
    """What one part adds to the export's side."""
    costs: Counted = defaultdict(list)
    for call, day, cost_usd in _calls(events, card):
        costs[day, call.model] += cost_usd
    return {key: terms_of(own) for key, own in costs.items()}


def billed(bill: Bill, counted: Counted, since: date | None = None, until: date | None = None) -> Billed:
    """Both sides, in all and by day and model. Raises `EvidenceError` if the bill covers none of the export's days."""
    other_models = _not_covered({model for _, model in counted}, bill)
    first, last = _shared_days(bill, {day for day, _ in counted if day and (since or day) <= day <= (until or day)})
    charges = [charge for charge in bill.charges if first <= charge.day <= last]
    theirs = [charge for charge in charges if charge.usd > 0]
    ours: list[Charge] = []
    others: list[float] = []
    for (day, model), terms in counted.items():
        if day and first <= day <= last and model not in other_models:
            ours += [Charge(day, model, term) for term in terms]
        else:
            others += terms
    billed_usd, counted_usd = _total_usd(theirs), _total_usd(ours)
    return Billed(
        name=bill.name,
        first_day=first,
        last_day=last,
        billed_usd=billed_usd,
        counted_usd=counted_usd,
        difference_usd=rounded(billed_usd - counted_usd),
        credits_usd=rounded(fsum(-charge.usd for charge in charges if charge.usd < 0)),
        not_compared_usd=rounded(fsum(others)),
        other_models=sorted(other_models),
        rows=_rows(theirs, ours),
    )


def on_the_bill(bill: Bill, events: Iterable[TraceEvent], card: PriceList) -> OnTheBill:
    """For one part."""
    calls = list(_calls(events, card))
    days = [charge.day for charge in bill.charges]
    first, last, other_models = min(days), max(days), _not_covered({call.model for call, _, _ in calls}, bill)
    are_covered = [bool(day and first <= day <= last) and call.model not in other_models for call, day, _ in calls]
    task_ids = {call.task_id for call, _, _ in compress(calls, are_covered)}
    uncovered = compress(calls, map(not_, are_covered))
    unbilled = [usd for call, _, cost_usd in uncovered if call.task_id in task_ids for usd in cost_usd]
    return OnTheBill(list(task_ids), terms_of(unbilled), list({call.task_id for call, _, _ in calls} - task_ids))


def estimate_of(both: Billed, tasks: OnTheBill) -> Estimate:
    """What the tasks of those days cost by the bill. A decision holds it against their cost at its own rates."""
    doubt = Problem(
        code=HIGHER_BILL,
        where=both.name,
        problem=f"the bill comes to {usd(both.billed_usd)} from {both.first_day} to {both.last_day}",
        fix="The export may lack calls, the prices may be too low, or the bill may cover other work. usage --bill "
        "shows the days and models that differ. Run init --bill again with a whole export and this agent's own bill.",
        task_ids=tuple(sorted(tasks.task_ids or tasks.other_task_ids)),
    )
    unbilled_usd = fsum(tasks.unbilled) if tasks.task_ids else both.not_compared_usd
    return Estimate(doubt=doubt, extra_usd=rounded(both.billed_usd + unbilled_usd), is_whole=True)


def _calls(events: Iterable[TraceEvent], card: PriceList) -> Iterator[tuple[TraceEvent, date | None, list[float]]]:
    """Each that a provider bills, with its day, and with its cost if that is known."""
    for event in events:
        if event.event_type == "model" or event.other_units:
            cost = card.cost_usd(event, 0)
            yield (
                event,
                event.timestamp.date() if event.timestamp else None,
                [] if isinstance(cost, Unknown) else [cost],
            )


def _not_covered(models: set[str], bill: Bill) -> set[str]:
    """One maker's bill says nothing of another's models, whose cost would hide what the export lacks."""
    makers = {bill.maker or maker_of(model) for model in {charge.model for charge in bill.charges}} - {""}
    return {model for model in models if makers and maker_of(model) not in ("", *makers)}


def _shared_days(bill: Bill, days: set[date]) -> tuple[date, date]:
    billed = {charge.day for charge in bill.charges}
    first, last = min(days, default=date.max), max(days, default=date.min)
    if not any(first <= day <= last for day in billed):
        calls = f"the calls run from {first} to {last}" if days else "no call has a time on the chosen days"
        problem = f"covers none of the export's days: it runs from {min(billed)} to {max(billed)}, and {calls}"
        fix = "Give a bill by day and an export with times, for the same days."
        raise EvidenceError(code="outside-period", where=bill.name, problem=problem, fix=fix)
    return max(first, min(billed)), min(last, max(billed))


def _rows(billed: list[Charge], counted: list[Charge]) -> list[BillRow]:
    """A model goes by the export's name for it."""
    has_models = any(charge.model for charge in billed)
    names: dict[str, str] = {}
    name_of: dict[str, str] = {}
    for side in (counted, billed):
        for model in sorted({charge.model for charge in side}):
            name = split_terms(model)[0]
            name_of[model] = names.setdefault(plain_name(name), name) if has_models else ""
    sides: dict[tuple[date, str], tuple[list[Charge], list[Charge]]] = defaultdict(lambda: ([], []))
    for number, side in enumerate((billed, counted)):
        for charge in side:
            sides[charge.day, name_of[charge.model]][number].append(charge)
    totals = {key: (_total_usd(theirs), _total_usd(ours)) for key, (theirs, ours) in sorted(sides.items())}
    return [
        BillRow(
            day=day, model=model or None, billed_usd=theirs, counted_usd=ours, difference_usd=rounded(theirs - ours)
        )
        for (day, model), (theirs, ours) in totals.items()
        if theirs or ours
    ]


def _total_usd(charges: Sequence[Charge]) -> float:
    return rounded(fsum(charge.usd for charge in charges))
