"""The unknown values of evidence that is refused for other faults, so that one run lists everything to mend."""

from collections.abc import Mapping

from msgspec.structs import replace

from ae_kernel.costing.costs import Ledger
from ae_kernel.errors import EvidenceError, Gather, Problem
from ae_kernel.evidence.bundle import Rows, unchecked_bundle
from ae_kernel.evidence.join import asks_for_sampling, by_task
from ae_kernel.evidence.records import (
    OUTCOME_NUMBERS,
    Answers,
    Assumptions,
    ModelRate,
    Outcome,
    Policy,
    RateCard,
    TaskEvidence,
    ToolRate,
    TraceEvent,
)
from ae_kernel.evidence.tables import EventTable, Origin, OutcomeTable
from ae_kernel.evidence.validation import conform, conform_rates, normal_id

# What a task costs, and which values are unknown, does not depend on any limit.
ANY_POLICY = Policy(
    human_hourly_cost_usd=0,
    min_acceptable_rate=0,
    max_cost_per_acceptable_outcome_usd=0,
    max_p95_task_cost_usd=0,
    max_trace_cost_per_task_usd=0,
    max_calls_per_task=0,
)


def unknown_values(
    events: EventTable | None,
    outcomes: OutcomeTable | None,
    *,
    rates: object,
    policy: object,
    assume: Mapping[str, float | None],
    card_name: str,
) -> list[Problem]:
    """The blank numbers and unknown costs that will remain once the other faults are mended.

    `rates` and `policy` are the documents as read, and `assume` overrides the policy's assumptions. Whatever rests on
    a refused value is left out, since mending that value may settle it.
    """
    assumptions = _assumptions(policy, assume)
    if assumptions is None:
        return []
    card: RateCard = {}
    traced: dict[str, list[TraceEvent]] = {}
    if events is not None and isinstance(rates, Mapping):
        card, refused_entries = _sound_rates(rates)
        traced = by_task(_sound_events(events, refused_entries))
    labelled = _sound_outcomes(outcomes) if outcomes else ()
    tasks = [TaskEvidence(row.task_id, tuple(traced.pop(row.task_id, ())), row) for row in labelled]
    tasks += [TaskEvidence(task, tuple(own), Outcome(task, False, 0, 0, 0, 0)) for task, own in traced.items()]
    ledger = Ledger(card, replace(ANY_POLICY, assume=assumptions, answers=_answers(policy)), card_name)
    if not asks_for_sampling(policy):  # every task will need a label, and then its numbers
        tasks = list(map(_as_labelled, tasks))
    for task in tasks:
        ledger.cost(task)
    event_rows = Rows(events.origin, tuple(events.rows)) if events else Rows(Origin("events"), ())
    outcome_rows = Rows(outcomes.origin if outcomes else Origin("outcomes"), tuple(task.outcome for task in tasks))
    return ledger.notes(unchecked_bundle(tasks, event_rows, outcome_rows)).problems()


def _as_labelled(task: TaskEvidence) -> TaskEvidence:
    return (
        task if task.outcome.acceptable is not None else replace(task, outcome=replace(task.outcome, acceptable=False))
    )


def _answers(policy: object) -> Answers | None:
    stated = policy.get("answers") if isinstance(policy, Mapping) else None
    return Gather()(conform, stated, Answers, "answers")


def _assumptions(policy: object, overrides: Mapping[str, float | None]) -> Assumptions | None:
    """`None` if it cannot be told what the policy assumes."""
    stated = policy.get("assume", {}) if isinstance(policy, Mapping) else None
    if not isinstance(stated, Mapping):
        return None
    try:
        return conform({**stated, **overrides}, Assumptions, "assume")
    except EvidenceError:
        return None


def _sound_rates(document: Mapping[str, object]) -> tuple[RateCard, set[str]]:
    """The valid entries, and the names of the others."""
    card: dict[str, ModelRate | ToolRate] = {}
    refused = set()
    for name, entry in document.items():
        try:
            card.update(conform_rates({name: entry}, "rates"))
        except EvidenceError:
            refused.add(normal_id(name))
    return card, refused


def _sound_events(events: EventTable, refused_entries: set[str]) -> list[TraceEvent]:
    refused_rows = {position for position, _ in events.refused_cells}
    rows = [event for position, event in enumerate(events.rows) if position not in refused_rows]
    return [event for event in rows if refused_entries.isdisjoint(_entries_for(event))] if refused_entries else rows


def _entries_for(event: TraceEvent) -> tuple[str, ...]:
    return (f"tool:{event.name}", "tool:*") if event.event_type == "tool" else (event.model,)


def _sound_outcomes(outcomes: OutcomeTable) -> tuple[Outcome, ...]:
    """The rows, with 0 for each refused number so that it is not also reported as blank."""
    rows = list(outcomes.rows)
    for position, field in outcomes.refused_cells:
        if field in OUTCOME_NUMBERS:
            rows[position] = replace(rows[position], **{field: 0.0})
    return tuple(rows)
