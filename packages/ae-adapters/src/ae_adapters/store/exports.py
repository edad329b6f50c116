"""Events without labels, from a trace export or from evidence: what `usage` and `init` start with."""

from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from ae_adapters.io.executor import Executor
from ae_adapters.io.folders import require_present
from ae_adapters.io.formats.json_text import read_json
from ae_adapters.io.memory import MemoryFile, Readable
from ae_adapters.io.options import ReadOptions
from ae_adapters.io.parquet_files import require_pyarrow
from ae_adapters.reading.attribute_names import Attributes, spelt_as, unknown_attribute
from ae_adapters.reading.driver import holds_export
from ae_adapters.reading.recognition import kind_of_head
from ae_adapters.reading.spend.excess import among
from ae_adapters.reading.spend.stated_costs import stated_by
from ae_adapters.reading.traces import Traces, read_traces
from ae_adapters.store.bundles.loading import (
    EvidenceFiles,
    has_export_flags,
    holds_evidence,
    ids_of_events,
    is_parquet_of_events,
    locate,
    read_parts,
    traces_in,
    unread_files,
)
from ae_adapters.store.bundles.parts import OutcomesFile
from ae_kernel import EvidenceError, Problem
from ae_kernel.evidence.join import edges_by_task, normal_identities, repeats
from ae_kernel.evidence.records import Provenance, RateCard
from ae_kernel.evidence.validation import conform, conform_rates

_HEAD_BYTES = 1 << 16


def read_export(
    exports: Sequence[Readable], options: ReadOptions, detail: bool, executor: Executor | None = None
) -> Traces:
    """All events, with any rate card that came with them. Raises `EvidenceError`."""
    paths = [export for export in exports if isinstance(export, Path)]
    if not paths and len(exports) == 1:
        return read_stored(locate(exports[0]), options)
    if not paths or len(paths) < len(exports):
        problem = "are several, and a table is among them" if exports else "are none"
        fix = "Give one table of events, or the paths of trace exports."
        raise EvidenceError(code="nothing-to-read", where="the traces", problem=problem, fix=fix)
    require_present(paths)
    if is_trace_export(paths, options):
        return read_traces(paths, options, executor, detail)
    if traces := _read_logs(paths, options):
        return traces
    if len(paths) > 1 or (paths[0].is_dir() and not holds_evidence(paths[0])):
        fix = "Give an export that capabilities lists, or one traces.csv or bundle. --from names the kind."
        raise EvidenceError(
            code="nothing-to-read", where=paths[0].resolve().name, problem="holds no trace export", fix=fix
        )
    return read_stored(locate(paths[0]), options)


def raw_paths(exports: Sequence[Readable], options: ReadOptions) -> list[Path]:
    """The paths, if they are all trace exports, which can be read in parts. Raises `EvidenceError`."""
    paths = [export for export in exports if isinstance(export, Path)]
    require_present(paths)
    return paths if paths and len(paths) == len(exports) and is_trace_export(paths, options) else []


def is_trace_export(exports: Sequence[Readable], options: ReadOptions) -> bool:
    """Whether a reader makes the tasks. Evidence and a table of events name theirs. Raises `EvidenceError`."""
    paths = [export for export in exports if isinstance(export, Path)]
    if not paths:
        return any(isinstance(table, MemoryFile) and kind_of_head(table.data[:_HEAD_BYTES]) for table in exports)
    return not _is_plain_evidence(paths, options) and holds_export(paths, options)


def parquet_files(exports: Sequence[Readable], options: ReadOptions) -> EvidenceFiles | None:
    """The files, if this is evidence whose events are Parquet, and so can be read in ranges. Raises `EvidenceError`."""
    (path, *others), is_plain = exports, not has_export_flags(options) and options.kind is None
    if others or not is_plain or not isinstance(path, Path) or (path.is_dir() and not holds_evidence(path)):
        return None
    files = locate(path)
    if not isinstance(files.traces, Path) or not is_parquet_of_events(files.traces, options):
        return None
    require_pyarrow(files.traces)
    return files


