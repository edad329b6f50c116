"""Bring an evidence folder's `traces.json` up to date with its source, without losing a task that it holds."""

from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from ae_adapters.bundles import json_source
from ae_adapters.bundles.parts import Parts
from ae_adapters.options import ReadOptions
from ae_adapters.tracing.exports import read_export
from ae_adapters.tracing.readers import parts_of
from ae_adapters.tracing.traces import Traces, no_progress
from ae_adapters.workspace.outcome_sheet import OutcomeSheet
from ae_kernel import EvidenceError, TraceEvent
from ae_kernel.costing.pricing import has_tokens
from ae_kernel.evidence.join import about_tasks, by_task, in_order
from ae_kernel.phrases import counted, listed


def grown(path: Path, new: Parts, sheet: OutcomeSheet, options: ReadOptions) -> tuple[Traces, list[str]]:
    """The new events, with the older tasks that left the source and still have a row; and what the user should know.

    Rows of older tasks whose events now lie in other tasks are removed if nothing is typed in them. Raises
    `EvidenceError` if something is.
    """
    tasks = by_task(new.events.rows)
    edges, warnings = list(new.documents["dependency_edges"]), list(new.provenance.warnings)
    notes: list[str] = []
    identities = {identity.task_id: identity for identity in new.documents["task_manifest"]}
    if path.exists():
        older = _older(path, options)
        filtered = parts_of(older, path.name, options.retain_arguments).events.rows
        before = {task: events for task, events in by_task(filtered).items() if task in sheet.values}
        notes += _changes(before, tasks, sheet)
        if kept := _kept({task: events for task, events in before.items() if task not in tasks}, new, sheet):
            ids = _ids([event for events in kept.values() for event in events])
            tasks |= kept
            edges += [edge for edge in older.edges if edge[0] in ids]
            warnings += older.warnings
            notes.append(
                f"Kept {counted(len(kept), 'task')} that the source no longer holds ({listed(kept)}). "
                f"To drop one, delete its row in {sheet.path.name} and run init again."
            )
        identities = {own.task_id: own for own in older.identities if own.task_id in tasks} | identities
    traces = Traces(
        source_id=new.provenance.source_id,
        source_version=new.provenance.source_version,
        events=[event for task in sorted(tasks) for event in in_order(tasks[task])],
        edges=sorted(edges),
        identities=tuple(identities[task] for task in sorted(identities)),
        warnings=list(dict.fromkeys(warnings)),
    )
    return traces, notes


def traces_json(traces: Traces, new: Parts) -> bytes:
    """The content of `traces.json`."""
    provenance = replace(new.provenance, warnings=tuple(traces.warnings))
    return json_source.document_json(
        {"provenance": provenance},
        {"task_manifest": traces.identities, "events": traces.events, "dependency_edges": traces.edges},
    )


def _older(path: Path, options: ReadOptions) -> Traces:
    problem, fix = "is not a traces file from init, and is not overwritten", "Move it away, or choose another --out."
    try:
        older, rates = read_export(
            [path], ReadOptions(source="json", max_input_bytes=options.max_input_bytes), no_progress, True
        )
    except EvidenceError as error:
        raise EvidenceError(
            code="not-overwritten", where=path.name, problem=f"{problem} ({error.problems[0].problem})", fix=fix
        ) from None
    if rates is not None:
        raise EvidenceError(code="not-overwritten", where=path.name, problem=problem, fix=fix)
    return older


def _changes(
    before: dict[str, list[TraceEvent]], now: dict[str, list[TraceEvent]], sheet: OutcomeSheet
) -> Iterator[str]:
    """What the user should know of the tasks that the source held before too."""
    labelled = [task for task in before if task in now and sheet.values[task].get("acceptable") is not None]
    if changed := [task for task in labelled if _ids(before[task]) != _ids(now[task])]:
        yield f"{counted(len(changed), 'labelled task')} changed in the source: check {listed(changed)}."
    if shrunk := [task for task in before if task in now and _paid(now[task]) < _paid(before[task])]:
        yield (
            f"The source has fewer calls than before for {counted(len(shrunk), 'task')} ({listed(shrunk)}), so "
            "their cost fell. If a task lies in several files, give init all of them."
        )


def _kept(absent: dict[str, list[TraceEvent]], new: Parts, sheet: OutcomeSheet) -> dict[str, list[TraceEvent]]:
    present = _ids(new.events.rows) if absent else set()
    regrouped = frozenset(task for task, events in absent.items() if not present.isdisjoint(_ids(events)))
    if typed := sorted(filter(sheet.is_typed_in, regrouped)):
        problem = "what is typed for {tasks} would be lost, since their events now belong to other tasks"
        fix = "Pass the same --task-unit as before, delete those rows, or choose another --out."
        raise EvidenceError([about_tasks(typed, sheet.path.name, problem, fix, code="not-overwritten")])
    sheet.remove(regrouped)
    return {task: events for task, events in absent.items() if task not in regrouped}


def _paid(events: list[TraceEvent]) -> int:
    return sum(event.calls for event in events if has_tokens(event))


def _ids(events: list[TraceEvent]) -> set[str]:
    return {event.event_id for event in events}
