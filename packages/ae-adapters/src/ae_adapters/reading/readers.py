"""Hand a trace export to its reader, and turn what that gives into the parts of a bundle."""

from collections.abc import Sequence
from pathlib import Path

from ae_adapters.io.files import is_archive
from ae_adapters.io.options import ReadOptions
from ae_adapters.reading.recognition import TRACE_SOURCES, Reader, files_at, kind_of_file, kind_of_head, module_of
from ae_adapters.reading.traces import Traces, gap_sentences, identities_for
from ae_adapters.store.bundles.parts import Parts
from ae_kernel import EvidenceError
from ae_kernel.evidence.records import Provenance
from ae_kernel.evidence.tables import EventTable, Origin, OutcomeTable


def reader_of(paths: Sequence[Path], options: ReadOptions) -> Reader | None:
    """The reader of these exports, or `None` if they are of no trace source. Raises `EvidenceError`."""
    if archive := next(filter(is_archive, paths), None):
        raise EvidenceError(
            code="wrong-kind", where=archive.name, problem="is an archive", fix="Unpack it, and give the folder."
        )
    if options.kind is not None:
        return module_of(options.kind) if options.kind in TRACE_SOURCES else None
    kinds = (kind_of_file(file.path) for path in paths for file in files_at(path))
    first_kind = next(filter(None, kinds), None)
    if first_kind is None:
        return None
    from ae_adapters.reading.mixing import AnyKinds

    return AnyKinds(first_kind)


def refuse_piped_export(path: Path, data: bytes, name: str) -> None:
    """Raise `EvidenceError` if what came through a pipe is a trace export, which `reader_of` could not look into."""
    if not path.is_file() and (kind := kind_of_head(data[: 1 << 20])):
        problem = f"is a pipe that holds a trace export ({kind}), whose kind must be known before it is read"
        fix = f"Pass --from {kind}, or save the export to a file and give its path."
        raise EvidenceError(code="wrong-kind", where=name, problem=problem, fix=fix)


def parts_of(traces: Traces, name: str, retain_arguments: bool) -> Parts:
    """The traces under the privacy rule, as they enter a bundle."""
    events = EventTable(Origin(name, "event"), retain_arguments)
    events.add_rows(traces.events)
    outcomes = None
    if traces.labels or traces.verdicts:
        outcomes = OutcomeTable(Origin(name, "task"))
        tasks = dict.fromkeys(event.task_id for event in traces.events)
        outcomes.add_rows(
            {"task_id": task, "acceptable": traces.labels.get(task), "judge_acceptable": traces.verdicts.get(task)}
            for task in tasks
        )
    provenance = Provenance(
        source_id=traces.source_id,
        source_version=traces.source_version,
        warnings=(*traces.warnings, *gap_sentences(traces.gaps.values())),
        arguments_retained=retain_arguments,
    )
    identities = identities_for((event.task_id for event in traces.events), traces.identities)
    documents = {"dependency_edges": traces.edges, "task_manifest": identities, "attributes": traces.attributes}
    return Parts(
        events=events,
        provenance=provenance,
        outcomes=outcomes,
        documents=documents,
        attribute_names=traces.attribute_names,
    )
