"""The table of tasks from which a study is planned."""

from hashlib import file_digest
from pathlib import Path
from typing import Any

from ae_adapters.io.files import os_errors
from ae_adapters.io.formats.groups import groups_at
from ae_adapters.io.formats.header import Layout
from ae_adapters.io.memory import Readable
from ae_adapters.io.options import ReadOptions
from ae_adapters.reading.task_ids import text_digest
from ae_adapters.store.bundles.csv_source import open_sheet
from ae_kernel import EvidenceError, TaskIdentity
from ae_kernel.errors import Gather
from ae_kernel.evidence.join import normal_identity, repeats
from ae_kernel.evidence.validation import conform
from ae_kernel.phrases import listed

_INPUTS = ("input", "input_file", "input_digest")
_LAYOUT = Layout(
    fields=dict.fromkeys(("task_id", "rubric_version", *_INPUTS, "group"), "text"),
    required=("task_id", "rubric_version"),
    aliases={"groups": "group"},
)


def read_task_list(path: Readable, options: ReadOptions) -> tuple[list[TaskIdentity], list[str]]:
    """Each task's identity, with its input hashed, and the file's warnings. Raises `EvidenceError`."""
    sheet, gather = open_sheet(path, _LAYOUT, options), Gather()
    if sheet.columns.keys().isdisjoint(_INPUTS):
        fix = f"Name the column that holds the inputs {' or '.join(_INPUTS)}."
        raise EvidenceError(
            code="missing-column",
            where=path.name,
            problem=f"has no input column among {listed(sheet.header, 20)}",
            fix=fix,
        )
    folder = path.parent if isinstance(path, Path) else Path()
    found = [gather(_identity, row, folder, where) for where, row in sheet.typed_rows()]
    tasks = [task for task in found if task is not None]
    if not found:
        raise EvidenceError(
            code="empty-input", where=path.name, problem="lists no task", fix="Add one row for each task."
        )
    if gather.problems or (repeated := repeats([t.task_id for t in tasks], sheet.origin, "task")):
        raise EvidenceError(gather.problems or repeated)
    return tasks, sheet.warnings


def _identity(row: dict[str, Any], folder: Path, where: str) -> TaskIdentity:
    given = [column for column in _INPUTS if row.get(column, "").strip()]
    if len(given) != 1:
        problem = f"has both {' and '.join(given[:2])}" if given else "has no input"
        raise EvidenceError(
            code="bad-value", where=where, problem=problem, fix=f"Fill in exactly one of {', '.join(_INPUTS)}."
        )
    if given == ["input_file"]:
        name = row["input_file"].strip().replace("\\", "/").replace("\0", "")
        with os_errors(f"{where}, {name}"), (folder / name).open("rb") as file:
            digest = file_digest(file, "sha256").hexdigest()
    elif given == ["input"]:
        digest = text_digest(row["input"].replace("\r\n", "\n"))  # git and editors rewrite line ends inside cells too
    else:
        digest = row["input_digest"].strip()
    groups = groups_at(row.get("group"), f"{where}, column group")
    identity = TaskIdentity(
        task_id=row["task_id"], input_digest=digest, rubric_version=row["rubric_version"], groups=groups
    )
    return normal_identity(conform(identity, TaskIdentity, where))
