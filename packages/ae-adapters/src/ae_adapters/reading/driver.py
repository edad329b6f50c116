"""The one way from the paths of an export to its tasks.

    find -> recognise -> records -> source.scan -> source.assemble -> merge

Files are recognised and scanned in partitions, which share nothing, so that other processes can take them.
"""

import gc
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from importlib import import_module
from operator import attrgetter
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from ae_adapters.catalog import TRACE_SOURCES
from ae_adapters.io.files import read_head
from ae_adapters.io.folders import File, in_batches
from ae_adapters.io.options import ReadOptions
from ae_adapters.io.parquet_files import head_or_columns
from ae_adapters.io.progress import Progress, no_progress
from ae_adapters.io.workers import shared_map, worth_sharing
from ae_adapters.reading.attributes import Collector
from ae_adapters.reading.content import Contents, OnDemand, refuse_pipes
from ae_adapters.reading.defects import CUT_RECORD, DAMAGED_RECORD, OTHER_SOURCE, UNFIT_UNIT
from ae_adapters.reading.export_file import open_export
from ae_adapters.reading.finding import files_at, find, is_passed_over, with_shown_names
from ae_adapters.reading.merging import Export, merged
from ae_adapters.reading.notes import Note
from ae_adapters.reading.recognition import kind_of_head
from ae_adapters.reading.tasks import Assembled, Request, Source
from ae_kernel import EvidenceError
from ae_kernel.errors import Gather
from ae_kernel.phrases import printable, quoted

_PARTITION_BYTES = 4 * 1024**2
_SHARE_FROM_BYTES = 24 * 1024**2
_GLANCE_BYTES = 1 << 14


class _Scanned(Struct, array_like=True):
    """One file's result. A file that no source reads has no kind, and a note."""

    kind: str
    piece: Any
    notes: list[Note]


class _Packed(_Scanned, array_like=True):
    piece: msgspec.Raw


def holds_export(paths: Sequence[Path], options: ReadOptions) -> bool:
    """Whether a trace source reads any of these. A pipe is not looked into. Raises `EvidenceError`."""
    files = (file for path in paths if os.path.isdir(path) or os.path.isfile(path) for file in files_at(path))  # noqa: PTH112, PTH113
    if options.kind is not None:
        next(files, None)  # an archive is refused, whatever it is said to hold
        return options.kind in TRACE_SOURCES
    return any(kind_of_file(file.path) for file in files)


def kind_of_file(path: Path) -> str | None:
    """The source of a regular file. Most show it in their first bytes. Raises `EvidenceError` if it cannot be read."""
    kind = kind_of_head(read_head(path, _GLANCE_BYTES))
    if kind is not None:
        return kind
    from ae_adapters.io.formats.workbook import table_heads

    return next(filter(None, map(kind_of_head, table_heads(path, head_or_columns(path)))), None)


def read(paths: Sequence[Path], request: Request, progress: Progress = no_progress) -> Export:
    """The tasks in these files and folders, with each call once. Raises `EvidenceError`."""
    with _without_collection():
        pieces, notes = scan(paths, request, progress)
        parts, unfit, attribute_names = _assembled(pieces, request)
        export = merged(parts, [*notes, *unfit], attribute_names)
    if not export.tasks:
        raise _without_calls(paths, export.notes, parts.values())
    return export


def scan(
    paths: Sequence[Path], request: Request, progress: Progress = no_progress
) -> tuple[dict[str, list[tuple[File, Any]]], list[Note]]:
    """Each file with its piece, by its kind. Raises `EvidenceError` if no source reads any."""
    scanned = _scanned(find(paths), request, progress)
    pieces: dict[str, list[tuple[File, Any]]] = {}
    for kind in TRACE_SOURCES:
        if own := [(file, result.piece) for file, result in scanned if result.kind == kind]:
            pieces[kind] = own
    if not pieces:
        raise _nothing_in(paths, request.options)
    notes = [note for _, result in scanned for note in result.notes]
    if empty := [file for file, result in scanned if not file.size and not result.kind]:
        from ae_adapters.reading.unread import notes_of_empty

        notes += notes_of_empty(empty, any("prompt" in TRACE_SOURCES[kind].units for kind in pieces))
    for kind, own in pieces.items():
        notes += _add_companions(kind, own, request)
    return pieces, notes


