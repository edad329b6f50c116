"""Recognise and scan files, in jobs that share nothing. A job leaves fragments, in memory or in a scratch file."""

import io
import os
from array import array
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from msgspec import Struct

from ae_adapters.catalog import TRACE_SOURCES
from ae_adapters.io.executor import scratch_errors
from ae_adapters.io.files import GZIP, ZSTD, os_errors, read_head
from ae_adapters.io.folders import File, Stamp, in_batches
from ae_adapters.io.options import ReadOptions
from ae_adapters.io.packing import packed, unpacked
from ae_adapters.io.parquet_files import IDENTITIES_NAME, OWN_PART, head_or_columns
from ae_adapters.reading.defects import OTHER_SOURCE
from ae_adapters.reading.export_file import Cut, ExportFile, open_export
from ae_adapters.reading.finding import is_passed_over
from ae_adapters.reading.notes import Note
from ae_adapters.reading.parts.links import Columns, column_of, columns_of, links_of
from ae_adapters.reading.recognition import kind_of_head
from ae_adapters.reading.tasks import Request, Source
from ae_kernel import EvidenceError

JOB_BYTES = 4 * 1024**2
_GLANCE_BYTES = 1 << 14

Store = bytes | str
"""Packed fragments, or the path of the scratch file that holds them."""


class Job(NamedTuple):
    """Some files, or a cut of one."""

    files: list[File]
    cut: Cut | None = None


class Scanned(Struct, array_like=True):
    """One file of a job. One that no source reads has no kind and no fragment, and may have a note."""

    kind: str
    fragments: int = 0
    beside: dict[str, Stamp] = {}
    note: Note | None = None


class Batch(Struct, array_like=True):
    """What a job leaves."""

    store: Any
    """A `Store`."""
    files: list[Scanned]
    starts: list[int]
    """Where each fragment starts in the store, and where the last one ends."""
    links: Columns
    """Each link, with the number of its fragment."""
    needs_all: bool
    """Whether some fragment can be assembled only with the whole export."""


class Fragment(NamedTuple):
    """A piece with its links, or else a file's notes."""

    piece: Any
    links: bytes
    notes: list[Note]


def source_of(kind: str) -> Source[Any]:
    """The reader of this kind, which is loaded now."""
    source: Source[Any] = import_module(TRACE_SOURCES[kind].module).SOURCE
    return source


def kind_of_file(path: Path) -> str | None:
    """The source of a regular file. Most show it in their first bytes. Raises `EvidenceError` if it cannot be read."""
    kind = kind_of_head(read_head(path, _GLANCE_BYTES))
    if kind is not None:
        return kind
    from ae_adapters.io.formats.workbook import table_heads

    return next(filter(None, map(kind_of_head, table_heads(path, head_or_columns(path)))), None)


def jobs_for(files: Iterable[File], request: Request) -> Iterator[Job]:
    """In the order of the files. Raises `EvidenceError`."""
    for *others, last in in_batches(files, lambda file: file.size, JOB_BYTES):
        cuts = _cuts_of(last, request) if last.size > JOB_BYTES else []
        if others or not cuts:
            yield Job(others if cuts else [*others, last])
        yield from (Job([last], cut) for cut in cuts)


def scan(request: Request, scratch: str | None, job: Job) -> Batch:
    """Pieces fall into fragments only if `request.rest` says that the export is split. Raises `EvidenceError`."""
    with _new_store(scratch) as (stream, path):
        filler = _Filler(stream, request)
        files = [filler.add_file(file, job.cut) for file in job.files]
        store = stream.getvalue() if isinstance(stream, io.BytesIO) else path
    return Batch(store, files, filler.starts, columns_of(filler.links, filler.owners), filler.needs_all)


def fragments_in(store: Store, kind: str, bounds: Sequence[int]) -> Iterator[Fragment]:
    """`bounds` has the start and the end of each in turn. Raises `EvidenceError`."""
    shape = tuple[source_of(kind).piece | None if source_of(kind).piece else Any, bytes, list[Note]]  # type: ignore[misc, valid-type]
    with scratch_errors(), io.BytesIO(store) if isinstance(store, bytes) else Path(store).open("rb") as stream:
        for start, end in zip(bounds[::2], bounds[1::2], strict=True):
            stream.seek(start)
            yield Fragment(*unpacked(stream.read(end - start), shape))


