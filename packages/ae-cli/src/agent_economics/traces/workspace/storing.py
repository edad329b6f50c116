"""Where an evidence folder keeps the events that `init` read, as `traces.json` or as Parquet."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import Raw

from ae_adapters.io.folders import exists
from ae_adapters.io.memory import Readable
from ae_adapters.io.parquet_files import IDENTITIES_NAME, is_parquet, require_pyarrow, table_in
from ae_adapters.io.writing import same_file
from ae_adapters.store.bundles.json_source import document_json
from ae_adapters.store.bundles.loading import TRACE_NAMES
from ae_adapters.store.studies.task_manifest import manifest_json
from ae_kernel import EvidenceError
from agent_economics.inputs.files import paths_among
from agent_economics.traces.workspace.folder import TypedFiles
from agent_economics.traces.workspace.intake import Read

_PARTS = "traces"
"""The folder that holds the events as Parquet."""


def traces_file_in(folder: Path, exports: Sequence[Readable], parquet: bool) -> Path | None:
    """Where the events go; nowhere if the export is the folder's own traces. A folder of Parquet parts stays one."""
    present = [folder / name for name in TRACE_NAMES if exists(folder / name)]
    if not present and (table := table_in(folder, "traces")):
        present = [table]
    if parquet and present == [folder / "traces.json"]:
        problem = "holds the folder's events, and --parquet would write them a second time"
        fix = "To switch the folder to Parquet, move this file out of it, and run init on that file with --parquet."
        raise EvidenceError(code="not-overwritten", where="traces.json", problem=problem, fix=fix)
    given = paths_among(exports)
    if present and len(given) == 1 and any(same_file(given[0], own) for own in (folder, present[0])):
        return None
    target = folder / (_PARTS if parquet or folder / _PARTS in present else "traces.json")
    clashing = [file for file in present if file != target]
    if is_parts(target):
        require_pyarrow(target)
        clashing += [] if present else filter(exists, [target, folder / IDENTITIES_NAME])
    for file in clashing:
        problem = (
            f"is in the folder already, and would clash with {'the Parquet parts' if is_parts(target) else target.name}"
        )
        fix = "Move it away, or choose another --out."
        raise EvidenceError(code="not-overwritten", where=file.name, problem=problem, fix=fix)
    return target


def has_own_traces(folder: Path) -> bool:
    """Whether the folder holds events in a form that `init` writes."""
    return exists(folder / "traces.json") or is_parquet(folder / _PARTS)


def is_parts(traces_file: Path | None) -> bool:
    """Whether the events are written as Parquet."""
    return traces_file is not None and traces_file.name == _PARTS


def save(typed: TypedFiles, traces_file: Path | None, read: Read) -> None:
    """The typed files, and then the traces. Raises `EvidenceError`."""
    drafted = read.drafted
    if traces_file is None:
        typed.save()
    elif is_parts(traces_file):
        from ae_adapters.store.parquet.writing import replacing_parts

        with replacing_parts(traces_file, drafted.files, read.provenance):
            typed.save(
                {traces_file.with_name(IDENTITIES_NAME): manifest_json(read.identities)} if read.identities else {}
            )
    else:
        events = [Raw(drafted.lines[task_id]) for task_id in sorted(drafted.lines)]
        lists = {"task_manifest": read.identities, "events": events, "dependency_edges": sorted(drafted.edges)}
        typed.save({traces_file: document_json({"provenance": read.provenance}, lists)})
