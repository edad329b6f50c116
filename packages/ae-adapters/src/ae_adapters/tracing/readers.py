"""Recognise a trace export by its content, and hand it to its reader."""

import re
from collections.abc import Iterator, Sequence
from importlib import import_module
from pathlib import Path
from typing import Protocol, cast

from ae_adapters.bundles.parts import Parts
from ae_adapters.options import ReadOptions
from ae_adapters.sources import SOURCES
from ae_adapters.system.files import is_archive, os_errors, read_head, starts_archive
from ae_adapters.system.folders import files_under
from ae_adapters.tracing.content import Contents
from ae_adapters.tracing.traces import Progress, Traces, gap_sentences
from ae_kernel import EvidenceError
from ae_kernel.evidence.records import Provenance
from ae_kernel.evidence.tables import EventTable, Origin, OutcomeTable

_MODULES = {source.kind: source.module for source in SOURCES if source.holds == "traces"}
_BUNDLE_START = re.compile(rb'(?:\xef\xbb\xbf)?\s*\{\s*"(?:schema_version|events|outcomes|rates|baseline|policy|arm)"')


class Reader(Protocol):
    """What the module of a trace source offers."""

    def recognises(self, head: bytes) -> bool:
        """Whether a file that starts so is of this source."""

    def read(self, paths: Sequence[Path], options: ReadOptions, progress: Progress = ..., detail: bool = ...) -> Traces:
        """The files and folders as one. Without `detail`, arguments and edges may be left out."""

    def read_content(self, paths: Sequence[Path], options: ReadOptions) -> Contents:
        """The content of each task that `read` gives, to show and never to store."""


def reader_of(paths: Sequence[Path], options: ReadOptions) -> Reader | None:
    """The reader of these exports, or `None` if they are of no trace source. Raises `EvidenceError` on a mix."""
    if archive := next(filter(is_archive, paths), None):
        raise EvidenceError(
            code="wrong-kind", where=archive.name, problem="is an archive", fix="Unpack it, and give the folder."
        )
    if options.kind is not None:
        return _reader(options.kind) if options.kind in _MODULES else None
    kinds = {kind: path for path in paths if (kind := next(filter(None, map(_kind, _files(path))), None))}
    if len(kinds) > 1:
        where = " and ".join(path.name for path in kinds.values())
        raise EvidenceError(
            code="ambiguous-input",
            where=where,
            problem=f"mix {' and '.join(kinds)} exports",
            fix="Read one kind at a time.",
        )
    return _reader(*kinds) if kinds else None


def refuse_piped_export(path: Path, data: bytes, name: str) -> None:
    """Raise `EvidenceError` if what came through a pipe is a trace export, which `reader_of` could not look into."""
    if path.is_file() or _BUNDLE_START.match(data):
        return
    for kind in _MODULES:
        if _reader(kind).recognises(data[: 1 << 20]):
            problem = f"is a pipe that holds a trace export ({kind}), whose kind must be known before it is read"
            fix = f"Pass --from {kind}, or save the export to a file and give its path."
            raise EvidenceError(code="wrong-kind", where=name, problem=problem, fix=fix)


def parts_of(traces: Traces, name: str, retain_arguments: bool) -> Parts:
    """The traces under the privacy rule, as they enter a bundle."""
    events = EventTable(Origin(name, "event"), retain_arguments)
    events.add_rows(traces.events)
    outcomes = None
    if traces.labels:
        outcomes = OutcomeTable(Origin(name, "task"))
        tasks = dict.fromkeys(event.task_id for event in traces.events)
        outcomes.add_rows({"task_id": task, "acceptable": traces.labels.get(task)} for task in tasks)
    provenance = Provenance(
        source_id=traces.source_id,
        source_version=traces.source_version,
        warnings=(*traces.warnings, *gap_sentences(traces.gaps.values())),
        arguments_retained=retain_arguments,
    )
    documents = {"dependency_edges": traces.edges, "task_manifest": traces.identities, "attributes": traces.attributes}
    return Parts(
        events=events,
        provenance=provenance,
        outcomes=outcomes,
        documents=documents,
        attribute_names=traces.attribute_names,
    )


def _reader(kind: str) -> Reader:
    return cast(Reader, import_module(_MODULES[kind]))


def _files(path: Path) -> Iterator[Path]:
    """Regular files only: looking into a pipe would use it up."""
    with os_errors(path.name):
        if path.is_dir():
            yield from (file.path for file in files_under(path))
        elif path.is_file():
            yield path


def _kind(path: Path) -> str | None:
    if path.suffix.lower() == ".csv" or _BUNDLE_START.match(head := read_head(path)):
        return None  # so that the plain formats load no other reader
    if starts_archive(head, path):
        return None
    return next((kind for kind in _MODULES if _reader(kind).recognises(head)), None)
