"""The one way from the paths of an export to its tasks.

    find -> recognise -> records -> source.scan -> parts -> source.assemble -> merge -> finish

Files are scanned in jobs, and their fragments are put in parts that share no task and no call. Each part is assembled
and finished by itself, so that any worker can take it and only its result stays in memory.
"""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeVar

from msgspec.structs import replace

from ae_adapters.catalog import TRACE_SOURCES
from ae_adapters.io.executor import Executor
from ae_adapters.io.folders import File
from ae_adapters.io.options import ReadOptions
from ae_adapters.reading import scanning
from ae_adapters.reading.assembling import About, Pieces, most_telling
from ae_adapters.reading.content import Contents, OnDemand, refuse_pipes
from ae_adapters.reading.defects import CUT_RECORD, DAMAGED_RECORD
from ae_adapters.reading.finding import files_at, find
from ae_adapters.reading.merging import Export
from ae_adapters.reading.notes import Note, by_kind
from ae_adapters.reading.parts.adding import total_of
from ae_adapters.reading.parts.finishing import Finish, Parts, without_collection
from ae_adapters.reading.parts.grouping import Fragments
from ae_adapters.reading.parts.rest import Rest
from ae_adapters.reading.parts.shares import Kept, Share
from ae_adapters.reading.tasks import Request
from ae_kernel import EvidenceError
from ae_kernel.phrases import printable

R = TypeVar("R")


def holds_export(paths: Sequence[Path], options: ReadOptions) -> bool:
    """Whether a trace source reads any of these. A pipe is not looked into. Raises `EvidenceError`."""
    files = (file for path in paths if os.path.isdir(path) or os.path.isfile(path) for file in files_at(path))  # noqa: PTH112, PTH113
    if options.kind is not None:
        next(files, None)  # an archive is refused, whatever it is said to hold
        return options.kind in TRACE_SOURCES
    return any(scanning.kind_of_file(file.path) for file in files)


def read(
    paths: Sequence[Path],
    request: Request,
    executor: Executor,
    finish: Finish[Export, R],
) -> tuple[About, list[R]]:
    """What holds for the whole export, and the result of each part that has tasks. Raises `EvidenceError`."""
    with without_collection():
        files = find([path.absolute() for path in paths] if executor.cluster else paths)
        is_large = sum(file.size for file in files) > scanning.JOB_BYTES
        request = replace(request, rest=Rest(is_split=not request.content and (is_large or finish.cache is not None)))
        kept = Kept(finish.cache, files, Share[finish.shape])  # type: ignore[name-defined]
        fragments = Fragments(request, executor)
        fragments.scan(kept.lacking(files), 60, finish.prepare)
        new = Parts(files, request, executor, finish, fragments).finished(kept)
        shares = [own.share for own in (*kept.finished, *new)]
        if not shares:
            raise _nothing_in(paths, request.options)
        if refusals := [EvidenceError(share.problems) for share in shares if share.problems]:
            raise most_telling(refusals)
        if not fragments.needs_all:
            kept.save(new)
        about = total_of(About(), [share.about for share in shares])
        others = [*fragments.notes, *_of_empty(fragments, about), *about.common_notes]
        about.notes = total_of(about.notes, [by_kind(others)])
    if not about.task_ids:
        raise _without_calls(paths, about)
    return about, [share.result for share in shares if share.result is not None]


def scan(paths: Sequence[Path], request: Request) -> dict[str, list[tuple[File, Any]]]:
    """Each file with its piece, by its kind. Raises `EvidenceError` if no source reads any."""
    with Executor(request.options.processes) as executor:
        fragments = Fragments(request, executor)
        fragments.scan(find(paths), 100)
        if pieces := Pieces(fragments.whole().runs, request).by_kind:
            return pieces
    raise _nothing_in(paths, request.options)


def read_content(paths: Sequence[Path], options: ReadOptions) -> Contents:
    """The content of each task that `read` gives, to show and never to store. Raises `EvidenceError`."""
    refuse_pipes(paths)
    with Executor(options.processes) as executor:
        request = Request(options=options, detail=False, content=True)
        _, (contents,) = read(
            paths, request, executor, Finish(lambda export: OnDemand(export.tasks, export.content_of))
        )
    return contents


def _of_empty(fragments: Fragments, about: About) -> list[Note]:
    empty = [file for file, kind in fragments.kinds.items() if not file.size and not kind]
    if not empty:
        return []
    from ae_adapters.reading.unread import notes_of_empty

    return notes_of_empty(empty, any("prompt" in TRACE_SOURCES[kind].units for kind in about.source_ids))


def _name_of(paths: Sequence[Path]) -> str:
    return ", ".join(sorted(printable(Path(os.path.realpath(path)).name) for path in paths)[:3])


def _nothing_in(paths: Sequence[Path], options: ReadOptions) -> EvidenceError:
    wanted = f"export of {TRACE_SOURCES[options.kind].title}" if options.kind in TRACE_SOURCES else "trace export"
    fix = "Give an export that capabilities lists, or one traces.csv or bundle. --from names the kind."
    return EvidenceError(code="nothing-to-read", where=_name_of(paths), problem=f"holds no {wanted}", fix=fix)


def _without_calls(paths: Sequence[Path], about: About) -> EvidenceError:
    for note in (own.first for own in about.notes.values()):
        if note.kind == CUT_RECORD:
            problem = "is cut off before its first call"
            return EvidenceError(code="cut-off", where=note.where, problem=problem, fix=note.kind.fix)
        if note.kind == DAMAGED_RECORD:
            problem = "cannot be read, and the rest holds no call"
            return EvidenceError(code="damaged-input", where=note.where, problem=problem, fix=note.kind.fix)
    for problem, fix in (about.lacks[kind] for kind in TRACE_SOURCES if kind in about.lacks):
        return EvidenceError(code="nothing-to-read", where=_name_of(paths), problem=problem, fix=fix)
    return EvidenceError(
        code="empty-input", where=_name_of(paths), problem="holds no call", fix="Export a finished run."
    )
