"""What earlier releases computed otherwise, so that their stored reports still verify.

The first counted the cost of gaps under tools. The first with samples counted no label beyond a sample's first gap.
"""

from collections.abc import Sequence
from math import fsum, isclose
from typing import Any

from msgspec.structs import replace

from ae_adapters import ReadOptions
from ae_frontier import FrontierCase
from ae_kernel import AssuranceCase, CheckSpec, Decision
from ae_kernel.analysis.explain import explained
from ae_kernel.analysis.segments import segments_of
from ae_kernel.builtin.defaults import chosen_checks
from ae_kernel.checking import view_again
from ae_kernel.comparisons import Segment
from ae_kernel.verdict import Verdict, reopened
from agent_economics.decide.question import Question, with_change
from agent_economics.inputs.stored_report import Json, StoredReport

_NOTICE = "The report counts the cost of gaps under tools, and this release under model calls."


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
        view = view_again(then, case.tasks)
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


def move_gaps_back(stored: StoredReport, fresh: Json, case: AssuranceCase | FrontierCase) -> list[str]:
    """Give `fresh` the report's two totals, if they differ by just what the gaps cost. Returns a notice of it."""
    if not stored.is_of_first_release:
        return []
    if isinstance(case, AssuranceCase):
        moved = [_move(stored.content.get("metrics"), fresh["metrics"], case)]
    else:
        arms = zip(stored.rows("arms"), fresh["arms"], case.arms, strict=False)
        moved = [_move(old.get("metrics"), new["metrics"], arm.case) for old, new, arm in arms if arm.case]
    return [_NOTICE] if any(moved) else []


def _move(old: Any, new: Json | None, case: AssuranceCase) -> bool:
    if not isinstance(old, dict) or new is None or not (gaps_usd := _gaps_usd(case)):
        return False
    then = {"model_cost_usd": new["model_cost_usd"] - gaps_usd, "tool_cost_usd": new["tool_cost_usd"] + gaps_usd}
    rounding_usd = 1e-10 * sum(then.values())
    for key, amount_usd in then.items():
        if type(old.get(key)) not in (int, float) or not isclose(old[key], amount_usd, abs_tol=rounding_usd):
            return False
    new.update({key: old[key] for key in then})
    return True


def _gaps_usd(case: AssuranceCase) -> float:
    if case.basis is None:
        return 0.0
    return fsum(
        cost_usd
        for task in case.tasks
        for event, cost_usd in zip(task.events, case.basis.event_costs_usd(task), strict=True)
        if event.event_type == "gap"
    )
