"""A CSV file or a workbook as people save it, read as batches of typed columns."""

import csv
import io
import re
from array import array
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from copy import copy
from functools import cached_property
from itertools import chain, islice
from typing import Any

from ae_adapters.io.files import is_workbook, undecodable, wrong_encoding
from ae_adapters.io.formats import totals
from ae_adapters.io.formats.cells import FAULTS, CellError, bare, fault_error, json_or_blank, read_flag, read_text
from ae_adapters.io.formats.header import Kind, Layout, find_header, likely_header, match_columns
from ae_adapters.io.formats.ignored_losses import loss_doubts
from ae_adapters.io.formats.json_text import whole_characters
from ae_adapters.io.formats.numbers import NUMBER_KINDS, Numbers, plain_counts
from ae_adapters.io.formats.times import Times, all_standard
from ae_kernel import EvidenceError, Problem
from ae_kernel.evidence.tables import BATCH_ROWS, Columns, Memo, Origin
from ae_kernel.phrases import counted, listed

MAX_CELL_CHARACTERS = 16 * 1024**2
_TITLE_LINES = 100
_MOST_PROBLEMS = 5000
# R and databases write these for an empty cell. In an ID or a group they may be meant, so only labels lose them.
_NO_LABEL = frozenset({"NA", "N/A", "n/a", "#N/A", "NULL", "null", "\\N"})
_LABELS = ("name", "model", "status", "disposition")
_PLAIN_NUMBERS = re.compile(r"(?:;[0-9]{1,12}+(?:\.[0-9]++)?+(?:e-[0-9]{1,2})?+)++")
_MAYBE_THOUSANDS = re.compile(r";[1-9][0-9]{0,2}\.[0-9]{3}(?![0-9e])")  # only the whole file can settle 1.250
_SAMPLE = 64
_QUOTED_WHOLE = (
    rb'(?!\xef\xbb\xbf)[^"]*+(?:(?<![^,\n])(?:"[^"]*+")++(?![^,\r\n])[^"]*+)*+'  # quotes enclose whole cells
)

Row = list[str]


def _read_json(cell: str) -> bytes:
    return whole_characters(json_or_blank(cell).encode())


def _plain_amounts(cells: Sequence[str], memo: Memo, only_points: bool) -> list[float] | None:
    """Plain amounts that mostly differ, converted in one step. Those that repeat are read sooner from the memo."""
    if 2 * len(set(cells[:_SAMPLE])) <= min(len(cells), _SAMPLE):
        return None
    text = ";" + ";".join(cells)
    if text.count(";") != len(cells) or not _PLAIN_NUMBERS.fullmatch(text):
        return None
    doubtful = not only_points and _MAYBE_THOUSANDS.search(text)
    if doubtful and memo["1.250"] != 1.25:  # a file settles all such numbers alike
        return None
    return list(map(float, cells))


