"""Parquet evidence as traces, a range of tasks at a time, for `usage`."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from msgspec.structs import replace

from ae_adapters.io.executor import Executor
from ae_adapters.io.options import ReadOptions
from ae_adapters.reading.attribute_names import Attributes
from ae_adapters.reading.parts.rest import Exchange, Facts, Rest, facts_of
from ae_adapters.reading.spend.stated_costs import stated_by
from ae_adapters.reading.traces import Traces
from ae_adapters.store.bundles.csv_source import TRACES
from ae_adapters.store.bundles.loading import EvidenceFiles, unread_files
from ae_adapters.store.bundles.outcomes_file import under_task_ids
from ae_adapters.store.bundles.parts import OutcomesFile
from ae_adapters.store.exports import heading_of, read_rates
from ae_adapters.store.parquet.ranges import (
    Range,
    checked_events,
    ids_between,
    repeated_events,
    sorted_rows,
    task_ranges,
)
from ae_adapters.store.parquet.reading import PartRows, provenance_of
from ae_adapters.store.parquet.table import ParquetTable, RowPlaces
from ae_kernel import EvidenceError
from ae_kernel.evidence.records import Provenance, RateCard

R = TypeVar("R")


class _Done(NamedTuple):
    exchange: Exchange
    task_ids: list[str]
    result: Any


def read_in_ranges(
    files: EvidenceFiles, own: OutcomesFile, options: ReadOptions, executor: Executor, finish: Callable[[Traces], R]
) -> tuple[Traces, list[R]]:
    """As `read_in_parts` gives for an export. `own` has the attributes of the tasks. Raises `EvidenceError`."""
    assert isinstance(files.traces, Path)
    table = ParquetTable(files.traces, TRACES, options)
    provenance, rates = provenance_of(table, options), read_rates(files.rates, options) if files.rates else None
    runs = sorted_rows(table, executor, 20)
    if repeated := repeated_events(runs, table.places, executor):
        raise EvidenceError(repeated)
    ranges, work = task_ranges(runs, ()), partial(_finished, finish, table.places, provenance, rates)
    done = _agreed(work, ranges, own.attributes, executor)
    task_ids = {task_id for each in done for task_id in each.task_ids}
    if (respelt := under_task_ids(own, task_ids)) is not own:
        done = _agreed(work, ranges, respelt.attributes, executor)
    heading = heading_of(
        provenance, unread_files(files, lambda field: task_ids if field == "task_id" else set(), options)
    )
    names = {name: dict[str, str]() for name in own.attributes}
    heading = replace(heading, rates=rates, attributes=names, attribute_names=own.attribute_names)
    return heading, [each.result for each in done]


def _agreed(
    work: Callable[..., _Done], ranges: Sequence[Range], attributes: Attributes, executor: Executor
) -> list[_Done]:
    """A range is finished again if the others prove one of its answers wrong."""
    jobs = _with_attributes(ranges, attributes)
    done: dict[int, _Done] = {}
    facts = Facts()
    while left := [n for n in range(len(jobs)) if n not in done or not done[n].exchange.agrees_with(facts)]:
        done.update(zip(left, executor.map(partial(work, facts), [jobs[number] for number in left], 75), strict=True))
        facts = facts_of([each.exchange for each in done.values()], {})
    return list(done.values())


def _with_attributes(ranges: Sequence[Range], attributes: Attributes) -> list[tuple[Range, Attributes]]:
    jobs = [(rows, Attributes()) for rows in ranges]
    for name, values in attributes.items():
        task_ids = sorted(values)
        for rows, own in jobs:
            own[name] = {task_id: values[task_id] for task_id in ids_between(task_ids, rows.low, rows.high)}
    return jobs


def _finished(
    finish: Callable[[Traces], R],
    places: RowPlaces,
    provenance: Provenance,
    rates: RateCard | None,
    facts: Facts,
    job: tuple[Range, Attributes],
) -> _Done:
    rows, attributes = job
    found = checked_events(rows.events, places, provenance.arguments_retained)
    events, origin = found.table.rows, found.table.origin
    assert isinstance(origin, PartRows)
    last_row_first = sorted(range(len(events)), key=origin.rows.__getitem__, reverse=True)
    first = {events[position].task_id: position for position in last_row_first}
    traces = Traces(
        source_id=provenance.source_id,
        events=events,
        starts={task_id: origin.at(position) for task_id, position in first.items()},
        excess=None if provenance.excess is None else found.excess,
        stated_costs=stated_by(events),
        attributes=attributes,
        rates=rates,
        rest=Rest(facts, is_split=True),
    )
    result = finish(traces)
    return _Done(traces.rest.exchange(), list(first), result)
