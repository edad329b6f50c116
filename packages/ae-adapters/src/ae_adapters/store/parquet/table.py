"""A table in one or many Parquet files: its parts, their columns, and its rows as Arrow batches."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from urllib.parse import unquote

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq
from msgspec import Struct

from ae_adapters.io.formats.header import Layout, match_columns
from ae_adapters.io.formats.ignored_losses import loss_doubts
from ae_adapters.io.formats.parquet_rows import damage
from ae_adapters.io.options import ReadOptions
from ae_adapters.io.parquet_files import part_files
from ae_adapters.reading.attribute_names import is_attribute_column, spelt_as
from ae_adapters.store.bundles.csv_source import DISPOSITION, OUTCOMES, outcomes_layout
from ae_adapters.store.parquet.columns import without_views
from ae_adapters.store.parquet.numbering import absent_part_doubts
from ae_kernel import EvidenceError, Problem
from ae_kernel.errors import Gather
from ae_kernel.evidence.records import Provenance
from ae_kernel.phrases import counted, listed, quoted

ROW = "#row"
"""The column that numbers the rows of all parts from 0."""
ATTRIBUTE = "#attribute "
"""What stands before the name of a column that is read as an attribute."""
FOLLOWS = "follows_event_ids"
"""The column in which `convert` keeps the edges."""
EXCESS = "avoidable_tokens"
"""The column that keeps each cause of a call's avoidable spend with its tokens, such as `long-context=5000`."""
PROVENANCE_KEY = b"agent_economics.provenance"
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


class Part(Struct, frozen=True, kw_only=True):
    """One file. It holds plain data, so that any worker can be sent it."""

    path: str
    name: str
    """As messages call it, such as `traces/part-1.parquet`."""
    first_row: int
    group_rows: list[int]
    """The size of each row group."""
    columns: dict[str, str]
    """The file's own name for each column that is read."""
    constants: dict[str, str | None]
    """The columns that its partition folders stand for."""


class RowPlaces(Struct, frozen=True):
    """Tells from a row's number in which part it stands."""

    name: str
    part_names: list[str] = []
    """A CSV file has none, and its rows carry their own numbers."""
    first_rows: list[int] = []

    def at(self, row: int, row_id: str) -> str:
        """Such as `traces/part-1.parquet, row 5 ('a')`. It names the ID, since no editor opens Parquet at a row."""
        if not self.part_names:
            return f"{self.name}, row {row}"
        index = bisect_right(self.first_rows, row) - 1
        return f"{self.part_names[index]}, row {row - self.first_rows[index] + 1} ({quoted(row_id)})"


class ParquetTable:
    """The constructor reads each part's footer, and raises `EvidenceError` if any is damaged or lacks a column."""

    def __init__(self, path: Path, layout: Layout, options: ReadOptions, attributes: Sequence[str] = ()) -> None:
        self.name, self.layout = path.name, layout
        self._path, self._ignored, self._attributes = path, options.ignore_columns, attributes
        self.parts: list[Part] = []
        self.rows = 0
        self.own_columns: dict[str, None] = {}
        self.provenance: Provenance | None = None
        """That of the evidence which `convert` wrote it from."""
        self.doubts: list[Problem] = []
        gather = Gather()
        files = part_files(path)
        for file in files:
            gather(self._add_part, file)
        if gather.problems:
            raise EvidenceError(gather.problems)
        self.doubts += absent_part_doubts(path, files)
        self.places = RowPlaces(self.name, [part.name for part in self.parts], [part.first_row for part in self.parts])

    @property
    def warnings(self) -> list[str]:
        """Of the columns that are not read."""
        unread = [name for name in self.own_columns if not is_attribute_column(name, self._attributes)]
        return [f"{self.name}: ignored {counted(len(unread), 'column')}: {listed(unread, 20)}."] if unread else []

    def batches(self, size: int) -> Iterator[pa.RecordBatch]:
        """Every row. Raises `EvidenceError`."""
        for part in self.parts:
            yield from batches_of(part, range(len(part.group_rows)), size)

    def _layout_of(self, opened: pq.ParquetFile) -> Layout:
        title = spelt_as(DISPOSITION, opened.schema_arrow.names) if self.layout is OUTCOMES else None
        return self.layout if title is None else outcomes_layout(_cells_of(opened, title))

    def _add_part(self, file: Path) -> None:
        name = file.relative_to(self._path.parent).as_posix()
        folders = (folder.partition("=") for folder in file.relative_to(self._path).parts[:-1])
        partitions = {
            unquote(key): None if value == _NO_VALUE else unquote(value) for key, equals, value in folders if equals
        }
        with damage(name), pq.ParquetFile(file) as opened:
            schema, metadata = opened.schema_arrow, opened.metadata
            header = [
                title for title in dict.fromkeys([*schema.names, *partitions]) if not title.startswith("__index_level_")
            ]
            is_attribute = partial(is_attribute_column, named=self._attributes)
            indexes, extra = match_columns(
                header, self._layout_of(opened), (*self._ignored, FOLLOWS, EXCESS), name, is_attribute
            )
            stored = [title for title in extra if title in schema.names]
            if not self.doubts:
                self.doubts = loss_doubts(self.name, stored, partial(_cells_of, opened))
            if stated := (schema.metadata or {}).get(PROVENANCE_KEY):
                self.provenance = msgspec.json.decode(stated, type=Provenance)
        titles = {field: header[index] for field, index in indexes.items()}
        titles |= {ATTRIBUTE + wanted: title for wanted in self._attributes if (title := spelt_as(wanted, extra))}
        titles |= {title: title for title in (FOLLOWS, EXCESS) if title in schema.names}
        self.own_columns |= dict.fromkeys(extra)
        self.parts.append(
            Part(
                path=str(file.absolute()),
                name=name,
                first_row=self.rows,
                group_rows=[metadata.row_group(group).num_rows for group in range(metadata.num_row_groups)],
                columns={field: title for field, title in titles.items() if title in schema.names},
                constants={field: partitions[title] for field, title in titles.items() if title not in schema.names},
            )
        )
        self.rows += metadata.num_rows


def batches_of(part: Part, groups: range, size: int, only: Sequence[str] = ()) -> Iterator[pa.RecordBatch]:
    """The rows of some row groups, with columns named as fields, and with `ROW`. Raises `EvidenceError`."""
    titles = {field: title for field, title in part.columns.items() if not only or field in only}
    constants = {field: value for field, value in part.constants.items() if not only or field in only}
    row = part.first_row + sum(part.group_rows[: groups.start])
    with damage(part.name), pq.ParquetFile(part.path) as opened:
        for batch in opened.iter_batches(size, list(groups), list(set(titles.values())), use_threads=False):
            columns = {field: without_views(batch.column(title)) for field, title in titles.items()}
            columns |= {
                field: pa.repeat(pa.scalar(value, pa.string()), len(batch)) for field, value in constants.items()
            }
            yield pa.record_batch(columns | {ROW: pa.arange(row, row + len(batch))})
            row += len(batch)


def _cells_of(opened: pq.ParquetFile, title: str) -> Iterator[object]:
    for batch in opened.iter_batches(columns=[title], use_threads=False):
        cells = without_views(batch.column(0))
        yield from map(str, (cells if pa.types.is_nested(cells.type) else cells.unique()).to_pylist())
