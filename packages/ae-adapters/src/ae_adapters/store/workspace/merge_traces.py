"""Bring an evidence folder's traces up to date with their source, without losing a call that they hold."""

import re
from collections.abc import Container, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from ae_adapters.io.options import ReadOptions
from ae_adapters.io.parquet_files import OWN_PART, SOURCE_ID
from ae_adapters.reading.spend.excess import among
from ae_adapters.reading.traces import Traces
from ae_adapters.store.bundles.csv_source import STALE_LABEL
from ae_adapters.store.bundles.loading import EvidenceFiles
from ae_adapters.store.bundles.parts import parts_of
from ae_adapters.store.exports import read_stored
from ae_adapters.store.workspace.outcome_sheet import OutcomeSheet
from ae_adapters.store.workspace.task_parts import call_ids, calls_differ, joined
from ae_kernel import EvidenceError, Problem, TraceEvent
from ae_kernel.evidence.join import Edge, about_tasks, by_task, in_order
from ae_kernel.evidence.records import HIGHER_BILL, Provenance, by_call
from ae_kernel.phrases import counted, listed

Tasks = dict[str, list[TraceEvent]]

_ALSO_EARLIER = " An earlier export had this too."
_COUNTS_AND_PLACES = re.compile(
    r"^.*?: \d[\d,]* [^:]*: |\(.*?\)|(?<![\w.'-])\d[\d,]*(?= )|\b(?:is|are|has|have|was|were)\b|s\b"
)


class Growth(Struct):
    """The older tasks that an export has not simply replaced."""

    changed: list[str] = []
    """Their calls differ now."""
    kept: list[str] = []
    """The export lacks them."""
    continued: list[str] = []
    """They keep events that it lacks."""
    regrouped: list[str] = []
    """It lacks them, and has their events in other tasks."""


def grown(new: Traces, older: Traces, with_row: Container[str]) -> tuple[Traces, Growth]:
    """The new events in order, with the older ones whose tasks still have a row. Both are under the privacy rule."""
    tasks = by_task(new.events)
    before = {task: events for task, events in by_task(older.events).items() if task in with_row}
    owners = {event.event_id: event.task_id for event in new.events} if before else {}
    growth = Growth(changed=[task for task in before if task in tasks and _has_changed(task, before, tasks, owners)])
    growth.continued = _continue_tasks(tasks, before, owners)
    for task in [task for task in before if task not in tasks]:
        if owners.keys().isdisjoint(event.event_id for event in before[task]):
            growth.kept.append(task)
            tasks[task] = before[task]
        else:
            growth.regrouped.append(task)
    unread = {task: tasks[task] for task in (*growth.kept, *growth.continued)}
    earlier_calls = [event for events in unread.values() for event in events if event.event_id not in owners]
    traces = Traces(
        source_id=new.source_id,
        events=[event for task in sorted(tasks) for event in in_order(tasks[task])],
        edges=sorted({*new.edges, *_edges_within(older.edges, unread)}),
        excess=sorted([*(new.excess or ()), *(among(older.excess, earlier_calls) or ())], key=by_call),
    )
    return traces, growth


def follow_growth(sheet: OutcomeSheet, growth: Growth) -> None:
    """A label is marked as stale if its task's calls changed, and the row of a regrouped task is removed.

    Raises `EvidenceError` if something is typed in that.
    """
    if typed := sorted(filter(sheet.is_typed_in, growth.regrouped)):
        problem = "what is typed for {tasks} would be lost, since their events now belong to other tasks"
        fix = "Pass the same --task-unit as before, delete those rows, or choose another --out."
        raise EvidenceError([about_tasks(typed, sheet.path.name, problem, fix, code="not-overwritten")])
    sheet.remove(frozenset(growth.regrouped))
    for task in growth.changed:
        if (label := sheet.values[task].get("acceptable")) is not None:
            sheet.set(task, {STALE_LABEL: label})


