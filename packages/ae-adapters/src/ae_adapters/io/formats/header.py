"""Find a CSV file's header, and match its columns to the fields of a format."""

import csv
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Literal

from msgspec import Struct

from ae_adapters.io.formats.cells import bare
from ae_kernel import EvidenceError, Problem
from ae_kernel.phrases import listed, nearest, quoted
from ae_kernel.renaming import is_other_figure, meaning_of, renaming

Kind = Literal["text", "json", "time", "flag", "count", "amount", "minutes"]

DELIMITERS = ",;\t|"
_NAME = re.compile(r"#|(?:[^\W\d]|_).{0,79}")
_ONE_COLUMN = "Keep one column. If each holds a part of the figure, add them up in it."
_HUMAN_TIME = re.compile("human(?:time)?(?:s|secs?|seconds|ms|h|hrs?|hours)")
_SPEND = re.compile("token|cost|usd|price|spend")


class Layout(Struct, frozen=True, kw_only=True):
    """The columns of one CSV format."""

    fields: Mapping[str, Kind]
    required: tuple[str, ...]
    aliases: Mapping[str, str] = {}
    """Other names of a field. They count only when its own name is absent."""
    lookalikes: Mapping[str, str] = {}
    """Other tools' names for a field. They may count differently, so they are suggested and never read."""
    extras: tuple[str, ...] = ()
    """Fields that count only under their own name. A similar column is the user's own, and these may be ignored."""
    helpers: tuple[str, ...] = ()
    """Columns that are there for people, and draw no warning."""
    has_totals: bool = False
    """Whether a spreadsheet's Total row is skipped. Only where a lost row could not go unnoticed."""
    holds_attempts: bool = False
    """Whether this is a results table, whose rows of sums and averages `totals` recognises."""
    is_foreign: bool = False
    """Whether this is another tool's table, of which the user names the columns to read. The others are no concern."""

    def spellings(self) -> dict[str, str]:
        """Each accepted header, in its bare form, to its field."""
        return {bare(name): field for name, field in {**self.aliases, **{f: f for f in self.fields}}.items()}


class _Suspect(Struct, frozen=True):
    """An extra column that is refused."""

    problem: Problem
    meant: str | None
    """The absent field that the problem tells the user how to supply."""


def find_header(lines: Sequence[str], layout: Layout, least_required: int = 0) -> tuple[int, str] | None:
    """The index and delimiter of the line that names the most required fields, if it names at least so many."""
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
    return found if best[0] >= least_required else None


def likely_header(lines: Sequence[str]) -> tuple[int, str] | None:
    """The index and delimiter of the first line with the most cells, if they all look like names of columns."""
    widest: list[str] = []
    found = None
    for index, line in enumerate(lines):
        for delimiter in DELIMITERS:
            cells = [cell.strip() for cell in next(csv.reader([line[:100_000]], delimiter=delimiter), [])]
            if len(cells) > max(len(widest), 1):
                widest, found = cells, (index, delimiter)
    names = list(filter(None, widest))
    return found if len(names) > 1 and all(map(_is_name, names)) else None


def _is_name(cell: str) -> bool:
    return _NAME.fullmatch(cell) is not None and cell.lower() not in ("true", "false", "yes", "no")


def match_columns(
    header: Sequence[str],
    layout: Layout,
    ignored: Sequence[str],
    where: str,
    is_attribute: Callable[[str], bool] = lambda header: False,
) -> tuple[dict[str, int], list[str]]:
    """Each field's column, and the headers that are skipped with a warning. Raises `EvidenceError`."""
    spellings = layout.spellings()
    names = [bare(cell) for cell in header]
    skipped = {"", *map(bare, (*ignored, *layout.helpers))}
    columns: dict[str, int] = {}
    extra, problems = [], []
    for index, (cell, name) in enumerate(zip(header, names, strict=True)):
        field = spellings.get(name)
        shadowed = field is not None and name != bare(field) and bare(field) in names
        if name in skipped and (field is None or shadowed or name != bare(field) or field in layout.extras):
            continue
        if field in columns and not shadowed:
            problem = f"the columns {quoted(header[columns[field]])} and {quoted(cell)} both hold {field}"
            problems.append(Problem(code="repeated-column", where=where, problem=problem, fix=_ONE_COLUMN))
        elif field is not None and not shadowed:
            columns[field] = index
        else:
            extra.append(cell.strip())
    unexpected = [] if layout.is_foreign else [cell for cell in extra if not is_attribute(cell)]
    suspects = [found for cell in unexpected if (found := _suspect(cell, layout, columns, where))]
    suggested = {suspect.meant for suspect in suspects}
    missing = [field for field in layout.required if field not in columns and field not in suggested]
    if missing:
        problems.append(_missing(missing, header, layout, where))
    problems += [suspect.problem for suspect in suspects]
    if problems:
        raise EvidenceError(problems)
    return columns, extra


