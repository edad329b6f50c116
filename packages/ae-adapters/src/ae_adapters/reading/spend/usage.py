"""Tokens, calls and known cost, by task and by model. It needs no labels, and decides nothing."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from itertools import chain
from math import fsum
from operator import attrgetter

from msgspec import Struct, field

from ae_adapters.reading.parts.adding import Sums, sums_of, terms_of
from ae_adapters.reading.spend.avoidable import Avoidable, Costed, avoidable_of, by_cause, costs_of
from ae_adapters.reading.spend.bill import Billed
from ae_adapters.reading.spend.excess import excess_in
from ae_adapters.reading.spend.groups import NO_GROUPS, Breakdown, Group, Grouping, Key, Priced, grouped, sums_by_key
from ae_adapters.reading.spend.repricing import Repriced
from ae_adapters.reading.spend.selection import Selection
from ae_adapters.reading.spend.stated_costs import Stated, stated_in
from ae_adapters.reading.traces import Traces
from ae_kernel import Problem, TraceEvent
from ae_kernel.costing.pricing import NO_USAGE, PriceList, Unknown
from ae_kernel.evidence.join import by_task
from ae_kernel.evidence.records import FAILED, TOKEN_FIELDS, Cause
from ae_kernel.numeric.rounding import rounded
from ae_kernel.phrases import counted, quoted

_what_prices_a_tool = attrgetter("name", "calls", "direct_cost_usd", "stated_cost_usd", "partial_usage", *TOKEN_FIELDS)
_MODEL_COUNTS = (*TOKEN_FIELDS, "calls")
_TASK_COUNTS = ("model_calls", "failed_model_calls", "tool_calls", "unknown_cost_events", "partial_calls")
_MOST_TOOL_COSTS = 10_000


class Prices(Struct, frozen=True, kw_only=True):
    """How events are priced, and how a report names that."""

    name: str
    card: PriceList
    matched: Callable[[str], str | None] | None = None
    """For list prices: the listed model that a name was taken for."""
    warnings: Sequence[str] | None = None
    """Those of list prices."""


class TaskUsage(Struct, kw_only=True, gc=False):
    """One task. `unknown_cost_events` counts the gaps and unpriced model calls that its cost leaves out."""

    task_id: str
    model_calls: int
    failed_model_calls: int
    tool_calls: int
    known_cost_usd: float
    unknown_cost_events: int
    partial_calls: int
    started_at: datetime | None
    begins_at: str | None


class ModelUsage(Struct, kw_only=True):
    """One model. Its cost is `None` when none of its tokens has a price."""

    input_tokens: int
    output_tokens: int
    cache_read_tokens: int
    cache_write_tokens: int
    cache_write_1h_tokens: int
    calls: int
    known_cost_usd: float | None
    unknown_cost_events: int
    partial_calls: int
    matched_model: str | None


class Totals(Struct, kw_only=True):
    """Over all tasks. Partial calls count as recorded."""

    tasks: int
    model_calls: int
    failed_model_calls: int
    tool_calls: int
    known_cost_usd: float
    unknown_cost_events: int
    partial_calls: int
    stated_cost_usd: float | None
    """The sum of the costs that the source itself states. It may cover only some of the calls."""


class Usage(Struct, kw_only=True, omit_defaults=True):
    """The `usage` report. Models and tasks are dearest first."""

    source: str
    sources: list[str] | None = None
    """Only if several kinds were read."""
    prices: str
    list_prices: bool
    totals: Totals
    gaps: list[Problem]
    warnings: list[str]
    unpriced: list[str]
    """Models with tokens that have no price."""
    unpriced_tools: list[str]
    models: dict[str, ModelUsage]
    tasks: list[TaskUsage]
    avoidable: list[Avoidable]
    """The causes may overlap, so their costs have no sum."""
    groups: list[Group] | None = None
    """Only with `--by`, as is `breakdown`."""
    breakdown: Breakdown | None = None
    selection: Selection | None = None
    """Only with `--since` or `--until`."""
    repriced: Repriced | None = None
    """Only with `--price-as`."""
    bill: Billed | None = None
    """Only with `--bill`."""


class Spend(Struct, array_like=True):
    """What some parts of an export add to the report."""

    tasks: list[TaskUsage] = []
    costs: list[float] = []
    models: dict[str, Sums] = {}
    matched: dict[str, str | None] = {}
    gaps: list[Problem] = []
    unpriced: set[str] = set()
    unpriced_tools: set[str] = set()
    blank_prices: set[str] = set()
    stated: Stated = field(default_factory=Stated)
    causes: dict[Cause, Costed] = {}
    groups: dict[Key, Sums] = {}


def summarise(traces: Traces, prices: Prices, grouping: Grouping = NO_GROUPS) -> Usage:
    """The report of traces that are all in memory."""
    return usage_of(traces, spend_in(traces, prices, grouping), prices.name, prices.warnings, grouping)


def spend_in(traces: Traces, prices: Prices, grouping: Grouping = NO_GROUPS) -> Spend:
    """Add up what is known, and name what is not."""
    tally = _Tally(traces, prices)
    events_of = by_task(traces.events)
    spend = tally.spend
    spend.tasks = [tally.task(task_id, events) for task_id, events in events_of.items()]
    spend.costs = terms_of(tally.costs)
    spend.models = {name: _sums_of(model) for name, model in tally.models.items()}
    spend.matched = {name: prices.matched(name) for name in spend.models} if prices.matched else {}
    spend.stated = stated_in(traces, prices.card, tally.as_stated)
    excess = list(costs_of(excess_in(traces), prices.card))
    spend.causes = by_cause(excess)
    if grouping.names:
        priced = Priced(
            events=list(chain.from_iterable(events_of.values())),
            costs=tally.costs,
            unknown=tally.unknown,
            as_stated={event.event_id for event in tally.as_stated},
            excess=excess,
            card=prices.card,
        )
        spend.groups = sums_by_key(traces, priced, grouping)
    return spend


def usage_of(
    heading: Traces, spend: Spend, prices: str, of_list: Sequence[str] | None, grouping: Grouping = NO_GROUPS
) -> Usage:
    """From the total of all parts. `prices` names them, and `of_list` has the warnings of list prices, if they are such."""
    tasks = sorted(spend.tasks, key=attrgetter("task_id"))
    tasks.sort(key=attrgetter("known_cost_usd"), reverse=True)
    stated_usd = spend.stated.whole_usd
    totals = Totals(
        tasks=len(tasks),
        known_cost_usd=rounded(fsum(spend.costs)),
        stated_cost_usd=None if stated_usd is None else rounded(stated_usd),
        **{name: sum(map(attrgetter(name), tasks)) for name in _TASK_COUNTS},
    )
    warnings = [*heading.warnings, *(of_list or ()), *sorted(spend.blank_prices)]
    warnings += [*spend.stated.taken(), *spend.stated.disagreement()]
    if totals.partial_calls:
        partial = counted(totals.partial_calls, "model call")
        warnings.append(
            f"The output count of {partial} is a placeholder or may be too low, so the true cost is higher."
        )
    models = {
        name: _model(name, spend) for name, own in spend.models.items() if name or any(map(own.count, TOKEN_FIELDS))
    }
    usage = Usage(
        source=f"{heading.source_id}@{heading.source_version}",
        sources=heading.sources or None,
        prices=prices,
        list_prices=of_list is not None,
        totals=totals,
        gaps=sorted(spend.gaps, key=lambda gap: (gap.task_ids, gap.where)),
        warnings=warnings,
        unpriced=sorted(spend.unpriced),
        unpriced_tools=sorted(spend.unpriced_tools),
        models=dict(sorted(models.items(), key=lambda row: (-(row[1].known_cost_usd or 0), row[0]))),
        tasks=tasks,
        avoidable=avoidable_of(spend.causes),
    )
    if grouping.names:
        usage.groups, usage.breakdown = grouped(spend.groups, spend.causes, grouping)
    return usage


def _model(name: str, spend: Spend) -> ModelUsage:
    sums = spend.models[name]
    cost_usd = rounded(sums.amount("known"))
    is_priced = cost_usd or (sums.terms["known"] and name not in spend.unpriced)
    return ModelUsage(
        **sums.counts, known_cost_usd=cost_usd if is_priced else None, matched_model=spend.matched.get(name)
    )


class _ModelCalls(Struct):
    events: list[TraceEvent] = []
    costs: list[float] = []
    partial: int = 0


def _sums_of(model: _ModelCalls) -> Sums:
    columns = zip(*map(attrgetter(*_MODEL_COUNTS), model.events), strict=True)
    counts = {field: sum(filter(None, column)) for field, column in zip(_MODEL_COUNTS, columns, strict=True)}
    counts |= {"unknown_cost_events": len(model.events) - len(model.costs), "partial_calls": model.partial}
    return sums_of(counts, {"known": model.costs})


class _Tally:
    def __init__(self, traces: Traces, prices: Prices) -> None:
        self._traces, self._prices = traces, prices
        self.models: Mapping[str, _ModelCalls] = defaultdict(_ModelCalls)
        self._tool_costs: dict[object, float] = {}
        self.costs: list[float] = []
        """One for each event, in the order in which they came."""
        self.unknown: set[str] = set()
        self.as_stated: list[TraceEvent] = []
        self.spend = Spend()

    def task(self, task_id: str, events: Sequence[TraceEvent]) -> TaskUsage:
        succeeded = failed = tools = unknown = partial = 0
        costs: list[float] = []
        price, tool_cost, models = self._prices.card.cost_usd, self._tool_costs.get, self.models
        for event in events:
            if event.event_type == "tool":
                tools += event.calls
                if not event.other_units:  # one that has some is surely billed, as a model call is
                    known = tool_cost(_what_prices_a_tool(event))
                    costs.append(self._tool(event) if known is None else known)
                    continue
            cost = price(event, 0)
            if isinstance(cost, Unknown):
                unknown += 1
                costs.append(0.0)
                self._note(event, cost)
            else:
                costs.append(cost)
            if event.event_type == "model":
                model = models[event.model]
                model.events.append(event)
                if type(cost) is float:
                    model.costs.append(cost)
                if cost == event.stated_cost_usd and self._prices.card.takes_stated(event):
                    self.as_stated.append(event)
                elif event.partial_usage:
                    partial += 1
                    model.partial += 1
                if event.status in FAILED:
                    failed += event.calls
                else:
                    succeeded += event.calls
        self.costs += costs
        return TaskUsage(
            task_id=task_id,
            model_calls=succeeded,
            failed_model_calls=failed,
            tool_calls=tools,
            known_cost_usd=rounded(fsum(costs)),
            unknown_cost_events=unknown,
            partial_calls=partial,
            started_at=min(filter(None, [event.timestamp for event in events]), default=None),
            begins_at=self._traces.starts.get(task_id),
        )

    def _tool(self, event: TraceEvent) -> float:
        """What the call adds to the known cost. A tool without a rate is named, but is no gap: most are free."""
        cost = self._prices.card.cost_usd(event, 0)
        if isinstance(cost, Unknown):
            self.spend.unpriced_tools.add(event.name)
            cost = 0.0
        if len(self._tool_costs) < _MOST_TOOL_COSTS:
            self._tool_costs[_what_prices_a_tool(event)] = cost
        return cost

    def _note(self, event: TraceEvent, unknown: Unknown) -> None:
        """Name the spend that is left out."""
        self.unknown.add(event.event_id)
        if unknown.lacks_one_price:
            self.spend.blank_prices.add(f"The {unknown.cause}. {unknown.fix}.")
        if event.event_type in ("model", "tool") and unknown is not NO_USAGE:
            self.spend.unpriced.add(event.model)
            return
        where = f"task {quoted(event.task_id)}, event {quoted(event.event_id)}"
        gap = self._traces.gaps.get(event.event_id) or Problem(
            code="unknown-cost", where=where, problem=unknown.cause, fix=f"{unknown.fix}."
        )
        self.spend.gaps.append(
            Problem(code=gap.code, where=gap.where, problem=gap.problem, fix=gap.fix, task_ids=(event.task_id,))
        )
