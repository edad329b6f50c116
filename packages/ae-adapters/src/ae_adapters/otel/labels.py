"""Labels from `gen_ai.evaluation.result` events."""

import math
from collections.abc import Callable, Sequence

from ae_adapters.formats.cells import YES_OR_NO
from ae_adapters.options import ReadOptions
from ae_adapters.otel.attributes import parsed
from ae_adapters.otel.spans import Result
from ae_kernel import EvidenceError
from ae_kernel.phrases import SHOWN, counted, listed, quoted

_NO_EVENTS = "The export has no gen_ai.evaluation.result event: add the logs that hold them, or leave the flag out."


def labels_of(
    results: Sequence[Result], task_of: Callable[[Result], str | None], options: ReadOptions, if_none: str = _NO_EVENTS
) -> tuple[dict[str, bool], list[str]]:
    """Whether each evaluated task passed every result of the named evaluation, and warnings.

    `if_none` is the remedy for an export without any result.
    """
    name = options.evaluation
    if name is None:
        if options.threshold is not None:
            raise EvidenceError(
                code="unknown-evaluation",
                where="--threshold",
                problem="no evaluation is named",
                fix=_choices(results, if_none),
            )
        return {}, []
    chosen = [result for result in results if result.name == name]
    if not chosen:
        raise EvidenceError(
            code="unknown-evaluation",
            where="--evaluation",
            problem=f"no evaluation is named {quoted(name)}",
            fix=_choices(results, if_none),
        )
    if options.threshold is not None:
        from ae_adapters.results.scores import refuse_other_scale  # its package loads every reader of results

        refuse_other_scale((parsed(result.score) for result in chosen), options.threshold, f"evaluation {quoted(name)}")
    verdicts: dict[str, set[bool | None]] = {}
    strays = 0
    for result in chosen:
        verdict = _verdict(result, options.threshold)
        if (task := task_of(result)) is None:
            strays += 1
        else:
            verdicts.setdefault(task, set()).add(verdict)
    warnings = []
    if strays:
        warnings.append(f"No task matches {counted(strays, 'result')} of the evaluation {quoted(name)}.")
    mixed = sum(1 for found in verdicts.values() if True in found and False in found)
    if mixed:
        warnings.append(f"{quoted(name)} both passes and fails in {counted(mixed, 'task')}, which counts as a failure.")
    return _labels(verdicts), warnings


def _labels(verdicts: dict[str, set[bool | None]]) -> dict[str, bool]:
    """One failure fails a task. A task with no failure stays unlabelled if any of its results has no answer."""
    labels = {}
    for task, found in sorted(verdicts.items()):
        if False in found:
            labels[task] = False
        elif None not in found:
            labels[task] = True
    return labels


def _choices(results: Sequence[Result], if_none: str) -> str:
    if not results:
        return if_none
    return f"Give --evaluation one of {listed(sorted({result.name for result in results}), SHOWN)}."


def _verdict(result: Result, threshold: float | None) -> bool | None:
    """`None` where the evaluator gave no answer."""
    score = parsed(result.score)
    if not isinstance(score, int | float) or (isinstance(score, float) and math.isnan(score)):
        score = None
    if score is not None and threshold is not None:
        return bool(score >= threshold)
    label = str(result.label).strip().lower()
    # A single letter or a digit may be a grade on some other scale, such as A to F or 1 to 5, so it is not read.
    is_word = label.isalpha() and len(label) > 1
    if is_word and label in YES_OR_NO:
        return YES_OR_NO[label]
    if score in (0, 1):
        return bool(score)
    where = f"evaluation {quoted(result.name)}"
    if score is not None:
        fix = "Give the least acceptable score with --threshold."
        raise EvidenceError(
            code="threshold-needed", where=where, problem="has scores that are not just pass or fail", fix=fix
        )
    if result.label:
        fix = "Name another with --evaluation, record a score and give --threshold, or label the tasks in outcomes.csv."
        raise EvidenceError(
            code="bad-value", where=where, problem="has labels that are not pass or fail, and no score", fix=fix
        )
    return None
