"""`renderer.json@1`: one decision, complete, for programs. The structs are the report's schema."""

from collections.abc import Iterator
from datetime import date
from typing import Any, TypeVar

from msgspec import UNSET, Struct, UnsetType

from ae_kernel import AssuranceCase, Baseline, CheckStatus, Coverage, Decision, Policy, Problem
from ae_kernel.analysis.segments import worst_decision
from ae_kernel.case import Pending
from ae_kernel.comparisons import Change, Segment
from ae_kernel.contracts.contract import Contract
from ae_kernel.costing.costs import TaskCost
from ae_kernel.costing.metrics import Metrics
from ae_kernel.costing.notes import Assumption
from ae_kernel.evidence.period import Period
from ae_kernel.evidence.records import Disposition, LabelSource
from ae_kernel.explanation import Sensitivity, Shortfall
from ae_kernel.sampling.standing import Standing
from ae_kernel.saving import Saving
from ae_render.decision import advice, wording
from ae_render.primitives.escaping import json_pieces
from ae_render.revision import WORDING_REVISION

_TASKS_AT_ONCE = 4096
_Row = TypeVar("_Row", bound=Struct)


class Manifest(Struct, kw_only=True):
    """What was judged, and by which checks."""

    source: str | None
    evidence_digest: str | None
    decision_contract_digest: str | None
    enabled_checks: list[str]
    required_coverage: list[Coverage]
    missing_coverage: list[Coverage]
    contract: Contract | None
    arguments_retained: bool


class CheckRow(Struct, gc=False):
    """One result of a check."""

    id: str
    status: CheckStatus
    message: str
    on_failure: Decision | None
    task_id: str | None
    observed: float | None
    limit: float | None


class FindingRow(Struct, gc=False):
    """One finding of a check."""

    id: str
    message: str
    task_id: str | None


class TaskRow(Struct, gc=False):
    """One task's outcome and cost. In a sample, an unlabelled task has no effective cost. A pending one has no label."""

    task_id: str
    acceptable: bool | None
    calls: int
    trace_cost_usd: float
    effective_cost_usd: float | None
    disposition: Disposition | UnsetType = UNSET


class SegmentedBy(Struct):
    """The flags that made the segments."""

    names: tuple[str, ...]
    timezone: str
    worst_decision: Decision | UnsetType = UNSET
    """With `--gate-segments`: the decision that gives the exit code."""


class PeriodRow(Struct):
    """The flags that chose the tasks, and the zone in which days begin."""

    since: date | None
    until: date | None
    timezone: str


class SegmentRow(Struct, kw_only=True):
    """The tasks that share some values, and their own decision."""

    key: dict[str, str | None]
    tasks: int
    decision: Decision
    small: bool
    metrics: Metrics | None
    breaches: tuple[str, ...]
    saving: Saving | None
    sampling: Standing | UnsetType = UNSET


class DecisionReport(Struct, kw_only=True):
    """The report of `evaluate`."""

    schema_version: int
    renderer: str
    wording_revision: int
    decision: Decision
    reasons: list[str]
    next_steps: list[str]
    problems: tuple[Problem, ...]
    assumptions: tuple[Assumption, ...]
    accepted: tuple[str, ...]
    warnings: list[str]
    metrics: Metrics | dict[str, float | None]
    saving: Saving | None
    baseline: Baseline | None
    policy: Policy | None
    checks: list[CheckRow]
    findings: list[FindingRow]
    tasks: list[TaskRow]
    manifest: Manifest
    limits: tuple[str, ...]
    label_sources: tuple[LabelSource, ...]
    pending: Pending | UnsetType = UNSET
    handed_over_value_usd: float | UnsetType = UNSET
    period: PeriodRow | UnsetType = UNSET
    sampling: Standing | UnsetType = UNSET
    segmented_by: SegmentedBy | UnsetType = UNSET
    segments: list[SegmentRow] | UnsetType = UNSET
    change: Change | UnsetType = UNSET
    sensitivity: Sensitivity | UnsetType | None = UNSET
    shortfalls: tuple[Shortfall, ...] | UnsetType = UNSET


def copied(kind: type[_Row], source: object, /, **own: Any) -> _Row:
    """A part of a report. Each key that it must have, and that is not given, is the source's attribute of that name."""
    required = kind.__struct_fields__[: len(kind.__struct_fields__) - len(kind.__struct_defaults__)]
    return kind(**{key: getattr(source, key) for key in required if key not in own}, **own)


def render_json(case: AssuranceCase) -> str:
    """The whole case. A number that is undefined is `null`."""
    return "".join(json_in_pieces(case))


def json_in_pieces(case: AssuranceCase) -> Iterator[str]:
    """The text of `render_json`, some thousand tasks at a time."""
    decided = case.decision is not Decision.INCOMPLETE
    report = copied(
        DecisionReport,
        case,
        schema_version=1,
        renderer="renderer.json@1",
        wording_revision=WORDING_REVISION,
        reasons=wording.reasons(case),
        next_steps=advice.next_steps(case) if decided else list(dict.fromkeys(p.fix for p in case.problems)),
        warnings=wording.all_warnings(case),
        metrics=case.metrics or case.figures_without_labels,
        checks=[
            CheckRow(r.check_id, r.status, r.message, r.on_failure, r.task_id, r.observed, r.limit)
            for r in case.results
        ],
        findings=[FindingRow(finding.check_id, finding.message, finding.task_id) for finding in case.findings],
        tasks=[],
        manifest=manifest_of(case),
        limits=wording.limits(case),
        pending=case.pending or UNSET,
        handed_over_value_usd=case.handed_over_value_usd or UNSET,
        sampling=case.sampling or UNSET,
        change=case.change or UNSET,
    )
    if case.period != Period():
        report.period = PeriodRow(case.period.since, case.period.until, str(case.period.zone))
    if split := case.segmentation:
        report.segmented_by = SegmentedBy(split.names, split.timezone, worst_decision(case) if split.gated else UNSET)
        report.segments = list(map(_segment_row, case.segments))
    if case.explanation:
        report.sensitivity, report.shortfalls = case.explanation.sensitivity, case.explanation.shortfalls
    starts = range(0, len(case.tasks), _TASKS_AT_ONCE)
    return json_pieces(report, "tasks", (list(map(_task_row, case.tasks[n : n + _TASKS_AT_ONCE])) for n in starts))


def _segment_row(segment: Segment) -> SegmentRow:
    return copied(SegmentRow, segment, tasks=len(segment.task_ids), sampling=segment.sampling or UNSET)


def _task_row(task: TaskCost) -> TaskRow:
    effective_usd = None if task.acceptable is None else task.effective_cost_usd
    row = TaskRow(task.task_id, task.acceptable, task.calls, task.trace_cost_usd, effective_usd)
    if task.disposition is not None and task.disposition != "unknown":
        row.disposition = task.disposition
        row.acceptable = task.acceptable if task.has_ended else None
    return row


def manifest_of(case: AssuranceCase) -> Manifest:
    """The case's manifest."""
    return copied(
        Manifest,
        case,
        enabled_checks=[f"{check.id}@{check.version}" for check in (case.contract.checks if case.contract else ())],
        required_coverage=list(Coverage),
        missing_coverage=list(case.missing_coverage),
    )
