"""Task IDs as files of results spell them: `1001.0` where the next has `1001`, or with a trial's number at the end."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeVar

from msgspec.structs import replace

from ae_adapters.families.attempts.attempts import ArmResults, Attempt
from ae_adapters.families.attempts.parts import trial_id
from ae_adapters.reading.notes import Fate, Kind
from ae_adapters.reading.task_ids import base_id, common_spellings, id_digest, matched_by_id
from ae_kernel import EvidenceError
from ae_kernel.phrases import counted, listed

Results = TypeVar("Results", bound=ArmResults)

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


def spelt_alike(files: Sequence[Results]) -> list[Results]:
    """The results, with one spelling for each task. An ID that all of them spell alike stays as it is."""
    meant = common_spellings([{base_id(attempt.identity) for attempt in own.attempts} for own in files])
    return [with_task_ids(own, meant) for own in files]


def with_task_ids(results: Results, meant: Mapping[str, str]) -> Results:
    """The results as if their file had held the `meant` IDs."""
    if not meant:
        return results
    return replace(results, attempts=[_respelt(attempt, meant) for attempt in results.attempts])


def _respelt(attempt: Attempt, meant: Mapping[str, str]) -> Attempt:
    own = attempt.identity
    task = meant.get(base_id(own))
    if task is None:
        return attempt
    digest = id_digest(task) if matched_by_id(own) else own.input_digest
    return _as_task(attempt, task, own.trial, digest)


def with_trials(results: ArmResults) -> ArmResults:
    """The arm, with IDs such as `t0#0` and `t0#1` as trials of `t0`. Raises `EvidenceError` if that is in doubt.

    Taken for tasks of their own, trials would overstate the evidence.
    """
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
    pairs = zip(results.attempts, ids, strict=True)
    attempts = [_as_task(attempt, own.task, own.number, id_digest(own.task)) for attempt, own in pairs]
    return replace(results, attempts=attempts).with_notes([_NUMBERED_TRIALS.at(count=len({own.task for own in ids}))])


def _as_task(attempt: Attempt, task: str, trial: int | None, digest: str) -> Attempt:
    """An event that is named for its task takes the new name too."""
    own, task_id = attempt.identity, trial_id(task, trial)
    events = tuple(
        replace(event, task_id=task_id, event_id=task_id if event.event_id == own.task_id else event.event_id)
        for event in attempt.events
    )
    identity = replace(own, task_id=task_id, input_digest=digest, trial=trial)
    return replace(attempt, identity=identity, outcome=replace(attempt.outcome, task_id=task_id), events=events)
