"""Files beside the evidence that look like a further part of it, such as `traces-2.csv` or `outcomes (1).csv`."""

from collections.abc import Callable, Collection, Iterator
from importlib.util import find_spec
from pathlib import Path

from msgspec.structs import replace

from ae_adapters.io.files import is_workbook, opening_text, read_bytes, read_head
from ae_adapters.io.folders import exists
from ae_adapters.io.formats.cells import YES_OR_NO, bare
from ae_adapters.io.formats.header import Layout, find_header
from ae_adapters.io.formats.json_text import as_utf8
from ae_adapters.io.formats.sheet import Sheet
from ae_adapters.io.memory import MemoryFile, Readable
from ae_adapters.io.options import ReadOptions
from ae_adapters.io.parquet_files import OWN_PART
from ae_adapters.reading.finding import files_at
from ae_adapters.reading.task_ids import respelt
from ae_adapters.store.bundles import csv_source, json_source
from ae_kernel import EvidenceError, Problem
from ae_kernel.errors import Gather
from ae_kernel.evidence.join import about_tasks
from ae_kernel.evidence.validation import normal_id
from ae_kernel.phrases import counted, listed

_TABLES = (".csv", ".tsv", ".csv.gz")
_WORKBOOKS = (".xlsx", ".xlsm")
_LABELS = "labels"
"""Beside the IDs by field: each label, followed by its task's ID."""
_PARQUET_ROWS = 100_000
_DOCUMENTS = (".json", ".json.gz")
_OWN_TRACES = "traces.json"
_WITHOUT_CALLS = ("empty-input", "nothing-to-read")
_INIT_FIX, _MOVE_FIX = "Run init on it", "or move it out of the folder"


def sibling_doubts(
    folder: Path, known: Collection[str], ids_of: Callable[[str], set[str]], options: ReadOptions
) -> Iterator[Problem]:
    """A doubt for each file, apart from the `known` names, that holds tasks, calls or newer labels which the evidence lacks.

    `ids_of` gives the evidence's IDs by field, or none if they are too many to hold.
    """
    later = {file for file in _later_exports(folder) if file.parent != folder or file.name not in known}
    for file in sorted({*_others(folder, known), *later}):
        gather = Gather()
        found = gather(_ids_in, file, options) or {}  # any other file that cannot be read is no part of the evidence
        if file in later and any(problem.code not in _WITHOUT_CALLS for problem in gather.problems):
            problem = "is an export that is newer than the evidence, and is not read"
            yield Problem(code="unread-file", where=file.name, problem=problem, fix=f"{_INIT_FIX}, {_MOVE_FIX}.")
        labels = found.pop(_LABELS, set())
        for field, ids in found.items():
            held = ids_of(field) or ids
            lacking = sorted(ids - held - respelt(ids, held).keys() - {""})
            if lacking:
                yield _doubt(file, field.removesuffix("_id"), lacking)
                break
        else:
            yield from _newer_labels(file, labels, folder / "outcomes.csv", options)


def exports_in(folder: Path, since: float = 0.0) -> Iterator[Path]:
    """The raw exports in an evidence folder and its subfolders that were last changed at this time or later."""
    for file in files_at(folder):
        is_due = file.path != folder / _OWN_TRACES and file.path.stat().st_mtime >= since
        if is_due and Gather()(_kind_of_export, file.path) is not None:
            yield file.path


def _kind_of_export(file: Path) -> str | None:
    """Most folders hold no other file, and their decisions start sooner without the readers of exports."""
    from ae_adapters.reading.scanning import kind_of_file

    return kind_of_file(file)


def _later_exports(folder: Path) -> list[Path]:
    """Those that `init` cannot have seen."""
    try:
        own = folder / _OWN_TRACES if exists(folder / _OWN_TRACES) else next(folder.glob(f"traces/{OWN_PART}"), None)
        return list(exports_in(folder, own.stat().st_mtime)) if own else []
    except (OSError, EvidenceError):  # init did not write the folder, or a part of it cannot be listed
        return []


def _doubt(file: Path, noun: str, lacking: list[str]) -> Problem:
    fix = _INIT_FIX if Gather()(_kind_of_export, file) else "Add its rows to the traces or the outcomes"
    return Problem(
        code="unread-file",
        where=file.name,
        problem=f"is not read, and has {counted(len(lacking), noun)} that the evidence lacks ({listed(lacking, 3)})",
        fix=f"{fix}, {_MOVE_FIX}.",
    )


