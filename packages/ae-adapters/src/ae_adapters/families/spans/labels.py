"""Labels from `gen_ai.evaluation.result` events."""

import math
from collections.abc import Callable, Sequence

from ae_adapters.families.spans.attributes import parsed
from ae_adapters.families.spans.spans import Result
from ae_adapters.io.formats.cells import YES_OR_NO
from ae_adapters.io.options import ReadOptions
from ae_adapters.reading.traces import Traces
from ae_adapters.store.labels.name_hints import names_a_failure, names_a_judge
from ae_kernel import EvidenceError
from ae_kernel.phrases import SHOWN, counted, listed, quoted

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
_NO_EVENTS = "The export has no gen_ai.evaluation.result event: add the logs that hold them, or leave the flag out."


def add_labels(
    traces: Traces,
    results: Sequence[Result],
    task_of: Callable[[Result], str | None],
    options: ReadOptions,
    if_none: str = _NO_EVENTS,
) -> None:
    """Say whether each evaluated task passed every result of the named evaluation. A model's results are verdicts.

    `if_none` is the remedy for an export without any result. Raises `EvidenceError`.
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
        return
    chosen = [result for result in results if result.name == name]
    if not chosen:
        raise EvidenceError(
            code="unknown-evaluation",
            where="--evaluation",
            problem=f"no evaluation is named {quoted(name)}",
            fix=_choices(results, if_none),
        )
    if options.threshold is not None:
        from ae_adapters.reading.scales import refuse_other_scale  # its package loads every reader of results

        refuse_other_scale((parsed(result.score) for result in chosen), options.threshold, f"evaluation {quoted(name)}")
    # A summary, such as a mean of votes, does not say who voted. It repeats the results that do.
    model_by_default = names_a_judge(name) or any(result.by_model for result in chosen)
    of_people: dict[str, set[bool | None]] = {}
    of_models: dict[str, set[bool | None]] = {}
    strays = 0
    for result in chosen:
        verdict = _verdict(result, options)
        by_model = model_by_default if result.by_model is None else result.by_model
        if (task := task_of(result)) is None:
            strays += 1
        else:
            (of_models if by_model and not options.as_written else of_people).setdefault(task, set()).add(verdict)
    if strays:
        traces.warnings.append(f"No task matches {counted(strays, 'result')} of the evaluation {quoted(name)}.")
    mixed = {task for given in (of_people, of_models) for task, found in given.items() if {True, False} <= found}
    if mixed:
        traces.warnings.append(
            f"{quoted(name)} both passes and fails in {counted(len(mixed), 'task')}, which counts as a failure."
        )
    traces.labels, traces.verdicts = _labels(of_people), _labels(of_models)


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


def _high_is_good(options: ReadOptions) -> bool:
    if options.good_score is None and names_a_failure(options.evaluation or ""):
        raise EvidenceError(
            code="suspect-rule",
            where=f"evaluation {quoted(options.evaluation)}",
            problem="by its name, a high score or a yes may be the failure",
            fix="Run init with --good-score low if 0, no or a low score is the good result, or else with --good-score high.",
        )
    return options.good_score != "low"


def _verdict(result: Result, options: ReadOptions) -> bool | None:
    """`None` where the evaluator gave no answer."""
    score = parsed(result.score)
    if not isinstance(score, int | float) or (isinstance(score, float) and math.isnan(score)):
        score = None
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
