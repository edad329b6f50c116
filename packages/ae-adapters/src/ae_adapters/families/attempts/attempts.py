"""What every results source yields: attempts at tasks, by several arms."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any, Literal, Self

from msgspec import Struct
from msgspec.structs import replace

from ae_adapters.reading.notes import Note, by_kind, told
from ae_kernel import Outcome, Problem, TaskIdentity, TraceEvent
from ae_kernel.costing.pricing import has_tokens
from ae_kernel.evidence.records import Estimate, LabelSource


class Attempt(Struct, frozen=True, gc=False):
    """One arm's run of one task. All three parts have the same task ID, which is `T#N` for trial N of task T."""

    identity: TaskIdentity
    outcome: Outcome
    events: tuple[TraceEvent, ...]
    """Its spend, in at least one event. Event IDs are unique within the arm."""
    where: str
    """Its place, such as `results.csv, row 12`. It holds no absolute path."""
    ran_at: datetime | None = None
    """When it ran, if the source says. It selects list prices, and is no part of the evidence."""
    own_id: str = ""
    """Its task's ID in a run's own evidence, before any pairing."""
    tool_calls: Mapping[str, int] | None = None
    """By name, if one event stands for the calls of all its tools."""


class ArmResults(Struct, kw_only=True):
    """All attempts of one arm. Names are normal, numbers are valid, and no task ID repeats."""

    source_id: str
    attempts: list[Attempt]
    gaps: list[Problem] = []
    """One problem for each cause of a cost that the source lacks, with the remedy in that source's terms."""
    warnings: list[str] = []
    doubts: list[Problem] = []
    estimates: list[Estimate] = []
    label_sources: tuple[LabelSource, ...] = ()
    cost_rank: Literal["direct", "billed", "stated"] = "direct"
    """How the direct costs of its model calls rank against rates. Only the user's own figures are truly direct."""
    settings: dict[str, Any] = {}
    """Of a run's own evidence: whichever of `rates`, `baseline` and `policy` it has, as plain data."""
    lacks_labels: bool = False
    """Whether it is a sample in which some task has no label yet, or is pending."""
    attributes: Mapping[str, Mapping[str, str]] = {}
    """Each task's value of the attributes that were asked for."""

    @property
    def sample_seed(self) -> int | None:
        """That of a run's own policy."""
        return sample_seed_of(self.settings.get("policy"))

    def with_notes(self, notes: Iterable[Note]) -> Self:
        """The results with what these notes mean."""
        noted = told(by_kind(notes), ())
        return replace(
            self,
            warnings=list(dict.fromkeys(self.warnings + noted.warnings)),
            doubts=self.doubts + noted.doubts,
            estimates=self.estimates + noted.estimates,
        )


def sample_seed_of(policy: object) -> int | None:
    """The seed in a policy as plain data, if it has one."""
    sampling = policy.get("sampling") if isinstance(policy, dict) else None
    seed = sampling.get("seed") if isinstance(sampling, dict) else None
    return seed if type(seed) is int else None


def as_stated(event: TraceEvent, rank: str) -> TraceEvent:
    """The call with its cost as a stated one, if its tokens can show the same spend, and the cost is no user's own."""
    is_comparable = event.event_type == "model" and event.direct_cost_usd and has_tokens(event)
    if rank == "direct" or not is_comparable:
        return event
    is_billed = rank == "billed" or "openrouter" in event.model
    return replace(event, direct_cost_usd=None, stated_cost_usd=event.direct_cost_usd, stated_as_billed=is_billed)


def renamed(attempt: Attempt, identity: TaskIdentity) -> Attempt:
    """The same attempt as one of this task."""
    return replace(
        attempt,
        identity=identity,
        outcome=replace(attempt.outcome, task_id=identity.task_id),
        events=tuple(replace(event, task_id=identity.task_id) for event in attempt.events),
    )
