"""Find files: whether a path exists, and the one walk through the folders of an export."""

import os
import stat
from collections.abc import Callable, Container, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple, TypeVar

from ae_adapters.io.files import missing_file, os_errors
from ae_kernel.phrases import printable

T = TypeVar("T")

Stamp = tuple[int, ...]
"""A file's size, the times of its last write and of its last change, and its inode. It is empty if there is no file."""


class File(NamedTuple):
    """A file of an export."""

    path: Path
    name: str
    """The path from the folder that the user gave."""
    size: int
    given: bool = False
    """Whether the user named this very file."""
    below: str = ""
    """The path from that folder, where `name` leaves folders out. It orders files, and is never shown."""
    stamp: Stamp = ()
    real_path: str = ""
    """Without links."""


def stamp_at(path: str | Path) -> Stamp:
    """That of whatever is at this path now."""
    try:
        return _stamp_of(os.stat(path))  # noqa: PTH116
    except (OSError, ValueError):
        return ()


def _stamp_of(status: os.stat_result) -> Stamp:
    """A pipe has none, since it gives other content each time."""
    is_regular = stat.S_ISREG(status.st_mode)
    return (status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino) if is_regular else ()


def exists(path: Path) -> bool:
    """Raises `OSError` if the system will not say, which `Path.exists` takes for absence from Python 3.14 on."""
    try:
        path.stat()
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return False
    return True


def require_present(paths: Iterable[Path]) -> None:
    """Raises `EvidenceError` for the first path at which there is neither a file nor a folder."""
    for path in paths:
        if not exists(path):
            raise missing_file(path.name, "file or folder")


def given_file(path: Path) -> File:
    """A file that the user named. Raises `EvidenceError` if it is absent."""
    with os_errors(path.name):
        status = path.stat()
    name = printable(path.name)
    return File(path, name, status.st_size, True, name, _stamp_of(status), os.path.realpath(path))


def files_under(
    folder: Path,
    prefix: str = "",
    takes: Callable[[str], bool] = bool,
    enters: Callable[[str], bool] = bool,
    left_out: Callable[[str, list[str]], Container[str]] = lambda folder, names: (),
) -> Iterator[File]:
    """The regular files whose names it `takes`, in the subfolders whose names it `enters`; by default, all.

    `left_out` gets each folder's real path and all the names in it, and returns those that are skipped there.
    Links are followed, since spend may lie behind one, and a folder that is linked twice is read once. Raises
    `EvidenceError` for a folder that cannot be read.
    """
    seen: set[str] = set()
    waiting = [(folder, os.path.realpath(folder), prefix)]
    with os_errors():
        while waiting:
            path, real_path, shown = waiting.pop()
            if real_path in seen:  # not the inode number, which is 0 throughout some file systems
                continue
            seen.add(real_path)
            with os.scandir(path) as listing:
                entries = {entry.name: entry for entry in listing}
            skipped, subfolders = left_out(real_path, list(entries)), []
            for name, entry in sorted(entries.items()):
                is_folder = _is_folder(entry)
                if name in skipped or not (enters if is_folder else takes)(name):
                    continue
                target = os.path.realpath(entry) if entry.is_symlink() else f"{real_path.rstrip(os.sep)}{os.sep}{name}"
                if is_folder:
                    subfolders.append((path / name, target, f"{shown}{name}/"))
                elif stamp := _stamp_of_entry(entry):
                    below = printable(shown + name)
                    yield File(path / name, below, stamp[0], False, below, stamp, target)
            waiting += reversed(subfolders)


def _is_folder(entry: "os.DirEntry[str]") -> bool:
    try:
        return entry.is_dir()
    except OSError:  # it is refused as a file, if it is wanted
        return False


def _stamp_of_entry(entry: "os.DirEntry[str]") -> Stamp:
    try:
        return _stamp_of(os.stat(entry))  # noqa: PTH116 (on Windows, the entry's own status has no inode)
    except FileNotFoundError:  # a link that leads nowhere
        return ()


def in_batches(items: Iterable[T], size_of: Callable[[T], int], least: int) -> Iterator[list[T]]:
    """The items in order, in lists that are each worth handing to a worker."""
    batch, size = [], 0
    for item in items:
        batch.append(item)
        size += size_of(item)
        if size >= least:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
