"""Decide each segment of the tasks on its own, so that an average cannot hide a part that fails."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from msgspec.structs import replace

from ae_kernel.builtin.defaults import chosen_gates
from ae_kernel.case import AssuranceCase
from ae_kernel.checking import view_again
from ae_kernel.comparisons import Segment
from ae_kernel.contracts.checks import CheckSpec, CheckStatus, Decision
from ae_kernel.costing.costs import TaskCost
from ae_kernel.evidence.records import TaskIdentity
from ae_kernel.verdict import Verdict, reopened

BEST_FIRST = (Decision.SCALE, Decision.INCOMPLETE, Decision.ASSIST, Decision.STOP)
FEW_TASKS = 20
"""Below this, the p95 is just the maximum, and one label moves the rate by more than 5 points."""

Values = tuple[str | None, ...]


def segments_of(
    case: AssuranceCase, values: Mapping[str, Mapping[str, str | None]], checks: Iterable[CheckSpec] | None
) -> tuple[Segment, ...]:
    """One segment for each combination of the `values`, which stand by name and then by task ID. The worst is first."""
    gates = chosen_gates(checks, case.policy)
    identities = {identity.task_id: identity for identity in case.identities}
    groups: dict[Values, list[TaskCost]] = defaultdict(list)
    for task in case.tasks:
        groups[tuple(by_task.get(task.task_id) for by_task in values.values())].append(task)
    segments = [
        _decided(case, dict(zip(values, own, strict=True)), tuple(tasks), identities, gates)
        for own, tasks in groups.items()
    ]
    return tuple(sorted(segments, key=_worst_first))


def worst_decision(case: AssuranceCase) -> Decision:
    """The worst of the whole and its segments. A whole that is INCOMPLETE stays so."""
    if case.decision is Decision.INCOMPLETE:
        return case.decision
    return max((case.decision, *(segment.decision for segment in case.segments)), key=BEST_FIRST.index)


def _decided(
    whole: AssuranceCase,
    key: dict[str, str | None],
    tasks: tuple[TaskCost, ...],
    identities: Mapping[str, TaskIdentity],
    gates: Sequence[CheckSpec],
) -> Segment:
    assert whole.policy is not None
    doubted = {doubt.code for doubt in whole.doubts}
    own_identities = tuple(identities[task.task_id] for task in tasks) if identities else ()
    case = replace(reopened(whole), identities=own_identities)
    view = view_again(case, tasks)
    case = Verdict(case, view, gates).case("")

    is_withheld = case.decision is Decision.SCALE and not doubted.issubset(whole.accepted)
    failures = [result for result in case.results if result.status is CheckStatus.FAIL]
    failures.sort(key=lambda result: result.on_failure is not Decision.STOP)
    return Segment(
        key=key,
        task_ids=tuple(task.task_id for task in tasks),
        decision=Decision.INCOMPLETE if is_withheld else case.decision,
        metrics=case.metrics,
        breaches=tuple(result.message for result in failures),
        small=view.metrics.distinct_inputs < max(FEW_TASKS, whole.policy.min_tasks or 0),
        sampling=case.sampling if view.sample else None,
        pending_tasks=case.pending.tasks if case.pending else 0,
        saving=case.saving,
    )


def _worst_first(segment: Segment) -> tuple[int, float, int, list[tuple[bool, str]]]:
    values = [(value is None, value or "") for value in segment.key.values()]
    saving_usd = segment.saving.total_usd if segment.saving else 0.0
    return -BEST_FIRST.index(segment.decision), saving_usd, -len(segment.task_ids), values
