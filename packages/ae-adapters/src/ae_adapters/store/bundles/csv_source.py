"""`source.csv@1`: events and outcomes as CSV files."""

from array import array
from collections.abc import Iterable, Sequence
from functools import partial

from msgspec.structs import replace

from ae_adapters.io.files import read_bytes
from ae_adapters.io.formats.cells import BLANKS, bare
from ae_adapters.io.formats.header import Layout
from ae_adapters.io.formats.numbers import OUTCOME_KINDS
from ae_adapters.io.formats.sheet import Sheet
from ae_adapters.io.memory import MemoryFile, Readable
from ae_adapters.io.options import ReadOptions
from ae_adapters.io.workers import can_share
from ae_adapters.store.bundles import parallel_read
from ae_adapters.store.bundles.parts import Parts
from ae_kernel import EvidenceError, Problem
from ae_kernel.evidence.join import about_tasks
from ae_kernel.evidence.records import TOKEN_FIELDS, Provenance
from ae_kernel.evidence.tables import EventTable, OutcomeTable
from ae_kernel.evidence.validation import normal_id
from ae_kernel.phrases import nearest

DISPOSITION = "disposition"
STALE_LABEL = "stale_label"
"""The column in which `init` repeats a label that was given before its task's calls changed."""
GUESSED_MINUTES = "guessed_minutes"
"""The column in which the Label screen keeps the time by hand from which it set a task's value."""

TRACES = Layout(
    fields={
        **dict.fromkeys(("task_id", "event_id", "event_type", "name", "model", "status", "other_units"), "text"),
        **dict.fromkeys((*TOKEN_FIELDS, "calls"), "count"),
        "timestamp": "time",
        "direct_cost_usd": "amount",
        "stated_cost_usd": "amount",
        "arguments": "json",
        "partial_usage": "flag",
        "unknown_calls": "flag",
        "stated_as_billed": "flag",
    },
    required=("task_id", "event_id", "event_type"),
    lookalikes={
        "prompt_tokens": "input_tokens",
        "completion_tokens": "output_tokens",
        **dict.fromkeys(("cached_tokens", "cached_input_tokens", "cache_read_input_tokens"), "cache_read_tokens"),
        **dict.fromkeys(("cache_creation_tokens", "cache_creation_input_tokens"), "cache_write_tokens"),
    },
    has_totals=True,
)
OUTCOMES = Layout(
    fields={
        **dict.fromkeys(("task_id", DISPOSITION), "text"),
        **dict.fromkeys(("acceptable", "judge_acceptable", STALE_LABEL), "flag"),
        **OUTCOME_KINDS,
        GUESSED_MINUTES: OUTCOME_KINDS["human_minutes"],
    },
    required=("task_id", "acceptable"),
    extras=("judge_acceptable", DISPOSITION, STALE_LABEL, GUESSED_MINUTES),
    helpers=("started_utc", "calls", "known_cost_usd", "begins_at"),
    has_totals=True,
)


def outcomes_layout(dispositions: Iterable[object], layout: Layout = OUTCOMES) -> Layout:
    """The layout of a table whose column `disposition` has these cells.

    Helpdesks have a column of that name too. If it holds other words and names no handover, it is the user's own.
    """
    words = {bare(str(cell)) for cell in set(dispositions) if str(cell).strip().lower() not in BLANKS}
    if words <= {"pending", ""} or nearest("handedover", words, cutoff=0.8):
        return layout
    return replace(layout, fields={field: kind for field, kind in layout.fields.items() if field != DISPOSITION})


def open_sheet(path: Readable, layout: Layout, options: ReadOptions, data: bytes | None = None) -> Sheet:
    """The CSV file, with its header read."""
    data = read_bytes(path, options.max_input_bytes) if data is None else data
    encoding = options.encoding_of(path, True)
    return Sheet(data, path.name, layout, encoding, options.ignore_columns, in_memory=isinstance(path, MemoryFile))


