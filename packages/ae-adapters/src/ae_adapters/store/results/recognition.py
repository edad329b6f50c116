"""Tell the results sources from each other, and from every other file, by how they start."""

import csv
import re
from importlib import import_module
from pathlib import Path
from typing import Any

from ae_adapters.catalog import SOURCES
from ae_adapters.families.attempts.decoding import HEAD_BYTES, first_keys
from ae_adapters.io.files import ZIP, is_workbook, opening_text, os_errors, read_head
from ae_adapters.io.formats.header import find_header
from ae_adapters.io.formats.workbook import table_heads
from ae_adapters.reading.recognition import kind_of_head as trace_kind_of_head
from ae_adapters.store.bundles.loading import FILE_NAMES, holds_evidence, looks_like_json
from ae_adapters.store.results.table import LAYOUT, fields_among
from ae_kernel import EvidenceError

_PROSE = (".md", ".rst", ".html", ".py")
_INSPECT_MEMBER = re.compile(rb"_journal/|header\.json|_epoch_")
_INSPECT_LOG = {"version", "status", "plan"}
_PROMPTFOO_SUMMARY = {"evalId", "shareableUrl", "results.timestamp", "results.results", "timestamp"}
_PROMPTFOO_ROW = {"promptIdx", "testIdx", "gradingResult", "namedScores", "promptId"}


def module_of(kind: str) -> Any:
    """The module that reads this kind of results, which is loaded now.

    One for files has `read_file(data, path, options)`, which gives a file's parts. If it has `parts_of(held, options)`
    too, that makes the parts from all that `read_file` gave. One for folders has `holds_results(path)` and
    `parts_at(paths, options)`.
    """
    return import_module(next(source.module for source in SOURCES if source.kind == kind))


def recognises(path: Path) -> bool:
    """Whether this is a file of results, or a folder that holds any."""
    try:
        return _has_results_file(path) or folder_kind(path, None) is not None
    except (EvidenceError, OSError):
        return False


def folder_kind(path: Path, named: str | None) -> str | None:
    """The trace source whose results lie at this path, unless it has others. Raises `EvidenceError`."""
    sources = [source for source in SOURCES if source.also_results and named in (None, source.kind)]
    if named is not None:
        return named if sources else None
    with os_errors(path.name):
        if path.is_file():
            own_kind = trace_kind_of_head(read_head(path, HEAD_BYTES))
            sources = [
                source
                for source in sources
                if source.kind == own_kind or any((path.parent / name).is_file() for name in source.owns_folder_of)
            ]
        elif not path.is_dir() or holds_evidence(path) or (_has_results_file(path) and not _is_owned(path)):
            return None
        kinds = (source.kind for source in sources)
        return next((kind for kind in kinds if module_of(kind).holds_results(path)), None)


def _has_results_file(path: Path) -> bool:
    return any(kind_of_file(file) for file in (entries_of(path) if path.is_dir() else [path]))


def _is_owned(folder: Path) -> bool:
    """A job stays a job when a summary table is saved in its folder."""
    records = (folder / name for source in SOURCES if source.also_results for name in source.owns_folder_of)
    return any(record.is_file() and folder_kind(record, None) for record in records)


def entries_of(folder: Path) -> list[Path]:
    """What lies directly in a folder, apart from hidden files and spreadsheets' lock files."""
    return sorted(path for path in folder.iterdir() if not path.name.startswith((".", "~$")))


def kind_of_file(path: Path, encoding: str | None = None) -> str | None:
    """The source of a regular file. A pipe has none, since looking into it would use it up."""
    if not path.is_file():
        return None
    heads = table_heads(path, read_head(path, HEAD_BYTES))
    return next(filter(None, (kind_of_head(head, path.name, encoding) for head in heads)), None)


def kind_of_head(head: bytes, name: str, encoding: str | None = None) -> str | None:
    """The source of the file that starts with these bytes."""
    if is_workbook(head):
        return "results-table"
    if head.startswith(ZIP):
        is_log = name.endswith(".eval") or _INSPECT_MEMBER.search(head)
        return "inspect-ai" if is_log else None
    if not looks_like_json(head, encoding):
        is_prose = name.lower().endswith(_PROSE)
        return "results-table" if not is_prose and _is_table(header_of(head, encoding), name) else None
    keys = first_keys(head, encoding)
    if _is_table(keys, name):
        return "results-table"
    if "eval" in keys and keys & _INSPECT_LOG:
        return "inspect-ai"
    is_summary = "results" in keys and keys & _PROMPTFOO_SUMMARY
    is_row = "success" in keys and keys & _PROMPTFOO_ROW
    return "promptfoo" if is_summary or is_row else None


def header_of(head: bytes, encoding: str | None = None) -> set[str]:
    """The cells of the line that is most like the header of a results table."""
    lines = opening_text(head, encoding)[:100_000].splitlines(keepends=True)[:100]
    found = find_header(lines, LAYOUT)
    if found is None:
        return set()
    index, delimiter = found
    return set(next(csv.reader(lines[index:], delimiter=delimiter, skipinitialspace=True)))


def _is_table(names: set[str], file: str) -> bool:
    fields = fields_among(names)
    marks = {"arm"} if file == FILE_NAMES["outcomes"] else {"arm", "cost_usd", "trial"}
    return {"task_id", "acceptable"} <= fields and not marks.isdisjoint(fields)
