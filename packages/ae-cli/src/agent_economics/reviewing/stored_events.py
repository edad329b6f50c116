"""The events of a few tasks, fetched from Parquet that is too large to hold."""

from collections.abc import Collection, Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from ae_adapters import ReadOptions
from ae_adapters.store.bundles.csv_source import TRACES
from ae_adapters.store.parquet.reading import events_of, provenance_of
from ae_adapters.store.parquet.scatter import CHUNK_ROWS, normal_ids
from ae_adapters.store.parquet.table import ParquetTable, Part, batches_of
from ae_kernel import EvidenceError, TraceEvent
from ae_kernel.evidence.join import by_task, in_order
from ae_kernel.phrases import listed


class StoredEvents:
    """The constructor reads only the footers, and raises `EvidenceError` if one is damaged."""

    def __init__(self, traces: Path, options: ReadOptions) -> None:
        self._table = ParquetTable(traces, TRACES, options)
        self._retains_arguments = provenance_of(self._table, options).arguments_retained
        self.count = self._table.rows

    def of(self, task_ids: Collection[str]) -> dict[str, tuple[TraceEvent, ...]]:
        """Each task's events in order, by one pass over the table. Raises `EvidenceError` if the files have changed."""
        wanted = pa.array(task_ids, pa.string())
        rows = (batch for part in self._table.parts for batch in _rows_of(wanted, part))
        table = events_of(rows, self._table.places, self._retains_arguments).table
        if table.problems:
            raise EvidenceError(table.problems)
        found = {task_id: in_order(events) for task_id, events in by_task(table.rows).items()}
        if gone := sorted(set(task_ids) - found.keys()):
            problem = f"no longer holds {listed(gone)}"
            raise EvidenceError(code="damaged-input", where=self._table.name, problem=problem, fix="Reload the files.")
        return found


def _rows_of(task_ids: pa.Array, part: Part) -> Iterator[pa.RecordBatch]:
    """Only a row group that holds one of the tasks is read whole."""
    for number in range(len(part.group_rows)):
        group = range(number, number + 1)
        ids = batches_of(part, group, CHUNK_ROWS, only=["task_id"])
        if any(_are_among(batch, task_ids).true_count for batch in ids):
            yield from (batch.filter(_are_among(batch, task_ids)) for batch in batches_of(part, group, CHUNK_ROWS))


def _are_among(batch: pa.RecordBatch, task_ids: pa.Array) -> pa.BooleanArray:
    return pc.is_in(normal_ids(batch.column("task_id")), task_ids)