def read_content(paths: Sequence[Path], options: ReadOptions) -> Contents:
    """The content of each task that `read` gives, to show and never to store. Raises `EvidenceError`."""
    refuse_pipes(paths)
    export = read(paths, Request(options=options, detail=False, content=True))
    return OnDemand(export.tasks, export.content_of)


def source_of(kind: str) -> Source[Any]:
    """The reader of this kind, which is loaded now."""
    source: Source[Any] = import_module(TRACE_SOURCES[kind].module).SOURCE
    return source


def _scanned(files: list[File], request: Request, progress: Progress) -> list[tuple[File, _Scanned]]:
    """A lone partition stays in this process, where its source may share out the work."""
    partitions = list(in_batches(files, _PARTITION_BYTES))
    total, done = sum(file.size for file in files), 0
    results: Iterator[list[_Scanned]] = ([_scan(request, file) for file in own] for own in partitions)
    if request.options.processes > 1 and len(partitions) > 1 and worth_sharing(total, _SHARE_FROM_BYTES):
        if kind := Gather()(kind_of_file, max(files, key=attrgetter("size")).path):
            source_of(kind)  # loaded once here, and not by each forked worker too
        alone = replace(request, options=replace(request.options, processes=1))
        results = map(_unpacked, shared_map(partial(_packed, alone), partitions, request.options.processes))
    scanned: list[tuple[File, _Scanned]] = []
    for partition, own_results in zip(partitions, results, strict=True):
        scanned += zip(partition, own_results, strict=True)
        done += sum(file.size for file in partition)
        progress(done, total)
    return scanned


def _scan(request: Request, file: File) -> _Scanned:
    """What the user named must be read. With `--from`, that is as the named kind, and other kinds are left out."""
    options = request.options
    is_regular = not file.given or os.path.isfile(file.path)  # noqa: PTH113
    if is_regular and not file.size:
        return _Scanned("", None, [])
    kind = options.kind if file.given else None
    kind = kind or (kind_of_file(file.path) if is_regular else None)
    if kind is None and (is_passed_over(file.path) if file.given else _is_written_by_init(file.path)):
        return _Scanned("", None, [])
    if kind is None or options.kind not in (None, kind):
        return _Scanned("", None, [_unread(file, kind)])
    with open_export(file, options, lambda head: kind_of_head(head) == kind) as export:
        return _Scanned(kind, source_of(kind).scan(export, request), export.notes)


def _is_written_by_init(path: Path) -> bool:
    return path.name == "traces.json" and path.with_name("policy.json").is_file()


def _unread(file: File, kind: str | None) -> Note:
    if file.given:
        problem, fix = "is no file of a known trace source", "Leave it out, or read it by itself with --from."
        raise EvidenceError(code="wrong-kind", where=file.name, problem=problem, fix=fix)
    if kind is not None:
        return OTHER_SOURCE.at(file.name, detail=kind)
    from ae_adapters.reading.unread import note_of_unread  # its patterns take time to compile

    return note_of_unread(file)


def _packed(request: Request, partition: list[File]) -> bytes | list[_Scanned]:
    """MessagePack crosses between processes many times faster than a pickle. What it cannot hold stays as it is."""
    results = [_scan(request, file) for file in partition]
    if all(source_of(result.kind).piece is not None for result in results if result.kind):
        with suppress(OverflowError, UnicodeError):
            return msgspec.msgpack.encode(results)
    return results


def _unpacked(data: bytes | list[_Scanned]) -> list[_Scanned]:
    if not isinstance(data, bytes):
        return data
    results = []
    for sent in msgspec.msgpack.decode(data, type=list[_Packed]):
        piece = msgspec.msgpack.decode(sent.piece, type=source_of(sent.kind).piece) if sent.kind else None
        results.append(_Scanned(sent.kind, piece, sent.notes))
    return results


