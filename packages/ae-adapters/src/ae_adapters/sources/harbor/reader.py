"""Trials and trajectories as traces. Each is one task."""

from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from ae_adapters.families.attempts.parts import UNVERSIONED
from ae_adapters.families.sessions.notes import ASSUME
from ae_adapters.families.sessions.scanning import text_of, value_of
from ae_adapters.io.folders import File
from ae_adapters.io.options import ReadOptions
from ae_adapters.reading.attributes import AGENT, MAIN, Collector
from ae_adapters.reading.content import TaskContent
from ae_adapters.reading.content_builder import ContentBuilder
from ae_adapters.reading.notes import Fate, Kind
from ae_adapters.reading.tasks import Assembled, Request, Score, Source, StatedCost, Step, Task
from ae_adapters.sources.harbor.records import TrialResult
from ae_adapters.sources.harbor.runs import Piece, Run, companions, input_digest, runs_of, scan
from ae_adapters.sources.harbor.spend import ABSENT, NO_USAGE, SHORT, UNREADABLE, Spend, name_of
from ae_adapters.sources.harbor.walking import Visit, Walk
from ae_kernel import TaskIdentity

_NO_PROMPT = "No trajectory records this task's prompt."
_GAPS = {
    NO_USAGE: Kind(
        code="run-without-usage",
        fate=Fate.GAP,
        meaning="the agent ran, and its usage is not recorded",
        fix=f"Read the agent's own logs with --from, {ASSUME}",
    ),
    ABSENT: Kind(
        code="absent-trajectory",
        fate=Fate.GAP,
        meaning="a subagent's trajectory or a continuation is absent",
        fix=f"Put its file beside this one, {ASSUME}",
    ),
    UNREADABLE: Kind(
        code="unreadable-trajectory",
        fate=Fate.GAP,
        meaning="a trajectory cannot be read",
        fix=f"Give that file by itself to see the cause, {ASSUME}",
    ),
    SHORT: Kind(
        code="absent-steps",
        fate=Fate.GAP,
        meaning="the run's totals have more tokens than its steps",
        fix=f"Give all of its trajectory files, {ASSUME}",
    ),
}


def _assemble(pieces: Sequence[tuple[File, Piece]], request: Request, collector: Collector) -> Assembled:
    found = runs_of(pieces, request)
    runs = _by_task(found.runs)
    rewards = {name_of(name) for run in found.runs if run.result for name in run.result.rewards}
    tasks = []
    for task_id, run in runs.items():
        task = Task(task_id, run.where, [])
        for number, spend in enumerate(run.spends, 1):
            _add(task, f"{task_id}/{number}", spend, collector.wants(AGENT))
        if run.result:
            digest = input_digest(run.result)
            task.identity = TaskIdentity(task_id=task_id, input_digest=digest, rubric_version=UNVERSIONED)
            task.scores = _scores(run.result, rewards)
        _describe(collector, task_id, run)
        tasks.append(task)
    return Assembled(
        source_id="source.harbor" if any(run.folder for run in found.runs) else "source.atif",
        tasks=tasks,
        notes=[*found.notes, *(replace(note, task_id=task_id) for task_id, run in runs.items() for note in run.notes)],
        content=lambda task_id: _content_of(runs[task_id], request.options),
    )


def _by_task(runs: Sequence[Run]) -> dict[str, Run]:
    tasks: dict[str, Run] = {}
    for run in runs:
        task_id = name_of(run.below) if run.name in tasks else run.name
        while task_id in tasks:
            task_id += "+"
        tasks[task_id] = run
    return tasks


def _add(task: Task, prefix: str, spend: Spend, with_agents: bool) -> None:
    covered = []
    for number, item in enumerate(spend.items, 1):
        arguments: Any = item.arguments or item.event.arguments
        event = replace(item.event, task_id=task.id, event_id=f"{prefix}.{number:04}", arguments=arguments)
        gap = item.gap or _GAPS[event.name].at(item.where) if event.event_type == "gap" else None
        agent = name_of(item.agent) if with_agents else ""
        thread = item.thread and f"{prefix} {item.thread}"
        task.steps.append(Step(event, agent=agent, argument_digest=item.argument_digest, gap=gap, thread=thread))
        if event.event_type != "tool":
            covered.append(event.event_id)
    if spend.stated_usd is not None:
        task.stated_costs.append(StatedCost(spend.stated_usd, event_ids=tuple(covered)))


def _scores(result: TrialResult, names: set[str]) -> list[Score]:
    """A trial that an error left without a valid reward has failed."""
    is_void = bool(result.error) and result.reward_valid is False
    own = {} if is_void else {name_of(name): score for name, score in result.rewards.items()}
    failures = [Score(name, label="failed") for name in sorted(names - own.keys()) if result.error]
    return [*(Score(name, score) for name, score in own.items()), *failures]


def _describe(collector: Collector, task: str, run: Run) -> None:
    first = run.spends[0]
    collector.offer("prompt")
    collector.add(task, session=first.session)
    collector.add_place(task, run.path or run.below)
    collector.add_prompt_digest(task, first.prompt_digest)
    values = {"job": run.job, "agent_name": first.agent_name}
    if result := run.result:
        values |= {"task_name": result.task_name, "arm": result.arm, "dataset": result.source or ""}
        values |= {"agent_name": result.agent_info.name or "", "error_type": result.error}
    collector.add_keyed(task, {key: value for key, value in values.items() if value})


def _content_of(run: Run, options: ReadOptions) -> TaskContent:
    """The content of one run, read now."""
    builder = ContentBuilder()
    for visit in Walk(options).from_roots(run.roots):
        if isinstance(visit, Visit) and visit.is_new:
            _tell(builder, visit)
    if run.result and run.result.error:
        builder.error(f"The trial ended with {run.result.error}.")
    return builder.build(note="" if builder.request else _NO_PROMPT)


def _tell(builder: ContentBuilder, visit: Visit) -> None:
    step, subagent = visit.step, visit.agent != MAIN
    if step.source == "user" and not subagent:
        builder.prompt(step.prompt())
    elif step.source == "agent":
        builder.message(step.text(), subagent=subagent)
    calls = step.tool_calls or []
    for number, call in enumerate(calls, 1):
        # A result that names no call is the output of all of them, and is shown with the last.
        own = [
            result
            for result in step.results
            if (result.source_call_id == call.tool_call_id if result.source_call_id else number == len(calls))
        ]
        builder.tool("", call.function_name or "unknown", value_of(call.arguments), subagent=subagent)
        builder.result("", text_of([value_of(result.content) for result in own]), failed=step.has_failed(call))


SOURCE = Source(
    piece=None,
    scan=lambda export, request: [scan(export, request)],
    assemble=_assemble,
    companions=companions,
    scores_fix="No trial has a reward. Give the job's folder, or label the tasks in outcomes.csv.",
)
