"""Leave no draft behind. One that is being written is locked, and the system drops that lock when its process dies."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path


@contextmanager
def temporary_folder(prefix: str, parent: str | os.PathLike[str] | None) -> Iterator[Path]:
    """A private folder that goes with the block, also if the command is cancelled while it is being removed."""
    from tempfile import mkdtemp

    folder = Path(mkdtemp(prefix=prefix, dir=parent)).absolute()
    try:
        yield folder
    finally:
        try:
            _remove_folder(folder)
        except KeyboardInterrupt:
            _remove_folder(folder)
            raise


@contextmanager
def in_use(draft: Path) -> Iterator[None]:
    """Keeps `remove_abandoned` away from this file or folder. Where it cannot be locked, nothing is removed anyway."""
    with ExitStack() as held:
        with suppress(OSError):
            held.enter_context(_locked(draft))
        yield


def remove_abandoned(folder: Path, pattern: str) -> bool:
    """Remove the drafts with such a name that no process is writing, and say whether there was one."""
    found = False
    with suppress(OSError):
        for name in filter(re.compile(pattern, re.DOTALL).fullmatch, os.listdir(folder)):  # noqa: PTH208 (quicker)
            draft = folder / name
            with suppress(OSError), _locked(draft):
                found = True
                if draft.is_dir():
                    _remove_folder(draft)
                else:
                    draft.unlink()
    return found


def _remove_folder(folder: Path) -> None:
    import shutil  # it loads every compression module, which a command that writes one file has no use for

    shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def _locked(draft: Path) -> Iterator[None]:
    """Raises `OSError` if another process holds it."""
    if sys.platform == "win32":  # it removes no file that is open
        yield
        return
    import fcntl

    access = os.O_RDONLY if draft.is_dir() else os.O_WRONLY  # NFS locks only a file that is open for writing
    descriptor = os.open(draft, access | os.O_NOFOLLOW | os.O_NONBLOCK)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        os.close(descriptor)
