"""Whether a score is acceptable."""

import math
from collections.abc import Iterable

from ae_adapters.io.formats.cells import YES_OR_NO, CellError, read_flag
from ae_kernel import EvidenceError, Problem

_ROUNDING = 1e-6  # a similarity of 1 often comes out a little above it
_PARTIAL_CREDIT = ("p", "partial")
# Inspect AI's grades lie on a scale from 0 to 1, so --threshold applies to them. It does not apply to a plain yes or no.
_GRADES = ("c", "correct", "i", "incorrect", "n")


def score_of(value: object) -> bool | float | None:
    """A yes/no, a number, or `None` for a blank. Raises `CellError` for anything else."""
    if value is None or isinstance(value, bool):
        return value
    if not isinstance(value, str | int | float):
        raise CellError(value, "is not a score", "Write true, false or a number.")
    text = str(value).strip().lower()
    if text in _PARTIAL_CREDIT:
        return 0.5
    if text in _GRADES:
        return float(YES_OR_NO[text])
    try:
        number = float(text.replace(",", "."))
    except ValueError:
        return read_flag(str(value))
    return number if math.isfinite(number) else None


def verdict_of(score: bool | float, threshold: float | None) -> bool | None:
    """Whether the score is acceptable, or `None` if only a threshold could say."""
    if isinstance(score, bool):
        return score
    if threshold is not None:
        return score >= threshold
    return bool(score) if score in (0, 1) else None


def sure_verdict(score: bool | float, threshold: float | None, where: str) -> bool:
    """Whether the score is acceptable. Raises `EvidenceError` if only a threshold could say."""
    if (verdict := verdict_of(score, threshold)) is None:
        raise EvidenceError([needs_threshold(where, score)])
    return verdict


def needs_threshold(where: str, score: float) -> Problem:
    """The refusal of scores that are neither pass nor fail."""
    problem = f"has scores that are not just pass or fail, such as {score:g}"
    return Problem(
        code="threshold-needed", where=where, problem=problem, fix="Give the least acceptable score with --threshold."
    )


def refuse_other_scale(scores: Iterable[object], threshold: float | None, where: str) -> None:
    """Raise `EvidenceError` if the threshold and the scores lie on different scales, so that all would pass or fail."""
    if threshold is None:
        return
    numbers = [score for score in scores if isinstance(score, int | float) and not isinstance(score, bool)]
    numbers = list(filter(math.isfinite, numbers))
    lowest, highest = min(numbers, default=0), max(numbers, default=0)
    exceeds_one = highest > 1 + _ROUNDING
    if threshold < 1 and exceeds_one:
        fix = "Give --threshold on the scale of the scores. If it has to be below 1, scale the scores to at most 1."
    elif threshold > 1 and not exceeds_one and any(0 < number < 1 for number in numbers):
        fix = "Give --threshold on the scale of the scores, such as 0.8 for 80%."
    else:
        return
    problem = f"--threshold is {threshold:g}, but the scores run from {lowest:g} to {highest:g}"
    raise EvidenceError(code="threshold-off-scale", where=where, problem=problem, fix=fix)
