"""One writer of an evidence folder at a time."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ae_adapters.io.writing import write_errors
from ae_kernel import EvidenceError

_LOCK_NAME = ".agent-economics.lock"
_WAIT_SECONDS = 60


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Wait for any other writer of the folder, which is made if need be. Raises `EvidenceError`.

    The system frees the lock of a writer that was killed. Readers take none.
    """
    from filelock import FileLock, Timeout

    path = folder / _LOCK_NAME
    lock = FileLock(path, timeout=_WAIT_SECONDS)
    with write_errors(folder / "outcomes.csv"):
        folder.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire()
        except Timeout:
            problem = f"another command has been writing it for {_WAIT_SECONDS} seconds, so nothing was written"
            fix = "Wait until that command has finished, and try again."
            raise EvidenceError(code="not-overwritten", where=folder.resolve().name, problem=problem, fix=fix) from None
    try:
        yield
    finally:
        # The file goes while it is still held, and filelock makes a waiting writer start over with a new one.
        with suppress(OSError):  # Windows refuses, and there filelock removes the file itself
            path.unlink()
        lock.release()
