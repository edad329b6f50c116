"""Repeated trials in a plan. Harnesses number them from 0 or from 1, and a plan takes either."""

from collections.abc import Sequence

from msgspec.structs import replace

from ae_adapters.families.attempts.attempts import ArmResults, Attempt, renamed
from ae_adapters.families.attempts.parts import trial_id
from ae_adapters.families.attempts.spellings import with_task_ids
from ae_adapters.reading.task_ids import base_id, respelt
from ae_frontier.deciding.pairing import Pairing
from ae_kernel import TaskIdentity


def repeated(tasks: Sequence[TaskIdentity], trials: int) -> list[TaskIdentity]:
    """Each task so many times, as the trials 1, 2 and so on. One trial is no repetition."""
    if trials == 1:
        return list(tasks)
    numbers = range(1, trials + 1)
    return [replace(task, task_id=trial_id(task.task_id, number), trial=number) for task in tasks for number in numbers]


def as_planned(results: ArmResults, frozen: Pairing) -> ArmResults:
    """The results under the plan's IDs. A task whose ID the plan lacks is found by its input, if that is known."""
    shift = _shift({attempt.identity.trial for attempt in results.attempts}, frozen)
    planned = {base_id(task) for task in frozen.tasks}
    results = with_task_ids(results, respelt((base_id(attempt.identity) for attempt in results.attempts), planned))
    by_input = {task.input_digest: base_id(task) for task in frozen.tasks}
    attempts = []
    for attempt in results.attempts:
        own = base_id(attempt.identity)
        attempts.append(
            _as_task(attempt, own if own in planned else by_input.get(attempt.identity.input_digest, own), shift)
        )
    is_distinct = len({attempt.identity.task_id for attempt in attempts}) == len(attempts)
    return replace(results, attempts=attempts) if is_distinct else results


def _shift(own: set[int | None], frozen: Pairing) -> int:
    counts_from_0 = any(task.trial == 0 for task in frozen.attempts)
    if 0 in own:
        return 0 if counts_from_0 else 1
    return -1 if counts_from_0 and frozen.trials in own else 0


def _as_task(attempt: Attempt, task: str, shift: int) -> Attempt:
    trial = None if attempt.identity.trial is None else attempt.identity.trial + shift
    task_id = trial_id(task, trial)
    return (
        attempt
        if task_id == attempt.identity.task_id
        else renamed(attempt, replace(attempt.identity, task_id=task_id, trial=trial))
    )
