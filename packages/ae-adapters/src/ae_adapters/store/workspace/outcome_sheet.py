"""Edit an `outcomes.csv` in place. Cells that are not set, other columns and the file's form stay as they are."""

import codecs
import csv
import io
import re
from collections.abc import Container, Mapping, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from msgspec.structs import asdict

from ae_adapters.io.files import read_bytes
from ae_adapters.io.folders import exists
from ae_adapters.io.formats.cells import bare, cell_text, read_flag, read_text
from ae_adapters.io.options import ReadOptions
from ae_adapters.io.writing import write_atomic
from ae_adapters.reading.attribute_names import ANY_KEY, spelt_as
from ae_adapters.store.bundles.csv_source import (
    DISPOSITION,
    GUESSED_MINUTES,
    OUTCOMES,
    STALE_LABEL,
    guessed_minutes,
    read_outcomes,
    stale_labels,
)
from ae_adapters.store.bundles.outcomes_file import outcomes_sheet, own_columns
from ae_kernel import EvidenceError
from ae_kernel.evidence.join import repeats
from ae_kernel.evidence.records import OUTCOME_NUMBERS
from ae_kernel.evidence.validation import normal_id

Value = str | bool | float | None

_NEW = ",".join((*OUTCOMES.required, *OUTCOME_NUMBERS, *OUTCOMES.helpers)) + "\r\n"
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_REWRITTEN = re.compile(
    r"(?i)0\d+|\d{12,}|\d*\.\d*0|[\d.]+e[+-]?\d+|true|false|"
    rf"\d{{1,4}}(?:[-/:]\d{{1,4}}){{1,2}}|\d{{4}}-\d\d-\d\d \d[\d:]+|{_MONTH}[- ]\d{{1,4}}|\d{{1,2}}[- ]{_MONTH}"
)


def rewritten_by_spreadsheets(text: str) -> bool:
    """Whether a spreadsheet would take this for a number or a date, and save it in another form."""
    return bool(_REWRITTEN.fullmatch(text))


