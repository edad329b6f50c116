"""The rows of a CSV file as Arrow batches. Arrow only finds the cells, and the sheet says what they mean."""

from collections.abc import Iterator
from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv
from msgspec import Struct

from ae_adapters.io.formats.cells import CellError
from ae_adapters.io.formats.sheet import MAX_CELL_CHARACTERS, Sheet
from ae_adapters.store.parquet.columns import array_of
from ae_adapters.store.parquet.table import ROW

CUT_BYTES = 8 * 1024**2
_ESCAPES = {"task_id": b"'", "event_id": b"'", "arguments": rb"\u"}


class Cut(Struct):
    """Rows of a sheet that one worker reads. They are numbered as if they stood first."""

    sheet: Sheet
    span: slice | None = None
    """Its bytes, unless it is the whole sheet."""
    shift: int = 0
    """Once it is read: what it adds to the numbers of later rows."""

    def batches(self) -> Iterator[pa.RecordBatch]:
        """With columns named as fields, and with `ROW`. Raises `EvidenceError`."""
        part = self.sheet.part(self.span) if self.span else self.sheet.again()
        if (batch := _at_once(part)) is not None:
            self.shift = len(batch)
            yield batch
            return
        for columns in part.typed_batches():
            arrays = {field: array_of(values, part.layout.fields[field]) for field, values in columns.items()}
            yield pa.record_batch(arrays | {ROW: array_of(part.row_numbers[-len(columns["task_id"]) :], "count")})
        self.shift = part.rows_read


def _at_once(part: Sheet) -> pa.RecordBatch | None:
    """`None` if some row or cell needs a closer look."""
    if (plain := part.plain_rows()) is None:
        return None
    first_row, data = plain
    names = list(map(str, range(part.width)))
    with suppress(pa.ArrowInvalid, CellError):
        table = arrow_csv.read_csv(
            pa.BufferReader(data),
            arrow_csv.ReadOptions(use_threads=False, block_size=MAX_CELL_CHARACTERS, column_names=names),
            arrow_csv.ParseOptions(delimiter=part.delimiter, newlines_in_values=True, ignore_empty_lines=False),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
        cells = table.combine_chunks().to_batches()[0].columns
        is_padded = any(pc.starts_with(column, " ").true_count for column in cells)
        if not is_padded and part.are_data(lambda index: cells[index].unique().to_pylist()):
            columns = {field: _typed(part, field, cells[index]) for field, index in part.columns.items()}
            return pa.record_batch(columns | {ROW: pa.arange(first_row, first_row + len(table))})
    return None


def _typed(sheet: Sheet, field: str, cells: pa.Array) -> pa.Array:
    if _is_as_in_parquet(field, cells):
        return cells
    coded = cells.dictionary_encode()
    return array_of(sheet.values(field, coded.dictionary.to_pylist()), sheet.layout.fields[field]).take(coded.indices)


def _is_as_in_parquet(field: str, cells: pa.Array) -> bool:
    """Whether a column of many distinct cells can stay text: it has no escape, and no date whose order is open."""
    if field == "timestamp":
        starts = pc.utf8_slice_codeunits(cells, 0, 3).unique().to_pylist()
        return all(start.isdecimal() for start in starts if start)
    escape = _ESCAPES.get(field)
    return escape is not None and escape not in cells.buffers()[-1].to_pybytes()
