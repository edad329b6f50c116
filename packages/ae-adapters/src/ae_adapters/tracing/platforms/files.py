"""One file of a platform's export, as JSON values or as the rows of a table."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from itertools import islice
from typing import Any, TypeVar

import msgspec
from msgspec import Raw

from ae_adapters.formats.cells import CellError, Numbers, read_text
from ae_adapters.formats.header import Kind, Layout, bare, find_header
from ae_adapters.formats.json_text import as_utf8, json_errors, whole_characters
from ae_adapters.formats.sheet import MAX_CELL_CHARACTERS
from ae_adapters.formats.times import Times
from ae_adapters.system.files import undecodable, wrong_encoding
from ae_adapters.tracing.platforms.nodes import decoded
from ae_kernel import EvidenceError
from ae_kernel.phrases import counted, listed

T = TypeVar("T")

_JSON_START = re.compile(rb"\s*[\[{]")
_DOCUMENT, _LIST = msgspec.json.Decoder(Raw), msgspec.json.Decoder(list[Raw])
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
    """The content of a file, decompressed. What may be missing from it is added to `warnings`."""

    def __init__(self, data: bytes, name: str, encoding: str | None) -> None:
        self.name = name
        self.data = data
        self.warnings: list[str] = []
        self._encoding = encoding

    @property
    def is_json(self) -> bool:
        """Whether it is JSON or JSON lines, and so no table."""
        opening = self.data[:4096].decode(self._encoding or "utf-8", errors="ignore")
        return bool(_JSON_START.match(opening.lstrip("\ufeff").replace("\0", "").encode()))

    def values(self, decoder: "msgspec.json.Decoder[T]") -> list[T]:
        """Its one document, or one value for each line. A cut last line is a warning. Raises `EvidenceError`."""
        text = as_utf8(self.data, self._encoding, self.name)
        try:
            return decoder.decode_lines(text)
        except (msgspec.DecodeError, RecursionError, UnicodeError):
            data = whole_characters(text).rstrip()
        with json_errors(data, self.name):
            try:
                return decoder.decode_lines(data)
            except msgspec.DecodeError as error:
                last_line = data.rfind(b"\n") + 1
                if isinstance(error, msgspec.ValidationError) or not last_line or data[last_line] != ord("{"):
                    raise
            values = decoder.decode_lines(data[:last_line])
        self._note_cut()
        return values

    def documents(self) -> list[Raw]:
        """As `values`, undecoded, for a source whose records come in several shapes."""
        return self.values(_DOCUMENT)

    def decoding(self) -> AbstractContextManager[None]:
        """Turns a failure to decode a part of a document into a refusal."""
        return json_errors(self.data, self.name)

    def rows(self, columns: Mapping[str, Kind], required: Sequence[str]) -> Iterator[dict[str, Any]]:
        """The filled cells of each CSV row, by header. Raises `EvidenceError`.

        A header is spelt as in `columns`, whatever its case and punctuation. Cells of the kinds `count`, `amount` and
        `time` are converted, as spreadsheets write them, and all others are text.
        """
        csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_CHARACTERS, len(self.data)))
        try:
            skipped, delimiter = self._find_header(Layout(fields=columns, required=tuple(required)))
            yield from self._typed_rows(columns, skipped, delimiter)
        except UnicodeError:
            raise undecodable(self.data, self.name, self._encoding) from None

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
            raise wrong_encoding(self.name, self._encoding)
        if found := find_header(lines, layout, least_required=len(layout.required)):
            return found
        problem = f"is not JSON, and has no header with the columns {listed(layout.required)}"
        raise EvidenceError(code="missing-column", where=self.name, problem=problem, fix="Export it with all columns.")

    def _lines(self) -> Iterator[str]:
        return io.TextIOWrapper(io.BytesIO(self.data), encoding=self._encoding or "utf-8-sig", newline="")

    def _bad_row(self, number: int, problem: str) -> EvidenceError:
        return EvidenceError(code="bad-row", where=f"{self.name}, row {number}", problem=problem, fix=_EXPORT_AGAIN)

    def _note_cut(self) -> None:
        warning = f"{self.name} ends in the middle of a record, so the spend of its last calls is missing."
        if warning not in self.warnings:
            self.warnings.append(warning)
