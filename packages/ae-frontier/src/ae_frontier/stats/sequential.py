"""A bet on the mean of independent draws of 0, 1 or 2. It stays valid whenever one looks, and wherever one stops."""

from bisect import bisect_left
from math import exp, fsum, inf, log

_STAKES = (1 / 32, 1 / 16, 1 / 8, 1 / 4, 1 / 2, 3 / 4, 1)
_MILLIONTHS = range(1, 2_000_001)
_LARGEST_LOGARITHM = 700

Draws = tuple[float, float, float]
"""How often 0, 1 and 2 were drawn. Their order does not matter to the bet."""


def wealth(draws: Draws, mean: float) -> float:
    """What a stake of 1 has become, on the bet that the mean is above this one."""
    if not mean:
        return inf if draws[1] or draws[2] else 1.0
    return fsum(_grown(draws, mean, stake) for stake in _STAKES) / len(_STAKES)


def shows_above(draws: Draws, mean: float, alpha: float) -> bool:
    """Whether the bet is won. If the true mean is no higher, that ever happens with a chance of at most `alpha`."""
    return wealth(draws, mean) >= 1 / alpha


def lower_bound(draws: Draws, alpha: float) -> float:
    """The largest mean, in millionths, for which the bet is won."""
    return bisect_left(_MILLIONTHS, True, key=lambda millionths: not shows_above(draws, millionths / 1e6, alpha)) / 1e6


def draws_to_win(draws: Draws, mean: float, alpha: float, most: int) -> int | None:
    """About how many draws in all would win the bet, in these proportions, if `most` are enough."""

    def wins(size: int) -> bool:
        zeros, ones, twos = (count * size / sum(draws) for count in draws)
        return shows_above((zeros, ones, twos), mean, alpha)

    size = bisect_left(range(most + 1), True, key=wins)
    return size if size <= most else None


def _grown(draws: Draws, mean: float, stake: float) -> float:
    if stake == 1 and draws[0]:
        return 0.0
    logarithm = fsum(count * log(1 - stake + stake * value / mean) for value, count in enumerate(draws) if count)
    return exp(min(logarithm, _LARGEST_LOGARITHM))
