"""Logs of JSON records, which a program appends to as it runs, and which a crash may damage."""

import io
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from ae_adapters.io.files import GZIP, ZSTD, changed_while_read, is_workbook, os_errors, read_bytes, unpacked
from ae_adapters.io.formats.json_text import as_utf8, whole_characters
from ae_adapters.io.options import ReadOptions

_BUFFER_BYTES = 1 << 18
_OTHER_CONTAINERS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # workbooks, which are checked and read whole


class _AsOpened(io.FileIO):
    """A file up to its size at opening, whatever is appended meanwhile. One that shrinks is refused."""

    def __init__(self, path: Path, name: str) -> None:
        super().__init__(path)
        self._name, self._size = name, os.fstat(self.fileno()).st_size

    def readinto(self, buffer: Any, /) -> int:
        wanted = memoryview(buffer)[: max(self._size - self.tell(), 0)]
        count = super().readinto(wanted) or 0
        if len(wanted) and not count:
            raise changed_while_read(self._name)
        return count

    def readall(self) -> bytes:
        rest = bytearray(max(self._size - self.tell(), 0))
        filled = 0
        while filled < len(rest):
            filled += self.readinto(memoryview(rest)[filled:])
        return bytes(rest)


@contextmanager
def opened(path: Path, name: str, options: ReadOptions) -> Iterator[BinaryIO]:
    """The file as UTF-8 that can be read again from its start. A pipe or another encoding is held in memory."""
    limit, encoding = options.max_input_bytes, options.encoding_of(path, True)
    with os_errors(name):
        status = path.stat()
        if not encoding and stat.S_ISREG(status.st_mode) and status.st_size <= limit:
            with io.BufferedReader(_AsOpened(path, name), _BUFFER_BYTES) as file:
                head = file.read(4096)
                file.seek(0)
                if not head.startswith(_OTHER_CONTAINERS):
                    yield unpacked(file, limit, name) if head.startswith((GZIP, ZSTD)) else file
                    return
        data = read_bytes(path, limit, name)
        yield io.BytesIO(data if is_workbook(data) or not encoding else as_utf8(data, encoding, name))


def cleaned(data: bytes) -> bytes:
    """A crash can leave zero bytes before the next record."""
    return whole_characters(data.strip(b"\0").decode("utf-8-sig", "replace").encode())