class OutcomeSheet:
    """The file at `path`, or a new one. Raises `EvidenceError` if it cannot be read whole."""

    def __init__(self, path: Path, options: ReadOptions) -> None:
        self.path, self._limit = path, options.max_input_bytes
        self._saved = self._on_disk()
        encoding = options.encoding_of(path, True)
        data = self._saved or _NEW.encode(encoding or "utf-8-sig")  # Excel needs the byte-order mark
        sheet = outcomes_sheet(data, path, options)
        table = read_outcomes(sheet)
        if problems := table.problems + repeats([row.task_id for row in table.rows], sheet.origin, "task"):
            raise EvidenceError(problems)
        self.values: dict[str, dict[str, Any]] = {row.task_id: asdict(row) for row in table.rows}
        """Each task's label and numbers, in the order of the file."""
        for task_id, minutes in guessed_minutes(sheet).items():
            self.values[task_id][GUESSED_MINUTES] = minutes
        self.stale = stale_labels(sheet)
        """The tasks whose label was stale when the file was read."""
        self._rows = sheet.all_rows()
        self._lines: dict[int, str] = {}
        """Each row as text by its `id`, so that a save need not write out every row again. It is empty, or whole."""
        self._row_of = {task: self._rows[n - 1] for task, n in zip(self.values, sheet.row_numbers, strict=True)}
        self._header = self._rows[sheet.title_lines]
        names = [bare(cell) for cell in sheet.header]
        self._columns = {
            name: names.index(bare(name)) for name in OUTCOMES.helpers if bare(name) in names
        } | sheet.columns
        self._own_columns = own_columns(sheet)
        self._delimiter, self._mark = sheet.delimiter, sheet.decimal_mark()
        self._line_end = "\r\n" if b"\r" in data else "\n"
        plain = encoding is None or encoding == "utf-8-sig"
        self._encoding = ("utf-8-sig" if data.startswith(codecs.BOM_UTF8) else "utf-8") if plain else str(encoding)

    def set(self, task_id: str, values: Mapping[str, Value]) -> None:
        """Change these cells of a task's row, adding the row if it is new. A helper column that was deleted stays so.

        A label that is set is no longer stale, and replaces a disposition that would overrule it. A value
        replaces the guess that the earlier one came from.
        """
        held = self.values.get(task_id, {})
        if held.get(DISPOSITION) and values.get("acceptable", held.get("acceptable")) is not held.get("acceptable"):
            values = {DISPOSITION: None, **values}
        if "acceptable" in values and STALE_LABEL in self._columns:
            values = {STALE_LABEL: None, **values}
        if "business_value_usd" in values and GUESSED_MINUTES in self._columns:
            values = {GUESSED_MINUTES: None, **values}
        if task_id not in self._row_of:
            self._row_of[task_id], self.values[task_id] = [""] * len(self._header), {}
            self._rows.append(self._row_of[task_id])
            values = {"task_id": task_id, **values}
        for field, value in values.items():
            if field in OUTCOMES.fields and field not in self._columns and value is not None:
                self._make_way_for(field)
                self._columns[field] = self._add_column(field)
            if field in self._columns:
                self._row_of[task_id][self._columns[field]] = self._cell(value)
            if field in OUTCOMES.fields:
                self.values[task_id][field] = value
        if self._lines:
            self._lines |= self._as_lines([self._row_of[task_id]])

    def cell(self, task_id: str, column: str) -> str:
        """The text in a task's row, or none if the file lacks the row or the column."""
        row = self._row_of.get(task_id)
        return row[self._columns[column]] if row and column in self._columns else ""

    def lacks_label(self, task_id: str) -> bool:
        """Whether nothing says how the task ended. One that is pending or handed over needs no label."""
        row = self.values.get(task_id, {})
        return row.get("acceptable") is None and row.get(DISPOSITION) is None

    def is_stale(self, task_id: str) -> bool:
        """Whether the task's label is still the one that it had when its calls changed."""
        mark = read_flag(self.cell(task_id, STALE_LABEL))
        return mark is not None and mark is self.values[task_id].get("acceptable")

    def fill_attribute(self, name: str, values: Mapping[str, str], replacing: Container[str] = ()) -> dict[str, str]:
        """Fill the blanks of the attribute's column, adding it if need be. Returns the values that differed, by task.

        Those stay, except in the tasks of `replacing`.
        """
        header = spelt_as(name, self._own_columns)
        if header is None:
            header = ANY_KEY + name if bare(name) in map(bare, (*OUTCOMES.fields, *OUTCOMES.helpers)) else name
            self._own_columns[header] = self._add_column(header)
        self._lines = {}
        column, differing = self._own_columns[header], {}
        for task_id, value in values.items():
            row = self._row_of[task_id]
            row += [""] * (column + 1 - len(row))
            held = normal_id(read_text(row[column]))
            if held and held != value:
                differing[task_id] = held
            if not held or (held != value and task_id in replacing):
                row[column] = self._cell(value)
        return differing

    @property
    def own_headers(self) -> list[str]:
        """The columns that are no field and no helper."""
        return list(self._own_columns)

    def remove(self, task_ids: frozenset[str]) -> None:
        """Delete the rows of these tasks."""
        gone = {id(self._row_of.pop(task)) for task in task_ids}
        self._rows = [row for row in self._rows if id(row) not in gone]
        self._lines = {}
        self.values = {task: row for task, row in self.values.items() if task not in task_ids}

    def rename(self, meant: Mapping[str, str]) -> None:
        """Give rows these task IDs. A row keeps its own if another row has the new one."""
        renamed = {}
        for old, new in meant.items():
            if new not in self._row_of:
                self._row_of[new], renamed[old] = self._row_of.pop(old), new
                self._row_of[new][self._columns["task_id"]] = self._cell(new)
        self._lines = {}
        self.values = {renamed.get(task, task): row for task, row in self.values.items()}

    def reorder(self, task_ids: Sequence[str]) -> None:
        """Put the rows of all tasks in this order. Titles, blank rows and totals keep their places."""
        moving = {id(row) for row in self._row_of.values()}
        ordered = (self._row_of[task] for task in task_ids)
        self._rows = [next(ordered) if id(row) in moving else row for row in self._rows]
        self._lines = {}
        self.values = {task: self.values[task] for task in task_ids}

    def is_typed_in(self, task_id: str) -> bool:
        """Whether the row holds anything but what `init` puts there."""
        own = {self._columns.get(name) for name in ("task_id", *OUTCOMES.helpers)}
        return any(cell.strip() for index, cell in enumerate(self._row_of[task_id]) if index not in own)

    def content(self) -> bytes:
        """The file as `save` would write it. Raises `EvidenceError` if its encoding cannot hold a new cell."""
        self._lines = self._lines or self._as_lines(self._rows)
        return self._encoded("".join(self._lines.values()))

    def changes(self) -> dict[Path, bytes]:
        """The file to write, if it has changed. Raises `EvidenceError` if someone else changed it meanwhile."""
        text = io.StringIO()  # it is written once, and a line kept for each row would take several times the room
        csv.writer(text, delimiter=self._delimiter, lineterminator=self._line_end).writerows(self._rows)
        data = self._encoded(text.getvalue())
        self._refuse_if_changed()
        return {self.path: data} if data != self._saved else {}

    def save(self) -> None:
        """Write the changes whole. Raises `EvidenceError`, and then writes nothing."""
        data = self.content()
        if data == self._saved:
            self._refuse_if_changed()
            return
        write_atomic(self.path, data, last_check=self._refuse_if_changed)
        self._saved = data

    def is_current(self) -> bool:
        """Whether the file is as it was last read or saved here. Raises `EvidenceError` if it cannot be read."""
        return self._on_disk() == self._saved

    def _encoded(self, text: str) -> bytes:
        try:
            return text.encode(self._encoding)
        except UnicodeError:
            problem = f"its encoding, {self._encoding}, cannot hold the new rows"
            raise EvidenceError(
                code="wrong-encoding", where=self.path.name, problem=problem, fix="Save it as CSV UTF-8."
            ) from None

    def _refuse_if_changed(self) -> None:
        if not self.is_current():
            problem = "was changed by someone else meanwhile, and is not overwritten"
            raise EvidenceError(
                code="not-overwritten", where=self.path.name, problem=problem, fix="Reload it, and repeat the change."
            )

    def _on_disk(self) -> bytes | None:
        return read_bytes(self.path, self._limit) if exists(self.path) else None

    def _as_lines(self, rows: list[list[str]]) -> dict[int, str]:
        lines: list[str] = []
        sink = SimpleNamespace(write=lines.append)
        csv.writer(sink, delimiter=self._delimiter, lineterminator=self._line_end).writerows(rows)
        return dict(zip(map(id, rows), lines, strict=True))

    def _make_way_for(self, field: str) -> None:
        """A column of the user's own that has this field's name goes on as an attribute."""
        for header in [header for header in self._own_columns if bare(header) == bare(field)]:
            column = self._own_columns[ANY_KEY + header] = self._own_columns.pop(header)
            self._header[column] = ANY_KEY + header

    def _add_column(self, field: str) -> int:
        self._lines = {}
        width = max(index for index, cell in enumerate(self._header) if cell.strip()) + 1
        for row in (self._header, *self._row_of.values()):
            row.insert(width, cell_text(field) if row is self._header else "")
        return width

    def _cell(self, value: Value) -> str:
        if value is None or isinstance(value, bool):
            return {None: "", True: "yes", False: "no"}[value]
        if isinstance(value, str):
            return cell_text(value)
        text = f"{value:.12f}".rstrip("0").rstrip(".") if value < 1 else f"{value:.15g}"
        # Three decimals could be taken for thousands.
        return (f"{text}0" if re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", text) else text).replace(".", self._mark)
