"""Tasks that some arm lacks. They are never dropped in silence, since a run that crashed may be just the one missing."""

from collections.abc import Mapping

from msgspec.structs import replace

from ae_adapters.families.attempts.attempts import ArmResults
from ae_adapters.reading.task_ids import base_id
from ae_frontier.deciding.pairing import IF_SPLIT
from ae_kernel import EvidenceError, Problem
from ae_kernel.evidence.join import about_tasks
from ae_kernel.phrases import counted, listed, quoted


def without_partner(arms: Mapping[str, ArmResults]) -> list[str]:
    """The tasks that not every arm has. Raises `EvidenceError` if that is all of them."""
    tasks = {arm: {base_id(attempt.identity) for attempt in own.attempts} for arm, own in arms.items()}
    shared = set.intersection(*tasks.values())
    if not shared:
        firsts = ", ".join(f"{quoted(min(own, default=''))} in {quoted(arm)}" for arm, own in list(tasks.items())[:3])
        fix = (
            "Name what the runs of one task share with --pair-by, such as a column with the ticket's number, or prompt "
            f"after init --attribute prompt. {IF_SPLIT}"
        )
        raise EvidenceError(
            code="unpaired-tasks", where="the arms", problem=f"share no task: the first are {firsts}", fix=fix
        )
    return sorted(set.union(*tasks.values()) - shared)


def unpaired_problem(task_ids: list[str]) -> Problem:
    """The refusal of these tasks."""
    fix = "Run them in every arm, and keep failed runs. To leave them out and have them counted, pass --paired-only."
    return about_tasks(task_ids, "the arms", "some arm lacks {tasks}", fix, code="unpaired-tasks")


def paired_only(arms: Mapping[str, ArmResults], unpaired: list[str]) -> dict[str, ArmResults]:
    """The arms without these tasks, and with a warning that says so."""
    left_out = set(unpaired)
    warning = (
        f"Left out {counted(len(unpaired), 'task')} that some arm lacks ({listed(unpaired)}). If an arm lacks those "
        "that it failed, it looks better than it is."
    )
    return {
        arm: replace(
            own,
            attempts=[attempt for attempt in own.attempts if base_id(attempt.identity) not in left_out],
            warnings=[*own.warnings, warning],
        )
        for arm, own in arms.items()
    }
