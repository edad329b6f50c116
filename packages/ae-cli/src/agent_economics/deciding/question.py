"""What is asked beyond the decision: its segments, its explanation, and its change since an earlier report."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from ae_adapters import ReadOptions
from ae_adapters.breakdowns.periods import PERIODS, day_of, period_of
from ae_adapters.formats.frames import settings_file
from ae_adapters.system.memory import Readable
from ae_kernel import AssuranceCase, CheckSpec, EvidenceBundle, EvidenceError
from ae_kernel.comparing.records import Segmentation
from ae_kernel.comparing.segments import segments_of
from ae_kernel.costing.costs import TaskCost
from agent_economics.inputs.breakdown import Breakdown, breakdown_of
from agent_economics.inputs.files import PathName
from agent_economics.results import Result

ReportGiven = PathName | Mapping[str, Any] | Result
"""The path of a JSON report, what it holds, or a result."""


class Question(Struct, frozen=True, kw_only=True):
    """The flags that add to a decision, and never change it."""

    breakdown: Breakdown
    explain: bool = False
    previous: ReportGiven | None = None


def question_of(
    by: str | Iterable[str] | None, timezone: str | None, explain: bool = False, previous: ReportGiven | None = None
) -> Question:
    """Raises `UsageError`."""
    return Question(breakdown=breakdown_of(by, timezone), explain=explain, previous=previous)


def report_file(report: ReportGiven, name: str) -> Readable:
    """The report as something to read. Raises `EvidenceError` if JSON cannot hold it."""
    content = report.to_dict() if isinstance(report, Result) else report
    return settings_file(content, name) if isinstance(content, Mapping) else Path(content)


def with_segments(
    case: AssuranceCase, bundle: EvidenceBundle, breakdown: Breakdown, checks: Sequence[CheckSpec] | None
) -> AssuranceCase:
    """The case with a decision for each segment, if any are asked for. Raises `ContractError`."""
    if not breakdown.names:
        return case
    values = {
        name: _periods(case.tasks, name, breakdown) if name in PERIODS else bundle.attributes[name]
        for name in breakdown.names
    }
    segments = segments_of(case, values, checks)
    return replace(
        case, segmentation=Segmentation(names=breakdown.names, timezone=breakdown.timezone, segments=segments)
    )


def with_change(case: AssuranceCase, previous: ReportGiven | None, options: ReadOptions) -> AssuranceCase:
    """The case with what has changed since the `previous` report, if one is given. Raises `EvidenceError`."""
    if previous is None:
        return case
    from ae_kernel.comparing.change import Previous, change_since
    from agent_economics.verification.stored_report import StoredReport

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
    starts = {task.task_id: next(filter(None, (event.timestamp for event in task.events)), None) for task in tasks}
    return {task_id: period_of(day_of(start, breakdown.zone), period) for task_id, start in starts.items()}
