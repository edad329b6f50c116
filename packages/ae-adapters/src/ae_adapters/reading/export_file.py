"""The one reader of records: JSON lines, lists and pages, CSV, workbooks and Parquet rows.

What it cannot read, it notes and yields as a value. No source decides by itself what a damaged record means.
"""

import io
import re
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, TypeVar, cast

import msgspec

from ae_adapters.io.extras import require
from ae_adapters.io.files import changed_while_read, is_workbook, opening_text, read_bytes, wrong_encoding
from ae_adapters.io.folders import File, Stamp, stamp_at
from ae_adapters.io.formats.header import Kind as CellKind
from ae_adapters.io.formats.json_values import closed, values_in
from ae_adapters.io.formats.logs import cleaned, opened
from ae_adapters.io.options import ReadOptions
from ae_adapters.io.parquet_files import MAGIC
from ae_adapters.reading.defects import CUT_RECORD, DAMAGED_RECORD
from ae_adapters.reading.notes import Note

T = TypeVar("T")

UNREADABLE = (msgspec.DecodeError, UnicodeError, RecursionError)
_HEAD_BYTES = 1 << 17
_SPREAD_OUT = re.compile(r"\s*+(?:\[|\{(?=[^\n]*+\n\s*+[\"{])(?:[^\n]*[{\[,])?[ \t\r]*\n)")
_SPREAD_OUT_AFTER_TEXT = re.compile(r"(?:(?!\{)[^\n]*+\n)*+\{[ \t\r]*\n")
_RECORD_START = re.compile(rb'\s*\{\s*(?:"|\Z)')
_LIST_START = re.compile(r"\s*\[\s*\{")
_JSON_START = re.compile(r"(?:[^\n,;\t|{\[]*+\n){0,3}\s*+[\[{]")


class Unreadable(NamedTuple):
    """A record that is damaged or cut off. It is noted already, and a source may look into it for more."""

    data: bytes
    is_cut: bool


class Table(NamedTuple):
    """A source's columns as CSV. Those that are not listed are text."""

    columns: Mapping[str, CellKind]
    required: Sequence[str]


class Cut(NamedTuple):
    """A run of whole records, which can be read as a file of its own."""

    start: int
    end: int
    first_line: int = 1
    prefix: bytes = b""
    """What has to stand before its bytes."""