def grown_provenance(new: Provenance, older: Traces, growth: Growth, sheet_name: str) -> tuple[Provenance, list[str]]:
    """With what still holds of the older traces; and what the user should know."""
    unread = {*growth.kept, *growth.continued}
    doubts = [own for own in older.doubts if unread and _still_holds(own, unread) and own not in new.doubts]
    bills = (own for own in older.estimates if own.doubt.code == HIGHER_BILL)
    estimates = (own for own in older.estimates if unread and _still_holds(own.doubt, unread))
    provenance = replace(
        new,
        warnings=tuple(dict.fromkeys(_each_once(list(new.warnings), older.warnings if unread else ()))),
        doubts=tuple(dict.fromkeys([*new.doubts, *doubts])),
        estimates=tuple(dict.fromkeys([*new.estimates, *bills, *estimates])),
    )
    return provenance, [*map(_why_it_stays, doubts), *_notes(sorted(growth.kept), sorted(growth.continued), sheet_name)]


def older_traces(path: Path, options: ReadOptions) -> Traces:
    """Those that `init` stored, under the privacy rule of these options. Raises `EvidenceError` for any others."""
    with own_traces(path):
        source = None if path.is_dir() else "json"
        older = read_stored(
            EvidenceFiles(traces=path), ReadOptions(source=source, max_input_bytes=options.max_input_bytes)
        )
    refuse_foreign(path, older)
    return replace(older, events=parts_of(older, path.name, options.retain_arguments).events.rows)


@contextmanager
def own_traces(path: Path) -> Iterator[None]:
    """Traces that cannot be read are not replaced."""
    try:
        yield
    except EvidenceError as error:
        raise _not_overwritten(path, f" ({error.problems[0].problem})") from None


def refuse_foreign(path: Path, older: Traces) -> None:
    """Raises `EvidenceError` for a bundle, for a warehouse's parts, and for a folder that holds other files too."""
    has_other_files = path.is_dir() and not all(
        file.match(OWN_PART) or file.name == ".DS_Store" for file in path.iterdir()
    )
    if older.rates is not None or has_other_files or (path.is_dir() and older.source_id == SOURCE_ID):
        raise _not_overwritten(path, "")


def _not_overwritten(path: Path, cause: str) -> EvidenceError:
    problem = f"is not a traces file from init, and is not overwritten{cause}"
    fix = "Move it away, or choose another --out."
    return EvidenceError(code="not-overwritten", where=path.name, problem=problem, fix=fix)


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


def _continue_tasks(tasks: Tasks, before: Tasks, owners: Mapping[str, str]) -> list[str]:
    """Join each task with its older part. Returns those that keep events which the source lacks."""
    continued = []
    for task in sorted(tasks.keys() & before.keys()):
        own = [event for event in before[task] if owners.get(event.event_id, task) == task]
        tasks[task] = joined(own, tasks[task])
        if any(event.event_id not in owners for event in tasks[task]):
            continued.append(task)
    return continued


def _has_changed(task: str, before: Tasks, tasks: Tasks, owners: Mapping[str, str]) -> bool:
    lost_a_call = any(owners.get(event_id, task) != task for event_id in call_ids(before[task]))
    return lost_a_call or calls_differ(before[task], tasks[task])


def _notes(kept: list[str], continued: list[str], sheet_name: str) -> Iterator[str]:
    to_drop = f"delete its row in {sheet_name} and run init again"
    if kept:
        yield f"Kept {counted(len(kept), 'task')} that the source no longer holds ({listed(kept)}). To drop one, {to_drop}."
    if continued:
        yield (
            f"Kept the calls that an earlier export gave to {counted(len(continued), 'task')} ({listed(continued)}). "
            f"To read one afresh, {to_drop}."
        )


def _edges_within(edges: Iterable[Edge], tasks: Tasks) -> set[Edge]:
    owner = {event.event_id: task for task, events in tasks.items() for event in events}
    return {(start, end) for start, end in edges if start in owner and owner[start] == owner.get(end)}
