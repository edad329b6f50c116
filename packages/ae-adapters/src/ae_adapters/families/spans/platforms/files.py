"""One file of a platform's export, as JSON values or as the rows of a CSV file."""

import codecs
import csv
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any, BinaryIO, TypeVar

import msgspec
from msgspec import Raw

from ae_adapters.families.spans.platforms.json_stream import BLOCK_BYTES, records_of
from ae_adapters.families.spans.platforms.nodes import decoded
from ae_adapters.io.extras import require
from ae_adapters.io.files import opening_text, undecodable, wrong_encoding
from ae_adapters.io.formats.cells import CellError, bare, read_text
from ae_adapters.io.formats.header import Kind, Layout, find_header
from ae_adapters.io.formats.json_text import json_errors
from ae_adapters.io.formats.numbers import Numbers
from ae_adapters.io.formats.times import Times
from ae_adapters.io.parquet_files import MAGIC
from ae_kernel import EvidenceError
from ae_kernel.phrases import counted, listed

T = TypeVar("T")

_JSON_START = re.compile(r"\s*[\[{]")
_LIST = msgspec.json.Decoder(list[Raw])
_LONGEST_CELL = 2**31 - 1
_TITLE_LINES = 20
_EXPORT_AGAIN = "Export it again, and give that file without saving it from a spreadsheet."


def objects_in(field: Raw) -> Iterator[Raw]:
    """The object that a field holds, or those in its lists. Any other value is passed over."""
    opening = bytes(memoryview(field)[:1])
    if opening == b"{":
        yield field
    elif opening == b"[":
        for member in decoded(field, _LIST):
            yield from objects_in(member)


