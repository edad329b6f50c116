"""Entries in the user's cache folder. One that is absent, damaged or cannot be written changes nothing but the time."""

import os
from contextlib import suppress
from functools import partial
from hashlib import sha256
from pathlib import Path

import msgspec

MOST_BYTES = 64 * 1024**2
"""Of the whole folder. The entries that were used longest ago make room."""
_DIGEST_BYTES = 32


class Cache:
    """One list of items, under a key that holds all that they depend on."""

    def __init__(self, folder: Path, key: bytes) -> None:
        self._folder, self._path = folder, folder / sha256(key).hexdigest()[:32]

    def load(self) -> list[bytes]:
        """The items, or none."""
        with suppress(OSError):
            data = self._path.read_bytes() if self._is_own() else b""
            if data[:_DIGEST_BYTES] == self._digest_of(data[_DIGEST_BYTES:]):
                os.utime(self._path)
                return msgspec.msgpack.decode(data[_DIGEST_BYTES:], type=list[bytes])
        return []

    def save(self, items: list[bytes]) -> None:
        """Replace the items, if they fit."""
        if sum(map(len, items)) > MOST_BYTES // 2:
            return
        data = msgspec.msgpack.encode(items)
        draft = self._path.with_suffix(f".{os.urandom(4).hex()}")
        with suppress(OSError):
            self._folder.mkdir(0o700, parents=True, exist_ok=True)
            if not self._is_own():
                return
            self._make_room(_DIGEST_BYTES + len(data))
            try:
                with open(draft, "xb", opener=partial(os.open, mode=0o600)) as file:
                    file.writelines([self._digest_of(data), data])
                draft.replace(self._path)
            finally:
                draft.unlink(missing_ok=True)

    def _digest_of(self, data: bytes) -> bytes:
        return sha256(self._path.name.encode() + data).digest()

    def _is_own(self) -> bool:
        """Whoever can write to the folder could change a figure."""
        status = self._folder.stat()
        return not hasattr(os, "getuid") or (status.st_uid == os.getuid() and not status.st_mode & 0o022)

    def _make_room(self, needed_bytes: int) -> None:
        others = [(path.stat(), path) for path in self._folder.glob("[0-9a-f]" * 32 + "*") if path != self._path]
        for status, path in sorted(others, key=lambda other: -other[0].st_mtime_ns):
            needed_bytes += max(status.st_size, 4096)  # the least that a file takes
            if needed_bytes > MOST_BYTES:
                path.unlink(missing_ok=True)
