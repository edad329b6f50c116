"""Content that a Python caller gives in place of a file."""

from pathlib import Path

from msgspec import Struct


class MemoryFile(Struct, frozen=True):
    """UTF-8 text that is read as a file would be. Messages call it `name`."""

    name: str
    data: bytes
    suffix: str
    """`.csv` or `.json`."""


Readable = Path | MemoryFile
