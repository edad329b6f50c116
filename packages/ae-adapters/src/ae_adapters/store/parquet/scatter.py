"""Sort the rows of tables by their IDs in scratch files, and fetch a range of IDs. Each step is a plain function of files."""

import os
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from operator import methodcaller
from pathlib import Path
from typing import ClassVar
from uuid import uuid4

import pyarrow as pa
import pyarrow.compute as pc
from msgspec import Struct

from ae_adapters.io.executor import scratch_errors
from ae_adapters.io.formats.parquet_rows import damage
from ae_adapters.store.parquet.columns import array_of, as_text, plain
from ae_adapters.store.parquet.csv_cuts import Cut
from ae_adapters.store.parquet.table import ROW, Part, batches_of
from ae_kernel.evidence.validation import normal_id

CHUNK_ROWS = 250_000
"""About how many rows one job sorts."""
_RUN_BYTES = 40 * 1024**2
_BATCH_ROWS = 8192
SAMPLE_EVERY = 128
_IDS = ("task_id", "event_id")


class Chunk(Struct, frozen=True):
    """Row groups that one worker reads, each with its part."""

    groups: list[tuple[Part, int]]
    shift: ClassVar[int] = 0

    def batches(self) -> Iterator[pa.RecordBatch]:
        """Raises `EvidenceError`."""
        for part, own in groupby(self.groups, key=lambda group: group[0]):
            numbers = [number for _, number in own]
            for batch in batches_of(part, range(numbers[0], numbers[-1] + 1), CHUNK_ROWS):
                with damage(part.name):
                    columns = dict(zip(batch.schema.names, map(plain, batch.columns), strict=True))
                    columns |= {field: as_text(columns[field]) for field in _IDS if field in columns}
                yield pa.record_batch(columns)


class Run(Struct):
    """A scratch file of rows in the order of one field."""

    file: str
    field: str
    samples: list[str]
    """The ID of every so many rows, and of the last."""
    shift: int = 0
    """What its row numbers lack."""


class Window(Struct, frozen=True, gc=False):
    """The rows of a run with IDs from `low` to below `high`, which lie between `start` and `stop`."""

    file: str
    field: str
    low: str
    high: str | None
    start: int
    stop: int
    shift: int


def chunks_of(parts: Iterable[Part]) -> list[Chunk]:
    """Each has about `CHUNK_ROWS` rows, from as many parts as it takes."""
    chunks, rows = [Chunk([])], 0
    for part in parts:
        for number, size in enumerate(part.group_rows):
            if rows and rows + size > CHUNK_ROWS:
                chunks.append(Chunk([]))
                rows = 0
            chunks[-1].groups.append((part, number))
            rows += size
    return chunks


def sorted_runs(scratch: str, every: int, chunk: Chunk | Cut) -> tuple[list[Run], int]:
    """The chunk's rows by task, and just its event IDs in their own order; and its `shift`. Raises `EvidenceError`."""
    runs = []
    for batches in _alike(chunk.batches()):
        rows = pa.concat_batches(batches) if len(batches) > 1 else batches[0]
        batches.clear()
        for field in _IDS:
            if (index := rows.schema.get_field_index(field)) >= 0:
                rows = rows.set_column(index, field, normal_ids(rows.column(field)))
                rows = _sorted(rows if field == "task_id" else rows.select([field, ROW]), [field])
                runs.append(_written(rows, field, scratch, every))
    return runs, chunk.shift


def runs_by(field: str, runs: Iterable[Run]) -> list[Run]:
    """Those that are in the order of this field."""
    return [run for run in runs if run.field == field]


