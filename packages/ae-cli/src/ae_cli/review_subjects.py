"""Hands the terminal app the functions of `review`, as the subjects that it shows."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from ae_kernel import AssuranceCase, EvidenceBundle
from ae_tui.subjects import Choice, Choices, Evidence, LabelDesk, Subject
from agent_economics.commands.review import Found, Review
from agent_economics.errors import within_means
from agent_economics.workspace.running_decision import RunningDecision


@within_means()
def subject_at(paths: Sequence[Path], review: Review) -> Subject:
    """One path of any kind, or several files of results. Raises `EvidenceError` if there is nothing to show."""
    kind = review.kind_at(paths)
    if kind == "plan":
        return review.study(paths[0])
    if kind == "results":
        return _results(paths, review)
    if kind == "folder":
        return Choices("Which do you want to review?", [_choice(found, review) for found in review.contents(paths[0])])
    case, bundle = review.decision(paths[0])
    outcomes = review.outcomes_file(paths[0])
    return Evidence(case, bundle, partial(_desk, review, paths[0], outcomes, case, bundle) if outcomes else None)


def _desk(
    review: Review,
    path: Path,
    outcomes: Path,
    case: AssuranceCase,
    bundle: EvidenceBundle | None,
    earlier: LabelDesk | None,
) -> LabelDesk:
    labelling = review.labelling(outcomes, bundle, earlier.labelling if earlier else None)
    content = earlier.content if earlier else review.content(path, labelling.task_ids)
    if bundle is None or not labelling.is_sample:
        return LabelDesk(labelling=labelling, content=content, case=case, decide=None)
    running = RunningDecision(bundle, case, review.checks, labelling)
    case = running.after(labelling.edits()) if running.is_behind else case
    return LabelDesk(labelling=labelling, content=content, case=case, decide=running.after)


def _choice(found: Found, review: Review) -> Choice:
    title = f"{len(found.paths)} results" if len(found.paths) > 1 else ""
    return Choice(found.name, found.kind, partial(subject_at, found.paths, review), title)


def _results(paths: Sequence[Path], review: Review) -> Subject:
    if review.reference:
        return review.comparison(paths, review.reference)
    choices = [
        Choice(arm, "arm", partial(review.comparison, paths, arm), f"against {arm}") for arm in review.arms(paths)
    ]
    return choices[0].load() if len(choices) == 1 else Choices("Which arm is the reference?", choices)
