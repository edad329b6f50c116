"""Events in one list, as `usage`, `init` and a bundle take them: from the tasks of an export, or from stored evidence."""

from collections.abc import Iterable, Sequence
from math import fsum
from pathlib import Path

from msgspec import Struct

from ae_adapters.io.options import ReadOptions
from ae_adapters.io.progress import Progress, no_progress
from ae_adapters.reading import driver
from ae_adapters.reading.attributes import AGENT
from ae_adapters.reading.merging import MIXED
from ae_adapters.reading.notes import problem_of, told
from ae_adapters.reading.scores import scored
from ae_adapters.reading.task_ids import id_digest
from ae_adapters.reading.tasks import NO_SCORES, Request, StatedCost, Task
from ae_kernel import Problem, TaskIdentity, TraceEvent
from ae_kernel.evidence.records import Estimate, Excess
from ae_kernel.phrases import counted


class Traces(Struct, kw_only=True):
    """Events under their tasks, without prices. Counts are valid and names are normal, so a summary needs no check."""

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
    doubts: list[Problem] = []
    estimates: list[Estimate] = []
    argument_digests: dict[str, int] = {}
    """By event ID, from a reader that drops the values of arguments early: equal for equal values. It is never stored."""
    stated_costs: list[StatedCost] = []
    """No call is covered twice. Calls that none covers are left out of the comparison with our prices."""
    hosts: dict[str, str] = {}
    """The provider that served a model call, as the source spells it, by event ID. It selects the list price."""
    attributes: dict[str, dict[str, str]] = {}
    """Of those in `ReadOptions.attributes`, each that some task has: its values by task ID."""
    attribute_names: list[str] = []
    """All that the source offers. It may be left empty unless one that was asked for is absent."""
    agents: dict[str, str] | None = None
    """If `agent` was asked for and the source tells agents apart: `main` or a subagent's type, by event ID."""
    threads: list[str] | None = None
    """The `Step.thread` of each event in turn. A table of events shows none."""
    abandoned: set[str] = set()
    """The IDs of the tasks that the user broke off."""
    excess: Sequence[Excess] | None = None
    """If it has been sought already, as it has in stored evidence."""

    @property
    def stated_cost_usd(self) -> float | None:
        """The sum of the costs that the source states, or `None` if it states none."""
        return fsum(stated.usd for stated in self.stated_costs) if self.stated_costs else None


def read_traces(
    paths: Sequence[Path], options: ReadOptions, progress: Progress = no_progress, detail: bool = True
) -> Traces:
    """The trace exports as one. Without `detail`, arguments and edges may be left out. Raises `EvidenceError`."""
    export = driver.read(paths, Request(options=options, detail=detail), progress)
    tasks = export.tasks.values()
    fixes = (driver.source_of(kind).scores_fix for kind in export.source_ids)
    scores = scored(tasks, export.stray_scores, options, next((fix for fix in fixes if fix != NO_SCORES), NO_SCORES))
    noted = told([*export.notes, *scores.notes], sorted(export.tasks))
    first, *others = export.source_ids.values()
    traces = Traces(
        source_id=MIXED if others else first,
        sources=[f"{source_id}@1" for source_id in (first, *others)] if others else [],
        events=[],
        labels=scores.labels,
        verdicts=scores.verdicts,
        warnings=noted.warnings,
        doubts=noted.doubts,
        estimates=noted.estimates,
        identities=tuple(task.identity for task in tasks if task.identity),
        attribute_names=export.attribute_names,
        threads=[],
        abandoned={task.id for task in tasks if task.is_abandoned},
    )
    for task in tasks:
        _add(traces, task)
    traces.edges.sort()
    if AGENT in options.attributes:
        traces.agents = {step.event.event_id: step.agent for task in tasks for step in task.steps if step.agent} or None
    return traces


def _add(traces: Traces, task: Task) -> None:
    traces.starts[task.id] = task.where
    traces.edges += task.edges
    traces.stated_costs += task.stated_costs
    for name, value in task.attributes.items():
        traces.attributes.setdefault(name, {})[task.id] = value
    assert traces.threads is not None
    add_event, add_thread = traces.events.append, traces.threads.append
    for step in task.steps:
        add_event(step.event)
        add_thread(step.thread)
        if step.host:
            traces.hosts[step.event.event_id] = step.host
        if step.argument_digest is not None:
            traces.argument_digests[step.event.event_id] = step.argument_digest
        if step.gap is not None:
            traces.gaps[step.event.event_id] = problem_of([step.gap], [task.id])


def identities_for(tasks: Iterable[str], known: Iterable[TaskIdentity]) -> tuple[TaskIdentity, ...]:
    """None, or one for each task, as a bundle needs them. A task that has none is taken for an input of its own."""
    by_task = {identity.task_id: identity for identity in known}
    if not by_task:
        return ()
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
