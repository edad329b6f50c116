"""What one file holds of one arm, and the wording that the sources share."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from ae_adapters.families.attempts.attempts import ArmResults, Attempt
from ae_adapters.io.memory import Readable
from ae_adapters.reading.notes import Fate, Kind, Note
from ae_kernel import Problem, TraceEvent
from ae_kernel.evidence.validation import normal_id
from ae_kernel.phrases import counted, listed, printable

UNVERSIONED = "unversioned"
AT_LEAST = ">="
ASSUME_COST = "or state a cost for each with --assume unknown_event_cost_usd=USD."
GRADER_CALL = Kind(
    code="grader-call",
    fate=Fate.HARMLESS,
    noun="model call that a grader made",
    plural="model calls that graders made",
    meaning="that is no spend of the agent, and is left out",
)
_ERRORED = Kind(
    code="errored-attempt",
    fate=Fate.HARMLESS,
    noun="attempt that errored",
    plural="attempts that errored",
    meaning="each counts as unacceptable, and keeps its spend",
)
_UNSCORED = Kind(
    code="unscored-attempt",
    fate=Fate.DOUBT,
    doubt="unscored-attempts",
    noun="attempt that got no score",
    plural="attempts that got no score",
    meaning="each counts as unacceptable, which in the reference flatters every candidate",
    fix="Score them again.",
)


class Part(Struct, kw_only=True):
    """An arm's attempts in one file."""

    arm: str
    file: str
    results: ArmResults
    rename: str | None
    """How to give the arm another name. `None` where the rows name it, so that other tables may add to it."""


class Cause(Struct, frozen=True):
    """Why a cost is missing."""

    name: str
    fix: str

    def event(self, task_id: str, event_id: str, calls: int | None = None) -> TraceEvent:
        """The event that stands for the missing spend."""
        known = 1 if calls is None else calls
        return TraceEvent(task_id, event_id, "gap", name=self.name, calls=known, unknown_calls=calls is None)


def gap_problems(arm: str, attempts: Sequence[Attempt], causes: Sequence[Cause]) -> list[Problem]:
    """One problem for each cause that any of the attempts has."""
    found: dict[str, dict[str, str]] = {}
    for attempt in attempts:
        for event in attempt.events:
            if event.event_type == "gap":
                found.setdefault(event.name, {})[event.task_id] = attempt.where
    return [
        Problem(
            code="missing-spend",
            where=next(iter(places.values())),
            problem=f"the cost of {counted(len(places), 'attempt')} of {listed([arm])} is unknown ({cause.name})",
            fix=cause.fix,
            task_ids=tuple(sorted(places)),
        )
        for cause in causes
        if (places := found.get(cause.name))
    ]


def undecided_notes(
    place: str, attempts: Sequence[Attempt], verdicts: Sequence[bool | None], errored: Sequence[bool]
) -> Iterator[Note]:
    """The attempts that are unacceptable for want of a verdict."""
    for attempt, verdict, has_errored in zip(attempts, verdicts, errored, strict=True):
        if verdict is None:
            yield (_ERRORED if has_errored else _UNSCORED).at(place, detail=attempt.outcome.task_id)


def trial_id(task: str, trial: int | None) -> str:
    """`T#N` for trial N of task T."""
    return task if trial is None else f"{task}#{trial}"


def stem_of(path: Readable) -> str:
    """The name of the arm that a whole file stands for."""
    stem = Path(path.name).stem
    if path.suffix.lower() in (".gz", ".zst"):
        stem = Path(stem).stem
    return normal_id(printable(stem)) or "results"
