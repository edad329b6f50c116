"""What one part gives, and the cache that keeps it for as long as the part's files stay as they are."""

import time
from collections.abc import Collection, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

from msgspec import Struct

from ae_adapters.io.cache import Cache
from ae_adapters.io.folders import File, Stamp, stamp_at
from ae_adapters.io.packing import is_pickled, unpacked
from ae_adapters.reading.assembling import About
from ae_adapters.reading.parts.links import numbers_in
from ae_adapters.reading.parts.rest import Exchange
from ae_kernel import Problem

R = TypeVar("R")

_SECOND_NS = 10**9
_SETTLED_AFTER_NS, _COARSE_AFTER_NS = _SECOND_NS // 20, 3 * _SECOND_NS
"""A second write within one tick of a file system's clock leaves the same times. Some count only even seconds."""

Seen = tuple[str, str, bool, Stamp]
"""A file's name, its path from the user's folder, whether it was named by itself, and its stamp."""


class Share(Struct, Generic[R], array_like=True):
    """The result is `None` if the part has no task, or has problems. Those too may rest on a wrong answer."""

    exchange: Exchange
    about: About
    result: R | None = None
    problems: Sequence[Problem] = ()
    files: dict[str, Seen] = {}
    beside: dict[str, Stamp] = {}
    links: bytes = b""


class Finished(NamedTuple):
    """A share, with the bytes from which it was unpacked, if it was."""

    share: Share[Any]
    data: bytes = b""


def seen(file: File) -> Seen:
    """All of it that can bear on a result."""
    return file.name, file.below, file.given, file.stamp


class Kept:
    """The shares from a cache that still hold."""

    def __init__(self, cache: Cache | None, files: Sequence[File], shape: Any) -> None:
        self._cache, self._began_ns = cache, time.time_ns()
        self._stored = cache.load() if cache else []
        self.finished = [Finished(unpacked(data, shape), data) for data in self._stored]
        now = {str(file.path): seen(file) for file in files} if self.finished else {}
        self.drop([number for number, own in enumerate(self.finished) if not _is_current(own.share, now)])

    def lacking(self, files: Sequence[File]) -> list[File]:
        """The files that no share covers."""
        covered = {path for own in self.finished for path in own.share.files}
        return [file for file in files if str(file.path) not in covered]

    def drop(self, numbers: Collection[int]) -> None:
        """Their files are scanned again, so the other shares of those files go too."""
        paths = {path for number in numbers for path in self.finished[number].share.files}
        while numbers := [n for n, own in enumerate(self.finished) if not paths.isdisjoint(own.share.files)]:
            paths.update(path for number in numbers for path in self.finished[number].share.files)
            gone = set(numbers)
            self.finished = [own for number, own in enumerate(self.finished) if number not in gone]

    def drop_linked(self, links: set[int]) -> bool:
        """Drop those that have any of these links. Returns whether there was one."""
        linked = [
            n for n, own in enumerate(self.finished) if links and not links.isdisjoint(numbers_in(own.share.links))
        ]
        self.drop(linked)
        return bool(linked)

    def save(self, new: Sequence[Finished]) -> None:
        """Keep these too, unless a file is so new that it could change again without a sign."""
        if self._cache is None:
            return
        self.finished = [*self.finished, *new]
        self.drop(
            [number for number, own in enumerate(self.finished) if is_pickled(own.data) or self._is_new(own.share)]
        )
        if (entries := [own.data for own in self.finished]) != self._stored:
            self._cache.save(entries)

    def _is_new(self, share: Share[Any]) -> bool:
        stamps = [*(own[-1] for own in share.files.values()), *filter(None, share.beside.values())]
        return not all(stamp and self._has_settled(max(stamp[1:3])) for stamp in stamps)

    def _has_settled(self, changed_ns: int) -> bool:
        return self._began_ns - changed_ns > (_SETTLED_AFTER_NS if changed_ns % _SECOND_NS else _COARSE_AFTER_NS)


def _is_current(share: Share[Any], now: dict[str, Seen]) -> bool:
    is_unchanged = share.files.items() <= now.items()
    return is_unchanged and all(stamp_at(path) == stamp for path, stamp in share.beside.items())
