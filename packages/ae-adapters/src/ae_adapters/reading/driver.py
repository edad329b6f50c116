"""The one way from the paths of an export to its tasks.

    find -> recognise -> records -> source.scan -> parts -> source.assemble -> merge -> finish

Files are scanned in jobs, and their fragments are put in parts that share no task and no call. Each part is assembled
and finished by itself, so that any worker can take it and only its result stays in memory.
"""

import gc
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, Generic, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from ae_adapters.catalog import TRACE_SOURCES
from ae_adapters.io.cache import Cache
from ae_adapters.io.executor import Executor
from ae_adapters.io.folders import File, in_batches
from ae_adapters.io.options import ReadOptions
from ae_adapters.io.packing import packed, unpacked
from ae_adapters.io.workers import worth_sharing
from ae_adapters.reading import scanning
from ae_adapters.reading.assembling import About, Pieces, assembled
from ae_adapters.reading.content import Contents, OnDemand, refuse_pipes
from ae_adapters.reading.defects import CUT_RECORD, DAMAGED_RECORD
from ae_adapters.reading.finding import files_at, find
from ae_adapters.reading.merging import KINDS, Export
from ae_adapters.reading.notes import Note, by_kind
from ae_adapters.reading.parts import grouping
from ae_adapters.reading.parts.adding import total_of
from ae_adapters.reading.parts.grouping import Fragments, Part, Run
from ae_adapters.reading.parts.links import column_of
from ae_adapters.reading.parts.rest import Facts, Rest, bridges_of, facts_of
from ae_adapters.reading.parts.shares import Finished, Kept, Share, seen
from ae_adapters.reading.tasks import Request
from ae_kernel import EvidenceError, Problem
from ae_kernel.phrases import printable

T = TypeVar("T")
R = TypeVar("R")

_MOST_ROUNDS = 12
"""Should the parts still disagree by then, the export is read as one."""


class Finish(Struct, Generic[T, R], frozen=True):
    """What to make of each part."""

    function: Callable[[T], R]
    shape: Any = None
    """The type of its result, if that is plain data. Only such results can be cached."""
    facts: Facts = {}
    """What it may ask of the rest of the export, although no part tells it."""
    cache: Cache | None = None
    """Its key must hold all that the results depend on, apart from the files and the `facts`."""
    part_size: int = 1
    """As a multiple of the usual one."""
    prepare: Callable[[], object] = bool
    """Is called while workers scan, to load what those that are forked later will need."""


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
    with _without_collection():
        files = find([path.absolute() for path in paths] if executor.cluster else paths)
        is_large = sum(file.size for file in files) > scanning.JOB_BYTES
        request = replace(request, rest=Rest(is_split=not request.content and (is_large or finish.cache is not None)))
        kept = Kept(finish.cache, files, Share[finish.shape])  # type: ignore[name-defined]
        fragments = Fragments(request, executor)
        fragments.scan(kept.lacking(files), 60, finish.prepare)
        new = _Parts(files, request, executor, finish, fragments).finished(kept)
        shares = [own.share for own in (*kept.finished, *new)]
        if not shares:
            raise _nothing_in(paths, request.options)
        for share in shares:
            if share.problems:
                raise EvidenceError(share.problems)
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


