"""Labels from the scores that an export holds."""

import math
from collections.abc import Sequence

import msgspec
from msgspec import Struct

from ae_adapters.io.formats.cells import YES_OR_NO
from ae_adapters.io.options import ReadOptions
from ae_adapters.reading.defects import MIXED_SCORES, STRAY_PASS, STRAY_SCORE
from ae_adapters.reading.export_file import decoded
from ae_adapters.reading.name_hints import names_a_failure, names_a_judge
from ae_adapters.reading.notes import Note
from ae_adapters.reading.scales import refuse_other_scale
from ae_adapters.reading.tasks import NO_SCORES, Score
from ae_kernel import EvidenceError
from ae_kernel.phrases import SHOWN, listed, quoted

_JUDGEMENTS = (
    "pass",
    "fail",
    "passed",
    "failed",
    "success",
    "failure",
    "acceptable",
    "unacceptable",
    "correct",
    "incorrect",
)
"""Unlike yes and no, these mean the same whatever was asked."""


class Scored(Struct, kw_only=True):
    """Whether each task passed every result of the named evaluation."""

    labels: dict[str, bool] = {}
    verdicts: dict[str, bool] = {}
    """The same, where a model said so. They label nothing."""
    notes: list[Note] = []


def scored(chosen: Sequence[tuple[str, Score]], names: set[str], options: ReadOptions, if_none: str) -> Scored:
    """From the scores of the named evaluation with their tasks, and the names of all. Raises `EvidenceError`.

    `if_none` is the remedy for an export without any score.
    """
    name = options.evaluation
    if name is None and options.threshold is None:
        return Scored()
    if name is None or not chosen:
        raise _unknown_evaluation(name, names, if_none)
    if options.threshold is not None:
        refuse_other_scale((_number(score) for _, score in chosen), options.threshold, f"evaluation {quoted(name)}")

    # A summary, such as a mean of votes, does not say who voted. It repeats the results that do.
    model_by_default = names_a_judge(name) or any(score.by_model for _, score in chosen)
    of_people: dict[str, set[bool | None]] = {}
    of_models: dict[str, set[bool | None]] = {}
    notes = []
    for task_id, score in chosen:
        verdict = _verdict(score, options)
        by_model = model_by_default if score.by_model is None else score.by_model
        if task_id:
            (of_models if by_model and not options.as_written else of_people).setdefault(task_id, set()).add(verdict)
        else:
            notes.append((STRAY_PASS if verdict else STRAY_SCORE).at(detail=name))
    mixed = {task for given in (of_people, of_models) for task, found in given.items() if {True, False} <= found}
    notes += [MIXED_SCORES.at(detail=name, task_id=task_id) for task_id in mixed]
    return Scored(labels=_labels(of_people), verdicts=_labels(of_models), notes=notes)


def _unknown_evaluation(name: str | None, known: set[str], if_none: str) -> EvidenceError:
    fix = f"Give --evaluation one of {listed(sorted(known), SHOWN)}." if known else if_none
    if not known and if_none == NO_SCORES:
        where = "--threshold" if name is None else "--evaluation"
        return EvidenceError(
            code="flag-does-not-apply", where=where, problem="this kind of export holds no evaluations", fix=fix
        )
    if name is None:
        return EvidenceError(code="unknown-evaluation", where="--threshold", problem="no evaluation is named", fix=fix)
    return EvidenceError(
        code="unknown-evaluation", where="--evaluation", problem=f"no evaluation is named {quoted(name)}", fix=fix
    )


def _number(score: Score) -> float | None:
    """Some exports write a number as text."""
    value = (
        decoded(score.value.encode(errors="replace"), msgspec.json.decode)
        if isinstance(score.value, str)
        else score.value
    )
    return value if isinstance(value, int | float) and not (isinstance(value, float) and math.isnan(value)) else None


def _labels(verdicts: dict[str, set[bool | None]]) -> dict[str, bool]:
    """One failure fails a task. A task with no failure stays unlabelled if any of its results has no answer."""
    labels = {}
    for task, found in sorted(verdicts.items()):
        if False in found:
            labels[task] = False
        elif None not in found:
            labels[task] = True
    return labels


def _high_is_good(options: ReadOptions) -> bool:
    if options.good_score is None and names_a_failure(options.evaluation or ""):
        raise EvidenceError(
            code="suspect-rule",
            where=f"evaluation {quoted(options.evaluation)}",
            problem="by its name, a high score or a yes may be the failure",
            fix="Run init with --good-score low if 0, no or a low score is the good result, or else with --good-score high.",
        )
    return options.good_score != "low"


def _verdict(result: Score, options: ReadOptions) -> bool | None:
    """`None` where the evaluator gave no answer."""
    score = _number(result)
    if score is not None and options.threshold is not None:
        return bool(score >= options.threshold if _high_is_good(options) else score <= options.threshold)
    label = str(result.label).strip().lower()
    # A single letter or a digit may be a grade on some other scale, such as A to F or 1 to 5, so it is not read.
    is_word = label.isalpha() and len(label) > 1
    if is_word and label in YES_OR_NO:
        return YES_OR_NO[label] if label in _JUDGEMENTS else YES_OR_NO[label] is _high_is_good(options)
    if score in (0, 1):
        return bool(score) is _high_is_good(options)
    where = f"evaluation {quoted(result.name)}"
    if score is not None:
        fix = f"Give the {'highest' if options.good_score == 'low' else 'least'} acceptable score with --threshold."
        raise EvidenceError(
            code="threshold-needed", where=where, problem="has scores that are not just pass or fail", fix=fix
        )
    if result.label:
        fix = "Name another with --evaluation, record a score and give --threshold, or label the tasks in outcomes.csv."
        raise EvidenceError(
            code="bad-value", where=where, problem="has labels that are not pass or fail, and no score", fix=fix
        )
    return None
