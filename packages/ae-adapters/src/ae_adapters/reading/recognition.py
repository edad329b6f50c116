"""Find out which source wrote each file of an export."""

import os
import re
from collections.abc import Iterator, Sequence
from importlib import import_module
from itertools import groupby
from pathlib import Path
from typing import Protocol, cast

from msgspec import Struct

from ae_adapters.catalog import SOURCES
from ae_adapters.io.files import os_errors, read_head, starts_archive
from ae_adapters.io.folders import File, files_under, given_file
from ae_adapters.io.formats.workbook import table_heads
from ae_adapters.io.options import ReadOptions
from ae_adapters.io.parquet_files import head_or_columns
from ae_adapters.reading.content import Contents
from ae_adapters.reading.traces import Progress, Traces
from ae_kernel.errors import Gather

TRACE_SOURCES = {source.kind: source for source in SOURCES if source.holds == "traces"}
_OWNING_NAMES = tuple(Path(end).name for source in SOURCES for end in source.owns_folder_of)
_BUNDLE_START = re.compile(rb'(?:\xef\xbb\xbf)?\s*\{\s*"(?:schema_version|events|outcomes|rates|baseline|policy|arm)"')
_FOREIGN_SCHEMA = re.compile(rb'"schema_version"\s*:\s*(?:"ATIF-|\d+\s*,\s*"(?:id|task)")')
_OWN_HEADER = re.compile(rb'(?i)(?:\xef\xbb\xbf)?(?:[^\n{]*[,;\t|])?[ "]*task[ _-]?id[ "]*[,;\t|\r\n]')
_GLANCE_BYTES = 4096
_SAVED_OUTPUT = "tool-results"  # what an agent's tools printed, which may be anything
_NO_EXPORTS = (".md", ".meta.json")


class Reader(Protocol):
    """Reads the exports of one source, or of several."""

    def read(self, paths: Sequence[Path], options: ReadOptions, progress: Progress = ..., detail: bool = ...) -> Traces:
        """The files and folders as one. Without `detail`, arguments and edges may be left out."""

    def read_content(self, paths: Sequence[Path], options: ReadOptions) -> Contents:
        """The content of each task that `read` gives, to show and never to store."""


class SourceModule(Reader, Protocol):
    """What the module of a trace source offers."""

    def recognises(self, head: bytes) -> bool:
        """Whether a file that starts so is of this source. The bytes may end anywhere."""


class Share(Struct):
    """What one source reads: the folders that hold no other kind, and its files in the other folders."""

    paths: list[Path] = []
    size: int = 0


def module_of(kind: str) -> SourceModule:
    """The reader of this kind, which is loaded now."""
    return cast(SourceModule, import_module(TRACE_SOURCES[kind].module))


def kind_of_head(head: bytes) -> str | None:
    """The source of a file that starts so. Our own formats load no reader, and no file loads one whose marks it lacks."""
    if _starts_bundle(head) or _OWN_HEADER.match(head, 0, _GLANCE_BYTES):
        return None
    narrow = head.replace(b"\0", b"")  # UTF-16 is recognised too, so that its reader can name the remedy
    for kind, source in TRACE_SOURCES.items():
        is_marked = not source.marks or any(mark in narrow for mark in source.marks)
        if is_marked and module_of(kind).recognises(head):
            return kind
    return None


def kind_of_file(path: Path) -> str | None:
    """The source of a regular file. Raises `EvidenceError` if it cannot be read."""
    head = head_or_columns(path)
    if starts_archive(head, path):
        return None
    return next(filter(None, map(kind_of_head, table_heads(path, head))), None)


def files_at(path: Path) -> Iterator[File]:
    """The files that may be exports. They are regular files only: looking into a pipe would use it up."""
    with os_errors(path.name):
        if path.is_dir():
            yield from _unowned(files_under(path, takes=_may_be_export, enters=lambda name: name != _SAVED_OUTPUT))
        elif path.is_file():
            yield given_file(path)


def shares_of(paths: Sequence[Path], likely: str) -> tuple[dict[str, Share], list[File]]:
    """Each source's part of the paths, in the order of the sources, and the files that are in nobody's part."""
    found: list[tuple[Path, File, str | None]] = []
    for root in sorted(paths):
        for file in files_at(root):
            kind = Gather()(_kind_expecting, file.path, likely)
            likely = kind or likely
            found.append((root, file, kind))
    kinds = {kind for _, _, kind in found if kind}
    if len(kinds) < 2:
        return {likely: Share(list(paths))}, []

    kinds_under: dict[Path, set[str]] = {}
    for root, file, kind in found:
        for place in _places(root, file) if kind else ():
            kinds_under.setdefault(place, set()).add(kind or "")
    shares = {kind: Share() for kind in TRACE_SOURCES if kind in kinds}
    left_over = []
    for root, file, _ in found:
        widest = next((place for place in _places(root, file) if len(kinds_under.get(place, ())) == 1), None)
        if widest is None:
            left_over.append(file)
            continue
        (owner,) = kinds_under[widest]
        shares[owner].paths.append(widest)
        shares[owner].size += file.size
    return {kind: Share(list(dict.fromkeys(share.paths)), share.size) for kind, share in shares.items()}, left_over


def _unowned(files: Iterator[File]) -> Iterator[File]:
    """One file stands for a folder that a source owns. An agent's own logs in there would repeat its calls."""
    owned: Path | None = None
    for folder, group in groupby(files, key=lambda file: file.path.parent):
        if owned is not None and folder.is_relative_to(owned):
            continue
        own_files = list(group)
        owner = next(filter(_owns_folder, own_files), None)
        owned = folder if owner else None
        yield from [owner] if owner else own_files


def _owns_folder(file: File) -> bool:
    if not file.path.name.startswith(_OWNING_NAMES):
        return False
    path = file.path.absolute().with_name(file.path.name.removesuffix(".gz").removesuffix(".zst"))
    head = Gather()(read_head, file.path) or b""
    for kind, source in TRACE_SOURCES.items():
        if any(path.match(end) and mark in head.replace(b"\0", b"") for end, mark in source.owns_folder_of.items()):
            return module_of(kind).recognises(head)
    return False


def _starts_bundle(head: bytes) -> bool:
    """Harbor's files may start with a `schema_version` too."""
    return bool(_BUNDLE_START.match(head)) and not _FOREIGN_SCHEMA.search(head, 0, 200)


def _may_be_export(name: str) -> bool:
    return not name.startswith("._") and not name.endswith(_NO_EXPORTS)


def _kind_expecting(path: Path, likely: str) -> str | None:
    """Most files are of the same kind as the one before, and show it in their first bytes."""
    with os_errors(path.name):
        descriptor = os.open(path, os.O_RDONLY | getattr(os, "O_BINARY", 0))
        try:
            glance = os.read(descriptor, _GLANCE_BYTES)
        finally:
            os.close(descriptor)
    if glance.startswith(b"{") and not _starts_bundle(glance) and module_of(likely).recognises(glance):
        return likely
    return kind_of_file(path)


def _places(root: Path, file: File) -> list[Path]:
    """The given path, the folders below it that lead to the file, and the file."""
    depth = len(file.path.parts) - len(root.parts)
    return [*reversed(file.path.parents[:depth]), file.path]
