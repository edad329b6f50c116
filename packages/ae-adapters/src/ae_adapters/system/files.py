"""Read a file's bytes within the size limit, and write a file whole or not at all."""

import io
import os
import re
import stat
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO, cast

from ae_adapters.system.memory import MemoryFile, Readable
from ae_kernel import EvidenceError

GZIP, ZSTD = b"\x1f\x8b", b"\x28\xb5\x2f\xfd"
_DESCRIPTOR_FOLDERS = ("/dev/fd", "/proc/self/fd", "/proc/thread-self/fd")
_MOST_LINKS = 40
_ZIP = b"PK\x03\x04"
_OLD_WORKBOOK = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"  # .xls, and an .xlsx with a password
_WORKBOOK_MEMBER = re.compile(rb"xl/(?:workbook|worksheets/|_rels/)|opendocument\.spreadsheet")


def read_bytes(path: Readable, limit: int, name: str | None = None) -> bytes:
    """The file's content, decompressed if it is gzip or Zstandard. Messages call the file `name`.

    Raises `EvidenceError` if it cannot be read, is over the limit, is a workbook, or changes during the read.
    """
    if isinstance(path, MemoryFile):
        return path.data
    name = name or path.name
    with os_errors(name), path.open("rb") as file:
        status = os.fstat(file.fileno())
        if status.st_size > limit:
            raise too_large(name, limit)
        if stat.S_ISREG(status.st_mode):
            with unchanged(file, name):
                data = file.read()
        else:
            data = _drain(file, limit, name)
    refuse_workbook(data, name)
    return decompressed(data, limit, name)


@contextmanager
def unchanged(file: BinaryIO, name: str) -> Iterator[None]:
    """Raises `EvidenceError` if the open file is written to during the block, which may then have read half of it."""
    before = os.fstat(file.fileno())
    yield
    after = os.fstat(file.fileno())
    if (before.st_size, before.st_mtime_ns) != (after.st_size, after.st_mtime_ns):
        fix = "Wait until the program that writes it has finished, or give a copy, and run the command again."
        raise EvidenceError(code="changed-while-read", where=name, problem="changed while it was being read", fix=fix)


def refuse_workbook(data: bytes, name: str) -> None:
    """Raise `EvidenceError` if a file that starts with these bytes is a spreadsheet program's own format."""
    is_zipped_workbook = data.startswith(_ZIP) and _WORKBOOK_MEMBER.search(data, 0, 1 << 16)
    if is_zipped_workbook or data.startswith(_OLD_WORKBOOK):
        problem = "is a spreadsheet workbook, which is not read"
        fix = "Save the sheet as CSV UTF-8, and give that file."
        raise EvidenceError(code="wrong-kind", where=name, problem=problem, fix=fix)


def read_head(path: Path, size: int = 1 << 20) -> bytes:
    """The start of a file's content, to recognise it by. Whoever reads the whole file reports any damage."""
    with os_errors(path.name), path.open("rb") as file:
        head = file.read(size)
    if not head.startswith((GZIP, ZSTD)):
        return head
    from ae_adapters.system.zstandard import zstd

    try:
        unpacker = zlib.decompressobj(wbits=31) if head.startswith(GZIP) else zstd.ZstdDecompressor()
        return unpacker.decompress(head, size)
    except (zlib.error, zstd.ZstdError):
        return b""


def opening_text(head: bytes | memoryview, encoding: str | None = None) -> str:
    """The first bytes of a file as text, to recognise its kind by and never to take values from.

    Whatever is not text is left out. A file in an encoding that the user did not name is therefore still recognised,
    and its reader can refuse it with the remedy.
    """
    return str(head, encoding or "utf-8-sig", "ignore").replace("\0", "")


def is_archive(path: Path) -> bool:
    """Whether this is a tar or zip file."""
    regular = os.path.isfile(path)  # noqa: PTH113 (the method raises for a folder that may not be read)
    return regular and starts_archive(read_head(path, 1 << 17), path)


def starts_archive(head: bytes, path: Path) -> bool:
    """`is_archive`, by the file's start. A tar file holds its members as they are, so it can pass for one of them."""
    return head.startswith((b"ustar\0", b"ustar  \0"), 257) or (head[:2] == b"PK" and path.suffix.lower() == ".zip")


def decompressed(data: bytes, limit: int, name: str) -> bytes:
    """`data` unpacked if it is gzip or Zstandard, else as it is."""
    if not data.startswith((GZIP, ZSTD)):
        return data
    held = io.BytesIO()
    with unpacked(io.BytesIO(data), limit, name) as stream:
        while block := stream.read(1 << 20):  # one read of all would hold it twice
            held.write(block)
    return held.getvalue()