def read_events(sheet: Sheet, retain_arguments: bool, processes: int = 1) -> Parts:
    """The events of a sheet with the `TRACES` layout. The table holds any problems, and the sheet is closed."""
    table = EventTable(sheet.origin, retain_arguments)
    if not can_share(processes) or not _filled_in_pieces(table, sheet, processes):
        _fill(table, sheet)
    provenance = sheet_provenance(sheet, retain_arguments, is_sound=not table.problems)
    sheet.close()
    return Parts(events=table, provenance=provenance)


def sheet_provenance(sheet: Sheet, retain_arguments: bool, is_sound: bool = True) -> Provenance:
    """That of a sheet of events. Doubts are looked for only if its rows are sound."""
    doubts = tuple(sheet.doubts()) if is_sound else ()
    return Provenance(
        source_id="source.csv", warnings=tuple(sheet.warnings), doubts=doubts, arguments_retained=retain_arguments
    )


def read_outcomes(sheet: Sheet) -> OutcomeTable:
    """The outcomes of a sheet with the `OUTCOMES` layout. The table holds any problems."""
    table = OutcomeTable(sheet.origin)
    _fill(table, sheet)
    return table


def outcome_doubts(sheet: Sheet) -> list[Problem]:
    """Those of a sheet whose outcomes were read without a problem."""
    return [*sheet.doubts(), *stale_label_doubts(stale_labels(sheet), sheet.origin.name)]


def stale_labels(sheet: Sheet) -> list[str]:
    """The tasks whose label is still the one that was given before their calls changed."""
    if STALE_LABEL not in sheet.columns:
        return []
    batches = sheet.again().typed_batches()
    rows = (
        row for batch in batches for row in zip(batch["task_id"], batch[STALE_LABEL], batch["acceptable"], strict=True)
    )
    return [normal_id(task_id) for task_id, stale, label in rows if stale is label is not None]


def guessed_minutes(sheet: Sheet) -> dict[str, float | None]:
    """Each task's cell in that column, if the sheet has it."""
    if GUESSED_MINUTES not in sheet.columns:
        return {}
    return {normal_id(row["task_id"]): row[GUESSED_MINUTES] for _, row in sheet.again().typed_rows()}


def stale_label_doubts(task_ids: Sequence[str], where: str) -> list[Problem]:
    """One doubt for all these tasks, if there are any."""
    problem = "the calls of {tasks} changed after the label was given"
    fix = f"Label each again, in review or with label, or check it and clear its cell under {STALE_LABEL}."
    return [about_tasks(task_ids, where, problem, fix, code="stale-label")] if task_ids else []


def _filled_in_pieces(table: EventTable, sheet: Sheet, processes: int) -> bool:
    cuts = sheet.cuts(parallel_read.PIECE_BYTES)
    parts = parallel_read.fill_in_pieces(table, cuts, partial(_read_cut, sheet), processes)
    if parts is None:
        return False
    rows_before = 0
    for numbers, rows_read in parts:
        if numbers and len(numbers) == rows_read:  # no row was skipped, and a range is much faster
            first = numbers[0] + rows_before
            sheet.row_numbers.extend(range(first, first + rows_read))
        else:
            sheet.row_numbers.extend(number + rows_before for number in numbers)
        rows_before += rows_read
    return True


def _read_cut(sheet: Sheet, into: EventTable, cut: slice) -> tuple["array[int]", int]:
    """Add the rows of one cut. Returns their numbers within it, and how many rows it has, blank ones included."""
    part = sheet.part(cut)
    into.origin = part.origin
    for columns in part.typed_batches():
        into.add_columns(columns)
    return part.row_numbers, part.rows_read


def _fill(table: EventTable | OutcomeTable, sheet: Sheet) -> None:
    try:
        for columns in sheet.typed_batches():
            table.add_columns(columns)
    except EvidenceError as error:  # the readable rows stay, so that what is wrong with them is listed in the same run
        lacks_rows = any(problem.code != "bad-value" for problem in error.problems)
        table.take_over(error.problems, sheet.refused_cells, lacks_rows)
