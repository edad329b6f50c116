"""Find what belongs together. A link is the checksum of an ID, and a chance match only makes a part larger."""

from array import array
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, compress, count, repeat
from zlib import crc32

_LINKS_AT_ONCE = 250_000
_ALL_LINKS = 1 << 32

Columns = tuple[bytes, ...]
"""Rows of 32-bit numbers, by column. The first column holds links, in ascending order."""


def link_of(text: str) -> int:
    """The same in every process."""
    return crc32(text.encode("utf-8", "surrogatepass"))


def links_of(texts: Iterable[str]) -> set[int]:
    """`link_of` each, at the speed of the library."""
    return set(map(crc32, map(str.encode, texts, repeat("utf-8"), repeat("surrogatepass"))))


def numbers_in(column: bytes) -> Sequence[int]:
    """A view of one column."""
    return memoryview(column).cast("I")


def column_of(numbers: Iterable[int]) -> bytes:
    """The numbers, in their order."""
    return array("I", numbers).tobytes()


def columns_of(*columns: Sequence[int]) -> Columns:
    """The same rows, in the order of their links."""
    order = sorted(range(len(columns[0])), key=columns[0].__getitem__)
    return tuple(column_of(map(column.__getitem__, order)) for column in columns)


def meetings(columns: Sequence[bytes]) -> Iterator[list[tuple[int, int]]]:
    """For each link that stands more than once in these sorted columns, the column and the row of each place.

    It takes one range of links at a time, so that millions of them need little memory.
    """
    views = list(map(numbers_in, columns))
    step = _ALL_LINKS // (sum(map(len, views)) // _LINKS_AT_ONCE + 1) + 1
    for least in range(0, _ALL_LINKS, step):
        starts = [bisect_left(view, least) for view in views]
        shares = [view[start : bisect_left(view, least + step)] for view, start in zip(views, starts, strict=True)]
        uses = Counter(chain.from_iterable(shares))
        repeated = set(compress(uses, map((1).__lt__, uses.values())))
        places = defaultdict(list)
        for number, (start, share) in enumerate(zip(starts, shares, strict=True)) if repeated else ():
            for row in compress(count(), map(repeated.__contains__, share)):
                places[share[row]].append((number, start + row))
        yield from places.values()


def leaders(size: int, groups: Iterable[Iterable[int]]) -> Sequence[int]:
    """For each of so many members, the first one that a chain of these groups leads to."""
    above = array("I", range(size))

    def leader(member: int) -> int:
        while above[member] != member:
            above[member] = above[above[member]]
            member = above[member]
        return member

    for group in groups:
        first, *others = sorted(set(map(leader, group)))
        for other in others:
            above[other] = first
    for member in range(size):
        above[member] = above[above[member]]  # an earlier member has its leader already
    return above
