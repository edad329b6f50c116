"""Find which of many names another name misspells, without comparing it with them all."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from heapq import nlargest

from ae_kernel.phrases import nearest

_COMPARE_ALL_UP_TO = 100
_MOST_COMPARED = 20
_MOST_INDEX_ENTRIES = 1000
_LONGEST_NAME = 200


class NearNames:
    """A set of names, such as the unused entries of a rate card, that answers "which of these is this name near?".

    Each answer takes a bounded amount of work. Among up to 100 names it is that of `phrases.nearest`. Among more,
    only the names that share the most of the name's rarer three-letter pieces are compared.
    """

    def __init__(self, names: Iterable[str], cutoff: float = 0.8) -> None:
        self._names = sorted(names)
        self._cutoff = cutoff
        self._by_piece: dict[str, list[str]] = defaultdict(list)
        for name in self._names:
            for piece in _pieces(name):
                self._by_piece[piece].append(name)

    def nearest(self, name: str) -> str | None:
        """The name in the set that is most like `name`, ignoring case, or `None` if none is near."""
        candidates = self._names if len(self._names) <= _COMPARE_ALL_UP_TO else self._shortlist(name)
        return nearest(name, candidates, self._cutoff)

    def _shortlist(self, name: str) -> list[str]:
        holders_of_pieces = [self._by_piece.get(piece, []) for piece in _pieces(name)]
        shared_pieces: Counter[str] = Counter()
        entries_left = _MOST_INDEX_ENTRIES
        for holders in sorted(holders_of_pieces, key=len):  # the rarest pieces say the most, so they go first
            counted = holders[:entries_left]
            shared_pieces.update(counted)
            entries_left -= len(counted)

        def likeness(candidate: str) -> tuple[float, str]:
            return shared_pieces[candidate] / (len(candidate) + len(name) + 1), candidate

        return sorted(nlargest(_MOST_COMPARED, shared_pieces, key=likeness))


def _pieces(name: str) -> list[str]:
    """Each distinct run of three characters. The padding gives the ends, and very short names, pieces too."""
    padded = f"  {name[:_LONGEST_NAME].lower()}  "
    return sorted({padded[start : start + 3] for start in range(len(padded) - 2)})
