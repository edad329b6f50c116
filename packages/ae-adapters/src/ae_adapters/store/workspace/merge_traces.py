"""Bring an evidence folder's traces up to date with their source, without losing a call that they hold."""

import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from ae_adapters.io.folders import exists
from ae_adapters.io.options import ReadOptions
from ae_adapters.reading.spend.excess import among
from ae_adapters.reading.task_ids import respelt
from ae_adapters.reading.traces import Traces, identities_for
from ae_adapters.store.bundles.csv_source import STALE_LABEL
from ae_adapters.store.bundles.loading import EvidenceFiles
from ae_adapters.store.bundles.parts import Parts, parts_of
from ae_adapters.store.exports import read_stored
from ae_adapters.store.workspace.outcome_sheet import OutcomeSheet
from ae_adapters.store.workspace.task_parts import call_ids, calls_differ, joined
from ae_kernel import EvidenceError, Problem, TraceEvent
from ae_kernel.evidence.join import Edge, about_tasks, by_task, in_order
from ae_kernel.evidence.records import HIGHER_BILL, by_call
from ae_kernel.phrases import counted, listed

Tasks = dict[str, list[TraceEvent]]

_OWN_PART = re.compile(r"part-\d+-of-\d+\.parquet|\.DS_Store")
_ALSO_EARLIER = " An earlier export had this too."
_COUNTS_AND_PLACES = re.compile(
    r"^.*?: \d[\d,]* [^:]*: |\(.*?\)|(?<![\w.'-])\d[\d,]*(?= )|\b(?:is|are|has|have|was|were)\b|s\b"
)


def grown(path: Path, new: Parts, sheet: OutcomeSheet, options: ReadOptions) -> tuple[Traces, list[str]]:
    """The new events, with the older ones whose tasks still have a row; and what the user should know.

    A label is marked as stale if its task's calls change. Rows of older tasks whose events now lie in other tasks are
    removed if nothing is typed in them. Raises `EvidenceError` if something is.
    """
    tasks = by_task(new.events.rows)
    edges = set(new.documents["dependency_edges"])
    warnings = list(new.provenance.warnings)
    identities = {identity.task_id: identity for identity in new.documents["task_manifest"]}
    doubts, estimates = list(new.provenance.doubts), list(new.provenance.estimates)
    excess = list(new.provenance.excess or ())
    notes: list[str] = []
    if exists(path):
        older = _older(path, options)
        filtered = parts_of(older, path.name, options.retain_arguments).events.rows
        sheet.rename(
            respelt(sheet.values, {*tasks, *(event.task_id for event in filtered)})
        )  # as saved by a spreadsheet
        before = {task: events for task, events in by_task(filtered).items() if task in sheet.values}
        owners = {event.event_id: event.task_id for event in new.events.rows}
        kept = _kept({task: events for task, events in before.items() if task not in tasks}, owners, sheet)
        _mark_stale_labels(tasks, before, owners, sheet)
        continued = _continue_tasks(tasks, before, owners)
        tasks |= kept
        earlier_calls = [event for events in tasks.values() for event in events if event.event_id not in owners]
        excess += among(older.excess, earlier_calls) or ()
        estimates += [estimate for estimate in older.estimates if estimate.doubt.code == HIGHER_BILL]
        if kept or continued:
            edges |= _edges_within(older.edges, {task: tasks[task] for task in (*kept, *continued)})
            unread = {*kept, *continued}
            earlier = [doubt for doubt in older.doubts if _still_holds(doubt, unread) and doubt not in doubts]
            doubts += earlier
            notes += map(_why_it_stays, earlier)
            estimates += [estimate for estimate in older.estimates if _still_holds(estimate.doubt, unread)]
            warnings = _each_once(warnings, older.warnings)
        notes += _notes(list(kept), continued, sheet.path.name)
        identities = {own.task_id: own for own in older.identities if own.task_id in tasks} | identities
    traces = Traces(
        source_id=new.provenance.source_id,
        source_version=new.provenance.source_version,
        events=[event for task in sorted(tasks) for event in in_order(tasks[task])],
        edges=sorted(edges),
        identities=list(identities_for(tasks, identities.values())),
        warnings=list(dict.fromkeys(warnings)),
        doubts=list(dict.fromkeys(doubts)),
        estimates=list(dict.fromkeys(estimates)),
        excess=sorted(excess, key=by_call),
    )
    return traces, notes


