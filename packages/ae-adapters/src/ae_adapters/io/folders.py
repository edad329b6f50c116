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
    return File(path, printable(path.name), status.st_size, True, printable(path.name), _stamp_of(status))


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
    places = {os.fspath(folder): _Place(folder, os.path.realpath(folder), prefix)}
    with os_errors():
        for current, subfolders, names in os.walk(folder, onerror=_raise, followlinks=True):
            here = places.pop(current)
            if here.real_path in seen:  # not the inode number, which is 0 throughout some file systems
                subfolders.clear()
                continue
            seen.add(here.real_path)
            skipped = left_out(here.real_path, [*subfolders, *names])
            subfolders[:] = sorted(name for name in subfolders if enters(name) and name not in skipped)
            places |= {os.path.join(current, name): here.below(name) for name in subfolders}  # noqa: PTH118
            yield from here.files(sorted(name for name in names if takes(name) and name not in skipped))


class _Place(NamedTuple):
    """A folder of the walk. Its paths follow from its parent's, which is much quicker than resolving each anew."""

    path: Path
    real_path: str
    shown: str

    def below(self, name: str) -> "_Place":
        real_path = os.path.join(self.real_path, name)  # noqa: PTH118
        if os.path.islink(real_path):  # noqa: PTH114
            real_path = os.path.realpath(real_path)
        return _Place(self.path / name, real_path, f"{self.shown}{name}/")

    def files(self, names: list[str]) -> Iterator[File]:
        for name in names:
            path = self.path / name
            try:
                status = path.stat()
            except FileNotFoundError:  # a link that leads nowhere
                continue
            if stamp := _stamp_of(status):
                below = printable(self.shown + name)
                yield File(path, below, status.st_size, False, below, stamp)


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


def _raise(error: OSError) -> None:
    """Without this, the walk would pass over a folder that it cannot read."""
    raise error