def missing_foreign_columns(names: Sequence[str], header: Sequence[str], where: str) -> Problem:
    """The refusal of columns that `label` should read, and that its file lacks."""
    titles = [cell.strip() for cell in header if cell.strip()]
    problem = f"there is no column {' or '.join(map(quoted, names))} among {listed(titles, 60)}"
    fixes = dict.fromkeys(_foreign_fix(name, titles) for name in names)
    return Problem(code="missing-column", where=where, problem=problem, fix=" ".join(fixes))


def _foreign_fix(name: str, titles: Sequence[str]) -> str:
    if name == "task_id":
        return "Name the column of task IDs with --id COLUMN."
    if name == "acceptable" and "judgeacceptable" in map(bare, titles):
        return "For a model's verdicts, pass --as-judge."
    if name in ("acceptable", "judge_acceptable"):
        return "Say which rows are acceptable with --acceptable-if COLUMN=A,B."
    meant = nearest(name, titles)
    return f"Did you mean {quoted(meant)}?" if meant else "Use one of those names."


def _missing(fields: Sequence[str], header: Sequence[str], layout: Layout, where: str) -> Problem:
    if layout.is_foreign:
        return missing_foreign_columns(fields, header, where)
    found = listed([cell for cell in header if cell], 20)
    problem = f"there is no {' or '.join(fields)} column among {found}"
    wanted = "; ".join(f"{field} for {meaning_of(field)}" for field in fields)
    fix = f"The columns {', '.join(layout.required)} are needed. Use the name {wanted}."
    return Problem(code="missing-column", where=where, problem=problem, fix=fix)


def _suspect(cell: str, layout: Layout, present: Mapping[str, int], where: str) -> _Suspect | None:
    """An extra column that may hold spend or be a misspelt field must not be ignored in silence."""
    fields = {bare(field): field for field in layout.fields if field not in layout.extras}
    absent = {name: field for name, field in fields.items() if field not in present}
    name = bare(cell)
    shortened = next(
        (full for full in absent if len(name) > 4 and (full.startswith(name) or full.endswith(name))), None
    )
    stems = {full.removesuffix("usd"): full for full in absent}
    lengthened = next((full for stem, full in stems.items() if len(stem) > 5 and stem in name), None)
    known = {bare(other): bare(field) for other, field in layout.lookalikes.items()}.get(name)
    in_other_unit = "humanminutes" if "humanminutes" in absent and _HUMAN_TIME.fullmatch(name) else None
    known = known or in_other_unit
    near = known or nearest(name, fields, cutoff=0.8) or shortened
    if near is None and not _SPEND.search(name):
        return None
    meant = absent.get(known or shortened or near or lengthened or "")
    spend = [field for field in absent.values() if _SPEND.search(field) and ("token" in field) == ("token" in name)]
    reason = f"looks like {fields[near]}" if near else "may hold spend"
    problem = f"the column {quoted(cell)} is not read, but {reason}"
    ignore = f"pass --ignore-column {quoted(cell)}."
    if meant is None and not near:
        meant = next((field for field in spend if field in layout.required), None)
    if meant and is_other_figure(cell, meant):
        fix = f"{renaming(cell, meant)} Then {ignore}"
    elif meant:
        fix = f"{renaming(cell, meant)} If not, give {meant} a column of its own, and {ignore}"
    else:
        fitting = [] if near else [field for field in spend if not is_other_figure(cell, field)]
        choices = "; ".join(f"{field} for {meaning_of(field)}" for field in fitting)
        rename = f"If it holds just one of these, use that name: {choices}. " if fitting else ""
        fix = f"{rename}Make sure that the columns which are read count all of it, and then {ignore}"
    return _Suspect(Problem(code="unread-column", where=where, problem=problem, fix=fix), meant)