def _still_holds(doubt: Problem, unread: set[str]) -> bool:
    """A doubt about an earlier export ends once all its tasks have been read again."""
    return not doubt.task_ids or not unread.isdisjoint(doubt.task_ids)


def _each_once(new: list[str], older: Iterable[str]) -> list[str]:
    """Of warnings that differ only in counts and places, the newest. Exports may overlap, so no counts are added up."""
    warnings = list(new)
    positions = {_gist(warning): position for position, warning in enumerate(new)}
    for warning in older:
        position = positions.setdefault(_gist(warning), len(warnings))
        if position == len(warnings):
            warnings.append(warning)
        elif warning not in new:
            warnings[position] = warnings[position].removesuffix(_ALSO_EARLIER) + _ALSO_EARLIER
    return warnings


def _gist(warning: str) -> str:
    return _COUNTS_AND_PLACES.sub("", warning.removesuffix(_ALSO_EARLIER))


def _why_it_stays(doubt: Problem) -> str:
    return (
        f"The doubt about {doubt.where} stays, since tasks of that earlier export were kept and not read again. "
        f"Give init their exports too, drop them, or pass --accept {doubt.code} to evaluate."
    )


def _older(path: Path, options: ReadOptions) -> Traces:
    problem, fix = "is not a traces file from init, and is not overwritten", "Move it away, or choose another --out."
    try:
        source = None if path.is_dir() else "json"
        older = read_stored(
            EvidenceFiles(traces=path), ReadOptions(source=source, max_input_bytes=options.max_input_bytes)
        )
    except EvidenceError as error:
        raise EvidenceError(
            code="not-overwritten", where=path.name, problem=f"{problem} ({error.problems[0].problem})", fix=fix
        ) from None
    has_other_files = path.is_dir() and (
        older.source_id == "source.parquet" or not all(_OWN_PART.fullmatch(file.name) for file in path.iterdir())
    )
    if older.rates is not None or has_other_files:
        raise EvidenceError(code="not-overwritten", where=path.name, problem=problem, fix=fix)
    return older


def _continue_tasks(tasks: Tasks, before: Tasks, owners: Mapping[str, str]) -> list[str]:
    """Join each task with its older part. Returns those that keep events which the source lacks."""
    continued = []
    for task in sorted(tasks.keys() & before.keys()):
        own = [event for event in before[task] if owners.get(event.event_id, task) == task]
        tasks[task] = joined(own, tasks[task])
        if any(event.event_id not in owners for event in tasks[task]):
            continued.append(task)
    return continued


def _mark_stale_labels(tasks: Tasks, before: Tasks, owners: Mapping[str, str], sheet: OutcomeSheet) -> None:
    for task in tasks.keys() & before.keys():
        label = sheet.values[task].get("acceptable")
        if label is None:
            continue
        lost_a_call = any(owners.get(event_id, task) != task for event_id in call_ids(before[task]))
        if lost_a_call or calls_differ(before[task], tasks[task]):
            sheet.set(task, {STALE_LABEL: label})


def _notes(kept: list[str], continued: list[str], sheet_name: str) -> Iterator[str]:
    to_drop = f"delete its row in {sheet_name} and run init again"
    if kept:
        yield f"Kept {counted(len(kept), 'task')} that the source no longer holds ({listed(kept)}). To drop one, {to_drop}."
    if continued:
        yield (
            f"Kept the calls that an earlier export gave to {counted(len(continued), 'task')} ({listed(continued)}). "
            f"To read one afresh, {to_drop}."
        )


def _kept(absent: Tasks, owners: Mapping[str, str], sheet: OutcomeSheet) -> Tasks:
    regrouped = frozenset(task for task, events in absent.items() if not owners.keys().isdisjoint(_ids(events)))
    if typed := sorted(filter(sheet.is_typed_in, regrouped)):
        problem = "what is typed for {tasks} would be lost, since their events now belong to other tasks"
        fix = "Pass the same --task-unit as before, delete those rows, or choose another --out."
        raise EvidenceError([about_tasks(typed, sheet.path.name, problem, fix, code="not-overwritten")])
    sheet.remove(regrouped)
    return {task: events for task, events in absent.items() if task not in regrouped}


def _edges_within(edges: Iterable[Edge], tasks: Tasks) -> set[Edge]:
    owner = {event.event_id: task for task, events in tasks.items() for event in events}
    return {(start, end) for start, end in edges if start in owner and owner[start] == owner.get(end)}


def _ids(events: list[TraceEvent]) -> set[str]:
    return {event.event_id for event in events}
