"""The rows of a CSV file as Arrow batches. Arrow only finds the cells, and the sheet says what they mean."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv
from msgspec import Struct

from ae_adapters.io.formats.cells import CellError
from ae_adapters.io.formats.sheet import MAX_CELL_CHARACTERS, Sheet
from ae_adapters.store.parquet.columns import array_of
from ae_adapters.store.parquet.table import ROW

CUT_BYTES = 8 * 1024**2
_NEEDS_READING = {"task_id": "'", "event_id": "'", "timestamp": r"^\d{0,3}\D", "arguments": r"\\u"}
"""These columns have many distinct cells. Without such a cell, their text means the same as it would in Parquet."""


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
            rows = array_of(part.row_numbers[-len(columns["task_id"]) :].tolist(), "count")
            yield pa.record_batch({field: _array(part, field, columns[field]) for field in columns} | {ROW: rows})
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
        cells = [pa.concat_arrays(column.chunks) for column in table.columns]
        is_padded = any(pc.starts_with(column, " ").true_count for column in cells)
        if not is_padded and part.are_data(lambda index: cells[index].unique().to_pylist()):
            columns = {field: _typed(part, field, cells[index]) for field, index in part.columns.items()}
            return pa.record_batch(columns | {ROW: pa.arange(first_row, first_row + len(table))})
    return None


def _typed(sheet: Sheet, field: str, cells: pa.Array) -> pa.Array:
    if field in _NEEDS_READING and not pc.match_substring_regex(cells, _NEEDS_READING[field]).true_count:
        return cells
    coded = cells.dictionary_encode()
    return _array(sheet, field, sheet.values(field, coded.dictionary.to_pylist())).take(coded.indices)


def _array(sheet: Sheet, field: str, values: Sequence[Any]) -> pa.Array:
    kind = sheet.layout.fields[field]
    if kind == "text":  # a cell may spell out half of a character
        values = [text and text.encode(errors="replace").decode() for text in values]
    return array_of([text.decode() for text in values] if kind == "json" else values, kind)
