"""Tell a file of outcomes by its content, and read it."""

import hashlib
import re
from collections.abc import Container
from functools import cache

from ae_adapters.io.files import opening_text, os_errors, read_bytes
from ae_adapters.io.formats.cells import bare
from ae_adapters.io.formats.header import Layout
from ae_adapters.io.formats.json_text import as_utf8
from ae_adapters.io.formats.sheet import Sheet
from ae_adapters.io.memory import MemoryFile, Readable
from ae_adapters.io.options import ReadOptions
from ae_adapters.io.writing import is_stream
from ae_adapters.store.labels.junit import read_junit
from ae_adapters.store.labels.table import LabelTable, Wanted, read_json_lines

_XML = re.compile(r"\s*<[?!\w]")
# JSON after a line of backticks or a comment is still JSON, so that its refusal can name the cause.
_JSON = re.compile(r'\s*(?:(?:```|//|#).*\n\s*)?(?:\{\s*["\'}]|\[\s*[{\]])')


def read_table(
    file: Readable, wanted: Wanted, task_ids: Container[str], options: ReadOptions
) -> tuple[LabelTable, str]:
    """The wanted columns of CSV, a workbook, JSON lines or JUnit XML, and the file's SHA-256. Raises `EvidenceError`."""
    data = read_bytes(file, options.max_input_bytes)
    return _table_in(data, file, wanted, task_ids, options.encoding_of(file, True)), file_digest(file, data)


def file_digest(file: Readable, piped: bytes) -> str:
    """The SHA-256 of the file as it is stored. A pipe cannot be read again, so `piped` stands for it."""
    if isinstance(file, MemoryFile):
        return hashlib.sha256(file.data).hexdigest()
    if is_stream(file):
        return hashlib.sha256(piped).hexdigest()
    with os_errors(file.name), file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _table_in(
    data: bytes, file: Readable, wanted: Wanted, task_ids: Container[str], encoding: str | None
) -> LabelTable:
    opening = opening_text(data[:4096], encoding)
    if _XML.match(opening):
        return read_junit(data, file.name, wanted, task_ids)
    if _JSON.match(opening):
        return read_json_lines(bytes(as_utf8(data, encoding, file.name)), file.name, wanted)
    return _read_csv(data, file, wanted, encoding)


def _read_csv(data: bytes, file: Readable, wanted: Wanted, encoding: str | None) -> LabelTable:
    fields = {bare(name): name for name in wanted.names}  # two flags may spell one column differently
    names = tuple(fields.values())
    layout = Layout(
        fields=dict.fromkeys(names, "text"), required=names, aliases=wanted.aliases, has_totals=True, is_foreign=True
    )
    in_memory = isinstance(file, MemoryFile)
    sheet = Sheet(data, file.name, layout, encoding, in_memory=in_memory)
    cells: dict[str, list[str]] = {name: [] for name in names}
    for batch in sheet.typed_batches():
        for name in names:
            cells[name] += batch[name]
    indexes = {title.strip(): index for index, title in enumerate(sheet.header) if title.strip()}
    all_rows = cache(sheet.all_rows)
    header_number = -1 if in_memory else 1  # the rows of a data frame count from 0, below its header

    def cells_of(title: str) -> list[str]:
        rows = all_rows()
        return [rows[number - header_number][indexes[title]] for number in sheet.row_numbers]

    return LabelTable(
        origin=sheet.origin,
        columns={name: cells[fields[bare(name)]] for name in wanted.names},
        titles=list(indexes),
        cells_of=cells_of,
        delimiter=sheet.delimiter,
    )