class _Filler:
    """Writes the fragments of one job."""

    def __init__(self, stream: BinaryIO, request: Request) -> None:
        self._stream, self._request = stream, request
        self.starts = [0]
        self.links, self.owners = array("I"), array("I")
        self.needs_all = False

    def add_file(self, file: File, cut: Cut | None) -> Scanned:
        """What the user named must be read. With `--from`, that is as the named kind, and other kinds are left out."""
        request, before = self._request, len(self.starts)
        if file.stamp and not file.size:
            return Scanned("")
        kind = _kind_of(file, request.options)
        if kind is None and (is_passed_over(file.path) if file.given else _is_written_by_init(file.path)):
            return Scanned("")
        if kind is None or request.options.kind not in (None, kind):
            return Scanned("", note=_unread(file, kind))
        source = source_of(kind)
        split = source.fragments if request.rest.is_split else None
        self.needs_all |= file.given and source.companions is not None
        with _opened(file, kind, request.options) as whole:
            export = whole.only(cut) if cut else whole
            for piece in source.scan(export, request):
                for own, texts in split(piece, request) if split else [(piece, None)]:
                    self._add(own, texts, [], source.piece is not None)
        if export.notes or len(self.starts) == before:
            self._add(None, (), export.notes, True)
        return Scanned(kind, len(self.starts) - before, export.beside)

    def _add(self, piece: Any, texts: Iterable[str] | None, notes: list[Note], is_plain: bool) -> None:
        self.needs_all |= texts is None
        links = links_of(texts or ())
        self.links.extend(links)
        self.owners.extend([len(self.starts) - 1] * len(links))
        with scratch_errors():
            self.starts.append(self.starts[-1] + self._stream.write(packed((piece, column_of(links), notes), is_plain)))


@contextmanager
def _new_store(scratch: str | None) -> Iterator[tuple[BinaryIO, str]]:
    """A job that a cluster runs twice writes two files."""
    path = f"{scratch}/{os.urandom(8).hex()}"
    with scratch_errors(), Path(path).open("xb") if scratch else io.BytesIO() as stream:
        yield stream, path


def _opened(file: File, kind: str, options: ReadOptions) -> AbstractContextManager[ExportFile]:
    return open_export(file, options, lambda head: kind_of_head(head) == kind)


def _kind_of(file: File, options: ReadOptions) -> str | None:
    """A pipe is not looked into."""
    named = options.kind if file.given else None
    return named or (kind_of_file(file.path) if file.stamp else None)


def _cuts_of(file: File, request: Request) -> list[Cut]:
    """No worker can start in the middle of a file that is compressed, or is in another encoding."""
    with os_errors(file.name), file.path.open("rb") as stream:
        is_compressed = stream.read(4).startswith((GZIP, ZSTD))
    kind = None if is_compressed or request.options.encoding_of(file.path, True) else _kind_of(file, request.options)
    if kind not in TRACE_SOURCES or (cuts := source_of(kind).cuts) is None:
        return []
    with _opened(file, kind, request.options) as export:
        return list(cuts(export, request, JOB_BYTES))


def _is_written_by_init(path: Path) -> bool:
    own = path.parent if path.match(OWN_PART) else path
    return own.name in ("traces.json", "traces", IDENTITIES_NAME) and own.with_name("policy.json").is_file()


def _unread(file: File, kind: str | None) -> Note:
    if file.given:
        problem, fix = "is no file of a known trace source", "Leave it out, or read it by itself with --from."
        raise EvidenceError(code="wrong-kind", where=file.name, problem=problem, fix=fix)
    if kind is not None:
        return OTHER_SOURCE.at(file.name, detail=kind)
    from ae_adapters.reading.unread import note_of_unread  # its patterns take time to compile

    return note_of_unread(file)
