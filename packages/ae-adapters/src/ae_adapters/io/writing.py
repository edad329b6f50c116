"""Write a file whole or not at all."""

import os
import re
import stat
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

from ae_adapters.io.drafts import in_use, remove_abandoned
from ae_kernel import EvidenceError

_DESCRIPTOR_FOLDERS = ("/dev/fd", "/proc/self/fd", "/proc/thread-self/fd")
_MOST_LINKS = 40


def write_atomic(path: Path, data: bytes | Iterable[bytes], last_check: Callable[[], None] = lambda: None) -> None:
    """Replace the file in one step, creating its folder. After a kill or a full disk it is whole, old or new.

    The data may come in pieces. `last_check` runs once the slow part is done. If it raises, the file stays as it is.
    """

    def files() -> Iterator[tuple[Path, Iterable[bytes]]]:
        yield path, [data] if isinstance(data, bytes) else data
        last_check()

    _write_all(files(), keep_old=False, private=False)


def write_private(path: Path, pieces: Iterable[bytes]) -> None:
    """As `write_atomic`, a piece at a time, and for nobody but the owner to read, whatever an old file allowed."""
    _write_all([(path, pieces)], keep_old=False, private=True)


def write_together(files: Iterable[tuple[Path, bytes]], *, keep_old: bool = False) -> None:
    """Replace files that belong together. A full disk changes none of them. Raises `EvidenceError`.

    No system replaces several files in one step, so the other old ones go before the first new one comes: after a
    kill some may be absent, but old never stands beside new. With `keep_old` it may, and none is absent.
    """
    _write_all(((path, [data]) for path, data in files), keep_old, private=False)


def _write_all(files: Iterable[tuple[Path, Iterable[bytes]]], keep_old: bool, private: bool) -> None:
    drafts: list[tuple[Path, Path, Path]] = []
    with ExitStack() as cleanup:
        for path, pieces in files:
            with write_errors(path):
                if is_stream(path):
                    _write_stream(path, pieces)
                    continue
                target = Path(os.path.realpath(path))  # `resolve` raises RuntimeError on a loop of links
                drafts.append((path, _write_draft(target, pieces, private, cleanup), target))
        for path, _, target in () if keep_old else drafts[1:]:
            with write_errors(path):
                target.unlink(missing_ok=True)
        for path, draft, target in drafts:
            with write_errors(path):
                draft.replace(target)


def own_descriptor(path: Path) -> int | None:
    """The descriptor of this process that the path names, as /dev/stdout, /dev/fd/3 or a link to them does."""
    descriptor_folders = {os.path.realpath(folder) for folder in _DESCRIPTOR_FOLDERS}
    for _ in range(_MOST_LINKS):
        if path.name.isdecimal() and os.path.realpath(path.parent) in descriptor_folders:
            return int(path.name)
        try:
            path = path.parent / path.readlink()
        except OSError:  # it is not a link
            break
    return None


def same_file(first: Path, second: Path) -> bool:
    """Whether two paths lead to one file, under whatever name or link."""
    if os.path.realpath(first) == os.path.realpath(second):
        return True
    try:
        status, other = first.stat(), second.stat()
    except OSError:
        return False
    is_numbered = status.st_ino != 0  # some network and cloud file systems give every file the number 0
    return is_numbered and stat.S_ISREG(status.st_mode) and os.path.samestat(status, other)


def has_content(path: Path, data: bytes) -> bool:
    """Whether this is a regular file with just these bytes."""
    try:
        return not is_stream(path) and path.stat().st_size == len(data) and path.read_bytes() == data
    except OSError:
        return False


def is_stream(path: Path) -> bool:
    """Whether the path cannot be replaced, and must be written to as it is."""
    return own_descriptor(path) is not None or (path.exists() and not path.is_file())


def _write_stream(path: Path, pieces: Iterable[bytes]) -> None:
    """An open descriptor is used as it is, since opening its name again would empty the file behind it."""
    descriptor = own_descriptor(path)
    with (
        suppress(BrokenPipeError),  # a reader that has seen enough
        path.open("wb") if descriptor is None else os.fdopen(descriptor, "wb", closefd=False) as stream,
    ):
        stream.writelines(pieces)


def _write_draft(target: Path, pieces: Iterable[bytes], private: bool, cleanup: ExitStack) -> Path:
    """A hidden file beside the target, which `cleanup` removes. So does the next run, if this one is killed."""
    target.parent.mkdir(parents=True, exist_ok=True)
    prefix = f".{target.name[:50]}."
    remove_abandoned(target.parent, re.escape(prefix) + r"[0-9a-f]{8}\.tmp")
    draft = target.with_name(f"{prefix}{os.urandom(4).hex()}.tmp")
    cleanup.callback(_discard, draft)
    with open(draft, "xb", opener=partial(os.open, mode=0o600 if private else 0o666)) as file:
        cleanup.enter_context(in_use(draft))
        if target.exists() and not private:
            draft.chmod(stat.S_IMODE(target.stat().st_mode))
        file.writelines(pieces)
        file.flush()
        os.fsync(file.fileno())
    return draft


def _discard(draft: Path) -> None:
    with suppress(OSError):
        draft.unlink()


@contextmanager
def write_errors(path: Path) -> Iterator[None]:
    """Turns what keeps this path from being written into a refusal."""
    try:
        yield
    except OSError as error:
        if blocking := next(filter(os.path.isfile, path.parents), None):
            problem = "is a file, where a folder is needed"
            raise EvidenceError(
                code="unwritable-file", where=blocking.name, problem=problem, fix="Choose another output."
            ) from None
        fix = "Choose a file in a folder that you may write to, with room on its disk."
        raise EvidenceError(
            code="unwritable-file", where=path.name, problem=f"cannot be written ({error.strerror})", fix=fix
        ) from None
