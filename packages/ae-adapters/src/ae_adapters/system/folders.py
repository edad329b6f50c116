"""The one walk through the folders of an export."""

import os
from collections.abc import Callable, Iterator
from operator import attrgetter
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
    waiting, seen = [(folder, prefix)], set()
    while waiting:
        folder, prefix = waiting.pop()
        below = []
        with os_errors(prefix or folder.name):
            status = folder.stat()
            if (status.st_dev, status.st_ino) in seen:
                continue
            seen.add((status.st_dev, status.st_ino))
            for entry in sorted(os.scandir(folder), key=attrgetter("name")):
                if entry.is_dir():
                    if enters(entry.name):
                        below.append((folder / entry.name, f"{prefix}{entry.name}/"))
                elif takes(entry.name) and entry.is_file():
                    yield File(folder / entry.name, printable(prefix + entry.name), entry.stat().st_size)
        waiting += reversed(below)
