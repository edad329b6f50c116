"""Which files make up a Parquet table."""

import os
from importlib.util import find_spec
from pathlib import Path

from ae_adapters.io.extras import require
from ae_adapters.io.files import os_errors, read_head
from ae_kernel import EvidenceError
from ae_kernel.errors import Gather

MAGIC = b"PAR1"
SOURCE_ID = "source.parquet"
IDENTITIES_NAME = "task-manifest.json"
OWN_PART = "part-[0-9]*-of-[0-9]*.parquet"
"""The names under which `init` writes parts."""
_NO_DATA = (".crc", ".json", ".md", ".txt")
_UNSETTLED = {
    "_temporary": "is still being written, or its export broke off",
    "_delta_log": "is a Delta table, whose folder also holds rows that were deleted",
}


def is_parquet(path: object) -> bool:
    """Whether this is a Parquet file, or a folder whose first part is one."""
    if not isinstance(path, Path):
        return False
    try:
        first = next(iter(_data_files(path)), None) if path.is_dir() else path
        return first is not None and (first.suffix == ".parquet" or (first.is_file() and _starts_as_parquet(first)))
    except OSError:
        return False


def head_or_columns(path: Path) -> bytes:
    """What to recognise a file by: its start, or the columns of a Parquet file as a CSV header."""
    head = read_head(path)
    if not head.startswith(MAGIC) or find_spec("pyarrow") is None:
        return head
    from ae_adapters.io.formats.parquet_rows import column_names

    return ",".join(f'"{name}"' for name in Gather()(column_names, path) or ()).encode() + b"\n"


def require_pyarrow(table: Path) -> None:
    """Raises `EvidenceError` unless the modules that read this table can be imported."""
    require("pyarrow", "parquet", table.name)


def table_in(folder: Path, name: str) -> Path | None:
    """An evidence folder's `traces` or `outcomes` as Parquet. Raises `EvidenceError` if it has both a file and parts."""
    found = [path for path in (folder / f"{name}.parquet", folder / name) if os.path.exists(path) and is_parquet(path)]  # noqa: PTH110
    if len(found) > 1:
        problem = f"holds {name}.parquet and a folder {name}"
        raise EvidenceError(
            code="ambiguous-input", where=folder.resolve().name, problem=problem, fix=f"Name one with --{name}."
        )
    return found[0] if found else None


def part_files(table: Path) -> list[Path]:
    """The table's files in order of name, without marker files. Raises `EvidenceError`."""
    if not table.is_dir():
        return [table]
    for marker, problem in _UNSETTLED.items():
        if (table / marker).is_dir():
            fix = "Export the table again as plain Parquet, into an empty folder."
            raise EvidenceError(code="unfinished-run", where=table.name, problem=problem, fix=fix)
    with os_errors(table.name):
        return _data_files(table)


def _data_files(folder: Path) -> list[Path]:
    files = []
    for entry in sorted(folder.iterdir()):
        if (
            not entry.name.startswith((".", "_"))
            and not entry.name.endswith("manifest")
            and entry.suffix not in _NO_DATA
        ):
            files += _data_files(entry) if entry.is_dir() else [entry]
    return files


def _starts_as_parquet(file: Path) -> bool:
    with file.open("rb") as opened:
        return opened.read(len(MAGIC)) == MAGIC