class ExportFile:
    """An open file. A log that grows is read up to its size at opening."""

    def __init__(self, file: File, stream: BinaryIO) -> None:
        self.file, self.name, self.stream = file, file.name, stream
        self.notes: list[Note] = []
        self.latest = b""
        """The text of the record that was yielded last, for a source that must decode it another way."""
        self._is_printed = False
        self._first_line = 1
        self.beside: dict[str, Stamp] = {}
        """The other files that its source has looked for."""
        self.head = stream.read(_HEAD_BYTES)
        self.opening = opening_text(self.head[:4096])
        """Its first characters, to tell one of a source's forms from another."""
        self.is_parquet = self.head.startswith(MAGIC)
        self.is_json = self.is_parquet or _JSON_START.match(self.opening) is not None
        """Whether `records` needs no `table`."""
        self.position = "row" if self.is_parquet or not self.is_json else "line"
        """What the numbers of its records count."""
        if self.position == "line" and _SPREAD_OUT.match(self.opening):
            self.position = "record"

    def at(self, number: int) -> str:
        """The place of a record, for a message."""
        return f"{self.name}, {self.position} {number}"

    def whole(self) -> bytes:
        """All of its bytes, for a form that has no records."""
        size = self.size()
        self.stream.seek(0)
        return self.stream.read(size)  # a read without a size holds them twice

    def size(self) -> int:
        """In bytes, unpacked."""
        return self.stream.seek(0, io.SEEK_END)

    def has_beside(self, path: str | Path) -> bool:
        """Whether there is a file at this path. A source asks before it reads one, so that a cache can see it change."""
        self.beside[str(path)] = stamp = stamp_at(path)
        return bool(stamp)

    def line_cuts(self, least_bytes: int) -> Iterator[Cut]:
        """All of its lines, if it is JSON lines."""
        self.stream.seek(0)
        start, line = 0, 1
        while self.position == "line" and self.stream.read(1):
            self.stream.seek(start)
            lines = self.stream.read(least_bytes).count(b"\n") + self.stream.readline().count(b"\n")
            yield Cut(start, end := self.stream.tell(), line)
            start, line = end, line + lines

    def bytes_of(self, cut: Cut) -> bytes:
        """Raises `EvidenceError` if the file has shrunk since it was cut."""
        self.stream.seek(cut.start)
        data = self.stream.read(cut.end - cut.start)
        if len(data) < cut.end - cut.start:
            raise changed_while_read(self.name)
        return cut.prefix + data

    def only(self, cut: Cut) -> "ExportFile":
        """As a file with just those records, under their own numbers. Raises `EvidenceError`."""
        part = ExportFile(self.file, io.BytesIO(self.bytes_of(cut)))
        part.head, part.opening, part.is_json, part.position = self.head, self.opening, self.is_json, self.position
        part._first_line = cut.first_line
        return part

    def expect_other_output(self) -> None:
        """The file is what a program printed, so text that begins no record is not damage."""
        self._is_printed = True
        if not self.opening.lstrip().startswith("{") and not _LIST_START.match(self.opening):
            self.position = "record" if _SPREAD_OUT_AFTER_TEXT.match(opening_text(self.head)) else "line"

    def records(
        self, shape: type[T], table: Table | None = None, mend: Callable[[dict[str, Any]], T | None] | None = None
    ) -> Iterator[tuple[int, T | Unreadable]]:
        """Each record as this type, with its number. A count may be written as 123.0 or "123". Raises `EvidenceError`.

        An object that does not fit the type is damaged, unless `mend` makes something of it.
        """
        decode = _decoder_of(cast(Hashable, shape)).decode
        self.stream.seek(0)
        if b'\0"\0' in self.head[:4096]:
            raise wrong_encoding(self.name, None)
        if self.position == "row" and table is None and not self.is_parquet:
            self.position = "line"
        if self.position == "line":
            for number, line in enumerate(self.stream, self._first_line):
                self.latest = line
                try:
                    yield number, decode(line)
                except UNREADABLE:
                    for data, is_whole in values_in(io.BytesIO(line)):
                        is_cut = not is_whole and not line.endswith(b"\n")
                        yield from self._mended(number, data, is_cut, decode, mend)
            return
        for number, data, is_whole in self._documents(table):
            self.latest = data
            try:
                yield number, decode(data)
            except UNREADABLE:
                yield from self._mended(number, data, not is_whole, decode, mend)

    def whole_records(self, shape: type[T], table: Table | None = None) -> Iterator[T]:
        """The `records` that can be read, for a source that needs neither their numbers nor the others."""
        return (record for _, record in self.records(shape, table) if not isinstance(record, Unreadable))

    def rows(self, table: Table) -> Iterator[tuple[int, dict[str, Any]]]:
        """The filled cells of each CSV row, by header, with the row's number. Raises `EvidenceError`."""
        from ae_adapters.reading.export_rows import Rows

        return Rows(self.stream, self.name, self.notes).read(table.columns, table.required)

    def _documents(self, table: Table | None) -> Iterator[tuple[int, bytes, bool]]:
        if self.is_parquet:
            require("pyarrow", "parquet", self.name)
            from ae_adapters.io.formats.parquet_rows import rows_of

            rows = enumerate(rows_of(self.stream, self.name), 1)
        elif table is not None and not self.is_json:
            return ((number, msgspec.json.encode(cells), True) for number, cells in self.rows(table))
        else:
            return ((number, *value) for number, value in enumerate(values_in(self.stream), 1))
        return ((number, msgspec.json.encode(row), True) for number, row in rows)

    def _mended(
        self,
        number: int,
        data: bytes,
        is_cut: bool,
        decode: Callable[[bytes], T],
        mend: Callable[[dict[str, Any]], T | None] | None,
    ) -> Iterator[tuple[int, T | Unreadable]]:
        """A crash leaves zero bytes, and JavaScript half an emoji. A lone page that is cut keeps its whole members."""
        text = self.latest = cleaned(closed(data) if is_cut and number == 1 else data)
        record = decoded(text, decode)
        if record is None and mend is not None and isinstance(value := decoded(text, _any_value), dict):
            record = mend(value)
        if record is None and self._is_printed and not _RECORD_START.match(data):
            return
        if record is None or is_cut:
            self.notes.append((CUT_RECORD if is_cut else DAMAGED_RECORD).at(self.at(number)))
        yield number, Unreadable(data, is_cut) if record is None else record


@contextmanager
def open_export(file: File, options: ReadOptions, is_export: Callable[[bytes], bool]) -> Iterator[ExportFile]:
    """The file, unpacked. Of a workbook, it is the sheet whose start `is_export` accepts. Raises `EvidenceError`."""
    with opened(file.path, file.name, options) as stream:
        export = ExportFile(file, stream)
        if is_workbook(export.head):
            from ae_adapters.io.formats.sheet_choice import recognised_sheet

            book = read_bytes(file.path, options.max_input_bytes, file.name)
            export = ExportFile(file, io.BytesIO(recognised_sheet(book, file.name, is_export)))
        yield export


def decoded(data: bytes | msgspec.Raw, decode: Callable[[Any], T]) -> T | None:
    """The value, or `None` if the data does not fit."""
    try:
        return decode(data)
    except UNREADABLE:
        return None


@cache
def _decoder_of(shape: Any) -> "msgspec.json.Decoder[Any]":
    return msgspec.json.Decoder(shape, strict=False)


_any_value = msgspec.json.Decoder(float_hook=float).decode
