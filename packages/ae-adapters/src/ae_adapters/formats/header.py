"""Find a CSV file's header, and match its columns to the fields of a format."""

import csv
import re
from collections.abc import Mapping, Sequence
from typing import Literal

from msgspec import Struct

from ae_kernel import EvidenceError, Problem
from ae_kernel.phrases import listed, nearest, quoted

Kind = Literal["text", "json", "time", "flag", "count", "amount"]

DELIMITERS = ",;\t|"
_SPEND = re.compile("token|cost|usd|price|spend")


class Layout(Struct, frozen=True, kw_only=True):
    """The columns of one CSV format."""

    fields: Mapping[str, Kind]
    required: tuple[str, ...]
    aliases: Mapping[str, str] = {}
    """Other names of a field. They count only when its own name is absent."""
    lookalikes: Mapping[str, str] = {}
    """Other tools' names for a field. They may count differently, so they are suggested and never read."""
    helpers: tuple[str, ...] = ()
    """Columns that are there for people, and draw no warning."""
    notes: Mapping[str, str] = {}
    """What to heed when a column is renamed to a field."""
    has_totals: bool = False
    """Whether a spreadsheet's Total row is passed over. Only where a lost row could not go unnoticed."""

    def spellings(self) -> dict[str, str]:
        """Each accepted header, in its bare form, to its field."""
        return {bare(name): field for name, field in {**self.aliases, **{f: f for f in self.fields}}.items()}


class _Suspect(Struct, frozen=True):
    """An extra column that is refused."""

    problem: Problem
    meant: str | None
    """The absent field that the problem tells the user to rename it to."""


def bare(header: str) -> str:
    """A header without case, spaces or punctuation: `Task ID`, `taskId` and `task_id` are one."""
    return re.sub(r"[\W_]+", "", header.lower())


def find_header(lines: Sequence[str], layout: Layout) -> tuple[int, str] | None:
    """The index and delimiter of the line that names the most required fields, if any line names a field."""
    spellings = layout.spellings()
    best = (0, 0)
    found = None
    starts = [line[:100_000] for line in lines]
    for index in range(len(starts)):
        for delimiter in DELIMITERS:  # a header cell with a line break in it runs on into the next line
            cells = next(csv.reader(starts[index:], delimiter=delimiter, skipinitialspace=True))
            fields = {spellings[name] for name in map(bare, cells) if name in spellings}
            score = (len(fields.intersection(layout.required)), len(fields))
            if score > best:
                best, found = score, (index, delimiter)
        if best[0] == len(layout.required):
            break
    return found


def match_columns(
    header: Sequence[str], layout: Layout, ignored: Sequence[str], where: str
) -> tuple[dict[str, int], list[str]]:
    """Each field's column, and the headers that are passed over with a warning. Raises `EvidenceError`."""
    spellings = layout.spellings()
    names = [bare(cell) for cell in header]
    skipped = {"", *map(bare, (*ignored, *layout.helpers))}
    columns: dict[str, int] = {}
    extra, problems = [], []
    for index, (cell, name) in enumerate(zip(header, names, strict=True)):
        field = spellings.get(name)
        shadowed = field is not None and name != bare(field) and bare(field) in names
        if name in skipped and (field is None or shadowed or name != bare(field)):
            continue
        if field in columns and not shadowed:
            problem = f"the columns {quoted(header[columns[field]])} and {quoted(cell)} both hold {field}"
            problems.append(
                Problem(code="repeated-column", where=where, problem=problem, fix="Delete or rename one of them.")
            )
        elif field is not None and not shadowed:
            columns[field] = index
        else:
            extra.append(cell.strip())
    suspects = [found for cell in extra if (found := _suspect(cell, layout, columns, where))]
    suggested = {suspect.meant for suspect in suspects}
    for field in layout.required:
        if field not in columns and field not in suggested:
            problem = f"there is no {field} column among {listed([cell for cell in header if cell], 20)}"
            problems.append(
                Problem(code="missing-column", where=where, problem=problem, fix=f"Add or rename a column to {field}.")
            )
    problems += [suspect.problem for suspect in suspects]
    if problems:
        raise EvidenceError(problems)
    return columns, extra


def _suspect(cell: str, layout: Layout, present: Mapping[str, int], where: str) -> _Suspect | None:
    """An extra column that may hold spend or be a misspelt field must not be ignored in silence."""
    fields = {bare(field): field for field in layout.fields}
    absent = {name: field for name, field in fields.items() if field not in present}
    name = bare(cell)
    shortened = next(
        (full for full in absent if len(name) > 4 and (full.startswith(name) or full.endswith(name))), None
    )
    known = {bare(other): bare(field) for other, field in layout.lookalikes.items()}.get(name)
    near = known or nearest(name, fields, cutoff=0.8) or shortened
    if near is None and not _SPEND.search(name):
        return None
    meant = absent.get(known or shortened or near or "")
    spend = [field for field in absent.values() if _SPEND.search(field) and ("token" in field) == ("token" in name)]
    if meant:
        rename = f"Rename it to {meant}{layout.notes.get(meant, '')}, or"
    elif spend and not near:
        rename = f"Rename it if it is {' or '.join(spend)}. If other columns already count it,"
    else:
        rename = "If other columns already count it,"
    reason = f"looks like {fields[near]}" if near else "may hold spend"
    problem = f"the column {quoted(cell)} is not read, but {reason}"
    fix = f"{rename} pass --ignore-column {quoted(cell)}."
    return _Suspect(Problem(code="unread-column", where=where, problem=problem, fix=fix), meant)
