"""Task IDs that one file of results spells in another way than the next, such as `1001.0` and `1001`."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from ae_adapters.families.attempts.attempts import ArmResults, Attempt, renamed
from ae_adapters.families.attempts.parts import trial_id
from ae_adapters.reading.task_ids import base_id, common_spellings, id_digest, matched_by_id


def spelt_alike(files: Sequence[ArmResults]) -> list[ArmResults]:
    """The results, with one spelling for each task. An ID that all of them spell alike stays as it is."""
    meant = common_spellings([{base_id(attempt.identity) for attempt in own.attempts} for own in files])
    return [with_task_ids(own, meant) for own in files]


def with_task_ids(results: ArmResults, meant: Mapping[str, str]) -> ArmResults:
    """The results as if their file had held the `meant` IDs."""
    if not meant:
        return results
    return replace(results, attempts=[_respelt(attempt, meant) for attempt in results.attempts])


def _respelt(attempt: Attempt, meant: Mapping[str, str]) -> Attempt:
    own = attempt.identity
    task = meant.get(base_id(own))
    if task is None:
        return attempt
    task_id = trial_id(task, own.trial)
    digest = id_digest(task) if matched_by_id(own) else own.input_digest
    events = (replace(event, event_id=task_id) if event.event_id == own.task_id else event for event in attempt.events)
    return renamed(replace(attempt, events=tuple(events)), replace(own, task_id=task_id, input_digest=digest))
