"""Reports of the release in which a sample counted no label beyond its first gap."""

from collections.abc import Sequence
from itertools import chain

from msgspec.structs import replace

from ae_adapters import ReadOptions
from ae_kernel import AssuranceCase, CheckSpec, Decision
from ae_kernel.analysis.explain import explained
from ae_kernel.analysis.segments import segments_of
from ae_kernel.builtin.defaults import chosen_checks
from ae_kernel.checking import view_of
from ae_kernel.comparisons import Segment
from ae_kernel.verdict import Verdict, reopened
from agent_economics.decide.question import Question, with_change
from agent_economics.inputs.stored_report import StoredReport


def as_then_decided(
    stored: StoredReport,
    case: AssuranceCase,
    checks: Sequence[CheckSpec] | None,
    question: Question,
    options: ReadOptions,
) -> tuple[AssuranceCase, list[str]]:
    """The case as such a report's release decided it, and a notice. A green that later labels refute stays corrected."""
    is_affected = _is_settled(case) or any(map(_is_settled, case.segments))
    if not (is_affected and stored.predates_settled_gates):
        return case, []
    then = replace(case, counts_later_labels=False)
    if _is_settled(case):
        view = view_of(then, tuple(chain.from_iterable([task.events for task in case.tasks])), case.tasks)
        then = Verdict(reopened(then), view, chosen_checks(checks, case.policy)).case("the outcomes")
    if case.segmentation:
        segments = segments_of(then, _values(case), checks)
        then = replace(then, segmentation=replace(case.segmentation, segments=segments))
    if not _greens(then) <= _greens(case):
        return case, []
    then = with_change(then, question.previous, options)
    notice = f"The report's release left labels beyond the sample unused. With them, evaluate gives {case.decision}."
    return explained(then, checks) if question.explain else then, [notice]


def _is_settled(decided: AssuranceCase | Segment) -> bool:
    return decided.sampling is not None and bool(decided.sampling.settled_gates)


def _values(case: AssuranceCase) -> dict[str, dict[str, str | None]]:
    return {
        name: {task_id: segment.key[name] for segment in case.segments for task_id in segment.task_ids}
        for name in case.segments[0].key
    }


def _greens(case: AssuranceCase) -> set[tuple[str | None, ...]]:
    """The keys of the segments that are SCALE. That of the whole is empty."""
    decisions = {(): case.decision, **{tuple(segment.key.values()): segment.decision for segment in case.segments}}
    return {key for key, decision in decisions.items() if decision is Decision.SCALE}
