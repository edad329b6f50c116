"""The full cost of each task: its events, the people, the rework and the incidents."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from math import fsum
from typing import Literal, cast

from msgspec import Struct
from msgspec.structs import replace

from ae_kernel.answers import handover_minutes, review_minutes
from ae_kernel.costing.notes import HANDOVER_MINUTES, Notes, Occurrences
from ae_kernel.costing.pricing import NO_USAGE, RATE_CARD, PriceList, Unknown, entry_for, has_tokens
from ae_kernel.costing.stated import stated_sums
from ae_kernel.evidence.bundle import EvidenceBundle
from ae_kernel.evidence.records import OUTCOME_NUMBERS, Outcome, Policy, RateCard, TaskEvidence, TraceEvent
from ae_kernel.numeric.rounding import rounded
from ae_kernel.phrases import SHOWN

_MODEL_SPEND = ("model", "gap")
_Numbers = tuple[float, float, float, float]
"""Those of `OUTCOME_NUMBERS`."""


class TaskCost(Struct, frozen=True, gc=False):
    """One task, costed. The two totals are rounded; the parts are not, so that sums over tasks round once."""

    task_id: str
    acceptable: bool | None
    """It is `None` only in a sample, and the costs are then just those known so far. A pending task has False."""
    calls: int
    trace_cost_usd: float
    effective_cost_usd: float
    value_usd: float
    """The business value if the outcome is acceptable or a person finished the task, else 0."""
    model_cost_usd: float
    """Model calls, and what is assumed for the gaps in them, such as a subagent that the export lacks."""
    tool_cost_usd: float
    """Tools, and events of any other type."""
    human_cost_usd: float
    remediation_cost_usd: float
    incident_loss_usd: float
    events: tuple[TraceEvent, ...]
    edges: tuple[tuple[str, str], ...]
    judge_acceptable: bool | None = None
    disposition: Literal["handed_over", "pending", "unknown"] | None = None
    """It is `unknown` if the minutes may be those of a handover or of a review."""
    open_value_usd: float = 0.0
    """What a pending task earns if it closes well, and an unknown one if it was handed over."""
    assumed: tuple[str, ...] = ()
    """The numbers of the outcome that an assumption filled, with `HANDOVER_MINUTES` for the time of a handover."""

    @property
    def has_ended(self) -> bool:
        """Whether it has a label, and is not pending."""
        return self.acceptable is not None and self.disposition != "pending"


COST_PARTS = ("model_cost_usd", "tool_cost_usd", "human_cost_usd", "remediation_cost_usd", "incident_loss_usd")


class Ledger:
    """Costs tasks one by one, and notes each value that was unknown, whether an assumption filled it or not."""

    def __init__(self, rates: RateCard, policy: Policy, card_name: str = RATE_CARD) -> None:
        self._prices = PriceList(rates, card_name)
        self._assume = policy.assume
        self._hourly_usd = policy.human_hourly_cost_usd
        self._review_minutes, self._handover_minutes = review_minutes(policy), handover_minutes(policy)
        self._asks_about_handovers = policy.answers is not None or policy.assume.handed_over is not None
        self._shared_names: dict[tuple[str, ...], tuple[str, ...]] = {}
        self._assumed_costs_usd: list[float] = []
        self.priced_tools: set[str] = set()
        self._assumed_entries: set[str] = set()
        self._assumed_despite_usage: set[str] = set()
        self.free_despite_a_rate: list[TraceEvent] = []
        self.stating: list[TraceEvent] = []
        self._filled: Counter[str] = Counter()
        self._unknown: dict[Unknown, list[TraceEvent]] = defaultdict(list)
        self._blank: dict[str, list[Outcome]] = defaultdict(list)
        self._suspect: dict[str, list[str]] = defaultdict(list)

    def cost(self, task: TaskEvidence) -> TaskCost:
        """The task's cost. It means nothing if the notes have problems afterwards."""
        model_costs: list[float] = []
        tool_costs: list[float] = []
        calls, price_model = 0, self._prices.model_cost_usd
        for event in task.events:
            if event.unknown_calls:
                event = self.with_calls(event)
            calls += event.calls
            cost = event.direct_cost_usd
            if event.stated_cost_usd:
                self.stating.append(event)
                cost = self.event_cost_usd(event) if not cost or event.partial_usage else cost
            elif cost is None and event.event_type == "model" and not event.partial_usage:
                priced = price_model(event)  # the common case, without the bookkeeping of the general one
                cost = priced if type(priced) is float else self.event_cost_usd(event)
            elif not cost or event.partial_usage:
                cost = self.event_cost_usd(event)
            (model_costs if event.event_type in _MODEL_SPEND else tool_costs).append(cost)
        outcome = task.outcome
        numbers = (
            outcome.business_value_usd,
            outcome.human_minutes,
            outcome.remediation_cost_usd,
            outcome.incident_loss_usd,
        )
        assumed: tuple[str, ...] = ()
        if None in numbers or outcome.disposition:
            numbers, assumed = self._filled_in(outcome)
        value, minutes, remediation, incident = numbers
        assert value is not None and minutes is not None and remediation is not None and incident is not None
        model, tools, human = fsum(model_costs), fsum(tool_costs), minutes * self._hourly_usd / 60
        trace = rounded(model + tools)
        if not calls:
            self._note_no_calls(task)
        effective = (
            rounded(fsum((model, tools, human, remediation, incident))) if human or remediation or incident else trace
        )
        costed = TaskCost(
            task.task_id, outcome.acceptable, calls, trace, effective, value if outcome.acceptable else 0.0,
            model, tools, human, remediation, incident, task.events, task.edges, outcome.judge_acceptable,
            None, 0.0, assumed,
        )  # fmt: skip
        return costed if outcome.acceptable else self._as_it_ended(costed, outcome, value)

    def _as_it_ended(self, task: TaskCost, outcome: Outcome, value_usd: float) -> TaskCost:
        """A task that is not known to be acceptable. Whatever is open about it is taken at its worst."""
        if outcome.disposition == "pending":
            return replace(task, acceptable=False, disposition="pending", open_value_usd=value_usd)
        is_handed_over: bool | None = outcome.disposition == "handed_over"
        if not is_handed_over and self._may_be_a_handover(outcome):
            is_handed_over = self._assume.handed_over
            self._filled["handed_over"] += 1
        if is_handed_over is None:
            return replace(task, disposition="unknown", open_value_usd=value_usd)
        return replace(task, disposition="handed_over", value_usd=value_usd) if is_handed_over else task

    def _may_be_a_handover(self, outcome: Outcome) -> bool:
        took_longer = (outcome.human_minutes or 0) > self._review_minutes
        return self._asks_about_handovers and outcome.acceptable is False and took_longer

    def event_cost_usd(self, event: TraceEvent) -> float:
        """The event's cost, with assumptions applied."""
        cost = self._prices.cost_usd(event, self._assume.missing_output_tokens)
        if type(cost) is float:
            if event.direct_cost_usd is not None:
                self._note_direct_cost(event)
            elif event.stated_cost_usd and self._prices.takes_stated(event):
                return cost
            elif event.event_type == "tool":
                self.priced_tools.add(event.name)
            elif event.partial_usage:
                self._filled["missing_output_tokens"] += 1
                self._note_assumed_tokens(event, cost)
            return cost
        assert isinstance(cost, Unknown)
        if cost.assumption == "unknown_event_cost_usd" and self._assume.unknown_event_cost_usd is not None:
            self._filled[cost.assumption] += 1
            self._assumed_costs_usd.append(self._assume.unknown_event_cost_usd)
            if event.event_type == "model" and cost is not NO_USAGE:
                self._assumed_despite_usage.add(event.model)
            if entry := entry_for(event):
                self._assumed_entries.add(entry)
            return self._assume.unknown_event_cost_usd
        self._unknown[cost].append(event)
        return 0.0

    def notes(self, bundle: EvidenceBundle) -> Notes:
        """What was noted of the tasks costed so far, placed at the rows of their bundle."""
        return Notes(
            filled=self._filled,
            blank=dict(zip(self._blank, _blank_outcomes(list(self._blank.values()), bundle), strict=True)),
            unknown=dict(zip(self._unknown, _unknown_events(list(self._unknown.values()), bundle), strict=True)),
            suspect={sign: Occurrences(count=len(ids), first_ids=ids[:SHOWN]) for sign, ids in self._suspect.items()},
            stated=stated_sums(self.stating, self._prices),
            priced_tools=self.priced_tools,
            assumed_entries=self._assumed_entries,
            assumed_despite_usage=self._assumed_despite_usage,
            assumed_costs_usd=Counter(self._assumed_costs_usd),
        )

    def with_calls(self, event: TraceEvent) -> TraceEvent:
        """An event without a call count, with the assumed one."""
        if self._assume.calls is None:
            self._unknown[Unknown("the number of calls is not recorded", "Add a calls column", "calls")].append(event)
            return event
        self._filled["calls"] += 1
        return replace(event, calls=self._assume.calls, unknown_calls=False)

    def _filled_in(self, outcome: Outcome) -> tuple[_Numbers, tuple[str, ...]]:
        """The outcome's numbers, and the names of those that were assumed. An unlabelled task's blanks are not due yet."""
        is_due = outcome.acceptable is not None or outcome.disposition is not None
        numbers, assumed = [], []
        for field in OUTCOME_NUMBERS:
            value, stand_in = getattr(outcome, field), getattr(self._assume, field)
            if field == "human_minutes" and outcome.disposition == "handed_over" and not value:  # it is never free
                field, value, stand_in = HANDOVER_MINUTES, None, self._handover_minutes
            if value is None and is_due:
                value = stand_in
                if value is None:
                    self._blank[field].append(outcome)
                else:
                    self._filled[field] += 1
                    assumed.append(field)
            numbers.append(value or 0.0)
        names = tuple(assumed)
        return cast(_Numbers, tuple(numbers)), self._shared_names.setdefault(names, names)

    def _note_assumed_tokens(self, event: TraceEvent, cost_usd: float) -> None:
        recorded_usd = self._prices.model_cost_usd(event, 0)
        if isinstance(recorded_usd, float):
            self._assumed_costs_usd.append(cost_usd - recorded_usd)

    def _note_no_calls(self, task: TaskEvidence) -> None:
        sign = "A task with 0 calls passes the call cap although a model was used"
        for event in task.events:
            if event.event_type == "model" and not event.unknown_calls and (event.direct_cost_usd or has_tokens(event)):
                self._suspect[sign].append(event.event_id)

    def _note_direct_cost(self, event: TraceEvent) -> None:
        if event.direct_cost_usd:
            self._suspect["A direct cost is taken as it is although the usage is partial"].append(event.event_id)
        elif has_tokens(event):
            priced = self._prices.model_cost_usd(event, 0)
            if isinstance(priced, float) and priced:
                self.free_despite_a_rate.append(event)
                self._suspect["A direct cost of 0 is taken as free although the tokens have a rate"].append(
                    event.event_id
                )