def own_columns(exports: Sequence[Readable], options: ReadOptions) -> OutcomesFile:
    """The named attributes in the outcomes of an evidence folder, if this is one. Raises `EvidenceError`."""
    folder = exports[0]
    is_folder = options.attributes and len(exports) == 1 and isinstance(folder, Path) and holds_evidence(folder)
    file = locate(folder).outcomes if is_folder else None
    if file is None:
        return OutcomesFile()
    from ae_adapters.store.bundles.outcomes_file import read_outcomes_file

    outcomes = read_outcomes_file(file, options)
    if outcomes.table and outcomes.table.problems:
        raise EvidenceError(outcomes.table.problems)
    return replace(outcomes, table=None)


def add_own_columns(traces: Traces, own: OutcomesFile) -> None:
    """Take the attributes of an evidence folder's outcomes too."""
    if own.attributes:
        from ae_adapters.store.bundles.outcomes_file import under_task_ids

        traces.attributes |= under_task_ids(own, {event.task_id for event in traces.events}).attributes
    traces.attribute_names += own.attribute_names


def require_attributes(traces: Traces, names: Iterable[str], flag: str, also: Sequence[str] = ()) -> None:
    """Raises `EvidenceError` for each name that no task has, with those that exist and those that `also` work."""
    known = [*traces.attribute_names, *traces.attributes, *also]
    if problems := [unknown_attribute(name, known, flag) for name in names if name not in traces.attributes]:
        raise EvidenceError(problems)


def read_rates(path: Readable, options: ReadOptions) -> RateCard:
    """A rate card's file. Raises `EvidenceError`."""
    return conform_rates(read_json(path, options), path.name)


def _is_plain_evidence(paths: Sequence[Path], options: ReadOptions) -> bool:
    """Whether this is one evidence folder whose traces file is no raw export. Other files there are then not read."""
    if len(paths) > 1 or options.kind is not None or options.exports_only or not holds_evidence(paths[0]):
        return False
    return not holds_export([traces_in(paths[0])], options)


def _read_logs(paths: Sequence[Path], options: ReadOptions) -> Traces | None:
    """The attempts of eval logs as tasks, if that is what the paths are."""
    from ae_adapters.store.results.as_traces import read_logs  # plain evidence is read without the results' readers

    return read_logs(paths, options)


def heading_of(provenance: Provenance, unread: Sequence[Problem]) -> Traces:
    """What holds for all of some evidence, given the doubts about the other files in its folder."""
    return Traces(
        source_id=provenance.source_id,
        source_version=provenance.source_version,
        events=[],
        warnings=[*provenance.warnings, *map(str, unread)],
        doubts=[*provenance.doubts, *unread],
        estimates=list(provenance.estimates),
    )


def read_stored(files: EvidenceFiles, options: ReadOptions) -> Traces:
    """The events of evidence. Raises `EvidenceError`."""
    name = files.traces.name
    parts = read_parts(files, options, name)
    events = parts.events.rows
    if problems := parts.events.problems + repeats([event.event_id for event in events], parts.events.origin, "event"):
        raise EvidenceError(problems)
    edges = edges_by_task(parts.documents.get("dependency_edges", ()), events, f"{name}, dependency_edges")
    first = {event.task_id: position for position, event in reversed(list(enumerate(events)))}
    held = conform(parts.documents.get("attributes", {}), Attributes, f"{name}, attributes")
    traces = replace(
        heading_of(parts.provenance, unread_files(files, partial(ids_of_events, parts), options)),
        events=events,
        edges=sorted(set().union(*edges.values())),
        identities=list(normal_identities(parts.documents.get("task_manifest", ()), f"{name}, task_manifest")),
        starts={task: parts.events.origin.at(position) for task, position in first.items()},
        excess=among(parts.provenance.excess, events),
        stated_costs=stated_by(events),
        attributes={wanted: held[own] for wanted in options.attributes if (own := spelt_as(wanted, held))},
        attribute_names=list(held),
    )
    if files.rates is not None:
        traces.rates = read_rates(files.rates, options)
    elif "rates" in parts.documents:
        traces.rates = conform_rates(parts.documents["rates"], f"{name}, rates")
    return traces
