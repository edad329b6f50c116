"""What is asked beyond the decision: its segments, its explanation, and its change since an earlier report."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from ae_adapters import ReadOptions
from ae_adapters.io.formats.frames import settings_file
from ae_adapters.io.memory import Readable
from ae_adapters.reading.spend.periods import PERIODS, period_of
from ae_kernel import AssuranceCase, CheckSpec, Decision, EvidenceBundle, EvidenceError, Problem
from ae_kernel.analysis.segments import segments_of
from ae_kernel.comparisons import Segmentation
from ae_kernel.costing.costs import TaskCost
from ae_kernel.evidence.period import day_of, start_of
from ae_kernel.phrases import quoted
from agent_economics.inputs.breakdown import Breakdown
from agent_economics.inputs.files import PathName
from agent_economics.options import path_option
from agent_economics.results import Result

ReportGiven = PathName | Mapping[str, Any] | Result
"""The path of a JSON report, what it holds, or a result."""
PreviousReport = Annotated[
    ReportGiven | None, path_option("REPORT", "an earlier JSON report, to say what has changed", group="breakdowns")
]


class Question(Struct, frozen=True, kw_only=True):
    """The flags that say which tasks to decide, and what to add to the decision."""

    breakdown: Breakdown
    explain: bool = False
    gate_segments: bool = False
    previous: ReportGiven | None = None
    keeps_events: bool = False
    """Whether the caller reads the events of the case's tasks, which ranges of CSV would leave out."""


def report_file(report: ReportGiven, name: str) -> Readable:
    """The report as something to read. Raises `EvidenceError` if JSON cannot hold it."""
    content = report.to_dict() if isinstance(report, Result) else report
    return settings_file(content, name) if isinstance(content, Mapping) else Path(content)


def with_segments(
    case: AssuranceCase, bundle: EvidenceBundle, question: Question, checks: Sequence[CheckSpec] | None
) -> AssuranceCase:
    """The case with a decision for each segment, if any are asked for. Raises `ContractError`."""
    breakdown = question.breakdown
    if not breakdown.names:
        return case
    values = {
        name: _periods(case.tasks, name, breakdown) if name in PERIODS else bundle.attributes[name]
        for name in breakdown.names
    }
    if question.gate_segments and case.tasks and (blank := list(_blank_segments(case.tasks, values))):
        case = replace(case, decision=Decision.INCOMPLETE, problems=(*case.problems, *blank))
    segmentation = Segmentation(
        names=breakdown.names,
        timezone=breakdown.timezone,
        segments=segments_of(case, values, checks),
        gated=question.gate_segments,
    )
    return replace(case, segmentation=segmentation)


def _blank_segments(tasks: Sequence[TaskCost], values: Mapping[str, Mapping[str, str | None]]) -> Iterator[Problem]:
    """A name under which no task has a value splits nothing, so a gate on it would check nothing."""
    for name, by_task in values.items():
        if not any(by_task.get(task.task_id) for task in tasks):
            fix = "Fill in the timestamps of the events." if name in PERIODS else "Fill in that column of the outcomes."
            problem = f"no task has a value for {quoted(name)}, so there is no segment to gate"
            yield Problem(code="blank-segments", where="--gate-segments", problem=problem, fix=fix)


def with_change(case: AssuranceCase, previous: ReportGiven | None, options: ReadOptions) -> AssuranceCase:
    """The case with what has changed since the `previous` report, if one is given. Raises `EvidenceError`."""
    if previous is None:
        return case
    from ae_kernel.analysis.change import Previous, change_since
    from agent_economics.inputs.stored_report import StoredReport

    stored = StoredReport(report_file(previous, "the previous report"), options)
    try:
        earlier = msgspec.convert(stored.content, Previous)
    except msgspec.ValidationError as error:
        problem = f"is not a report of evaluate ({error})"
        fix = "Give --previous the file that an earlier evaluate --format json wrote."
        raise EvidenceError(code="wrong-kind", where=stored.name, problem=problem, fix=fix) from None
    return replace(case, change=change_since(earlier, case))


def _periods(tasks: Sequence[TaskCost], period: str, breakdown: Breakdown) -> dict[str, str | None]:
    """The period in which each task starts."""
    zone = breakdown.period.zone
    return {task.task_id: period_of(day_of(start_of(task.events), zone), period) for task in tasks}
