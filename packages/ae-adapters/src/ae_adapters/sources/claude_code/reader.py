"""From paths to traces."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ae_adapters.io.options import ReadOptions
from ae_adapters.io.progress import Progress, no_progress
from ae_adapters.reading.attributes import AGENT, Collector
from ae_adapters.reading.content import Contents, OnDemand, refuse_pipes
from ae_adapters.reading.traces import Traces
from ae_adapters.sources.claude_code.attributes import agents_of, collect
from ae_adapters.sources.claude_code.cost_states import stated_by_sessions
from ae_adapters.sources.claude_code.count_warnings import warnings_of
from ae_adapters.sources.claude_code.ledger import Ledger
from ae_adapters.sources.claude_code.loading import Loader
from ae_adapters.sources.claude_code.relays import tell_apart
from ae_adapters.sources.claude_code.scan import Keep
from ae_adapters.sources.claude_code.settlement import settle
from ae_adapters.sources.claude_code.tasks import Tasks
from ae_adapters.sources.claude_code.transcript import Transcript
from ae_kernel import EvidenceError, Problem, TraceEvent
from ae_kernel.evidence.arguments import NO_ARGUMENTS
from ae_kernel.evidence.tables import Memo
from ae_kernel.evidence.validation import normal_id
from ae_kernel.phrases import quoted

_ASSUME = "or assume a cost with unknown_event_cost_usd."


def read(paths: Sequence[Path], options: ReadOptions, progress: Progress = no_progress, detail: bool = True) -> Traces:
    """The calls in these transcripts and folders, each once and under its task.

    With `detail`, there are edges, and a tool's arguments are JSON text. Raises `EvidenceError` for a file that
    cannot be read or is of another kind, and if there is no transcript at all.
    """
    tasks = _tasks(options)
    if options.evaluation is not None or options.threshold is not None:
        where = "--threshold" if options.evaluation is None else "--evaluation"
        fix = "Leave the flag out, and label the tasks in outcomes.csv."
        raise EvidenceError(
            code="flag-does-not-apply", where=where, problem="Claude Code transcripts hold no evaluations", fix=fix
        )
    collector = Collector(options.attributes, "claude-code")
    keep: Keep = "counts" if not detail else "arguments" if options.retain_arguments else "shapes"
    loader = Loader(options, keep, progress)
    transcripts, repeated = _without_repeated_runs(loader.load(paths))
    tell_apart(transcripts)
    stated_by_runs = settle(transcripts, repeated)
    ledger = Ledger(transcripts, tasks, with_edges=detail)
    is_tree = any(file.is_subagent for file in transcripts) or any(path.is_dir() for path in paths)
    traces = Traces(source_id=f"source.claude-code-{'session-tree' if is_tree else 'jsonl'}", events=[])
    _add_calls(traces, ledger)
    _add_absent_subagents(traces, ledger)
    traces.stated_costs = stated_by_runs + stated_by_sessions(transcripts, ledger)
    traces.response_ids = dict(zip(ledger.calls, ledger.calls, strict=True))  # a call is named for its message
    traces.edges = ledger.edges
    traces.starts = _of_used_tasks(tasks.starts, ledger)
    if options.attributes:
        collect(collector, tasks)
        collector.fill(traces)
    if collector.wants(AGENT):
        traces.agents = agents_of(ledger, transcripts)
    whole_files = {
        "orphan": [file.name for file in ledger.orphans],
        "repeated": [file.name for file in repeated],
        "empty": loader.without_transcripts,
        **loader.passed_over,
    }
    traces.warnings = warnings_of(transcripts, whole_files)
    return traces


def read_content(paths: Sequence[Path], options: ReadOptions) -> Contents:
    """The content of each task. This only finds the tasks' records, and a lookup reads them. Raises `EvidenceError`."""
    from ae_adapters.sources.claude_code.content_index import index_of
    from ae_adapters.sources.claude_code.task_content import ContentReader

    refuse_pipes(paths)
    tasks = _tasks(options)
    loader = Loader(options, "counts", no_progress)
    transcripts, repeated = _without_repeated_runs(loader.load(paths))
    tell_apart(transcripts)
    settle(transcripts, repeated)
    index = index_of(loader.with_paths(transcripts), tasks, Ledger(transcripts, tasks, with_edges=False))
    return OnDemand(index, ContentReader(index, options).content_of)


def _tasks(options: ReadOptions) -> Tasks:
    if options.task_unit not in (None, "prompt", "request", "session"):
        problem = f"{quoted(options.task_unit)} is not a task unit of Claude Code"
        raise EvidenceError(
            code="flag-does-not-apply", where="--task-unit", problem=problem, fix="Choose prompt, request or session."
        )
    return Tasks(by_session=options.task_unit == "session")


def _of_used_tasks(by_task: dict[str, str], ledger: Ledger) -> dict[str, str]:
    used = {task for _, task, _ in ledger.calls.values()}
    return {task: value for task, value in by_task.items() if task in used}


def _without_repeated_runs(files: list[Transcript]) -> tuple[list[Transcript], list[Transcript]]:
    """A run's totals name no calls, so beside its own transcript they would count twice."""
    logged = {
        key
        for file in files
        if not file.is_run and not file.is_subagent and file.calls
        for key in file.recorded_sessions
    }
    kept: list[Transcript] = []
    repeated: list[Transcript] = []
    for file in files:
        (repeated if file.is_run and logged.issuperset(file.recorded_sessions) else kept).append(file)
    return kept, repeated


def _add_calls(traces: Traces, ledger: Ledger) -> None:
    """Events are built by position, which is much faster than by keyword."""
    add, names = traces.events.append, Memo(normal_id)
    for key, (call, task, file) in ledger.calls.items():
        model = names[call.model]
        if call.tokens:
            fresh, output, read, write, hour = call.tokens
            add(TraceEvent(
                task, key, "model", call.time, "", model, fresh, output, None, "ok", NO_ARGUMENTS,
                read, write, hour, call.calls, not call.final,
            ))  # fmt: skip
        elif call.failed:
            add(TraceEvent(task, key, "model", call.time, "", model, 0, 0, 0.0, "error"))
        elif call.cost_usd is not None:
            add(TraceEvent(task, key, "model", call.time, "", model, 0, 0, call.cost_usd))
        else:
            add(TraceEvent(task, key, "model", call.time, "", model))
            problem, fix = "a model call has no usable token counts", f"Have the gateway pass on usage, {_ASSUME}"
            traces.gaps[key] = Problem(
                code="missing-spend", where=file.at(call.line), problem=problem, fix=fix, task_ids=(task,)
            )
    for key, (tool, task) in ledger.tools.items():
        arguments: Any = tool.arguments or NO_ARGUMENTS
        if tool.argument_digest is not None:
            traces.argument_digests[key] = tool.argument_digest
        name, status = names[tool.name], "error" if tool.failed else "ok"
        add(TraceEvent(task, key, "tool", tool.time, name, "", 0, 0, None, status, arguments, 0, 0, 0, tool.calls))


def _add_absent_subagents(traces: Traces, ledger: Ledger) -> None:
    for delegation, task, file in ledger.absent():
        key = f"{delegation.tool_id}:gap"
        traces.events.append(TraceEvent(task, key, "gap", delegation.time, "subagent transcript absent"))
        traces.gaps[key] = Problem(
            code="missing-spend",
            where=file.at(delegation.line),
            problem="work was delegated to a subagent whose transcript is absent",
            fix=f"Copy the session's folder and agent-*.jsonl files next to its transcript, {_ASSUME}",
            task_ids=(task,),
        )
