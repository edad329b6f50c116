"""Trials and trajectories as traces. Each is one task."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from ae_adapters.families.attempts.parts import UNVERSIONED
from ae_adapters.families.sessions.scanning import Wanted
from ae_adapters.io.options import ReadOptions
from ae_adapters.io.progress import Progress, no_progress
from ae_adapters.reading.attributes import AGENT, Collector
from ae_adapters.reading.content import Contents, OnDemand, refuse_pipes
from ae_adapters.reading.tasks import StatedCost
from ae_adapters.reading.traces import Traces
from ae_adapters.sources.harbor.records import TrialResult
from ae_adapters.sources.harbor.runs import Run, doubt_sentences, input_digest, read_runs
from ae_adapters.sources.harbor.spend import ABSENT, NO_USAGE, SHORT, UNREADABLE, Spend, name_of
from ae_adapters.sources.harbor.task_content import content_of
from ae_kernel import EvidenceError, Problem, TaskIdentity
from ae_kernel.phrases import quoted

_ASSUME = "or assume a cost with unknown_event_cost_usd."
_GAPS = {
    NO_USAGE: ("the agent ran, and its usage is not recorded", f"Read the agent's own logs with --from, {_ASSUME}"),
    ABSENT: ("a subagent's trajectory or a continuation is absent", f"Put its file beside this one, {_ASSUME}"),
    UNREADABLE: ("a trajectory cannot be read", f"Give that file by itself to see the cause, {_ASSUME}"),
    SHORT: ("the run's totals have more tokens than its steps", f"Give all of its trajectory files, {_ASSUME}"),
}
_NO_REWARDS = "No trial has a reward. Give the job's folder, or label the tasks in outcomes.csv."


def read(paths: Sequence[Path], options: ReadOptions, progress: Progress = no_progress, detail: bool = True) -> Traces:
    """The calls in these files and folders, each once and under its task. Raises `EvidenceError`."""
    collector = Collector(options.attributes, "harbor")
    wanted = Wanted(arguments=detail, argument_values=options.retain_arguments, prompts=collector.wants("prompt"))
    tasks, warnings = _tasks(paths, options, wanted, progress)
    has_trials = any(run.folder for run in tasks.values())
    results = {task: run.result for task, run in tasks.items() if run.result}
    traces = Traces(
        source_id="source.harbor" if has_trials else "source.atif",
        events=[],
        identities=tuple(
            TaskIdentity(task_id=task, input_digest=input_digest(result), rubric_version=UNVERSIONED)
            for task, result in results.items()
        ),
        starts={task: run.where for task, run in tasks.items()},
        warnings=[*warnings, *doubt_sentences(list(tasks.values()))],
        agents={} if collector.wants(AGENT) else None,
    )
    for task, run in tasks.items():
        for number, spend in enumerate(run.spends, 1):
            _add(traces, task, f"{task}/{number}", spend)
        _describe(collector, task, run)
    collector.fill(traces)
    if options.evaluation is not None or options.threshold is not None:
        _label(traces, results, options)
    return traces


def read_content(paths: Sequence[Path], options: ReadOptions) -> Contents:
    """The content of each task. A lookup reads the task's trajectories again. Raises `EvidenceError`."""
    refuse_pipes(paths)
    tasks, _ = _tasks(paths, options, Wanted(), no_progress)
    return OnDemand(tasks, lambda task: content_of(tasks[task], options))


def _tasks(
    paths: Sequence[Path], options: ReadOptions, wanted: Wanted, progress: Progress
) -> tuple[dict[str, Run], list[str]]:
    if options.task_unit not in (None, "session", "trace"):
        problem = f"{quoted(options.task_unit)} is not a task unit of Harbor"
        fix = "Leave the flag out: a task is one trial, or one trajectory."
        raise EvidenceError(code="flag-does-not-apply", where="--task-unit", problem=problem, fix=fix)
    found = read_runs(paths, options, wanted, progress)
    tasks: dict[str, Run] = {}
    for run in found.runs:
        task = name_of(run.where) if run.name in tasks else run.name
        while task in tasks:
            task += "+"
        tasks[task] = run
    return tasks, found.warnings


def _add(traces: Traces, task: str, prefix: str, spend: Spend) -> None:
    covered = []
    for number, (event, agent, where, argument_digest) in enumerate(spend.items, 1):
        event_id = f"{prefix}.{number:04}"
        traces.events.append(replace(event, task_id=task, event_id=event_id))
        if event.event_type != "tool":
            covered.append(event_id)
        if event.event_type == "gap":
            problem, fix = _GAPS[event.name]
            traces.gaps[event_id] = Problem(
                code="missing-spend", where=where, problem=problem, fix=fix, task_ids=(task,)
            )
        if argument_digest is not None:
            traces.argument_digests[event_id] = argument_digest
        if traces.agents is not None:
            traces.agents[event_id] = name_of(agent)
    if spend.stated_usd is not None:
        traces.stated_costs.append(StatedCost(spend.stated_usd, event_ids=tuple(covered)))


def _describe(collector: Collector, task: str, run: Run) -> None:
    first = run.spends[0]
    collector.offer("prompt")
    collector.add(task, session=first.session)
    collector.add_prompt_digest(task, first.prompt_digest)
    values = {"job": run.job, "agent_name": first.agent_name}
    if result := run.result:
        values |= {"task_name": result.task_name, "arm": result.arm, "dataset": result.source or ""}
        values |= {"agent_name": result.agent_info.name or "", "error_type": result.error}
    collector.add_keyed(task, {key: value for key, value in values.items() if value})


def _label(traces: Traces, results: dict[str, TrialResult], options: ReadOptions) -> None:
    """A trial that an error left without a valid reward has failed."""
    from ae_adapters.families.spans.labels import add_labels  # its package loads the reader of spans
    from ae_adapters.families.spans.spans import Result

    scores = [
        Result(name_of(name), score, None, task, "", "")
        for task, result in results.items()
        for name, score in result.rewards.items()
    ]
    add_labels(traces, scores, lambda score: score.trace, options, _NO_REWARDS)
    for task, result in results.items():
        if result.error and (task not in traces.labels or result.reward_valid is False):
            traces.labels[task] = False
