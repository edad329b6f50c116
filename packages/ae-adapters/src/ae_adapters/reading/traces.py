"""What every trace source yields."""

from collections.abc import Callable, Iterable
from math import fsum

from msgspec import Struct

from ae_kernel import Problem, TaskIdentity, TraceEvent
from ae_kernel.phrases import counted

CACHE_HIT = "cache hit"
"""The name of a model call that a proxy answered from its own cache. It has no tokens, and costs nothing."""

Progress = Callable[[int, int], None]
"""Is told how many bytes are read so far, and of how many."""


def no_progress(done: int, total: int) -> None:
    """For a caller that shows none."""


class StatedCost(Struct, frozen=True, gc=False):
    """What the source says that some model calls cost together: those of whole tasks, or those of single events."""

    usd: float
    task_ids: tuple[str, ...] = ()
    event_ids: tuple[str, ...] = ()


class Traces(Struct, kw_only=True):
    """Events under their tasks, without labels or prices.

    Counts are valid and names are normal, so a summary needs no further check. A failed call has the status `error`,
    and a direct cost of 0 if it has no usage. A successful model call without usage has `None` for its counts. Other
    spend that is known to be missing is an event of the type `gap`, whose name is the cause.
    """

    source_id: str
    source_version: str = "1"
    sources: list[str] = []
    """If several kinds were read, the source of each, such as `source.otel-genai@1`."""
    events: list[TraceEvent]
    edges: list[tuple[str, str]] = []
    """Pairs of event IDs within one task: the second follows from the first."""
    identities: tuple[TaskIdentity, ...] = ()
    """What each task was, where the source says so. They show which tasks are trials of one input."""
    starts: dict[str, str] = {}
    """Where each task begins, such as `a.jsonl, line 12`. It holds no absolute path."""
    labels: dict[str, bool] = {}
    """Whether a task is acceptable, where the source says so."""
    verdicts: dict[str, bool] = {}
    """The same, where a model said so. They label nothing."""
    gaps: dict[str, Problem] = {}
    """The place, cause and remedy of missing spend, by the ID of the event that stands for it."""
    warnings: list[str] = []
    argument_digests: dict[str, int] = {}
    """By event ID, from a reader that drops the values of arguments early: equal for equal values. It is never stored."""
    stated_costs: list[StatedCost] = []
    """No call is covered twice. Calls that none covers are left out of the comparison with our prices."""
    hosts: dict[str, str] = {}
    """The provider that served a model call, as the source spells it, by event ID. It selects the list price."""
    response_ids: dict[str, str] = {}
    """The provider's ID of a model call's response, by event ID. It shows a call in two sources, and is never stored."""
    attributes: dict[str, dict[str, str]] = {}
    """Of those in `ReadOptions.attributes`, each that some task has: its values by task ID."""
    attribute_names: list[str] = []
    """All that the source offers. It may be left empty unless one that was asked for is absent."""
    agents: dict[str, str] | None = None
    """If `agent` was asked for and the source tells agents apart: `main` or a subagent's type, by event ID."""

    @property
    def stated_cost_usd(self) -> float | None:
        """The sum of the costs that the source states, or `None` if it states none."""
        return fsum(stated.usd for stated in self.stated_costs) if self.stated_costs else None


def identities_for(tasks: Iterable[str], known: Iterable[TaskIdentity]) -> tuple[TaskIdentity, ...]:
    """None, or one for each task, as a bundle needs them. A task that has none is taken for an input of its own."""
    by_task = {identity.task_id: identity for identity in known}
    if not by_task:
        return ()
    from ae_adapters.store.studies.task_manifest import id_digest  # few exports have identities

    return tuple(
        by_task.get(task) or TaskIdentity(task_id=task, input_digest=id_digest(task), rubric_version="unversioned")
        for task in sorted(set(tasks))
    )


def gap_sentences(gaps: Iterable[Problem]) -> list[str]:
    """One sentence for each cause of missing spend, with its first places."""
    places: dict[tuple[str, str], list[str]] = {}
    for gap in gaps:
        places.setdefault((gap.problem, gap.fix), []).append(gap.where)
    return [
        f"{counted(len(found), 'gap')} ({'; '.join(sorted(found)[:3])}{'; ...' * (len(found) > 3)}): {problem}. {fix}"
        for (problem, fix), found in sorted(places.items())
    ]
