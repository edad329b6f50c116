"""Whether a score is acceptable."""

import math

from ae_adapters.formats.cells import CellError, read_flag
from ae_kernel import Problem

_GRADES = {"c": 1.0, "correct": 1.0, "p": 0.5, "partial": 0.5, "i": 0.0, "incorrect": 0.0, "n": 0.0}


def score_of(value: object) -> bool | float | None:
    """A yes/no, a number, or `None` for a blank. Raises `CellError` for anything else."""
    if value is None or isinstance(value, bool):
        return value
    if not isinstance(value, str | int | float):
        raise CellError(value, "is not a score", "Write true, false or a number.")
    text = str(value).strip().lower()
    try:
        number = float(text.replace(",", "."))
    except ValueError:
        return _GRADES[text] if text in _GRADES else read_flag(str(value))
    return number if math.isfinite(number) else None


def verdict_of(score: bool | float, threshold: float | None) -> bool | None:
    """`None` if it takes a threshold to say."""
    if isinstance(score, bool):
        return score
    if threshold is not None:
        return score >= threshold
    return bool(score) if score in (0, 1) else None


def needs_threshold(where: str, score: float) -> Problem:
    """The refusal of scores that are neither pass nor fail."""
    problem = f"has scores that are not just pass or fail, such as {score:g}"
    return Problem(
        code="threshold-needed", where=where, problem=problem, fix="Give the least acceptable score with --threshold."
    )