def boundaries(runs: Sequence[Run], rows_each: int) -> list[tuple[str, str | None]]:
    """The first ID of each range and of the next, so that a range has about so many rows."""
    step = max(rows_each // SAMPLE_EVERY, 1)
    samples = sorted(sample for run in runs for sample in run.samples)
    starts = sorted({"", *(start.removesuffix(".0") for start in samples[step::step])})  # 7 stays beside 7.0
    return list(zip(starts, [*starts[1:], None], strict=True))


def windows(runs: Iterable[Run], low: str, high: str | None) -> list[Window]:
    """Where the rows of one range lie."""
    found = []
    for run in runs:
        first = bisect_left(run.samples, low)
        last = len(run.samples) if high is None else bisect_left(run.samples, high)
        if last and first < len(run.samples):
            start, stop = max(first - 1, 0) * SAMPLE_EVERY, last * SAMPLE_EVERY
            found.append(Window(run.file, run.field, low, high, start, stop, run.shift))
    return found


def in_order_of(field: str, places: Iterable[Window]) -> Iterator[pa.RecordBatch]:
    """The rows of one range by this field, and then by their time if it is typed. Raises `EvidenceError`."""
    for schema, alike in groupby(map(_fetched, places), key=lambda batch: batch.schema):
        has_times = "timestamp" in schema.names and pa.types.is_timestamp(schema.field("timestamp").type)
        keys = (field, "timestamp") if has_times else (field,)
        rows = _sorted(pa.concat_batches(list(alike)), keys)
        yield from (rows.slice(start, _BATCH_ROWS) for start in range(0, len(rows), _BATCH_ROWS))


def repeated_rows(places: Sequence[Window], most: int) -> list[tuple[str, int]]:
    """In one range of event IDs: the ID and the row number of every row with one of the first IDs that repeat."""
    if not places:
        return []
    rows = pa.Table.from_batches(map(_fetched, places))
    counts = pc.value_counts(rows.column("event_id"))
    if len(counts) == len(rows):
        return []
    repeated = counts.field("values").filter(pc.greater(counts.field("counts"), 1)).sort()[:most]
    rows = rows.filter(pc.is_in(rows.column("event_id"), repeated)).sort_by(ROW)
    return list(zip(rows.column("event_id").to_pylist(), rows.column(ROW).to_pylist(), strict=True))


def normal_ids(column: pa.Array) -> pa.Array:
    """IDs as the kernel compares them. Arrow sorts UTF-8 by its bytes, which is Python's order of text too."""
    ids = as_text(column)
    if not pc.ascii_is_printable(ids).false_count:
        return pc.ascii_trim(ids, " ")
    return array_of(list(map(normal_id, ids.to_pylist())), "text")


def _alike(batches: Iterable[pa.RecordBatch]) -> Iterator[list[pa.RecordBatch]]:
    """Lists of batches of one schema, each small enough to be sorted at once."""
    held, size = list[pa.RecordBatch](), 0
    for batch in filter(len, batches):
        if held and (size + batch.nbytes > _RUN_BYTES or batch.schema != held[0].schema):
            yield held
            held, size = [], 0
        held.append(batch)
        size += batch.nbytes
    if held:
        yield held


def _sorted(rows: pa.RecordBatch, keys: Sequence[str]) -> pa.RecordBatch:
    """Many tables are in order already, and need no copy."""
    order = pc.sort_indices(rows, [(key, "ascending") for key in keys])
    return rows if order.equals(pa.arange(0, len(rows)).view(order.type)) else rows.take(order)


def _written(rows: pa.RecordBatch, field: str, scratch: str, every: int) -> Run:
    """A job that runs twice, as after a worker's death, writes under another name."""
    ids, file = rows.column(field), os.fspath(Path(scratch, f"{uuid4().hex}.arrow"))
    with scratch_errors(), pa.OSFile(file, "wb") as sink, pa.ipc.new_file(sink, rows.schema) as writer:
        writer.write_batch(rows)
    samples = ids.take(pa.arange(0, len(ids), every)).to_pylist()
    return Run(file, field, [*samples, ids[-1].as_py()])


def _fetched(window: Window) -> pa.RecordBatch:
    with scratch_errors(), pa.memory_map(window.file) as source:
        rows = pa.ipc.open_file(source, options=pa.ipc.IpcReadOptions(use_threads=False)).get_batch(0)
    rows = rows[window.start : window.stop]
    ids, as_py = rows.column(window.field), methodcaller("as_py")
    stop = len(ids) if window.high is None else bisect_left(ids, window.high, key=as_py)
    rows = rows[bisect_left(ids, window.low, key=as_py) : stop]
    numbers = pc.add(rows.column(ROW), pa.arange(window.shift, window.shift + 1)[0])
    rows = rows.set_column(rows.schema.get_field_index(ROW), ROW, numbers)
    return pa.concat_batches([rows, rows[:0]])  # a copy, so that only one file's pages are mapped at a time
