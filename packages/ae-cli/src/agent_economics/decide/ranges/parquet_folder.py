"""Write evidence as a Parquet folder. Events from CSV or Parquet pass through in batches, and are never all held."""

import filecmp
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq
from msgspec.structs import replace

from ae_adapters.io.drafts import in_use, remove_abandoned, temporary_folder
from ae_adapters.io.folders import exists
from ae_adapters.io.formats.sheet import Sheet
from ae_adapters.io.parquet_files import IDENTITIES_NAME
from ae_adapters.io.writing import write_errors
from ae_adapters.store.bundles.loading import FILE_NAMES, SETTINGS, TRACE_NAMES, EvidenceFiles
from ae_adapters.store.bundles.outcomes_file import read_outcomes_file
from ae_adapters.store.parquet.table import PROVENANCE_KEY
from ae_adapters.store.parquet.writing import copy_events, write_events, write_outcomes
from ae_adapters.store.studies.task_manifest import manifest_json
from ae_kernel import EvidenceBundle, EvidenceError, Outcome, TraceEvent
from ae_kernel.evidence.digest import without_defaults
from ae_kernel.evidence.tables import EventTable
from agent_economics.decide.ranges.costing import Outlined, open_events, outlined
from agent_economics.inputs.evidence import EvidenceInput
from agent_economics.inputs.where import Where

_IN_THE_WAY = (*TRACE_NAMES, "bundle.json", "outcomes.csv", "traces", "outcomes")
_DRAFT_NAME = r"\.draft-\w{8}"
WRITTEN = (*(FILE_NAMES[part] for part in SETTINGS), IDENTITIES_NAME, "outcomes.parquet", "traces.parquet")


def write_folder(evidence: EvidenceInput, folder: Path) -> Outlined:
    """Write the files beside the folder's own, check them, and only then put them in place. Raises `EvidenceError`."""
    if held := [name for name in _IN_THE_WAY if exists(folder / name)]:
        problem = f"holds {held[0]}, which would be read in place of what is written"
        raise EvidenceError(code="not-overwritten", where=folder.name, problem=problem, fix="Choose another --out.")
    with write_errors(folder):
        folder.mkdir(parents=True, exist_ok=True)
        is_rerun = remove_abandoned(folder, _DRAFT_NAME) or _was_converted(folder / WRITTEN[-1])
        with temporary_folder(".draft-", folder) as draft, in_use(draft):
            found = _drafted(evidence, draft)
            if not is_rerun:
                _keep_others_files(folder, draft)
            (folder / WRITTEN[-1]).unlink(missing_ok=True)  # until the new one is there, the folder is no evidence
            for file in WRITTEN:
                (folder / file).unlink(missing_ok=True)
                if exists(draft / file):
                    (draft / file).replace(folder / file)
    return found


def _was_converted(traces: Path) -> bool:
    """Only `convert` records where the events came from."""
    try:
        return PROVENANCE_KEY in (pq.read_schema(traces).metadata or {})
    except (OSError, pa.ArrowException):
        return False


def _keep_others_files(folder: Path, draft: Path) -> None:
    """In a folder that `convert` did not write, a file is replaced only by its like."""
    for name in WRITTEN:
        if exists(folder / name) and not (exists(draft / name) and filecmp.cmp(folder / name, draft / name, False)):
            problem = f"holds {name}, which convert did not write"
            fix = "Choose another --out, or remove that file first."
            raise EvidenceError(code="not-overwritten", where=folder.name, problem=problem, fix=fix)


def _drafted(evidence: EvidenceInput, draft: Path) -> Outlined:
    """A table is checked before it is copied. Other evidence is checked again as it was written."""
    options, files = evidence.options, evidence.streamable_files()
    traces = draft / "traces.parquet"
    if files is None:
        bundle = evidence.load()
        write_events(traces, bundle.events, bundle.dependency_edges, bundle.provenance.excess or (), bundle.provenance)
        _write_the_rest(bundle, bundle.outcomes, draft)
        settings = {part: draft / FILE_NAMES[part] for part in SETTINGS}
        written = EvidenceFiles(traces=traces, outcomes=draft / "outcomes.parquet", **settings)
        return outlined(written, replace(options, attributes=tuple(bundle.attributes)), {}, (), Where(scratch=draft))

    assert isinstance(files.traces, Path)
    found = outlined(files, options, evidence.assume, evidence.accept, Where(scratch=draft))
    source = open_events(files.traces, options)
    if isinstance(source, Sheet):
        write_events(traces, _streamed_events(source, options.retain_arguments), (), (), found.bundle.provenance)
    else:
        copy_events(source, traces, found.bundle.provenance)
    labels = read_outcomes_file(files.outcomes, options).table if files.outcomes else None
    _write_the_rest(found.bundle, labels.rows if labels else (), draft)
    return found


def _streamed_events(sheet: Sheet, retain_arguments: bool) -> Iterator[TraceEvent]:
    for columns in sheet.typed_batches():
        table = EventTable(sheet.origin, retain_arguments)
        table.add_columns(columns)
        yield from table.rows


def _write_the_rest(bundle: EvidenceBundle, outcomes: Sequence[Outcome], draft: Path) -> None:
    write_outcomes(draft / "outcomes.parquet", outcomes, bundle.attributes)
    for part in SETTINGS:
        document = msgspec.json.encode(without_defaults(getattr(bundle, part)))
        (draft / FILE_NAMES[part]).write_bytes(msgspec.json.format(document) + b"\n")
    if bundle.task_manifest:
        (draft / IDENTITIES_NAME).write_bytes(manifest_json(bundle.task_manifest))
