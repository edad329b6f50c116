"""Tell a file of outcomes by its content, and read it."""

import re
from collections.abc import Container

from ae_adapters.formats.cells import bare
from ae_adapters.formats.header import Layout
from ae_adapters.formats.ignored_losses import holding_losses
from ae_adapters.formats.json_text import as_utf8
from ae_adapters.formats.sheet import Sheet
from ae_adapters.labels.json_lines import read_json_lines
from ae_adapters.labels.junit import read_junit
from ae_adapters.labels.table import LabelTable, Wanted
from ae_adapters.options import ReadOptions
from ae_adapters.system.files import opening_text, read_bytes
from ae_adapters.system.memory import MemoryFile, Readable

_XML = re.compile(r"\s*<[?!\w]")
# JSON after a line of backticks or a comment is still JSON, so that its refusal can name the cause.
_JSON = re.compile(r'\s*(?:(?:```|//|#).*\n\s*)?(?:\{\s*["\'}]|\[\s*[{\]])')


def read_table(file: Readable, wanted: Wanted, task_ids: Container[str], options: ReadOptions) -> LabelTable:
    """The wanted columns of CSV, JSON lines or JUnit XML. Raises `EvidenceError`."""
    data = read_bytes(file, options.max_input_bytes)
    encoding = options.encoding_of(file, True)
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
    sheet = Sheet(data, file.name, layout, encoding, in_memory=isinstance(file, MemoryFile))
    cells: dict[str, list[str]] = {name: [] for name in names}
    for batch in sheet.typed_batches():
        for name in names:
            cells[name] += batch[name]
    unread = {title.strip(): index for index, title in enumerate(sheet.header) if index not in sheet.columns.values()}
    return LabelTable(
        origin=sheet.origin,
        columns={name: cells[fields[bare(name)]] for name in wanted.names},
        delimiter=sheet.delimiter,
        unread_losses=holding_losses(unread, lambda title: sheet.cells_at([unread[title]])),
    )
