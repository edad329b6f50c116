"""What one file holds of one arm, and what the sources share: notes, IDs and the digests of tasks."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from ae_adapters.families.attempts.attempts import ArmResults, Attempt
from ae_adapters.io.formats.groups import groups_at
from ae_adapters.io.memory import Readable
from ae_adapters.reading.notes import Fate, Kind, Note
from ae_adapters.reading.task_ids import text_digest
from ae_kernel import Outcome, TaskIdentity, TraceEvent
from ae_kernel.contracts.contract import canonical_json
from ae_kernel.evidence.validation import normal_id
from ae_kernel.phrases import printable, quoted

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
K = TypeVar("K")


class Cause(Struct, frozen=True):
    """Why a cost is missing."""

    name: str
    fix: str

    def event(self, task_id: str, event_id: str, calls: int | None = None) -> TraceEvent:
        """The event that stands for the missing spend."""
        known = 1 if calls is None else calls
        return TraceEvent(task_id, event_id, "gap", name=self.name, calls=known, unknown_calls=calls is None)


class Part(ArmResults, kw_only=True):
    """An arm's attempts in one file. Its gaps are worded once the arm's parts are joined."""

    arm: str
    file: str
    causes: Sequence[Cause]
    """Those that its source knows."""
    rename: str | None
    """How to give the arm another name. `None` where the rows name it, so that other tables may add to it."""


def attempt_of(
    identity: TaskIdentity, verdict: bool | None, events: Iterable[TraceEvent], where: str, ran_at: datetime | None
) -> Attempt:
    """The attempt whose events these are, which get their IDs here. Without a verdict it is not acceptable."""
    task_id = identity.task_id
    own = tuple(replace(event, task_id=task_id, event_id=f"{task_id}/{n}") for n, event in enumerate(events, 1))
    return Attempt(identity, Outcome(task_id, bool(verdict)), own, where, ran_at)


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


def value_digest(value: object) -> str:
    """The digest of a text, or of any other value's canonical JSON."""
    return text_digest(value) if isinstance(value, str) else sha256(canonical_json(value)).hexdigest()


def distinct_digests(layers: Mapping[K, Sequence[str]]) -> dict[K, str]:
    """Each task's digest, from the digests of its input and of its further details, the steadiest first.

    A detail joins in only while tasks collide, since the later ones may vary between runs of one task.
    """
    digests = {key: found[0] for key, found in layers.items()}
    for depth in range(1, max(map(len, layers.values()), default=0)):
        counts = Counter(digests.values())
        digests = {
            key: text_digest(digest + layers[key][depth]) if counts[digest] > 1 else digest
            for key, digest in digests.items()
        }
    return digests


def groups_of(metadata: Mapping[str, Any], task: str) -> tuple[str, ...]:
    """The groups that the keys `group` and `groups` name. Raises `EvidenceError`."""
    return groups_at([metadata.get("group"), metadata.get("groups")], f"the metadata of task {quoted(task)}, group")
