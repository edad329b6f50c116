"""An `outcomes.csv`, with all that it tells beside the outcomes."""

from collections.abc import Collection, Iterable
from functools import partial
from itertools import chain
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from ae_adapters.io.files import is_workbook, read_bytes
from ae_adapters.io.formats.cells import bare, read_text
from ae_adapters.io.formats.sheet import Sheet
from ae_adapters.io.memory import MemoryFile, Readable
from ae_adapters.io.options import ReadOptions
from ae_adapters.io.parquet_files import is_parquet, require_pyarrow
from ae_adapters.reading.attribute_names import Attributes, is_attribute_column, spelt_as
from ae_adapters.reading.task_ids import respelt
from ae_adapters.store.bundles import csv_source
from ae_adapters.store.bundles.parts import OutcomesFile
from ae_kernel import EvidenceError
from ae_kernel.evidence.validation import normal_id

if TYPE_CHECKING:
    from ae_adapters.store.parquet.table import ParquetTable


def outcomes_sheet(data: bytes, path: Readable, options: ReadOptions) -> Sheet:
    """The content of a file that is to be edited, with its header read. Raises `EvidenceError`."""
    if is_workbook(data):
        problem = "is a spreadsheet workbook, into which labels cannot be written"
        fix = "Save the sheet as outcomes.csv (CSV UTF-8) in the evidence folder, and leave out --outcomes."
        raise EvidenceError(code="wrong-kind", where=path.name, problem=problem, fix=fix)
    return _sheet(data, path, options)


def _sheet(data: bytes, path: Readable, options: ReadOptions) -> Sheet:
    laid_out_as = partial(
        Sheet,
        data,
        path.name,
        encoding=options.encoding_of(path, True),
        ignored=options.ignore_columns,
        in_memory=isinstance(path, MemoryFile),
        is_attribute=partial(is_attribute_column, named=options.attributes),
    )
    sheet = laid_out_as(csv_source.OUTCOMES)
    column = sheet.columns.get(csv_source.DISPOSITION)
    layout = sheet.layout if column is None else csv_source.outcomes_layout(sheet.cells_at([column]))
    return sheet if layout is sheet.layout else laid_out_as(layout)


def open_outcomes(path: Readable, options: ReadOptions) -> "Sheet | ParquetTable":
    """The table, without reading its rows. Raises `EvidenceError` if the file or its header cannot be read."""
    if isinstance(path, Path) and is_parquet(path):
        require_pyarrow(path)
        from ae_adapters.store.parquet.table import ParquetTable

        return ParquetTable(path, csv_source.OUTCOMES, options, options.attributes)
    return _sheet(read_bytes(path, options.max_input_bytes), path, options)


def read_outcomes_file(path: Readable, options: ReadOptions) -> OutcomesFile:
    """Raises `EvidenceError` if the file or its header cannot be read."""
    opened = open_outcomes(path, options)
    if not isinstance(opened, Sheet):
        from ae_adapters.store.parquet.reading import read_outcomes

        return read_outcomes(opened)
    table = csv_source.read_outcomes(opened)
    return replace(about_sheet(opened, options, is_sound=not table.problems), table=table)


def about_sheet(sheet: Sheet, options: ReadOptions, is_sound: bool = True) -> OutcomesFile:
    """What a sheet tells beside its outcomes. Its rows are looked at only if they are sound."""
    found = OutcomesFile(warnings=sheet.warnings, attribute_names=list(own_columns(sheet)))
    if is_sound:
        found.doubts = csv_source.outcome_doubts(sheet)
        found.attributes = _column_attributes(sheet, options.attributes)
    return found


def under_task_ids(found: OutcomesFile, task_ids: Collection[str]) -> OutcomesFile:
    """The outcomes, in which an ID that a spreadsheet changed, such as `1001.0`, is that of its task again.

    The table is changed in place.
    """
    rows = found.table.rows if found.table else []
    meant = respelt(chain(map(attrgetter("task_id"), rows), *found.attributes.values()), task_ids)
    if not meant:
        return found
    rows[:] = [replace(row, task_id=meant.get(row.task_id, row.task_id)) for row in rows]
    attributes = {
        name: {meant.get(task, task): value for task, value in values.items()}
        for name, values in found.attributes.items()
    }
    return replace(found, attributes=attributes)


def own_column_names(path: Readable, options: ReadOptions) -> list[str]:
    """The headers of the user's own columns, without reading a row. Raises `EvidenceError`."""
    opened = open_outcomes(path, options)
    return list(own_columns(opened) if isinstance(opened, Sheet) else opened.own_columns)


def own_columns(sheet: Sheet) -> dict[str, int]:
    """The index of each column that is no field and no helper, by its header."""
    taken = set(sheet.columns.values())
    helpers = {"", *map(bare, sheet.layout.helpers)}
    columns = enumerate(cell.strip() for cell in sheet.header)
    return {header: index for index, header in columns if index not in taken and bare(header) not in helpers}


def _column_attributes(sheet: Sheet, named: Iterable[str]) -> Attributes:
    """The named attributes that a sheet of outcomes has a column for."""
    columns = own_columns(sheet)
    found: Attributes = {}
    for name in named:
        header = spelt_as(name, columns)
        if header is not None:
            cells = (normal_id(read_text(cell)) for cell in sheet.cells_at([sheet.columns["task_id"], columns[header]]))
            found[name] = {task_id: value for task_id, value in zip(cells, cells, strict=True) if value}
    return found
