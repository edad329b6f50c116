"""Whether the tasks that have a judge's verdict owe that to the sample order. Users pin a digest of this source.

Verdicts cannot bias a sample as long as they are fixed without regard to its order. Those on just its first tasks, or on
just the tasks that were still unlabelled, would.
"""

from collections.abc import Sequence
from fractions import Fraction
from math import comb

_MOST_DEVIATIONS = 4  # chance goes beyond this about once in 16,000 times
_BEYOND_CHANCE = Fraction(1, 100_000)
_STARTS = (2, 4, 8, 16, 32, 64, 128, 256)


def is_lopsided(judged: Sequence[bool]) -> bool:
    """Given whether each task of the order has a verdict: whether they, or the blanks, crowd towards an end."""
    if all(judged) or not any(judged):
        return False
    blank = [not has_verdict for has_verdict in judged]
    return _leans(judged) or _crowds_the_start(judged) or _crowds_the_start(blank)


def _leans(marked: Sequence[bool]) -> bool:
    """A rank-sum test."""
    ranks = [rank for rank, is_marked in enumerate(marked) if is_marked]
    count, tasks = len(ranks), len(marked)
    excess = sum(ranks) - count * (tasks - 1) / 2
    variance = count * (tasks - count) * (tasks + 1) / 12
    return excess * excess > _MOST_DEVIATIONS**2 * variance


def _crowds_the_start(marked: Sequence[bool]) -> bool:
    """Few tasks barely move a rank sum, but at the start they are much of the sample."""
    share = Fraction(sum(marked), len(marked))
    counts = {size: sum(marked[:size]) for size in _STARTS}
    return any(comb(size, count) * share**count < _BEYOND_CHANCE for size, count in counts.items())
