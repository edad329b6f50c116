"""An `outcomes.csv`, with all that it tells beside the outcomes."""

from functools import partial
from pathlib import Path

from msgspec import Struct

from ae_adapters.breakdowns.attributes import Attributes, column_attributes, is_attribute_column, own_columns
from ae_adapters.bundles import csv_source
from ae_adapters.formats.sheet import Sheet
from ae_adapters.options import ReadOptions
from ae_adapters.parquet.recognition import is_parquet, require_pyarrow
from ae_adapters.system.files import read_bytes
from ae_adapters.system.memory import MemoryFile, Readable
from ae_kernel import Problem
from ae_kernel.evidence.tables import OutcomeTable


class OutcomesFile(Struct, kw_only=True):
    """The table holds any problems of the rows."""

    table: OutcomeTable | None = None
    warnings: list[str] = []
    doubts: list[Problem] = []
    attributes: Attributes = {}
    """Those of `ReadOptions.attributes` that it has a column for."""
    attribute_names: list[str] = []


def outcomes_sheet(data: bytes, path: Readable, options: ReadOptions) -> Sheet:
    """The file's content, with its header read. Raises `EvidenceError`."""
    return Sheet(
        data,
        path.name,
        csv_source.OUTCOMES,
        options.encoding_of(path, True),
        options.ignore_columns,
        in_memory=isinstance(path, MemoryFile),
        is_attribute=partial(is_attribute_column, named=options.attributes),
    )


def read_outcomes_file(path: Readable, options: ReadOptions) -> OutcomesFile:
    """Raises `EvidenceError` if the file or its header cannot be read."""
    if isinstance(path, Path) and is_parquet(path):
        require_pyarrow(path)
        from ae_adapters.parquet.reading import read_outcomes

        return read_outcomes(path, options)
    sheet = outcomes_sheet(read_bytes(path, options.max_input_bytes), path, options)
    table = csv_source.read_outcomes(sheet)
    found = OutcomesFile(table=table, warnings=sheet.warnings, attribute_names=list(own_columns(sheet)))
    if not table.problems:
        found.doubts = csv_source.outcome_doubts(sheet)
        found.attributes = column_attributes(sheet, options.attributes)
    return found
