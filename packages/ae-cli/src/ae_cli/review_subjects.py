"""Hands the terminal app the functions of `review`, as the subjects that it shows."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from ae_tui.subjects import Choice, Choices, Evidence, Subject
from agent_economics.commands.review import Found, Review
from agent_economics.errors import within_means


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
    return Evidence(case, bundle, partial(review.labelling, outcomes) if outcomes else None)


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
