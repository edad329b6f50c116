"""Events in one list, as `usage`, `init` and a bundle take them: from the tasks of an export, or from stored evidence."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from msgspec import Struct, field
from msgspec.structs import replace

from ae_adapters.catalog import TRACE_SOURCES
from ae_adapters.io.executor import Executor
from ae_adapters.io.options import ReadOptions
from ae_adapters.reading import driver
from ae_adapters.reading.assembling import About
from ae_adapters.reading.merging import MIXED, Export
from ae_adapters.reading.notes import by_kind, problem_of, told
from ae_adapters.reading.parts.adding import total_of
from ae_adapters.reading.parts.finishing import Finish
from ae_adapters.reading.parts.rest import Rest
from ae_adapters.reading.scanning import source_of
from ae_adapters.reading.scores import scored
from ae_adapters.reading.task_ids import id_digest
from ae_adapters.reading.tasks import NO_SCORES, Request, StatedCost, Task
from ae_kernel import Problem, TaskIdentity, TraceEvent
from ae_kernel.evidence.records import Estimate, Excess, RateCard
from ae_kernel.phrases import counted

R = TypeVar("R")


class Together(Struct):
    """The costs that are stated for calls, and the tasks of those calls."""

    is_any: bool
    """Whether any stands for several calls, or on no event."""
    task_ids: list[str]
    usd: list[float]


class Traces(Struct, kw_only=True):
    """Events under their tasks, without prices. Counts are valid and names are normal, so a summary needs no check."""

    source_id: str
    source_version: str = "1"
    sources: list[str] = []
    """If several kinds were read, the source of each, such as `source.otel-genai@1`."""
    events: list[TraceEvent]
    edges: list[tuple[str, str]] = []
    """Pairs of event IDs within one task: the second follows from the first."""
    identities: list[TaskIdentity] = []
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
    together: Together | None = None
    """If it has been added up already."""
    rates: RateCard | None = None
    """The card that came with stored evidence."""
    rest: Rest = field(default_factory=Rest)
    """What holds in the other parts of the export, if this is one."""


def read_traces(
    paths: Sequence[Path], options: ReadOptions, executor: Executor | None = None, detail: bool = True
) -> Traces:
    """The trace exports as one. Without `detail`, arguments and edges may be left out. Raises `EvidenceError`."""
    with nullcontext(executor) if executor else Executor(options.processes) as workers:
        heading, parts = read_in_parts(paths, options, workers, detail, Finish(_alone))
    whole = total_of(heading, parts)
    whole.edges.sort()
    return whole


def read_in_parts(
    paths: Sequence[Path],
    options: ReadOptions,
    executor: Executor,
    detail: bool,
    finish: Finish[Traces, R],
) -> tuple[Traces, list[R]]:
    """What holds for the whole export, and what `finish` makes of each part's events. Raises `EvidenceError`."""
    on_tasks: Any = replace(finish, function=partial(_on_tasks, finish.function))
    about, results = driver.read(paths, Request(options=options, detail=detail), executor, on_tasks)
    return _heading_of(about, options), results


def _on_tasks(function: Callable[[Traces], R], export: Export) -> R:
    return function(_traces_of(export))


def _heading_of(about: About, options: ReadOptions) -> Traces:
    """It has no event, and no value under the names of its attributes."""
    kinds = [kind for kind in TRACE_SOURCES if kind in about.source_ids]
    fixes = (source_of(kind).scores_fix for kind in kinds if options.evaluation or options.threshold is not None)
    scores = scored(
        about.scores, about.score_names, options, next((fix for fix in fixes if fix != NO_SCORES), NO_SCORES)
    )
    noted = told(total_of(about.notes, [by_kind(scores.notes)]), sorted(about.task_ids))
    first, *others = (max(about.source_ids[kind]) for kind in kinds)
    return Traces(
        source_id=MIXED if others else first,
        sources=[f"{source_id}@1" for source_id in (first, *others)] if others else [],
        events=[],
        labels=scores.labels,
        verdicts=scores.verdicts,
        warnings=noted.warnings,
        doubts=noted.doubts,
        estimates=noted.estimates,
        attributes={name: {} for name in options.attributes if name in about.attributes},
        attribute_names=sorted(about.attribute_names),
        agents={} if about.has_agents else None,
    )


def _traces_of(export: Export) -> Traces:
    """The events of one part. What is said of them all stands in the heading."""
    tasks = export.tasks.values()
    traces = Traces(
        source_id="",
        events=[],
        identities=[task.identity for task in tasks if task.identity],
        threads=[],
        abandoned={task.id for task in tasks if task.is_abandoned},
        rest=export.rest,
    )
    for task in tasks:
        _add(traces, task)
    traces.edges.sort()
    if export.has_agents:
        traces.agents = {step.event.event_id: step.agent for task in tasks for step in task.steps if step.agent}
    return traces


def _alone(part: Traces) -> Traces:
    return replace(part, rest=Rest())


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
            traces.gaps[step.event.event_id] = problem_of(step.gap, [task.id])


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
