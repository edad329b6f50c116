"""Repeated trials in a plan. Harnesses number them from 0 or from 1, and a plan takes either."""

from collections.abc import Sequence

from msgspec.structs import replace

from ae_adapters.results.attempts import ArmResults, Attempt
from ae_adapters.results.parts import trial_id
from ae_adapters.studies.task_manifest import base_id
from ae_frontier.deciding.pairing import Pairing
from ae_kernel import TaskIdentity


def repeated(tasks: Sequence[TaskIdentity], trials: int) -> list[TaskIdentity]:
    """Each task so many times, as the trials 1, 2 and so on. One trial is no repetition."""
    if trials == 1:
        return list(tasks)
    numbers = range(1, trials + 1)
    return [replace(task, task_id=trial_id(task.task_id, number), trial=number) for task in tasks for number in numbers]


def numbered_as(results: ArmResults, frozen: Pairing) -> ArmResults:
    """The results, with their trials counted from where the plan counts."""
    own = {attempt.identity.trial for attempt in results.attempts}
    planned = {task.trial for task in frozen.attempts}
    if None in own or None in planned:
        return results
    if 0 in own and 0 not in planned:
        shift = 1
    elif 0 in planned and 0 not in own and frozen.trials in own:
        shift = -1
    else:
        return results
    return replace(results, attempts=[_shifted(attempt, shift) for attempt in results.attempts])


def _shifted(attempt: Attempt, shift: int) -> Attempt:
    trial = (attempt.identity.trial or 0) + shift
    task_id = trial_id(base_id(attempt.identity), trial)
    return replace(
        attempt,
        identity=replace(attempt.identity, task_id=task_id, trial=trial),
        outcome=replace(attempt.outcome, task_id=task_id),
        events=tuple(replace(event, task_id=task_id) for event in attempt.events),
    )
