"""The rows of an export that is CSV, read a block at a time."""

import codecs
import csv
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, BinaryIO

from ae_adapters.io.files import undecodable, wrong_encoding
from ae_adapters.io.formats.cells import CellError, bare, read_text
from ae_adapters.io.formats.header import Kind, Layout, find_header
from ae_adapters.io.formats.numbers import Numbers
from ae_adapters.io.formats.times import Times
from ae_adapters.reading.defects import CUT_RECORD, DAMAGED_RECORD, UNREAD_TIME
from ae_adapters.reading.notes import Note
from ae_kernel import EvidenceError
from ae_kernel.phrases import listed

_BLOCK_BYTES = 1 << 20
_LONGEST_CELL = 2**31 - 1
_TITLE_LINES = 20


class Rows:
    """Whatever cannot be read is added to `notes`."""

    def __init__(self, stream: BinaryIO, name: str, notes: list[Note]) -> None:
        self._stream, self._name, self._notes = stream, name, notes

    def read(self, columns: Mapping[str, Kind], required: Sequence[str]) -> Iterator[tuple[int, dict[str, Any]]]:
        """The filled cells of each row, with its number. Raises `EvidenceError`.

        A header is spelt as in `columns`, whatever its case and punctuation. Cells of the kinds `count`, `amount` and
        `time` are converted, as spreadsheets write them, and all others are text.
        """
        csv.field_size_limit(_LONGEST_CELL)
        try:
            skipped, delimiter = self._find_header(Layout(fields=columns, required=tuple(required)))
            yield from self._typed_rows(columns, skipped, delimiter)
        except UnicodeError:
            self._stream.seek(0)
            raise undecodable(self._stream.read(), self._name, None) from None

    def _typed_rows(
        self, columns: Mapping[str, Kind], skipped: int, delimiter: str
    ) -> Iterator[tuple[int, dict[str, Any]]]:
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
                    where = f"{self._name}, row {number}, column {name}"
                    if kind != "time":
                        raise EvidenceError(
                            code="bad-value", where=where, problem=error.problem, fix=error.fix
                        ) from None
                    self._notes.append(UNREAD_TIME.at(where))
            yield number, values

    def _cells(self, skipped: int, delimiter: str) -> Iterator[tuple[int, list[str]]]:
        """The header and each sound row that is not blank, with its number."""
        lines = islice(self._lines(), skipped, None)
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
        number, width = skipped, 0
        damaged: list[int] = []
        while True:
            number += 1
            try:
                row = next(reader)
            except StopIteration:
                break
            except csv.Error:
                damaged.append(number)
                continue
            filled = len(row)
            while filled and not row[filled - 1].strip(" \t\u00a0\x1a"):
                filled -= 1
            width = width or filled
            if 0 < filled <= width <= len(row):
                yield number, row
            elif filled:
                damaged.append(number)
        for row_number in damaged:
            kind = CUT_RECORD if row_number == number - 1 else DAMAGED_RECORD
            note = kind.at(f"{self._name}, row {row_number}")
            if note not in self._notes[-len(damaged) :]:  # the file is gone through again to settle a number's form
                self._notes.append(note)

    def _find_header(self, layout: Layout) -> tuple[int, str]:
        lines = list(islice(self._lines(), _TITLE_LINES))
        if lines and "\0" in lines[0]:
            raise wrong_encoding(self._name, None)
        if found := find_header(lines, layout, least_required=len(layout.required)):
            if len(lines) == found[0] + 1 and not lines[-1].endswith(("\n", "\r")):
                self._notes.append(CUT_RECORD.at(f"{self._name}, row {len(lines)}"))
            return found
        problem = f"is not JSON, and has no header with the columns {listed(layout.required)}"
        raise EvidenceError(code="missing-column", where=self._name, problem=problem, fix="Export it with all columns.")

    def _lines(self) -> Iterator[str]:
        """From the start. Several of these may be read in turns, so each keeps its own place."""
        place, rest = 0, b""
        while True:
            self._stream.seek(place)
            block = self._stream.read(max(_BLOCK_BYTES, len(rest)))
            lines = (rest + (block if place else block.removeprefix(codecs.BOM_UTF8))).splitlines(keepends=True)
            place += len(block)
            rest = lines.pop() if block and lines else b""
            yield from map(bytes.decode, lines)
            if not block:
                return