def _blank_outcomes(groups: list[list[Outcome]], bundle: EvidenceBundle) -> Iterator[Occurrences]:
    places = bundle.outcome_rows.places(outcomes[0] for outcomes in groups) if groups else []
    for outcomes, where in zip(groups, places, strict=True):
        yield Occurrences(where=where, count=len(outcomes), task_ids=[outcome.task_id for outcome in outcomes])


def _unknown_events(groups: list[list[TraceEvent]], bundle: EvidenceBundle) -> Iterator[Occurrences]:
    if not groups:
        return
    by_id = {event.event_id: event for event in bundle.events}
    places = bundle.event_rows.places(by_id[events[0].event_id] for events in groups)
    for events, where in zip(groups, places, strict=True):
        first_ids = [event.event_id for event in events[:SHOWN]]
        task_ids = list(dict.fromkeys(event.task_id for event in events))
        yield Occurrences(where=where, count=len(events), first_ids=first_ids, task_ids=task_ids)


class CostBasis(Struct, frozen=True):
    """The prices and assumptions that tasks were costed by."""

    rates: RateCard
    policy: Policy

    def event_costs_usd(self, task: TaskCost) -> list[float]:
        """What each of the task's events adds to its trace cost."""
        ledger = Ledger(self.rates, self.policy)
        return [ledger.event_cost_usd(ledger.with_calls(e) if e.unknown_calls else e) for e in task.events]


def unrounded_cost_usd(task: TaskCost) -> float:
    """The task's effective cost before rounding, for sums over tasks."""
    return fsum(
        (
            task.model_cost_usd,
            task.tool_cost_usd,
            task.human_cost_usd,
            task.remediation_cost_usd,
            task.incident_loss_usd,
        )
    )


def retotalled(task: TaskCost) -> TaskCost:
    """The task, with the effective cost of its parts as they now are."""
    return replace(task, effective_cost_usd=rounded(unrounded_cost_usd(task)))
