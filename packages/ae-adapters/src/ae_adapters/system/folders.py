"""The one walk through the folders of an export."""

import os
import stat
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from ae_adapters.system.files import os_errors
from ae_kernel.phrases import printable


class File(NamedTuple):
    """A file of an export."""

    path: Path
    name: str
    """The path from the folder that the user gave."""
    size: int
    given: bool = False
    """Whether the user named this very file."""


def given_file(path: Path) -> File:
    """A file that the user named. Raises `EvidenceError` if it is absent."""
    with os_errors(path.name):
        return File(path, printable(path.name), path.stat().st_size, given=True)


def files_under(
    folder: Path, prefix: str = "", takes: Callable[[str], bool] = bool, enters: Callable[[str], bool] = bool
) -> Iterator[File]:
    """The regular files whose names it `takes`, in the subfolders whose names it `enters`; by default, all.

    Links are followed, since spend may lie behind one, and a folder that is linked twice is read once. Raises
    `EvidenceError` for a folder that cannot be read.
    """
    seen: set[str] = set()
    with os_errors():
        for current, subfolders, names in os.walk(folder, onerror=_raise, followlinks=True):
            real_path = os.path.realpath(current)  # not the inode number, which is 0 throughout some file systems
            if real_path in seen:
                subfolders.clear()
                continue
            seen.add(real_path)
            subfolders[:] = sorted(filter(enters, subfolders))
            here = Path(current)
            shown_folder = prefix + "".join(f"{part}/" for part in here.relative_to(folder).parts)
            for name in sorted(filter(takes, names)):
                path = here / name
                try:
                    status = path.stat()
                except FileNotFoundError:  # a link that leads nowhere
                    continue
                if stat.S_ISREG(status.st_mode):
                    yield File(path, printable(shown_folder + name), status.st_size)


def in_batches(files: list[File], least_bytes: int) -> Iterator[list[File]]:
    """The files in order, in lists that are each worth handing to a worker."""
    batch, size = [], 0
    for file in files:
        batch.append(file)
        size += file.size
        if size >= least_bytes:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _raise(error: OSError) -> None:
    """Without this, the walk would pass over a folder that it cannot read."""
    raise error
