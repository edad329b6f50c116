"""Find out which source wrote each file of an export."""

import os
import re
from collections.abc import Iterator, Sequence
from importlib import import_module
from pathlib import Path
from typing import Protocol, cast

from msgspec import Struct

from ae_adapters.options import ReadOptions
from ae_adapters.parquet.recognition import head_or_columns
from ae_adapters.sources import SOURCES
from ae_adapters.system.files import os_errors, starts_archive
from ae_adapters.system.folders import File, files_under, given_file
from ae_adapters.tracing.content import Contents
from ae_adapters.tracing.traces import Progress, Traces
from ae_kernel.errors import Gather

TRACE_SOURCES = {source.kind: source for source in SOURCES if source.holds == "traces"}
_BUNDLE_START = re.compile(rb'(?:\xef\xbb\xbf)?\s*\{\s*"(?:schema_version|events|outcomes|rates|baseline|policy|arm)"')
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
    if _BUNDLE_START.match(head) or _OWN_HEADER.match(head, 0, _GLANCE_BYTES):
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
    return None if starts_archive(head, path) else kind_of_head(head)


def files_at(path: Path) -> Iterator[File]:
    """The files that may be exports. They are regular files only: looking into a pipe would use it up."""
    with os_errors(path.name):
        if path.is_dir():
            yield from files_under(path, takes=_may_be_export, enters=lambda name: name != _SAVED_OUTPUT)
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
    if glance.startswith(b"{") and not _BUNDLE_START.match(glance) and module_of(likely).recognises(glance):
        return likely
    return kind_of_file(path)


def _places(root: Path, file: File) -> list[Path]:
    """The given path, the folders below it that lead to the file, and the file."""
    depth = len(file.path.parts) - len(root.parts)
    return [*reversed(file.path.parents[:depth]), file.path]
