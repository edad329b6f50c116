"""Find which of many names another name misspells, without comparing it with them all."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from heapq import nlargest

from ae_kernel.phrases import nearest

_COMPARE_ALL_UP_TO = 100
_MOST_COMPARED = 20
_MOST_INDEX_ENTRIES = 1000
_LONGEST_NAME = 200
_NUMBER = r"[0-9]+(?:[.,][0-9]+)?(?:[eE]\+?[0-9]+)?"
_HASH = r"(?i)(?<![a-z])(?=[a-f]*[0-9])[0-9a-f]{7,}(?![a-z])"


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


def nearest_id(name: str, known: Sequence[str]) -> str | None:
    """The known ID that `name` is another spelling of, or `None`.

    Only words can be misspelt. An ID with another number or hash in it is another ID, however alike the two look.
    """
    respelt = [other for other in known if _spelling(other) == _spelling(name)]
    if respelt:
        return respelt[0] if len(respelt) == 1 else None
    if is_number(name) or re.search(_HASH, name):
        return None
    same_numbers = [other for other in known if _numbers(other) == _numbers(name)]
    return nearest(name, same_numbers, cutoff=0.8)


def is_number(name: str) -> bool:
    """Whether a spreadsheet takes this ID for a number."""
    return re.fullmatch(_NUMBER, name) is not None


def _spelling(name: str) -> list[str]:
    """An ID's words and numbers, without case, punctuation, leading zeros or a closing `.0`."""
    parts = re.findall(r"[0-9]+|[^\W\d_]+", name.casefold().removesuffix(".0"))
    return [part.lstrip("0") for part in parts]


def _numbers(name: str) -> list[str]:
    return [digits.lstrip("0") for digits in re.findall("[0-9]+", name)]


def _pieces(name: str) -> list[str]:
    """Each distinct run of three characters. The padding gives the ends, and very short names, pieces too."""
    padded = f"  {name[:_LONGEST_NAME].lower()}  "
    return sorted({padded[start : start + 3] for start in range(len(padded) - 2)})
