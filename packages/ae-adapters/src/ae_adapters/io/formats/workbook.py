"""The sheets of an `.xlsx` workbook as rows of text, so that they meet the same rules as a CSV file."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from ae_adapters.io.extras import require
from ae_adapters.io.files import is_workbook, read_bytes, zip_errors
from ae_adapters.io.formats import totals
from ae_adapters.io.formats.cells import FAULTS, UNCOMPUTED, number_text
from ae_adapters.io.formats.numbers import has_decimal_comma, unmistakable
from ae_kernel import EvidenceError
from ae_kernel.errors import Gather

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

Row = list[str]

TITLE_ROWS = 100
_GLANCE_LIMIT = 1 << 28
_MOST_CELLS = 50_000_000
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]{1,3})([0-9]{1,9})"[^>]*(?<!/)>')
_FORMULA_CELL = re.compile(
    rb"<(?P<ns>(?:\w+:)?)c\b(?P<attributes>[^>]*)>\s*<(?P=ns)f\b(?:[^>]*/>|[^>]*>[^<]*</(?P=ns)f>)\s*"
    rb"(?:<(?P=ns)v\s*/>|<(?P=ns)v>(?P<value>[^<]*)</(?P=ns)v>)?\s*</(?P=ns)c>"
)
_CELL_TYPE = re.compile(rb'\st="\w*"')
_TO_BE_COMPUTED = re.compile(rb'fullCalcOnLoad="(?:1|true)"')


class Worksheet(Struct, frozen=True, kw_only=True):
    """One sheet that holds anything. Row number N is at index N - 1."""

    title: str
    is_hidden: bool
    rows: list[Row]

    def first_lines(self) -> list[str]:
        """The rows among which the header is, each as one line of CSV."""
        return [_csv([_on_one_line(row)]) for row in self.rows[:TITLE_ROWS]]

    def head(self) -> bytes:
        """What to recognise its table by."""
        return "".join(self.first_lines()).encode()

    def as_csv(self, title_rows: int = 0) -> bytes:
        """As UTF-8. A title takes one line, since the readers of CSV count titles by lines."""
        return _csv([*map(_on_one_line, self.rows[:title_rows]), *self.rows[title_rows:]]).encode()


@lru_cache(maxsize=1)  # a file is recognised before it is read
def worksheets_of(data: bytes, name: str) -> Sequence[Worksheet]:
    """The sheets that hold anything, hidden ones too. Raises `EvidenceError`."""
    require("python-calamine", None, name)
    import python_calamine as calamine

    found = []
    with zip_errors(name, calamine.CalamineError):
        book = calamine.CalamineWorkbook.from_filelike(_prepared(data, name))
        for about in book.sheets_metadata:
            if about.typ == calamine.SheetTypeEnum.WorkSheet:
                rows = _rows(book.get_sheet_by_name(about.name, load_merged_cells=True))
                is_hidden = about.visible != calamine.SheetVisibleEnum.Visible
                found.append(Worksheet(title=about.name, is_hidden=is_hidden, rows=rows))
    return [sheet for sheet in found if any(map(any, sheet.rows))]


def table_heads(path: Path, head: bytes) -> list[bytes]:
    """What to recognise a file by: its `head`, or that of each sheet. Whoever reads a workbook reports any damage."""
    if not is_workbook(head):
        return [head]
    sheets = Gather()(lambda: worksheets_of(read_bytes(path, _GLANCE_LIMIT), path.name))
    return [sheet.head() for sheet in sheets or ()]


def _prepared(data: bytes, name: str) -> io.BytesIO:
    """The workbook with a mark in each formula that was never computed, which the library would give as a blank or 0."""
    from ae_adapters.io.zstandard import zipfile

    prepared = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as book, zipfile.ZipFile(prepared, "w") as copy:
        parts = {part: book.read(part) for part in book.namelist() if part.endswith((".xml", ".rels"))}
        has_placeholders = _TO_BE_COMPUTED.search(parts.get("xl/workbook.xml", b"")) is not None
        for part, content in parts.items():
            if "worksheets/" in part:
                _refuse_vast_sheet(content, name)
                content = _FORMULA_CELL.sub(lambda cell: _marked(cell, has_placeholders), content)
            copy.writestr(part, content)
    prepared.seek(0)
    return prepared


def _marked(cell: re.Match[bytes], has_placeholders: bool) -> bytes:
    """A program that computes nothing leaves a formula's value out, or writes 0 and asks for it to be computed."""
    is_missing = not cell["value"] and b't="str"' not in cell["attributes"]  # else the result is an empty text
    if not is_missing and not (has_placeholders and cell["value"] == b"0"):
        return cell[0]
    prefix, attributes = cell["ns"], _CELL_TYPE.sub(b"", cell["attributes"])
    return b'<%bc%b t="str"><%bv>%b</%bv></%bc>' % (prefix, attributes, prefix, UNCOMPUTED.encode(), prefix, prefix)


def _refuse_vast_sheet(content: bytes, name: str) -> None:
    """The library holds every cell up to the last filled one, and ends the process if memory runs out."""
    places = _FILLED_CELL.findall(content)
    column = max({letters for letters, _ in places}, key=lambda letters: (len(letters), letters), default=b"")
    height = max((int(number) for _, number in places), default=0)
    width = sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(column)))
    if width * height > _MOST_CELLS:
        problem = f"has a sheet that reaches to column {column.decode()} and row {height:,}"
        fix = "Delete the cells outside the table, or save the sheet as CSV UTF-8."
        raise EvidenceError(code="too-large", where=name, problem=problem, fix=fix)


def _rows(sheet: "CalamineSheet") -> list[Row]:
    values: list[list[object]] = list(map(list, sheet.to_python(skip_empty_area=False, preserve_errors=True)))
    _fill_merged_cells(values, sheet)
    # Typed numbers are written with a point, and must keep their value beside text such as 1.250,75.
    has_commas = any(isinstance(value, str) and has_decimal_comma(value) for row in values for value in row)
    return [_without_faulty_totals([_text(value, has_commas) for value in row]) for row in values]


def _fill_merged_cells(values: list[list[object]], sheet: "CalamineSheet") -> None:
    """A name that spans rows is that of each. An amount counts once, so a number is a name only in the first column."""
    _, first_column = sheet.start or (0, 0)
    for (top, column), (bottom, last_column) in sheet.merged_cell_ranges:
        if column == last_column and top < len(values) and column < len(values[top]):
            value = values[top][column]
            if isinstance(value, str | bool) or column == first_column:
                for row in values[top : bottom + 1]:
                    row[column] = value


def _text(value: object, has_commas: bool) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        return unmistakable(number_text(value)) if has_commas else number_text(value)
    return str(getattr(value, "value", value))  # an error has its text as `value`


def _without_faulty_totals(row: Row) -> Row:
    """The word Total beside nothing but formulas without values is no data, and nobody needs them computed."""
    if FAULTS.isdisjoint(row):
        return row
    label, *rest = filter(None, row)
    return [""] * len(row) if totals.is_label(label) and FAULTS.issuperset(rest) else row


def _on_one_line(row: Row) -> Row:
    return [" ".join(cell.splitlines()) for cell in row]


def _csv(rows: Iterable[Row]) -> str:
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows(rows)  # so that a cell keeps its leading spaces
    return text.getvalue()
