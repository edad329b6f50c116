"""Split a table into ranges of task IDs, which keep the tasks in the order that a digest and a report need."""

from bisect import bisect_left
from collections.abc import Sequence
from functools import partial
from itertools import chain

from msgspec import Struct
from msgspec.structs import replace

from ae_adapters.io.executor import Executor
from ae_adapters.io.formats.sheet import Sheet
from ae_adapters.store.parquet import csv_cuts, scatter
from ae_adapters.store.parquet.csv_cuts import Cut
from ae_adapters.store.parquet.reading import Events, PartRows, events_of
from ae_adapters.store.parquet.scatter import Chunk, Run, Window
from ae_adapters.store.parquet.table import ParquetTable, RowPlaces
from ae_kernel import EvidenceError, Problem
from ae_kernel.evidence.join import repeats

RANGE_EVENTS = 62_500
MOST_PROBLEMS = 200
"""Of one range. A part that is given twice would else have one for each of its rows."""
_EVENTS_FROM_A_RUN = 1500
_RANGE_EVENT_IDS = 250_000  # IDs alone take little room


class Range(Struct, frozen=True):
    """The rows of the tasks with IDs from `low` to below `high`."""

    low: str
    high: str | None
    events: Sequence[Window]
    outcomes: Sequence[Window]

    @property
    def is_one_of_many(self) -> bool:
        """It may then be empty."""
        return (self.low, self.high) != ("", None)


def ids_between(task_ids: Sequence[str], low: str, high: str | None) -> Sequence[str]:
    """Those of these sorted IDs that lie in one range."""
    stop = None if high is None else bisect_left(task_ids, high)
    return task_ids[bisect_left(task_ids, low) : stop]


def checked_events(windows: Sequence[Window], places: RowPlaces, retain_arguments: bool) -> Events:
    """Those of one range, by task. Raises `EvidenceError` with its first problems."""
    found = events_of(scatter.in_order_of("task_id", windows), places, retain_arguments, is_range=True)
    if found.table.problems:
        raise EvidenceError(found.table.problems[:MOST_PROBLEMS])
    return found


def sorted_rows(table: ParquetTable | Sheet, executor: Executor, percent: int, is_trial: bool = False) -> list[Run]:
    """The table's rows, sorted into scratch files. Raises `EvidenceError`."""
    if isinstance(table, ParquetTable):
        return _runs(scatter.chunks_of(table.parts), executor, percent)
    try:
        return _runs([Cut(table, span) for span in table.cuts(csv_cuts.CUT_BYTES)] or [Cut(table)], executor, percent)
    except EvidenceError:
        if is_trial:
            raise
        return _runs([Cut(table)], executor, 0)  # a stray quote may have misled the cuts, and a problem needs its row


def task_ranges(events: Sequence[Run], outcomes: Sequence[Run]) -> list[Range]:
    """The ranges of tasks, in order."""
    runs = scatter.runs_by("task_id", events)
    # A small range stays in the processor's cache, but each may have to fetch its rows from every run.
    spans = scatter.boundaries(runs, min(RANGE_EVENTS, _EVENTS_FROM_A_RUN * max(len(runs), 12)))
    return [Range(*span, scatter.windows(runs, *span), scatter.windows(outcomes, *span)) for span in spans]


def repeated_events(events: Sequence[Run], places: RowPlaces, executor: Executor) -> list[Problem]:
    """The first event IDs that stand on several rows, whatever their tasks. Raises `EvidenceError`."""
    runs = scatter.runs_by("event_id", events)
    ranges = [scatter.windows(runs, *span) for span in scatter.boundaries(runs, _RANGE_EVENT_IDS)]
    return list(chain.from_iterable(executor.map(partial(_repeated_in, places), ranges, 3)))[:MOST_PROBLEMS]


def _runs(chunks: Sequence[Chunk | Cut], executor: Executor, percent: int) -> list[Run]:
    sort = partial(scatter.sorted_runs, executor.scratch, scatter.SAMPLE_EVERY)
    stays_here = executor.cluster and isinstance(chunks[0], Cut)  # each cut would carry the whole file along
    runs, shift = [], 0
    for own, more in map(sort, chunks) if stays_here else executor.map(sort, chunks, percent):
        runs += [replace(run, shift=shift) for run in own]
        shift += more
    return runs


def _repeated_in(places: RowPlaces, windows: Sequence[Window]) -> list[Problem]:
    found = scatter.repeated_rows(windows, MOST_PROBLEMS)
    ids, rows = [event_id for event_id, _ in found], [row for _, row in found]
    return repeats(ids, PartRows(places.name, places=places, rows=rows, ids=ids), "event")
