"""Logs of JSON records, which a program appends to as it runs, and which a crash may damage."""

import io
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from ae_adapters.io.files import GZIP, ZSTD, os_errors, read_bytes, refuse_workbook, unchanged, unpacked
from ae_adapters.io.formats.json_text import as_utf8, whole_characters
from ae_adapters.io.options import ReadOptions


@contextmanager
def opened(path: Path, name: str, options: ReadOptions) -> Iterator[BinaryIO]:
    """The file as UTF-8 that can be read again from its start. A pipe or another encoding is held in memory."""
    limit, encoding = options.max_input_bytes, options.encoding_of(path, True)
    with os_errors(name):
        status = path.stat()
        if not encoding and stat.S_ISREG(status.st_mode) and status.st_size <= limit:
            with path.open("rb", buffering=1 << 16) as file, unchanged(file, name):
                head = file.read(4096)
                refuse_workbook(head, name)
                file.seek(0)
                yield unpacked(file, limit, name) if head.startswith((GZIP, ZSTD)) else file
                return
        yield io.BytesIO(as_utf8(read_bytes(path, limit, name), encoding, name))


def cleaned(data: bytes) -> bytes:
    """A crash can leave zero bytes before the next record."""
    return whole_characters(data.strip(b"\0").decode("utf-8-sig", "replace").encode())
