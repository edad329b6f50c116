"""Tell the results sources from each other, and from every other file, by how they start."""

import csv
import re
from pathlib import Path

from ae_adapters.bundles.loading import FILE_NAMES, looks_like_json
from ae_adapters.formats.header import find_header
from ae_adapters.results.table import LAYOUT, fields_among
from ae_adapters.system.files import read_head
from ae_kernel import EvidenceError

HEAD_BYTES = 1 << 18
ZIP = b"PK\x03\x04"

_TOKEN = re.compile(rb'"([^"\\]*(?:\\.[^"\\]*)*)"(\s*:)?|([{}])')
_PROSE = (".md", ".rst", ".html", ".py")
_PROMPTFOO_ROW = {"promptIdx", "testIdx", "gradingResult", "namedScores", "promptId"}


def recognises(path: Path) -> bool:
    """Whether this is a results table, an Inspect AI log or promptfoo output, or a folder that holds one."""
    try:
        return any(kind_of_file(file) for file in (entries_of(path) if path.is_dir() else [path]))
    except (EvidenceError, OSError):
        return False


def entries_of(folder: Path) -> list[Path]:
    """What lies directly in a folder, apart from hidden files and spreadsheets' lock files."""
    return sorted(path for path in folder.iterdir() if not path.name.startswith((".", "~$")))


def kind_of_file(path: Path) -> str | None:
    """The source of a regular file. A pipe has none, since looking into it would use it up."""
    return kind_of_head(read_head(path, HEAD_BYTES), path.name) if path.is_file() else None


def kind_of_head(head: bytes, name: str) -> str | None:
    """The source of the file that starts so."""
    if head.startswith(ZIP):
        return "inspect-ai" if name.endswith(".eval") or re.search(rb"_journal/|header\.json|_epoch_", head) else None
    head = head.replace(b"\0", b"")  # so that UTF-16 is known, and then read or refused as such
    if not looks_like_json(head):
        return "results-table" if not name.lower().endswith(_PROSE) and _is_table(header_of(head), name) else None
    keys = first_keys(head)
    if _is_table(keys, name):
        return "results-table"
    if "eval" in keys and keys & {"version", "status", "plan"}:
        return "inspect-ai"
    summary = "results" in keys and keys & {
        "evalId",
        "shareableUrl",
        "results.timestamp",
        "results.results",
        "timestamp",
    }
    return "promptfoo" if summary or ("success" in keys and keys & _PROMPTFOO_ROW) else None


def first_keys(head: bytes) -> set[str]:
    """The keys of the first JSON object, and those one level down as `outer.inner`."""
    keys, depth, outer = set(), 0, ""
    for token in _TOKEN.finditer(head):
        if token[3]:
            depth += 1 if token[3] == b"{" else -1
            if depth <= 0:
                break
        elif token[2] and depth == 1:
            keys.add(outer := token[1].decode(errors="replace"))
        elif token[2] and depth == 2 and outer == "results":
            keys.add(f"results.{token[1].decode(errors='replace')}")
    return keys


def header_of(head: bytes) -> set[str]:
    """The cells of the line that is most like the header of a results table."""
    lines = head[:100_000].decode(errors="ignore").splitlines(keepends=True)[:100]
    found = find_header(lines, LAYOUT)
    return set(next(csv.reader(lines[found[0] :], delimiter=found[1], skipinitialspace=True))) if found else set()


def _is_table(names: set[str], file: str) -> bool:
    fields = fields_among(names)
    marks = {"arm"} if file == FILE_NAMES["outcomes"] else {"arm", "cost_usd", "trial"}
    return {"task_id", "acceptable"} <= fields and not marks.isdisjoint(fields)