class _Parts:
    """Finishes the parts, and again those that prove to have been read with a wrong answer, or to belong together."""

    def __init__(
        self, files: list[File], request: Request, executor: Executor, finish: Finish[Export, Any], fragments: Fragments
    ) -> None:
        self._files, self._request, self._executor = files, request, executor
        self._finish, self._fragments = finish, fragments
        self._places = {file: place for place, file in enumerate(files)}
        self._bridges: set[frozenset[int]] = set()
        self._done: dict[bytes, Finished] = {}

    def finished(self, kept: Kept) -> list[Finished]:
        """The shares that `kept` lacks. Those of its own that no longer hold are dropped."""
        fragments = self._fragments
        facts = self._facts(kept, [])
        for _ in range(_MOST_ROUNDS):
            parts = self._parts(kept)
            if fragments.needs_all:
                break
            new = self._finish_all(parts, facts | {KINDS: self._kinds(kept)})
            facts = self._facts(kept, new)
            if self._agree(kept, new, facts):
                return new
        fragments.needs_all = True
        kept.drop(range(len(kept.finished)))
        fragments.scan(self._files, 0)
        runs = self._in_order(fragments.whole())
        return [Finished(_share_of(self._request, self._finish, self._finish.facts, False, runs))] if runs else []

    def _parts(self, kept: Kept) -> list[Part]:
        """A kept share that is linked to a new fragment is read anew."""
        fragments = self._fragments
        fragments.scan(kept.lacking(self._files), 0)
        while kept.finished and kept.drop_linked(fragments.links()):
            fragments.scan(kept.lacking(self._files), 0)
        least_bytes = grouping.PART_BYTES * self._finish.part_size
        is_by_file = self._finish.cache is not None  # so that a change in one file costs the reading of no other
        return [] if fragments.needs_all else fragments.parts(fragments.leaders(self._bridges), least_bytes, is_by_file)

    def _finish_all(self, parts: list[Part], facts: Facts) -> list[Finished]:
        left = [part for part in parts if part.numbers.tobytes() not in self._done]
        jobs = list(in_batches(map(self._in_order, left), _size_of, grouping.PART_BYTES))
        is_large = worth_sharing(sum(_size_of(part.runs) for part in left), 6 * grouping.PART_BYTES)
        work = partial(_finish_job, self._request, self._finish, facts)
        results = [result for own in self._executor.map(work, jobs, 35, is_large) for result in own]
        shape = Share[self._finish.shape]  # type: ignore[name-defined]
        for part, result in zip(left, results, strict=True):
            own = Finished(unpacked(result, shape), result) if isinstance(result, bytes) else Finished(result)
            self._done[part.numbers.tobytes()] = own
        self._done = {key: self._done[key] for key in (part.numbers.tobytes() for part in parts)}
        return list(self._done.values())

    def _agree(self, kept: Kept, new: list[Finished], facts: Facts) -> bool:
        """Drops the shares that had a wrong answer, and notes which must be joined."""
        exchanges = [own.share.exchange for own in (*kept.finished, *new)]
        bridges = list(bridges_of(exchanges))
        self._bridges.update(anchors for anchors, _ in bridges if len(anchors) > 1)
        kept.drop([number for number, own in enumerate(kept.finished) if not own.share.exchange.agrees_with(facts)])
        kept.drop_linked({anchor for anchors, crosses in bridges if crosses for anchor in anchors})
        self._done = {key: own for key, own in self._done.items() if own.share.exchange.agrees_with(facts)}
        return len(kept.finished) + len(self._done) == len(exchanges) and not any(crosses for _, crosses in bridges)

    def _facts(self, kept: Kept, new: list[Finished]) -> Facts:
        exchanges = [own.share.exchange for own in (*kept.finished, *new)]
        return facts_of(exchanges, self._finish.facts | {KINDS: self._kinds(kept)})

    def _kinds(self, kept: Kept) -> set[str]:
        of_kept = {kind for own in kept.finished for kind in own.share.about.source_ids}
        return of_kept.union(filter(None, self._fragments.kinds.values()))

    def _in_order(self, part: Part) -> list[Run]:
        """Files may have been scanned in several turns."""
        return sorted(part.runs, key=lambda run: self._places[run.file])


def _size_of(runs: list[Run]) -> int:
    return sum(sum(run.bounds[1::2]) - sum(run.bounds[::2]) for run in runs)


def _finish_job(
    request: Request, finish: Finish[Export, R], facts: Facts, parts: list[list[Run]]
) -> list[bytes | Share[R]]:
    with _without_collection():
        shares = (_share_of(request, finish, facts, True, runs) for runs in parts)
        return [packed(share) if finish.shape else share for share in shares]


def _share_of(request: Request, finish: Finish[Export, R], facts: Facts, is_split: bool, runs: list[Run]) -> Share[R]:
    rest = Rest(facts, is_split)
    request = replace(request, rest=rest)
    pieces = Pieces(runs, request)
    about, result, problems = About(), None, list[Problem]()
    try:
        export, about = assembled(pieces, request)
        pieces.by_kind.clear()
        result = finish.function(export) if export.tasks else None
    except EvidenceError as error:
        problems += error.problems
    files = {str(run.file.path): seen(run.file) for run in runs}
    beside = {path: stamp for run in runs for path, stamp in run.beside.items()}
    return Share(rest.exchange(), about, result, problems, files, beside, column_of(pieces.links))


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