def _newer_labels(file: Path, labels: set[str], outcomes: Path, options: ReadOptions) -> Iterator[Problem]:
    """A spreadsheet program saves under another name or format. An older copy is only a backup."""
    if not labels or not outcomes.is_file() or file.stat().st_mtime <= outcomes.stat().st_mtime:
        return
    held = (Gather()(_ids_in, outcomes, options) or {}).get(_LABELS, set())
    if differing := sorted(label.partition(" ")[2] for label in labels - held):
        problem = f"is not read, although it is newer than {outcomes.name} and labels {{tasks}} otherwise"
        fix = "Import it with label --overwrite, or move it out of the folder."
        yield about_tasks(differing, file.name, problem, fix, code="unread-file")


def _others(folder: Path, known: Collection[str]) -> list[Path]:
    try:
        files = [file for file in folder.iterdir() if file.name not in known and file.is_file()]
    except OSError:  # a folder's files may be readable although it cannot be listed
        return []
    return sorted(file for file in files if not file.name.startswith((".", "~$")))


def _ids_in(file: Path, options: ReadOptions) -> dict[str, set[str]]:
    """The IDs of tasks and of events, by field, if the file is an export or has the form of traces or outcomes."""
    name = file.name.lower()
    if _kind_of_export(file):
        from ae_adapters.reading.traces import read_traces

        events = read_traces([file], ReadOptions(max_input_bytes=options.max_input_bytes), detail=False).events
        return {"event_id": {event.event_id for event in events if event.event_type == "model" and event.calls == 1}}
    if name.endswith(_DOCUMENTS) and name.startswith("traces"):
        text = as_utf8(read_bytes(file, options.max_input_bytes), None, file.name)
        events = json_source.read_bundle(text, file.name, retain_arguments=False).events.rows
        return {"task_id": {event.task_id for event in events}, "event_id": {event.event_id for event in events}}
    if name.endswith(".parquet") and find_spec("pyarrow"):
        return _parquet_ids(file, options)
    if name.endswith(_WORKBOOKS):
        return _workbook_ids(file, options)
    return _csv_ids(file, read_head(file), options) if name.endswith(_TABLES) else {}


def _workbook_ids(file: Path, options: ReadOptions) -> dict[str, set[str]]:
    from ae_adapters.io.formats.workbook import worksheets_of

    data = read_bytes(file, options.max_input_bytes)
    found: dict[str, set[str]] = {}
    for sheet in worksheets_of(data, file.name) if is_workbook(data) else ():
        table = MemoryFile(file.name, sheet.as_csv(), ".csv")
        for field, ids in (Gather()(_csv_ids, table, sheet.head(), options) or {}).items():
            found.setdefault(field, set()).update(ids)
    return found


def _csv_ids(file: Readable, head: bytes, options: ReadOptions) -> dict[str, set[str]]:
    lines = opening_text(head, options.encoding_of(file, True)).splitlines(keepends=True)[:20]
    for layout in (csv_source.TRACES, csv_source.OUTCOMES):
        ignored = _beside_the_required(lines, layout)
        if ignored is not None:
            return _table_ids(file, layout, ignored, options)
    return {}


def _parquet_ids(file: Path, options: ReadOptions) -> dict[str, set[str]]:
    """Those of its first rows, which are enough to tell a further part from a copy."""
    from ae_adapters.store.parquet.scatter import normal_ids
    from ae_adapters.store.parquet.table import ParquetTable

    for layout in (csv_source.TRACES, csv_source.OUTCOMES):
        table = Gather()(ParquetTable, file, replace(layout, is_foreign=True), options)
        for batch in table.batches(_PARQUET_ROWS) if table else ():
            return {
                field: set(normal_ids(batch.column(field)).to_pylist())
                for field in layout.required
                if field.endswith("_id")
            }
    return {}


def _beside_the_required(lines: list[str], layout: Layout) -> list[str] | None:
    """The header's other cells, if it has every required one."""
    found = find_header(lines, layout)
    if found is None:
        return None
    index, delimiter = found
    cells = {bare(cell) for cell in lines[index].split(delimiter)}
    required = set(map(bare, layout.required))
    return sorted(cells - required) if required <= cells else None


def _table_ids(file: Readable, layout: Layout, ignored: list[str], options: ReadOptions) -> dict[str, set[str]]:
    as_text = Layout(fields=dict.fromkeys(layout.required, "text"), required=layout.required, has_totals=True)
    data = read_bytes(file, options.max_input_bytes)
    sheet = Sheet(data, file.name, as_text, options.encoding_of(file, True), ignored)
    ids: dict[str, set[str]] = {field: set() for field in layout.required if field.endswith("_id")}
    labels = set()
    for batch in sheet.typed_batches():
        for field, seen in ids.items():
            seen.update(map(normal_id, batch[field]))
        for task_id, word in zip(batch["task_id"], batch.get("acceptable", ()), strict=False):
            if (label := YES_OR_NO.get(word.strip().lower())) is not None:
                labels.add(f"{label} {normal_id(task_id)}")
    return ids | {_LABELS: labels}
