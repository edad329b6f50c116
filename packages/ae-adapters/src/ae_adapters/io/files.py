"""Read a file's bytes within the size limit."""

import io
import os
import re
import stat
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, cast

from ae_adapters.io.memory import MemoryFile, Readable
from ae_kernel import EvidenceError

GZIP, ZSTD, ZIP = b"\x1f\x8b", b"\x28\xb5\x2f\xfd", b"PK\x03\x04"
_PREAMBLE = re.compile(r"\A(?:\s*+(?:#|//|```)[^\n]*+\n)++(?=\s*[\[{])")
_OFFICE_FILE = re.compile(rb"(?s)PK\x03\x04.{26}(?:\[Content_Types\]|\[trash\]|_rels/|docProps/|xl/|customXml/)")
_WORKBOOK_PART = re.compile(rb"(?s)PK\x03\x04.{26}xl/")
_OTHER_WORKBOOK = re.compile(
    rb"(?s)\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"  # .xls, and an .xlsx with a password
    rb"|PK\x03\x04.{26}mimetype.{0,99}opendocument\.spreadsheet"
    rb"|PK\x03\x04.{0,9999}xl/workbook\.bin"
)


def read_bytes(path: Readable, limit: int, name: str | None = None) -> bytes:
    """The file's content, decompressed if it is gzip or Zstandard. Messages call the file `name`.

    Raises `EvidenceError` if it cannot be read, is over the limit once unpacked, or changes during the read.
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
    data = decompressed(data, limit, name)
    _refuse_other_workbook(data, name)
    if is_workbook(data):
        _check_workbook(data, limit, name)
    return data


@contextmanager
def unchanged(file: BinaryIO, name: str) -> Iterator[None]:
    """Raises `EvidenceError` if the open file is written to during the block, which may then have read half of it."""
    before = os.fstat(file.fileno())
    yield
    after = os.fstat(file.fileno())
    if (before.st_size, before.st_mtime_ns) != (after.st_size, after.st_mtime_ns):
        raise changed_while_read(name)


def changed_while_read(name: str) -> EvidenceError:
    """The refusal of a file of which half may be old and half new."""
    fix = "Wait until the program that writes it has finished, or give a copy, and run the command again."
    return EvidenceError(code="changed-while-read", where=name, problem="changed while it was being read", fix=fix)


def is_workbook(head: bytes | memoryview) -> bool:
    """Whether a file that starts so is an `.xlsx` workbook. Other zip files, such as eval logs, begin with other parts."""
    return _OFFICE_FILE.match(head) is not None and _WORKBOOK_PART.search(head, 0, 1 << 17) is not None


def refuse_workbook(head: bytes | memoryview, name: str) -> None:
    """Raise `EvidenceError` if a file that starts so is a spreadsheet program's own format, and no table is wanted."""
    _refuse_other_workbook(head, name)
    if is_workbook(head):
        problem = "is a spreadsheet workbook, which is read only where a table is wanted"
        fix = "Give the JSON file or the export itself. If it is a table of events, leave out --from."
        raise EvidenceError(code="wrong-kind", where=name, problem=problem, fix=fix)


@contextmanager
def zip_errors(name: str, *others: type[Exception]) -> Iterator[None]:
    """Turns a failure to unpack a workbook, or one of the `others`, into a refusal."""
    from ae_adapters.io.zstandard import zipfile

    damage: tuple[type[Exception], ...] = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError)
    damage += others
    try:
        yield
    except EvidenceError:
        raise
    except damage:
        problem = "is a spreadsheet workbook that is damaged or cut off"
        fix = "Export it again, or open it in a spreadsheet program and save it as .xlsx or as CSV UTF-8."
        raise EvidenceError(code="damaged-input", where=name, problem=problem, fix=fix) from None


def _refuse_other_workbook(head: bytes | memoryview, name: str) -> None:
    if _OTHER_WORKBOOK.match(head):
        problem = "is a spreadsheet workbook with a password, or of another format than .xlsx"
        fix = "Save it as .xlsx without a password, or save the sheet as CSV UTF-8."
        raise EvidenceError(code="wrong-kind", where=name, problem=problem, fix=fix)


def _check_workbook(data: bytes, limit: int, name: str) -> None:
    """No part is unpacked beyond the size that the archive states for it."""
    from ae_adapters.io.zstandard import zipfile

    with zip_errors(name), zipfile.ZipFile(io.BytesIO(data)) as book:
        parts = book.infolist()
    if sum(part.file_size for part in parts) > limit:
        raise too_large(name, limit)


def read_head(path: Path, size: int = 1 << 20) -> bytes:
    """The start of a file's content, to recognise it by. Whoever reads the whole file reports any damage."""
    with os_errors(path.name), path.open("rb") as file:
        head = file.read(size)
    if not head.startswith((GZIP, ZSTD)):
        return head
    from ae_adapters.io.zstandard import zstd

    try:
        unpacker = zlib.decompressobj(wbits=31) if head.startswith(GZIP) else zstd.ZstdDecompressor()
        return unpacker.decompress(head, size)
    except (zlib.error, zstd.ZstdError):
        return b""


def opening_text(head: bytes | memoryview, encoding: str | None = None) -> str:
    """The first bytes of a file as text, to recognise its kind by and never to take values from.

    Whatever is not text is left out. A file in an encoding that the user did not name is therefore still recognised,
    and its reader can refuse it with the remedy. So are comments and a Markdown fence that stand before JSON.
    """
    text = str(head, encoding or "utf-8-sig", "ignore").replace("\0", "")
    return _PREAMBLE.sub("", text, count=1)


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

    from ae_adapters.io.zstandard import zstd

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


def _drain(stream: io.BufferedIOBase, limit: int, name: str) -> bytes:
    held = io.BytesIO()
    while block := stream.read(1 << 20):
        held.write(block)
        if held.tell() > limit:
            raise too_large(name, limit)
    return held.getvalue()
