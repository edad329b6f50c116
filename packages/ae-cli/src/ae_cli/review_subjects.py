"""Hands the terminal app the functions of `review`, as the subjects that it shows."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from ae_adapters.io.parquet_files import is_parquet
from ae_frontier import FrontierCase
from ae_tui.subjects import Breakdowns, Choice, Choices, Evidence, LabelDesk, Spend, Study, Subject
from agent_economics.errors import within_means
from agent_economics.reviewing.opened import Opened
from agent_economics.reviewing.review import Found, Review
from agent_economics.reviewing.running import RunningDecision, RunningOutline

_TO_LABEL_PARQUET = (
    "Labels cannot be saved to Parquet. To label here, export the outcomes as outcomes.csv into the evidence folder. "
    "The traces can stay Parquet."
)


@within_means()
def subject_at(paths: Sequence[Path], review: Review) -> Subject:
    """One path of any kind, or several files of results. Raises `EvidenceError` if there is nothing to show."""
    kind = review.kind_at(paths)
    if paths == review.paths:  # in a folder of several things, a flag applies to those that it fits
        review.check_flags(kind)
    if kind == "plan":
        study = _study(review, review.study(paths[0]))
        return Study(study.case, study.contents, review.study_labels(paths[0], study.case, study.contents))
    if kind == "results":
        return _results(paths, review)
    if kind == "folder":
        return Choices("Which do you want to review?", [_choice(found, review) for found in review.contents(paths[0])])
    return _read(review, paths[0], review.by)


@within_means()
def _read(review: Review, path: Path, by: tuple[str, ...]) -> Evidence:
    return _evidence(review, review.decision(path, by))


def _evidence(review: Review, opened: Opened) -> Evidence:
    read = partial(_read, review, opened.path)

    def loader(by: tuple[str, ...]) -> Callable[[], Evidence]:
        return (lambda: _evidence(review, opened.regrouped(by))) if opened.can_regroup(by) else partial(read, by)

    is_held = opened.stored is None
    spend = (lambda: Spend(*opened.spend())) if is_held else None
    outcomes = review.outcomes_file(opened.path)
    return Evidence(
        opened.case,
        opened.bundle,
        labelling=partial(_desk, review, opened, outcomes) if outcomes else None,
        breakdowns=Breakdowns(
            by=opened.by, names=opened.names, of_tasks=opened.names_of_tasks, read=read, loader=loader, spend=spend
        ),
        with_events=None if is_held else opened.with_events,
        no_labelling=_TO_LABEL_PARQUET if is_parquet(opened.outcomes) else "",
    )


def _desk(review: Review, opened: Opened, outcomes: Path, earlier: LabelDesk | None) -> LabelDesk:
    case, bundle = opened.case, opened.bundle
    labelling = review.labelling(outcomes, opened, earlier.labelling if earlier else None)
    content = earlier.content if earlier else review.content(opened.path, labelling.task_ids)
    if bundle is None or not labelling.is_sample:
        return LabelDesk(labelling=labelling, content=content, case=case, decide=None)
    running = (
        RunningOutline(opened, labelling) if opened.stored else RunningDecision(bundle, case, review.checks, labelling)
    )
    case = running.after(labelling.edits()) if running.is_behind else case
    return LabelDesk(labelling=labelling, content=content, case=case, decide=running.after)


def _choice(found: Found, review: Review) -> Choice:
    title = f"{len(found.paths)} results" if len(found.paths) > 1 else ""
    return Choice(found.name, found.kind, partial(subject_at, found.paths, review), title)


def _study(review: Review, case: FrontierCase) -> Study:
    return Study(case, review.run_contents(case))


@within_means()
def _comparison(review: Review, paths: Sequence[Path], reference: str) -> Study:
    return _study(review, review.comparison(paths, reference))


def _results(paths: Sequence[Path], review: Review) -> Subject:
    if review.reference:
        return _comparison(review, paths, review.reference)
    choices = [
        Choice(arm, "arm", partial(_comparison, review, paths, arm), f"against {arm}") for arm in review.arms(paths)
    ]
    return choices[0].load() if len(choices) == 1 else Choices("Which arm is the reference?", choices)
