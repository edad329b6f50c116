"""Split evidence into ranges of task IDs, which keep the tasks in the order that a digest and a report need."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from msgspec.structs import replace

from ae_adapters.io.formats.sheet import Sheet
from ae_adapters.io.progress import Progress
from ae_adapters.store.parquet import csv_cuts, scatter
from ae_adapters.store.parquet.csv_cuts import Cut
from ae_adapters.store.parquet.scatter import Chunk, Run, Window
from ae_adapters.store.parquet.table import ParquetTable
from ae_kernel import EvidenceError
from agent_economics.decide.ranges.one_range import Range
from agent_economics.decide.ranges.workers import Map

RANGE_EVENTS = 62_500
_EVENTS_FROM_A_RUN = 1500
_RANGE_EVENT_IDS = 250_000  # IDs alone take little room


class Steps:
    """Runs one step after another on the workers, and tells how far the whole has come."""

    def __init__(self, run: Map, progress: Progress, scratch: str, is_cluster: bool) -> None:
        self._run, self._progress, self._percent = run, progress, 0
        self._sort, self._is_cluster = partial(scatter.sorted_runs, scratch, scatter.SAMPLE_EVERY), is_cluster

    def map(self, function: Callable[[Any], Any], items: Sequence[Any], percent: int) -> Iterator[Any]:
        """Each item's result. The step takes about so many `percent` of the whole time."""
        start = self._percent
        for done, result in enumerate(self._run(function, items), 1):
            self._percent = start + percent * done // len(items)
            self._progress(self._percent, 100)
            yield result

    def sorted(self, table: ParquetTable | Sheet, percent: int, is_trial: bool) -> list[Run]:
        """The table's rows, sorted into scratch files. Raises `EvidenceError`."""
        if isinstance(table, ParquetTable):
            return self._runs(scatter.chunks_of(table.parts), percent)
        try:
            return self._runs([Cut(table, span) for span in table.cuts(csv_cuts.CUT_BYTES)] or [Cut(table)], percent)
        except EvidenceError:
            if is_trial:
                raise
            return self._runs([Cut(table)], 0)  # a stray quote may have misled the cuts, and a problem needs its row

    def _runs(self, chunks: Sequence[Chunk | Cut], percent: int) -> list[Run]:
        stays_here = self._is_cluster and isinstance(chunks[0], Cut)  # each cut would carry the whole file along
        runs, shift = [], 0
        for own, more in map(self._sort, chunks) if stays_here else self.map(self._sort, chunks, percent):
            runs += [replace(run, shift=shift) for run in own]
            shift += more
        return runs


def task_ranges(events: Sequence[Run], outcomes: Sequence[Run]) -> list[Range]:
    """The ranges of tasks, in order."""
    runs = [run for run in events if run.field == "task_id"]
    # A small range stays in the processor's cache, but each may have to fetch its rows from every run.
    spans = scatter.boundaries(runs, min(RANGE_EVENTS, _EVENTS_FROM_A_RUN * max(len(runs), 12)))
    return [Range(scatter.windows(runs, *span), scatter.windows(outcomes, *span), len(spans) > 1) for span in spans]


def event_id_ranges(events: Sequence[Run]) -> list[list[Window]]:
    """The ranges of event IDs, in order."""
    runs = [run for run in events if run.field == "event_id"]
    return [scatter.windows(runs, *span) for span in scatter.boundaries(runs, _RANGE_EVENT_IDS)]
