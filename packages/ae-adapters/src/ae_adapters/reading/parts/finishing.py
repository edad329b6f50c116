"""Assemble and finish the parts of an export, until they agree with each other."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, Generic, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from ae_adapters.io.cache import Cache
from ae_adapters.io.executor import Executor
from ae_adapters.io.folders import File, in_batches
from ae_adapters.io.packing import packed, unpacked
from ae_adapters.io.workers import worth_sharing
from ae_adapters.reading.assembling import About, Pieces, assembled
from ae_adapters.reading.merging import KINDS, Export
from ae_adapters.reading.parts import grouping
from ae_adapters.reading.parts.grouping import Fragments, Part, Run
from ae_adapters.reading.parts.links import column_of
from ae_adapters.reading.parts.rest import Facts, Rest, bridges_of, facts_of
from ae_adapters.reading.parts.shares import Finished, Kept, Share, seen
from ae_adapters.reading.tasks import Request
from ae_kernel import EvidenceError, Problem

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


class Parts:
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
    with without_collection():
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


@contextmanager
def without_collection() -> Iterator[None]:
    """The collector would walk millions of live objects again and again."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()