def unpacked(file: BinaryIO, limit: int, name: str) -> BinaryIO:
    """A stream of what a gzip or Zstandard file holds. Raises `EvidenceError` if that is damaged or over the limit."""
    import gzip

    from ae_adapters.system.zstandard import zstd

    def from_start() -> io.BufferedIOBase:
        file.seek(0)
        is_gzip = file.read(len(GZIP)) == GZIP
        file.seek(0)
        return (gzip.open if is_gzip else zstd.open)(file)

    try:
        size = 0
        with from_start() as stream:  # measured first, so that a file over the limit never fills the memory
            while size <= limit and (block := stream.read(1 << 20)):
                size += len(block)
        if size > limit:
            raise too_large(name, limit)
        return cast(BinaryIO, from_start())
    except (OSError, EOFError, zlib.error, zstd.ZstdError):
        problem = "the compressed data is damaged or cut off"
        raise EvidenceError(
            code="cut-off", where=name, problem=problem, fix="Export it again, and let the export finish."
        ) from None


def missing_file(name: str, wanted: str = "file") -> EvidenceError:
    """The refusal of a path at which there is nothing."""
    if name == "-":
        problem = "is taken as the name of a file, not as standard input, and there is no such file"
        fix = "Save the input to a file and give its path. On Linux and macOS, you can also give /dev/stdin."
        return EvidenceError(code="missing-file", where=name, problem=problem, fix=fix)
    fix = "Check the path, or create it."
    return EvidenceError(code="missing-file", where=name, problem=f"there is no such {wanted}", fix=fix)


def too_large(name: str, limit: int) -> EvidenceError:
    """The refusal of a file over the size limit."""
    problem = f"holds more than the limit of {limit:,} bytes"
    return EvidenceError(
        code="too-large", where=name, problem=problem, fix="Raise --max-input-bytes, or split the export."
    )


def wrong_encoding(name: str, encoding: str | None, line: int | None = None) -> EvidenceError:
    """The refusal of bytes that are not text in the expected encoding."""
    return EvidenceError(
        code="wrong-encoding",
        where=name if line is None else f"{name}, line {line}",
        problem=f"is not {encoding or 'UTF-8'} text",
        fix=f"Save it as UTF-8 (a workbook as CSV UTF-8), or name its encoding: --encoding {name}=cp1252 or =utf-16.",
    )


def undecodable(data: bytes | memoryview, name: str, encoding: str | None) -> EvidenceError:
    """As `wrong_encoding`, with the line of the first byte that does not decode."""
    line = None
    try:
        str(data, encoding or "utf-8")
    except UnicodeError as error:
        if isinstance(error, UnicodeDecodeError):
            line = error.object.count(b"\n", 0, error.start) + 1
    return wrong_encoding(name, encoding, line)


@contextmanager
def os_errors(name: str | None = None) -> Iterator[None]:
    """Turns a failure to read into a refusal that names the file: as `name`, or else as the system does."""
    try:
        yield
    except OSError as error:
        where = Path(str(error.filename or "input")).name if name is None else name
        if isinstance(error, FileNotFoundError):
            raise missing_file(where) from None
        problem = f"cannot be read ({error.strerror})"
        raise EvidenceError(
            code="unreadable-file", where=where, problem=problem, fix="Give the path of a file that you may read."
        ) from None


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
    try:
        for path, pieces in files:
            with write_errors(path):
                if is_stream(path):
                    _write_stream(path, pieces)
                    continue
                target = Path(os.path.realpath(path))  # `resolve` raises RuntimeError on a loop of links
                draft = target.with_name(f".{target.name[:50]}.{os.urandom(4).hex()}.tmp")
                drafts.append((path, draft, target))
                _write_draft(draft, target, pieces, private)
        for path, _, target in () if keep_old else drafts[1:]:
            with write_errors(path):
                target.unlink(missing_ok=True)
        for path, draft, target in drafts:
            with write_errors(path):
                draft.replace(target)
    finally:
        for _, draft, _ in drafts:
            with suppress(OSError):
                draft.unlink()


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


def _write_draft(draft: Path, target: Path, pieces: Iterable[bytes], private: bool) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    with open(draft, "xb", opener=partial(os.open, mode=0o600 if private else 0o666)) as file:
        if target.exists() and not private:
            draft.chmod(stat.S_IMODE(target.stat().st_mode))
        file.writelines(pieces)
        file.flush()
        os.fsync(file.fileno())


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


def _drain(stream: io.BufferedIOBase, limit: int, name: str) -> bytes:
    held = io.BytesIO()
    while block := stream.read(1 << 20):
        held.write(block)
        if held.tell() > limit:
            raise too_large(name, limit)
    return held.getvalue()