class ExportFile:
    """An open file, which is read a record at a time. What may be missing from it is added to `warnings`."""

    def __init__(self, file: BinaryIO, name: str, wants_scores: bool = False) -> None:
        self.name = name
        self.wants_scores = wants_scores
        """Whether the user named an evaluation. Scores that take work to find may be left out otherwise."""
        self.warnings: list[str] = []
        self.is_cut = False
        self._file = file
        self._head = file.read(4096)

    @property
    def opening(self) -> str:
        """Its first characters, to tell one of a source's tables from another."""
        return opening_text(self._head)

    @property
    def is_parquet(self) -> bool:
        """Whether it is Parquet, whose rows are read as JSON objects."""
        return self._head.startswith(MAGIC)

    @property
    def is_json(self) -> bool:
        """Whether `values` and `documents` read it, and not `rows`."""
        return self.is_parquet or bool(_JSON_START.match(self.opening))

    def documents(self) -> Iterator[Raw]:
        """Each line, member of an outermost list or Parquet row, or the one document. Raises `EvidenceError`.

        A cut is a warning.
        """
        self._file.seek(0)
        with self.decoding():
            if self.is_parquet:
                require("pyarrow", "parquet", self.name)
                from ae_adapters.io.formats.parquet_rows import rows_of

                yield from (Raw(msgspec.json.encode(row)) for row in rows_of(self._file, self.name))
            else:
                yield from records_of(self._file, self._note_cut)

    def values(self, decoder: "msgspec.json.Decoder[T]") -> Iterator[T]:
        """The `documents`, decoded."""
        with self.decoding():
            yield from (decoded(document, decoder) for document in self.documents())

    def objects(self, columns: Mapping[str, Kind], required: Sequence[str]) -> Iterator[Raw]:
        """The `documents`, or else the `rows` as JSON, for a source whose CSV has the keys of its JSON."""
        if self.is_json:
            return self.documents()
        return (Raw(msgspec.json.encode(cells)) for cells in self.rows(columns, required))

    @contextmanager
    def decoding(self) -> Iterator[None]:
        """Turns a failure to decode a part of a document into a refusal."""
        try:
            yield
        except (msgspec.DecodeError, RecursionError, UnicodeError):
            with json_errors(self._all(), self.name):
                raise

    def rows(self, columns: Mapping[str, Kind], required: Sequence[str]) -> Iterator[dict[str, Any]]:
        """The filled cells of each CSV row, by header. Raises `EvidenceError`.

        A header is spelt as in `columns`, whatever its case and punctuation. Cells of the kinds `count`, `amount` and
        `time` are converted, as spreadsheets write them, and all others are text.
        """
        csv.field_size_limit(_LONGEST_CELL)
        try:
            skipped, delimiter = self._find_header(Layout(fields=columns, required=tuple(required)))
            yield from self._typed_rows(columns, skipped, delimiter)
        except UnicodeError:
            raise undecodable(self._all(), self.name, None) from None

    def _typed_rows(self, columns: Mapping[str, Kind], skipped: int, delimiter: str) -> Iterator[dict[str, Any]]:
        spellings = {bare(name): name for name in columns}
        rows = self._cells(skipped, delimiter)
        _, titles = next(rows, (0, []))
        header = [spellings.get(bare(title), title.strip()) for title in titles]

        def cells_of(*kinds: Kind) -> Iterator[str]:
            for _, row in self._cells(skipped, delimiter):
                yield from (cell for name, cell in zip(header, row, strict=False) if columns.get(name) in kinds)

        numbers = Numbers(delimiter, lambda: cells_of("count", "amount"))
        readers: dict[Kind, Callable[[str], Any]] = {"count": numbers.count, "amount": numbers.amount}
        readers["time"] = Times(lambda: cells_of("time")).read
        untimed = None
        for number, row in rows:
            if row == titles:  # files that were joined end to end
                continue
            values = {}
            for name, cell in zip(header, row, strict=False):
                kind = columns.get(name, "text")
                try:
                    if name and cell.strip():
                        values[name] = readers.get(kind, read_text)(cell)
                except CellError as error:
                    where = f"{self.name}, row {number}, column {name}"
                    if kind != "time":
                        raise EvidenceError(
                            code="bad-value", where=where, problem=error.problem, fix=error.fix
                        ) from None
                    untimed = untimed or f"{where}: {error.problem}, so such rows have no time. {error.fix}"
            yield values
        self.warnings += [untimed] if untimed else []

    def _cells(self, skipped: int, delimiter: str) -> Iterator[tuple[int, list[str]]]:
        """The header and each row that is not blank, with its number."""
        lines = islice(self._lines(), skipped, None)
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
        number, width = skipped, 0
        try:
            for number, row in enumerate(reader, skipped + 1):
                filled = len(row)
                while filled and not row[filled - 1].strip(" \t\u00a0\x1a"):
                    filled -= 1
                if not filled:
                    continue
                width = width or filled
                if filled <= width <= len(row):
                    yield number, row
                elif len(row) < width and not any(map(str.strip, lines)):
                    self._note_cut()
                else:
                    raise self._bad_row(number, f"has {counted(len(row), 'cell')}, and the header names {width}")
        except csv.Error as error:
            if "unexpected end" not in str(error):
                raise self._bad_row(number + 1, "a quote is not closed where its cell ends") from None
            self._note_cut()

    def _find_header(self, layout: Layout) -> tuple[int, str]:
        lines = list(islice(self._lines(), _TITLE_LINES))
        if lines and "\0" in lines[0]:
            raise wrong_encoding(self.name, None)
        if found := find_header(lines, layout, least_required=len(layout.required)):
            return found
        problem = f"is not JSON, and has no header with the columns {listed(layout.required)}"
        raise EvidenceError(code="missing-column", where=self.name, problem=problem, fix="Export it with all columns.")

    def _lines(self) -> Iterator[str]:
        """From the start. Several of these may be read in turns, so each keeps its own place."""
        place, rest = 0, b""
        while True:
            self._file.seek(place)
            block = self._file.read(max(BLOCK_BYTES, len(rest)))
            lines = (rest + (block if place else block.removeprefix(codecs.BOM_UTF8))).splitlines(keepends=True)
            place += len(block)
            rest = lines.pop() if block and lines else b""
            yield from map(bytes.decode, lines)
            if not block:
                return

    def _all(self) -> bytes:
        self._file.seek(0)
        return self._file.read()

    def _bad_row(self, number: int, problem: str) -> EvidenceError:
        return EvidenceError(code="bad-row", where=f"{self.name}, row {number}", problem=problem, fix=_EXPORT_AGAIN)

    def _note_cut(self) -> None:
        if not self.is_cut:
            self.is_cut = True
            warning = f"{self.name} ends in the middle of a record, so the spend of its last calls is missing."
            self.warnings.append(warning)
