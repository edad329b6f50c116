"""From an argument to something that can be read: a path as it is, and a table or settings as a file in memory."""

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from msgspec import Struct

from ae_adapters.io.formats.frames import settings_file, table_file
from ae_adapters.io.memory import Readable
from ae_adapters.io.writing import is_stream, same_file
from agent_economics.errors import UsageError
from agent_economics.inputs.kept_files import evidence_holding, kept_content, study_holding
from agent_economics.options import path_option

PathName = str | os.PathLike[str]
Table = Any
"""A path, a list of dictionaries, or a pandas, Polars or Arrow table."""
Settings = PathName | Mapping[str, Any] | Struct
"""The path of a JSON file, or what it would hold."""
Exports = Annotated[Table, path_option("PATH", "trace exports, as files or folders", repeats=True)]
ListedRates = Annotated[Settings | None, path_option("FILE", "a rate card (default: list prices)")]
Output = Annotated[PathName | None, path_option("FILE", "write the report here, not to standard output")]


def optional_path(given: PathName | None) -> Path | None:
    """The path, if one is given."""
    return None if given is None else Path(given)


def table_of(given: Table, name: str) -> Readable:
    """One table. Raises `EvidenceError` if it is none."""
    return Path(given) if isinstance(given, str | os.PathLike) else table_file(given, f"the {name} table")


def tables_of(given: Table, name: str) -> list[Readable]:
    """One table or a list of them. Raises `EvidenceError` if any is none."""
    return [table_of(item, own_name) for own_name, item in named_tables(given, name)]


def named_tables(given: Table, name: str) -> list[tuple[str, Table]]:
    """One table or each of a list, with what messages call it."""
    if hasattr(given, "__next__"):  # such as `Path.glob` gives
        given = list(given)
    are_several = isinstance(given, list | tuple) and not any(isinstance(item, Mapping | Struct) for item in given)
    if not are_several:
        return [(name, given)]
    return [(f"{name}[{index}]" if len(given) > 1 else name, item) for index, item in enumerate(given)]


def settings_of(given: Settings | None, name: str) -> Readable | None:
    """A rate card, a baseline or a policy, if one is given. Raises `EvidenceError` if JSON cannot hold it."""
    if given is None:
        return None
    return Path(given) if isinstance(given, str | os.PathLike) else settings_file(given, name)


def paths_among(inputs: Iterable[object]) -> list[Path]:
    """The inputs that are paths."""
    return [item for item in inputs if isinstance(item, Path)]


def protect(inputs: Iterable[object], outputs: Iterable[Path | None], own_study: Path | None = None) -> None:
    """Raises `UsageError` rather than write over an input or a file of a study, under whatever name or link.

    It is for a command that maintains the folder that it writes to. Every other one calls `protect_output`.
    """
    sources = paths_among(inputs)
    for target in paths_among(outputs):
        if any(same_file(source, target) for source in sources):
            raise _never_overwritten(target, "is an input")
        study = study_holding(target) if os.path.isfile(target) else None  # noqa: PTH113
        if study and not (own_study and same_file(study, own_study)):
            raise _never_overwritten(target, f"belongs to the study in {study}", ", or remove the file first")


def protect_output(inputs: Iterable[object], outputs: Iterable[Path | None], kind: str = "report") -> None:
    """As `protect`, and for any evidence, settings or plan too. A file of the output's own `kind` may be replaced."""
    targets = paths_among(outputs)
    protect(inputs, targets)
    for target in targets:
        with suppress(OSError):  # the write then says what is wrong with the path
            if is_stream(target):
                continue
            if folder := evidence_holding(target):
                raise _never_overwritten(target, f"belongs to the evidence folder {folder}")
            if target.is_file() and (what := kept_content(target, kind)):
                raise _never_overwritten(target, what)


def _never_overwritten(target: Path, why: str, other_way: str = "") -> UsageError:
    return UsageError(f"{target} {why}, and is never overwritten. Choose another output{other_way}.")


def protect_within(inputs: Iterable[object], output: Path | None) -> None:
    """Raises `UsageError` rather than write over a file in a folder that is read. No reader takes a page or Markdown."""
    if output is None or output.suffix.lower() in (".html", ".md") or not os.path.isfile(output):  # noqa: PTH113
        return
    for folder in paths_among(inputs):
        if any(same_file(folder, parent) for parent in output.resolve().parents):
            raise _never_overwritten(output, f"lies in the input {folder}")
