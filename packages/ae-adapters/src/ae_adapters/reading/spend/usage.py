"""Tokens, calls and known cost, by task and by model. It needs no labels, and decides nothing."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from itertools import chain
from math import fsum
from operator import attrgetter

from msgspec import Struct

from ae_adapters.reading.spend.avoidable import Avoidable, avoidable_of
from ae_adapters.reading.spend.bill import Billed
from ae_adapters.reading.spend.excess import excess_in
from ae_adapters.reading.spend.groups import Breakdown, Group, Grouping, Priced, grouped
from ae_adapters.reading.spend.repricing import Repriced
from ae_adapters.reading.spend.selection import Selection
from ae_adapters.reading.spend.stated_costs import disagreement
from ae_adapters.reading.traces import Traces
from ae_kernel import Problem, TraceEvent
from ae_kernel.costing.pricing import NO_USAGE, PriceList, Unknown
from ae_kernel.costing.stated import taken_as_stated
from ae_kernel.evidence.join import by_task
from ae_kernel.evidence.records import FAILED, TOKEN_FIELDS
from ae_kernel.numeric.rounding import rounded
from ae_kernel.phrases import counted, quoted

_what_prices_a_tool = attrgetter("name", "calls", "direct_cost_usd", "stated_cost_usd", "partial_usage", *TOKEN_FIELDS)
_tokens = attrgetter(*TOKEN_FIELDS)
_MODEL_COUNTS = (*TOKEN_FIELDS, "calls")
_TASK_COUNTS = ("model_calls", "failed_model_calls", "tool_calls", "unknown_cost_events", "partial_calls")
_MOST_TOOL_COSTS = 10_000


class Prices(Struct, frozen=True, kw_only=True):
    """How events are priced, and how a report names that."""

    name: str
    card: PriceList
    matched: Callable[[str], str | None] | None = None
    """For list prices: the listed model that a name was taken for."""
    warnings: Sequence[str] = ()


class TaskUsage(Struct, kw_only=True):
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


def summarise(traces: Traces, prices: Prices, grouping: Grouping | None = None) -> Usage:
    """Add up what is known, and name what is not."""
    tally = _Tally(traces, prices)
    events_of = by_task(traces.events)
    tasks = [tally.task(task_id, events) for task_id, events in events_of.items()]
    tasks.sort(key=lambda task: (-task.known_cost_usd, task.task_id))
    stated_usd = traces.stated_cost_usd
    totals = Totals(
        tasks=len(tasks),
        known_cost_usd=rounded(fsum(tally.costs)),
        stated_cost_usd=None if stated_usd is None else rounded(stated_usd),
        **{name: sum(getattr(task, name) for task in tasks) for name in _TASK_COUNTS},
    )
    warnings = [
        *traces.warnings,
        *prices.warnings,
        *sorted(tally.blank_prices),
        *taken_as_stated(tally.as_stated),
        *disagreement(traces, prices.card),
    ]
    if totals.partial_calls:
        partial = counted(totals.partial_calls, "model call")
        warnings.append(
            f"The output count of {partial} is a placeholder or may be too low, so the true cost is higher."
        )
    excess = excess_in(traces)
    usage = Usage(
        source=f"{traces.source_id}@{traces.source_version}",
        sources=traces.sources or None,
        prices=prices.name,
        list_prices=prices.matched is not None,
        totals=totals,
        gaps=sorted(tally.gaps, key=lambda gap: (gap.task_ids, gap.where)),
        warnings=warnings,
        unpriced=sorted(tally.unpriced),
        unpriced_tools=sorted(tally.unpriced_tools),
        models=tally.models(),
        tasks=tasks,
        avoidable=avoidable_of(excess, prices.card),
    )
    if grouping and grouping.names:
        priced = Priced(
            events=list(chain.from_iterable(events_of.values())),
            costs=tally.costs,
            unknown=tally.unknown,
            as_stated={event.event_id for event in tally.as_stated},
            excess=excess,
            card=prices.card,
        )
        usage.groups, usage.breakdown = grouped(traces, priced, grouping)
    return usage


class _ModelCalls(Struct):
    events: list[TraceEvent] = []
    costs: list[float] = []
    partial: int = 0


class _Tally:
    def __init__(self, traces: Traces, prices: Prices) -> None:
        self._traces, self._prices = traces, prices
        self._models: Mapping[str, _ModelCalls] = defaultdict(_ModelCalls)
        self._tool_costs: dict[object, float] = {}
        self.costs: list[float] = []
        """One for each event, in the order in which they came."""
        self.unknown: set[str] = set()
        self.gaps: list[Problem] = []
        self.as_stated: list[TraceEvent] = []
        self.unpriced: set[str] = set()
        self.blank_prices: set[str] = set()
        self.unpriced_tools: set[str] = set()

    def task(self, task_id: str, events: Sequence[TraceEvent]) -> TaskUsage:
        succeeded = failed = tools = unknown = partial = 0
        costs: list[float] = []
        price, tool_cost, models = self._prices.card.cost_usd, self._tool_costs.get, self._models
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

    def models(self) -> dict[str, ModelUsage]:
        rows = {
            name: self._model(name, model)
            for name, model in self._models.items()
            if name or any(any(_tokens(event)) for event in model.events)
        }
        return dict(sorted(rows.items(), key=lambda row: (-(row[1].known_cost_usd or 0), row[0])))

    def _tool(self, event: TraceEvent) -> float:
        """What the call adds to the known cost. A tool without a rate is named, but is no gap: most are free."""
        cost = self._prices.card.cost_usd(event, 0)
        if isinstance(cost, Unknown):
            self.unpriced_tools.add(event.name)
            cost = 0.0
        if len(self._tool_costs) < _MOST_TOOL_COSTS:
            self._tool_costs[_what_prices_a_tool(event)] = cost
        return cost

    def _model(self, name: str, model: _ModelCalls) -> ModelUsage:
        cost, matched = rounded(fsum(model.costs)), self._prices.matched
        priced = cost or (model.costs and name not in self.unpriced)
        columns = zip(*map(attrgetter(*_MODEL_COUNTS), model.events), strict=True)
        return ModelUsage(
            **{field: sum(filter(None, column)) for field, column in zip(_MODEL_COUNTS, columns, strict=True)},
            known_cost_usd=cost if priced else None,
            unknown_cost_events=len(model.events) - len(model.costs),
            partial_calls=model.partial,
            matched_model=matched(name) if matched else None,
        )

    def _note(self, event: TraceEvent, unknown: Unknown) -> None:
        """Name the spend that is left out."""
        self.unknown.add(event.event_id)
        if unknown.lacks_one_price:
            self.blank_prices.add(f"The {unknown.cause}. {unknown.fix}.")
        if event.event_type in ("model", "tool") and unknown is not NO_USAGE:
            self.unpriced.add(event.model)
            return
        where = f"task {quoted(event.task_id)}, event {quoted(event.event_id)}"
        gap = self._traces.gaps.get(event.event_id) or Problem(
            code="unknown-cost", where=where, problem=unknown.cause, fix=f"{unknown.fix}."
        )
        self.gaps.append(
            Problem(code=gap.code, where=gap.where, problem=gap.problem, fix=gap.fix, task_ids=(event.task_id,))
        )
