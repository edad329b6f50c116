"""Sort the rows of Parquet files into ranges of IDs, in scratch files. Each step is a plain function of files."""

import os
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby, pairwise
from pathlib import Path
from uuid import uuid4

import pyarrow as pa
import pyarrow.compute as pc
from msgspec import Struct

from ae_adapters.io.formats.parquet_rows import damage
from ae_adapters.store.parquet.columns import as_text, plain
from ae_adapters.store.parquet.table import ROW, Part, batches_of
from ae_kernel import EvidenceError
from ae_kernel.evidence.validation import normal_id

CHUNK_ROWS = 250_000
"""How many rows are sorted at once."""
_BATCH_ROWS = 2048
_SAMPLE_EVERY = 251  # a prime, so that it does not fall in step with tasks of equal length
_NOT_PLAIN = r"^[^!-~]|[^!-~]$|[^ -~]"


class Chunk(Struct, frozen=True):
    """Row groups of one part that one worker reads."""

    part: Part
    groups: range


class Slice(Struct, frozen=True, gc=False):
    """One batch of a scratch file. It holds rows of one range."""

    file: str
    batch: int


Scattered = dict[int, list[Slice]]
"""The slices of each range, by its number."""


def chunks_of(parts: Iterable[Part]) -> Iterator[Chunk]:
    """Runs of row groups, of about `CHUNK_ROWS` rows."""
    for part in parts:
        start = rows = 0
        for group, size in enumerate(part.group_rows):
            if rows and rows + size > CHUNK_ROWS:
                yield Chunk(part, range(start, group))
                start, rows = group, 0
            rows += size
        if rows:
            yield Chunk(part, range(start, len(part.group_rows)))


def sample_ids(fields: Sequence[str], chunk: Chunk) -> dict[str, list[str]]:
    """Every so many of the chunk's IDs, by field. Raises `EvidenceError`."""
    samples: dict[str, list[str]] = {field: [] for field in fields}
    for batch in batches_of(chunk.part, chunk.groups, CHUNK_ROWS, fields):
        with damage(chunk.part.name):
            for field, ids in samples.items():
                ids += normal_ids(batch.column(field)[::_SAMPLE_EVERY]).to_pylist()
    return samples


def boundaries(sampled_ids: list[str], rows_each: int) -> list[str]:
    """The first ID of each range but the first, so that a range has about so many rows."""
    step = max(rows_each // _SAMPLE_EVERY, 1)
    return sorted({start.removesuffix(".0") for start in sorted(sampled_ids)[step::step]})  # 7 stays beside 7.0


def scatter(starts: dict[str, list[str]], scratch: str, chunk: Chunk) -> dict[str, Scattered]:
    """Sort the chunk's rows into the ranges of task IDs, and just its event IDs into theirs. Raises `EvidenceError`."""
    found: dict[str, Scattered] = {field: {} for field in starts}
    for batch in batches_of(chunk.part, chunk.groups, CHUNK_ROWS):
        for field, own_starts in starts.items():
            with damage(chunk.part.name):
                titles = batch.schema.names if field == "task_id" else [field, ROW]
                columns = {title: plain(batch.column(title)) for title in titles}
                rows = pa.record_batch(columns | {field: normal_ids(batch.column(field))}).sort_by(field)
            for number, piece in _written(rows, field, own_starts, Path(scratch)):
                found[field].setdefault(number, []).append(piece)
    return found


def gathered(slices: Iterable[Slice]) -> Iterator[pa.RecordBatch]:
    """The batches of one range. Raises `EvidenceError`."""
    for file, pieces in groupby(slices, key=lambda piece: piece.file):
        with _scratch_errors(), pa.OSFile(file) as source:
            reader = pa.ipc.open_file(source, options=pa.ipc.IpcReadOptions(use_threads=False))
            batches = [reader.get_batch(piece.batch) for piece in pieces]
        yield from batches


def in_task_order(slices: Iterable[Slice]) -> Iterator[pa.RecordBatch]:
    """The events of one range by task and time. Python is much quicker with a task's events side by side in memory."""
    for schema, alike in groupby(gathered(slices), key=lambda batch: batch.schema):
        has_times = "timestamp" in schema.names and pa.types.is_timestamp(schema.field("timestamp").type)
        keys = ("task_id", "timestamp") if has_times else ("task_id",)
        rows = pa.Table.from_batches(alike).combine_chunks().sort_by([(key, "ascending") for key in keys])
        yield from rows.to_batches(_BATCH_ROWS)


def repeated_rows(slices: Sequence[Slice], most: int) -> list[tuple[str, int]]:
    """In one range of event IDs: the ID and the row number of every row with one of the first IDs that repeat."""
    rows = pa.Table.from_batches(gathered(slices))
    counts = pc.value_counts(rows.column("event_id"))
    repeated = counts.field("values").filter(pc.greater(counts.field("counts"), 1)).sort()[:most]
    rows = rows.filter(pc.is_in(rows.column("event_id"), repeated)).sort_by(ROW)
    return list(zip(rows.column("event_id").to_pylist(), rows.column(ROW).to_pylist(), strict=True))


def normal_ids(column: pa.Array) -> pa.Array:
    """IDs as the kernel compares them. Arrow sorts UTF-8 by its bytes, which is Python's order of text too."""
    ids = as_text(column)
    if not pc.any(pc.match_substring_regex(ids, _NOT_PLAIN)).as_py():
        return ids
    return pa.array(list(map(normal_id, ids.to_pylist())), pa.string())


def _written(rows: pa.RecordBatch, field: str, starts: list[str], scratch: Path) -> list[tuple[int, Slice]]:
    """A job that runs twice, as after a worker's death, writes under another name."""
    ids, file = rows.column(field), os.fspath(scratch / f"{uuid4().hex}.arrow")
    cuts = [0, *(bisect_left(ids, start, key=lambda scalar: scalar.as_py()) for start in starts), len(rows)]
    written: list[tuple[int, Slice]] = []
    with _scratch_errors(), pa.OSFile(file, "wb") as sink, pa.ipc.new_file(sink, rows.schema) as writer:
        for number, (start, end) in enumerate(pairwise(cuts)):
            if start < end:
                writer.write_batch(rows.slice(start, end - start))
                written.append((number, Slice(file, len(written))))
    return written


@contextmanager
def _scratch_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise scratch_error(error) from None


def scratch_error(error: OSError) -> EvidenceError:
    """The refusal of a scratch folder that cannot be used."""
    cause = os.strerror(error.errno) if error.errno else str(error)
    fix = "Make room there, or name another folder with --scratch. On a cluster, every worker must see it."
    return EvidenceError(
        code="unwritable-file", where="the scratch folder", problem=f"cannot be used ({cause})", fix=fix
    )