class Sheet:
    """One CSV file, or one sheet of a workbook.

    The constructor reads the header, and raises `EvidenceError` if it does not fit the layout.
    """

    def __init__(
        self,
        data: bytes,
        name: str,
        layout: Layout,
        encoding: str | None,
        ignored: Sequence[str] = (),
        in_memory: bool = False,
        is_attribute: Callable[[str], bool] = lambda header: False,
    ) -> None:
        self.warnings: list[str] = []
        self._is_workbook = is_workbook(data)
        if self._is_workbook:
            from ae_adapters.io.formats.sheet_choice import sheet_for

            chosen = sheet_for(data, name, layout)
            data, name, encoding, self.warnings = chosen.data, chosen.name, None, chosen.warnings
        self.name = name
        self.layout = layout
        self._data = data
        self._encoding = encoding
        self._first_line = -1 if in_memory else 1  # the rows of a data frame count from 0, below its header
        self.row_numbers = array("q")
        self.origin = Origin(name, "row", self.row_numbers)
        self.rows_read = 0
        """Below the header, blank ones too."""
        self.refused_cells: list[tuple[int, str]] = []
        """The position and field of each cell that could not be read."""
        self._problems: list[Problem] = []
        self._whole: Sheet | None = None
        with self._decoding():
            lines = list(islice(self._lines(), _TITLE_LINES))
        if lines and "\0" in lines[0]:
            raise wrong_encoding(name, encoding)
        self.title_lines, self.delimiter = self._header_in(lines)
        self.header = next(self._batches(1, self.title_lines))[1][0]
        where = name if in_memory else f"{name}, row {self.title_lines + 1}"
        self.columns, extra = match_columns(self.header, layout, ignored, where, is_attribute)
        self._unread = extra
        extra = [header for header in extra if not is_attribute(header)]
        passed_over = f"{counted(len(extra), 'column')}: {listed(extra, 20)}"
        self.warnings += [f"{self.origin.name}: ignored {passed_over}."] if extra else []
        self._refuse_rows_above(lines[: self.title_lines])
        # Between commas, only a quoted cell can hold a decimal comma.
        self._only_points = self.delimiter == "," and b'"' not in data
        self.width = max(index for index, cell in enumerate(self.header) if cell.strip()) + 1
        """Up to the last column that has a name."""

    def typed_batches(self) -> Iterator[Columns]:
        """The rows as columns of values. Raises `EvidenceError` after the last if any row or cell was refused."""
        for first, rows in self._batches(BATCH_ROWS, self.title_lines + 1):
            start, cells = len(self.row_numbers), self._columns_of(first, rows)
            self.rows_read += len(rows)
            if cells:
                yield {field: self._typed(field, cells[index], start) for field, index in self.columns.items()}
            if len(self._problems) > _MOST_PROBLEMS:
                self._refuse(first + len(rows), "the rest is not read, after so many problems", "Fix those first.")
                break
        if self._problems:
            raise EvidenceError(self._problems)

    def values(self, field: str, cells: Sequence[str]) -> Sequence[Any]:
        """What these cells of the field's column mean. Raises `CellError`."""
        kind = self.layout.fields[field]
        memo = self._memos[kind]
        if field in _LABELS and not _NO_LABEL.isdisjoint(cells):
            cells = ["" if cell in _NO_LABEL else cell for cell in cells]
        if kind == "text" and "'" not in "".join(cells):
            return cells
        at_once: Sequence[Any] | None = None
        if kind == "time":
            at_once = all_standard(cells)
        elif kind == "count":
            at_once = plain_counts(cells)
        elif kind in NUMBER_KINDS:
            at_once = _plain_amounts(cells, memo, self._only_points)
        return at_once or memo.over(cells)

    def are_data(self, cells_at: Callable[[int], Sequence[str]]) -> bool:
        """Whether it is plain that no row with these cells is blank, a total or a repeated header."""
        key, last = self.columns[self.layout.required[0]], self.columns[self.layout.required[-1]]
        # A repeated header or a total is sought in the last required column, which has few distinct values.
        keys, distinct = cells_at(key), set(map(bare, set(cells_at(last))))
        may_hold_total = self.layout.has_totals and "" in distinct and totals.has_label(keys)
        return all(map(str.strip, keys)) and bare(self.header[last]) not in distinct and not may_hold_total

    def typed_rows(self) -> list[tuple[str, dict[str, Any]]]:
        """Each row's place and its values by field. Raises `EvidenceError`."""
        rows = [
            dict(zip(batch, row, strict=True))
            for batch in self.typed_batches()
            for row in zip(*batch.values(), strict=True)
        ]
        return [(self.origin.at(position), row) for position, row in enumerate(rows)]

    def doubts(self) -> list[Problem]:
        """Those that the unread columns raise."""
        names = [cell.strip() for cell in self.header]
        return loss_doubts(self.origin.name, self._unread, lambda column: self.cells_at([names.index(column)]))

    def cells_at(self, indexes: Sequence[int]) -> Iterator[str]:
        """The text in these columns, row after row."""
        rows = chain.from_iterable(rows for _, rows in self._batches(BATCH_ROWS, self.title_lines + 1))
        return (row[index] for row in rows if len(row) >= self.width for index in indexes)

    def all_rows(self) -> list[Row]:
        """Every row as text, titles and blank ones too, so that row number N is at index N - 1."""
        titles = [
            next(csv.reader([line], delimiter=self.delimiter), []) for line in islice(self._lines(), self.title_lines)
        ]
        return titles + [row for _, rows in self._batches(BATCH_ROWS, self.title_lines) for row in rows]

    def decimal_mark(self) -> str:
        """The mark to write a new number with."""
        return Numbers(self.delimiter, lambda: self._cells(*NUMBER_KINDS)).mark()

    def cuts(self, size: int) -> list[slice]:
        """Runs of whole rows, of about so many bytes; none if the file cannot be cut by its bytes.

        A cut is at a line end after an even number of quotes. A stray quote can mislead that, but then a part is left
        with an open quote, and is refused.
        """
        cuts: list[slice] = []
        if not self._body:
            return cuts
        start = end = self._body
        quotes = 0
        while True:
            search_from = end + (1 if quotes % 2 else size)
            line_end = self._data.find(b"\n", search_from)
            if line_end < 0:
                return [*cuts, slice(start, None)]
            quotes += self._data.count(b'"', end, line_end)
            end = line_end + 1
            if quotes % 2 == 0:
                cuts.append(slice(start, end))
                start = end

    def part(self, cut: slice) -> "Sheet":
        """The header with the rows of one cut. The whole file still settles what a number or a date means."""
        part = self.again()
        part._data = self._data[: self._body] + memoryview(self._data)[cut]
        return part

    def plain_rows(self) -> tuple[int, memoryview] | None:
        """The first row's number and the bytes from there on, if any parser of CSV finds the same cells in them."""
        is_plain = self._body and not self._is_workbook and not self._problems and len(self._data) < MAX_CELL_CHARACTERS
        quoted_whole = _QUOTED_WHOLE.replace(b",", re.escape(self.delimiter.encode()))
        if is_plain and re.compile(quoted_whole).fullmatch(self._data, self._body):
            return self.title_lines + 1 + self._first_line, memoryview(self._data)[self._body :]
        return None

    def again(self) -> "Sheet":
        """The sheet, to be read from its first row."""
        fresh = copy(self)
        fresh._whole = self._whole or self
        fresh._problems = list(self._problems)
        fresh.row_numbers = array("q")
        fresh.origin = Origin(self.name, "row", fresh.row_numbers)
        return fresh

    def close(self) -> None:
        """Free the file's bytes once its rows are read. Its readers refer to it, so it outlives its last use."""
        self._data = b""

    @cached_property
    def _body(self) -> int:
        """Where the rows start, if the file is UTF-8 and has a header of one line; else 0."""
        head = re.match(rb"(?:[^\r\n]*\r?\n){%d}" % (self.title_lines + 1), self._data)
        plain = self._encoding in (None, "utf-8-sig") and "\n" not in "".join(self.header)
        return head.end() if head and plain else 0

    @cached_property
    def _memos(self) -> dict[Kind, Memo]:
        if self._whole:
            return self._whole._memos
        numbers = Numbers(self.delimiter, lambda: self._cells(*NUMBER_KINDS))
        readers: dict[Kind, Callable[[str], Any]] = {
            "flag": read_flag,
            **numbers.readers(),
            "time": Times(lambda: self._cells("time")).read,
            "json": _read_json,
            "text": read_text,
        }
        return {kind: Memo(reader) for kind, reader in readers.items()}

    def _typed(self, field: str, cells: Sequence[str], start: int) -> Sequence[Any]:
        if not self._is_workbook or FAULTS.isdisjoint(cells):
            with suppress(CellError):
                return self.values(field, cells)
        return [self._cell(field, cell, start + index) for index, cell in enumerate(cells)]

    def _cell(self, field: str, cell: str, position: int) -> Any:
        try:
            if self._is_workbook and cell in FAULTS:
                raise fault_error(cell)
            return self._memos[self.layout.fields[field]][cell]
        except CellError as error:
            where = f"{self.origin.at(position)}, column {field}"
            self.refused_cells.append((position, field))
            self._problems.append(Problem(code="bad-value", where=where, problem=error.problem, fix=error.fix))
            return None

    def _columns_of(self, first: int, rows: list[Row]) -> list[tuple[str, ...]]:
        """The sound rows of a batch, transposed. Their numbers join `row_numbers`."""
        if set(map(len, rows)) == {self.width}:
            cells = list(zip(*rows, strict=True))
            if self.are_data(cells.__getitem__) and not self._may_sum_attempts(cells):
                self.row_numbers.extend(range(first, first + len(rows)))
                return cells
        kept = [(number, row) for number, row in enumerate(rows, first) if self._is_data(number, row)]
        self.row_numbers.extend(number for number, _ in kept)
        return list(zip(*(row[: self.width] for _, row in kept), strict=True))

    def _is_data(self, number: int, row: Row) -> bool:
        if not "".join(row).strip(" \t\u00a0\x1a") or (self.layout.has_totals and self._is_total(row)):
            return False
        if self.layout.holds_attempts and self._sums_attempts(number, row):
            return False
        if not self.width <= len(row) <= len(self.header) or "".join(row[self.width :]).strip():
            fix = f"Give each row one cell for each named column, and quote any cell that holds {self.delimiter!r}."
            self._refuse(number, f"has {counted(len(row), 'cell')}, and the header names {self.width}", fix)
        elif all(bare(row[index]) == bare(self.header[index]) for index in self.columns.values()):
            self._refuse(number, "repeats the header, as in files joined end to end", "Delete this row.")
        else:
            return True
        return False

    def _is_total(self, row: Row) -> bool:
        """The word Total and then figures, with nothing else in a required cell: it can be no event and no label."""
        label, *rest = [index for index, cell in enumerate(row) if cell.strip()] or [0]
        if not totals.is_label(row[label]) or any(self.columns[field] in rest for field in self.layout.required):
            return False
        return bool(rest) and not any(re.search(r"[^\W\d]|:", row[index]) for index in rest)

    def _may_sum_attempts(self, cells: Sequence[Sequence[str]]) -> bool:
        names = [self.columns[field] for field in ("task_id", "arm") if field in self.columns]
        return self.layout.holds_attempts and any(totals.has_label(cells[index]) for index in names)

    def _sums_attempts(self, number: int, row: Row) -> bool:
        line = self._line(number, row)
        if totals.cannot_be_attempt(line):
            return True
        is_labelled = totals.is_label(line.task) or totals.is_label(line.arm or "")
        if is_labelled and number in self._sums_of_others:
            self.warnings.append(f"{self.name}, row {number}: skipped, since it sums up the rows above it.")
            return True
        return False

    @cached_property
    def _sums_of_others(self) -> set[int]:
        batches = self._batches(BATCH_ROWS, self.title_lines + 1)
        lines = (self._line(number, row) for first, rows in batches for number, row in enumerate(rows, first))
        return {line.number for line in totals.sums_of_others(lines)}

    def _line(self, number: int, row: Row) -> totals.Line:
        cells = {field: row[index].strip() if index < len(row) else "" for field, index in self.columns.items()}
        cost_usd = None
        with suppress(CellError):  # the cell is refused where its row is read
            cost_usd = self._memos["amount"][cells["cost_usd"]]
        first_cell = next(filter(str.strip, row), "")
        return totals.Line(number, first_cell, cells.get("arm"), cells["task_id"], cells["acceptable"], cost_usd)

    def _refuse(self, row: int, problem: str, fix: str) -> None:
        self._problems.append(Problem(code="bad-row", where=f"{self.name}, row {row}", problem=problem, fix=fix))

    def _refuse_rows_above(self, titles: Sequence[str]) -> None:
        """A title is skipped, but a row of data above the header would be lost."""
        for number, line in enumerate(titles, 1):
            row = next(csv.reader([line], delimiter=self.delimiter), [])
            if len(row) == len(self.header) and sum(1 for cell in row if cell.strip()) >= max(3, len(row) // 3):
                fix = "Move the header above it or, if it is a title, delete it."
                self._refuse(number, "looks like data, but stands above the header", fix)

    def _cells(self, *kinds: Kind) -> Iterator[str]:
        return self.cells_at([index for field, index in self.columns.items() if self.layout.fields[field] in kinds])

    def _lines(self) -> Iterator[str]:
        csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_CHARACTERS))  # here, so that a worker sets it too
        return io.TextIOWrapper(io.BytesIO(self._data), encoding=self._encoding or "utf-8-sig", newline="")

    def _batches(self, size: int, skip: int) -> Iterator[tuple[int, list[Row]]]:
        """Batches of rows after the first `skip`, each with the number of its first row."""
        lines = islice(self._lines(), self.title_lines, None)
        reader = csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True, strict=True)
        number, rows = skip + self._first_line, list[Row]()
        with self._decoding():
            try:
                for _ in range(skip - self.title_lines):
                    next(reader)
                while True:
                    rows.extend(islice(reader, size))
                    if not rows:
                        return
                    yield number, rows
                    number, rows = number + len(rows), []
            except csv.Error as error:  # `rows` holds those read before it
                raise self._broken_row(number + len(rows), str(error)) from None

    def _broken_row(self, number: int, message: str) -> EvidenceError:
        if "field limit" in message:
            self._refuse(number, "a cell is over the limit of 16 MiB", "Close its quote, or shorten it.")
        else:
            fix = 'Close the quote at the end of the cell, and write a quote inside a cell twice ("").'
            self._refuse(number, "a quote is not closed where its cell ends", fix)
        return EvidenceError(self._problems)

    @contextmanager
    def _decoding(self) -> Iterator[None]:
        try:
            yield
        except UnicodeError:
            raise undecodable(self._data, self.name, self._encoding) from None

    def _header_in(self, lines: Sequence[str]) -> tuple[int, str]:
        """The header's index and delimiter, even if its names are not ours, so that a message can list them."""
        found = find_header(lines, self.layout, least_required=2) or likely_header(lines)
        found = found or find_header(lines, self.layout, least_required=1)
        if found:
            return found
        problem = "has no header row" if "".join(lines).strip() else "is empty"
        fix = f"Start it with a row that names the columns, among them {', '.join(self.layout.required)}."
        raise EvidenceError(code="missing-column", where=self.name, problem=problem, fix=fix)
