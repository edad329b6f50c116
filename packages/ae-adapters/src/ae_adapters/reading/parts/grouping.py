"""The fragments of an export, scanned by an executor and put in parts. Those that share a link are in one part."""

from array import array
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from itertools import accumulate, chain
from typing import NamedTuple

from ae_adapters.io.executor import Executor
from ae_adapters.io.folders import File, Stamp
from ae_adapters.io.packing import packed, unpacked
from ae_adapters.io.workers import worth_sharing
from ae_adapters.io.writing import is_stream
from ae_adapters.reading.notes import Note
from ae_adapters.reading.parts.links import columns_of, leaders, meetings, numbers_in
from ae_adapters.reading.scanning import Batch, Job, Store, jobs_for, kind_of_file, scan, source_of
from ae_adapters.reading.tasks import Request
from ae_kernel.errors import Gather

PART_BYTES = 1 << 17
"""Of fragments. That is some 600 spans, which fit in the processor's cache. Larger parts take up to a third longer."""
SHARE_FROM_BYTES = 12 * 1024**2
SPILL_FROM_BYTES = 256 * 1024**2
_PACKING_RATIO = 8


class Run(NamedTuple):
    """The fragments that a part has of one file in one store."""

    file: File
    kind: str
    beside: dict[str, Stamp]
    store: Store
    bounds: "array[int]"
    """The start and the end of each in turn."""


class Part(NamedTuple):
    """Fragments that are assembled together."""

    numbers: "array[int]"
    runs: list[Run]


class Fragments:
    """Those of the files that have been scanned so far. They are numbered in the order of scanning."""

    def __init__(self, request: Request, executor: Executor) -> None:
        self._request, self._executor = request, executor
        self._batches: list[tuple[list[File], Batch]] = []
        self.kinds: dict[File, str] = {}
        """That of a file which no source reads is empty."""
        self.notes: list[Note] = []
        """Of those files."""
        self.needs_all = False

    def scan(self, files: Sequence[File], percent: int, meanwhile: Callable[[], object] = bool) -> None:
        """Add the files that are new. `meanwhile` is called once the workers are busy. Raises `EvidenceError`."""
        files = [file for file in files if file not in self.kinds]
        if not files:
            return
        size = sum(file.size * (_PACKING_RATIO if file.path.suffix in (".gz", ".zst") else 1) for file in files)
        is_large = worth_sharing(size, SHARE_FROM_BYTES)
        if is_large and (kind := Gather()(kind_of_file, max(files, key=lambda file: file.size).path)):
            source_of(kind)  # loaded once here, and not by each forked worker too
        scratch = self._executor.scratch if self._executor.cluster or size >= SPILL_FROM_BYTES else None
        jobs = list(jobs_for(files, self._request))
        work = partial(_packed_scan, self._request, scratch)
        has_pipe = any(is_stream(file.path) for file in files if file.given)  # which only this process can read
        results = map(work, jobs) if has_pipe else self._executor.map(work, jobs, percent, is_large)
        for job, result in zip(jobs, results, strict=True):
            if job is jobs[0] and is_large:
                meanwhile()
            self._add(job, unpacked(result, Batch))

    def whole(self) -> Part:
        """All of them."""
        count = sum(len(batch.starts) - 1 for _, batch in self._batches)
        return self._parts([0] * count)[0] if count else Part(array("I"), [])

    def links(self) -> set[int]:
        """Those of all fragments."""
        return set(chain.from_iterable(numbers_in(batch.links[0]) for _, batch in self._batches))

    def leaders(self, bridges: Collection[frozenset[int]]) -> Sequence[int]:
        """The first fragment of each one's group. The links of a bridge count as one."""
        firsts = [0, *accumulate(len(batch.starts) - 1 for _, batch in self._batches)]
        anchors = [(link, number) for number, bridge in enumerate(bridges) for link in bridge]
        tables = [batch.links for _, batch in self._batches]
        tables.append(columns_of([link for link, _ in anchors], [number for _, number in anchors]))
        owners = [numbers_in(table[1]) for table in tables]
        places = meetings([table[0] for table in tables])
        groups = ([firsts[table] + owners[table][row] for table, row in own] for own in places)
        return leaders(firsts[-1] + len(bridges), groups)[: firsts[-1]]

    def parts(self, leader: Sequence[int], least_bytes: int, is_by_file: bool) -> list[Part]:
        """Groups that follow each other share a part, until that is large enough or, if so wanted, their file ends."""
        sizes = array("Q", [0]) * len(leader)
        for first, (_, start, end) in zip(leader, self._each(), strict=True):
            sizes[first] += end - start
        homes = array("I")
        part, size, latest = -1, least_bytes, None
        for number, (first, (run, _, _)) in enumerate(zip(leader, self._each(), strict=True)):
            if first == number:
                if size >= least_bytes or (is_by_file and run.file is not latest):
                    part, size = part + 1, 0
                size, latest = size + sizes[number], run.file
            homes.append(part if first == number else homes[first])
        return self._parts(homes)

    def _add(self, job: Job, batch: Batch) -> None:
        self.needs_all |= batch.needs_all
        for file, scanned in zip(job.files, batch.files, strict=True):
            if scanned.note and file not in self.kinds:
                self.notes.append(scanned.note)
            self.kinds[file] = scanned.kind
        self._batches.append((job.files, batch))

    def _each(self) -> Iterator[tuple[Run, int, int]]:
        """Each fragment's file, start and end."""
        for files, batch in self._batches:
            first = 0
            for file, scanned in zip(files, batch.files, strict=True):
                run = Run(file, scanned.kind, scanned.beside, batch.store, array("Q"))
                for number in range(first, first + scanned.fragments):
                    yield run, batch.starts[number], batch.starts[number + 1]
                first += scanned.fragments

    def _parts(self, homes: Sequence[int]) -> list[Part]:
        parts = [Part(array("I"), []) for _ in range(max(homes, default=-1) + 1)]
        latest: list[Run | None] = [None] * len(parts)
        for number, (home, (run, start, end)) in enumerate(zip(homes, self._each(), strict=True)):
            numbers, runs = parts[home]
            if latest[home] is not run:
                latest[home] = run
                runs.append(run._replace(bounds=array("Q")))
            numbers.append(number)
            runs[-1].bounds.extend((start, end))
        return parts


def _packed_scan(request: Request, scratch: str | None, job: Job) -> bytes:
    return packed(scan(request, scratch, job))
