"""Trials that a table numbers in its task IDs. Taken for tasks of their own, they would overstate the evidence."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from ae_adapters.families.attempts.attempts import ArmResults, Attempt
from ae_adapters.reading.notes import Fate, Kind
from ae_adapters.reading.task_ids import base_id, id_digest, matched_by_id
from ae_kernel import EvidenceError
from ae_kernel.phrases import counted, listed

_NUMBERED = re.compile(r"(?i)(.+?)(#|[-_ /:.]+(?:trial|run|epoch|seed|rep|repeat|attempt)[-_ =]?)([0-9]{1,6})")
_REPOSITORY = re.compile(r"[\w.-]+/[\w.-]*[A-Za-z][\w.-]*")
_FIX = (
    "If they are trials, put the number in a trial column and the task alone in task_id. "
    "If they are different tasks, add a trial column that is 0 on every row."
)
_NUMBERED_TRIALS = Kind(
    code="numbered-trials",
    fate=Fate.HARMLESS,
    noun="task",
    meaning="the number that ends each task ID is read as a trial, which can only widen a bound",
    fix="If they are different tasks, give a trial column that is 0 on every row.",
)


class _Numbered(NamedTuple):
    task: str
    mark: str
    number: int


def with_trials(results: ArmResults) -> ArmResults:
    """The arm, with IDs such as `t0#0` and `t0#1` as trials of `t0`. Raises `EvidenceError` if that is in doubt."""
    attempts = results.attempts
    probes = (attempts[0], attempts[len(attempts) // 2], attempts[-1])
    if not any(map(_numbered, probes)):
        return results
    ids = list(map(_numbered, attempts))
    numbered = list(filter(None, ids))
    if any(attempt.identity.trial is not None for attempt in attempts):
        agrees = all(own and own.number == row.identity.trial for own, row in zip(ids, attempts, strict=True))
        return _as_trials(results, numbered) if agrees and len({own.number for own in numbered}) > 1 else results

    by_task: dict[str, list[int]] = defaultdict(list)
    for own in numbered:
        by_task[own.task].append(own.number)
    is_named_trial = any(own.mark != "#" for own in numbered)
    repeated = [numbers for task, numbers in by_task.items() if _are_trials(task, numbers, is_named_trial)]
    if len(repeated) < 2 or 2 * sum(map(len, repeated)) < len(attempts):
        return results

    # With more numbers than names, as in bug#1 to bug#90 and feature#1 to feature#90, the names may be kinds of task.
    is_clear = len(numbered) == len(attempts) and len(by_task) >= max(map(len, repeated))
    if is_clear or (is_named_trial and len(numbered) == len(attempts)):
        return _as_trials(results, numbered)
    examples = listed(sorted(row.outcome.task_id for own, row in zip(ids, attempts, strict=True) if own), 3)
    problem = f"the IDs {examples} look like trials of {counted(len(by_task), 'task')}, and there is no trial column"
    raise EvidenceError(code="trials-in-ids", where=attempts[0].where, problem=problem, fix=_FIX)


def _numbered(attempt: Attempt) -> _Numbered | None:
    """The parts of an ID that ends in a number. Where the input's digest is given, that says what is one task."""
    match = _NUMBERED.fullmatch(base_id(attempt.identity))
    return _Numbered(match[1], match[2], int(match[3])) if match and matched_by_id(attempt.identity) else None


def _are_trials(task: str, numbers: Sequence[int], is_named_trial: bool) -> bool:
    """Trials count up from 0 or 1, and a failed one may be absent. The issues of `owner/repo` count up from 1 too."""
    if len(numbers) < 2:
        return False
    latest_start = 0 if _REPOSITORY.fullmatch(task) else 1
    return is_named_trial or (min(numbers) <= latest_start and max(numbers) <= 2 * len(numbers))


def _as_trials(results: ArmResults, ids: Sequence[_Numbered]) -> ArmResults:
    attempts = [_as_trial(attempt, own) for attempt, own in zip(results.attempts, ids, strict=True)]
    return replace(results, attempts=attempts).with_notes([_NUMBERED_TRIALS.at(count=len({own.task for own in ids}))])


def _as_trial(attempt: Attempt, own: _Numbered) -> Attempt:
    task_id = f"{own.task}#{own.number}"
    return Attempt(
        replace(attempt.identity, task_id=task_id, input_digest=id_digest(own.task), trial=own.number),
        replace(attempt.outcome, task_id=task_id),
        tuple(replace(event, task_id=task_id, event_id=task_id) for event in attempt.events),
        attempt.where,
    )