def _add_companions(kind: str, pieces: list[tuple[File, Any]], request: Request) -> list[Note]:
    """A file that was named by itself brings the files of its subagents along, and they bring theirs."""
    companions = source_of(kind).companions
    asking = [(file, piece) for file, piece in pieces if file.given]
    if companions is None or not asking:
        return []
    seen = {os.path.realpath(file.path) for file, _ in pieces}
    notes = []
    while asking:
        found = {os.path.realpath(file.path): file for file in companions(asking, request.options)}
        new = with_shown_names([file for path, file in found.items() if path not in seen])
        scanned = _scanned(new, request, no_progress)
        seen |= found.keys()
        asking = [(file, result.piece) for file, result in scanned if result.kind == kind]
        notes += [note for _, result in scanned for note in result.notes]
        pieces += asking
    return notes


def _assembled(
    pieces: dict[str, list[tuple[File, Any]]], request: Request
) -> tuple[dict[str, Assembled], list[Note], list[str]]:
    """A task unit holds for the sources that it fits, and the others are noted. One that fits none is refused."""
    parts: dict[str, Assembled] = {}
    refusals: dict[str, EvidenceError] = {}
    attribute_names: set[str] = set()
    for kind, own in pieces.items():
        collector = Collector(request.options.attributes, kind)
        try:
            _check_unit(kind, request.options.task_unit)
            parts[kind] = source_of(kind).assemble(own, request, collector)
        except EvidenceError as error:
            if error.problems[0].where != "--task-unit":
                raise
            refusals[kind] = error
            if len(refusals) == len(pieces):
                raise max(refusals.values(), key=lambda each: each.problems[0].code == "missing-task-key") from None
            by_default = replace(request, options=replace(request.options, task_unit=None))
            parts[kind] = source_of(kind).assemble(own, by_default, collector)
        for task in parts[kind].tasks if request.options.attributes else ():
            task.attributes = collector.values_of(task.id)
        attribute_names.update(collector.offered())
    return parts, [UNFIT_UNIT.at(detail=kind) for kind in refusals], sorted(attribute_names)


def _check_unit(kind: str, unit: str | None) -> None:
    source = TRACE_SOURCES[kind]
    if unit is None or ("attribute:KEY" if unit.startswith("attribute:") else unit) in source.units:
        return
    fix = f"Choose {', '.join(source.units[:-1])} or {source.units[-1]}."
    problem = f"{quoted(unit)} is not a task unit of {source.title}"
    raise EvidenceError(code="flag-does-not-apply", where="--task-unit", problem=problem, fix=fix)


def _name_of(paths: Sequence[Path]) -> str:
    return ", ".join(sorted(printable(Path(os.path.realpath(path)).name) for path in paths)[:3])


def _nothing_in(paths: Sequence[Path], options: ReadOptions) -> EvidenceError:
    wanted = f"export of {TRACE_SOURCES[options.kind].title}" if options.kind in TRACE_SOURCES else "trace export"
    fix = "Give an export that capabilities lists, or one traces.csv or bundle. --from names the kind."
    return EvidenceError(code="nothing-to-read", where=_name_of(paths), problem=f"holds no {wanted}", fix=fix)


def _without_calls(paths: Sequence[Path], notes: Sequence[Note], parts: Iterable[Assembled]) -> EvidenceError:
    for note in notes:
        if note.kind == CUT_RECORD:
            problem = "is cut off before its first call"
            return EvidenceError(code="cut-off", where=note.where, problem=problem, fix=note.kind.fix)
        if note.kind == DAMAGED_RECORD:
            problem = "cannot be read, and the rest holds no call"
            return EvidenceError(code="damaged-input", where=note.where, problem=problem, fix=note.kind.fix)
    for problem, fix in filter(None, (part.lack for part in parts)):
        return EvidenceError(code="nothing-to-read", where=_name_of(paths), problem=problem, fix=fix)
    return EvidenceError(
        code="empty-input", where=_name_of(paths), problem="holds no call", fix="Export a finished run."
    )


@contextmanager
def _without_collection() -> Iterator[None]:
    """The collector would walk millions of live objects again and again."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()
