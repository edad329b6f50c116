"""Which sheet of a workbook holds the table that is wanted. No other part of that table may be left behind."""

import re
from collections.abc import Callable, Sequence

from msgspec import Struct

from ae_adapters.io.formats.cells import bare
from ae_adapters.io.formats.header import Layout, find_header
from ae_adapters.io.formats.ignored_losses import speaks_of_losses
from ae_adapters.io.formats.workbook import TITLE_ROWS, Row, Worksheet, worksheets_of
from ae_kernel import EvidenceError
from ae_kernel.phrases import listed, quoted

_VARYING = re.compile(r"(?i)[0-9a-f]{4,}|[0-9]+")


class ChosenSheet(Struct, frozen=True):
    """A sheet as a CSV file."""

    data: bytes
    name: str
    """As messages call it, such as `desk.xlsx, sheet 'Tickets'`."""
    warnings: list[str]


class _Table:
    """A sheet, with the row that is most like the layout's header."""

    def __init__(self, sheet: Worksheet, layout: Layout) -> None:
        self.sheet = sheet
        found = find_header(sheet.first_lines(), layout)
        self.title_rows = found[0] if found else 0
        self.header = sheet.rows[self.title_rows] if found else []
        self.names = set(map(bare, self.header)) - {""}
        spellings = layout.spellings()
        columns = {spellings.get(bare(cell)): index for index, cell in enumerate(self.header)}
        self.lacking = sum(field not in columns for field in layout.required)
        self.key_column = columns.get(layout.required[0])
        self.rows = [row for row in sheet.rows[self.title_rows + bool(found) :] if any(row)]


def sheet_for(data: bytes, name: str, layout: Layout) -> ChosenSheet:
    """The sheet with the layout's columns, or else the likeliest, whose reader says what it lacks.

    Raises `EvidenceError` if the workbook cannot be read, or if another sheet may hold more of the table.
    """
    tables = [_Table(sheet, layout) for sheet in worksheets_of(data, name)]
    if not tables:
        return ChosenSheet(b"", name, [])
    chosen = min(tables, key=lambda table: (table.lacking, -len(table.rows)))
    others = [table for table in tables if table is not chosen]
    rivals = [table.sheet for table in others if not chosen.lacking and _adds_to(table, chosen, layout)]
    if rivals:
        raise _ambiguous([chosen.sheet, *rivals], name)
    content = chosen.sheet.as_csv(chosen.title_rows)
    if not others:
        return ChosenSheet(content, name, [])
    title, skipped = quoted(chosen.sheet.title), listed([table.sheet.title for table in others], 20)
    return ChosenSheet(content, f"{name}, sheet {title}", [f"{name}: read the sheet {title}, and not {skipped}."])


def recognised_sheet(data: bytes, name: str, recognises: Callable[[bytes], bool]) -> bytes:
    """As CSV, the one sheet that a source knows by its head. Raises `EvidenceError` if there are several."""
    sheets = worksheets_of(data, name)
    known = [sheet for sheet in sheets if recognises(sheet.head())] or sheets
    if len(known) > 1:
        raise _ambiguous(known, name)
    return known[0].as_csv() if known else b""


def _adds_to(other: _Table, chosen: _Table, layout: Layout) -> bool:
    """Whether a sheet has the same columns, most of them, losses of the same tasks, or further rows without a header."""
    if not other.rows:
        return False
    if other.key_column is None:
        return _continues(other.rows[0], chosen)
    if not other.lacking or 2 * len(other.names & chosen.names) > max(len(other.names), len(chosen.names)):
        return True
    holds_outcomes = layout.is_foreign or "acceptable" in layout.required
    return holds_outcomes and any(map(speaks_of_losses, other.header))


def _continues(row: Row, table: _Table) -> bool:
    """Whether the row is about as wide as the table, and has an ID of the same form in the same place."""
    key = table.key_column
    if key is None or key >= len(row) or not table.header:
        return False
    forms = {_VARYING.sub("0", own[key]) for own in table.rows[-TITLE_ROWS:] if _VARYING.search(own[key])}
    return _VARYING.sub("0", row[key]) in forms and len(table.header) < 2 * len(row) <= 2 * len(table.header)


def _ambiguous(sheets: Sequence[Worksheet], name: str) -> EvidenceError:
    titles = " and ".join(quoted(sheet.title) + " (hidden)" * sheet.is_hidden for sheet in sheets[:5])
    return EvidenceError(
        code="ambiguous-input",
        where=name,
        problem=f"the sheets {titles} each seem to hold a part or a copy of the table",
        fix="Bring all that counts onto one sheet, and save that sheet as a file of its own.",
    )
