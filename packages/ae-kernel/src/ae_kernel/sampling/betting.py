"""Betting without replacement, after Waudby-Smith and Ramdas. It is valid however often one looks.

Users pin a digest of this source. It uses only +, x and / in a fixed order, so that every machine agrees.
"""

from collections.abc import Sequence
from math import frexp, ldexp, prod

STAKES = (1 / 32, 1 / 16, 1 / 8, 1 / 4, 1 / 2, 3 / 4, 1.0)
_FACTORS_AT_ONCE = 16  # so few cannot overflow, and scaling by a power of 2 is exact
_LARGEST_EXPONENT = 1000


def wealth(values: Sequence[float], size: int, total: float) -> float:
    """The evidence, from the first `values` of `size` in a random order, that all of them add up to more than `total`.

    If they do not, the chance that this ever reaches 1 / alpha is at most alpha.
    """
    return mean(wealth_by_stake(values, size, total))


def wealth_by_stake(values: Sequence[float], size: int, total: float) -> list[float]:
    """What each of the stakes would have made of 1."""
    odds = []
    remaining = total
    for drawn, value in enumerate(values):
        if remaining <= 0:
            break
        odds.append(value * (size - drawn) / remaining)
        remaining -= value
    return [_product([1 - stake + stake * ratio for ratio in odds]) for stake in STAKES]


def mean(values: Sequence[float]) -> float:
    """Added from left to right. The built-in `sum` adds otherwise from Python 3.12 on."""
    total = 0.0
    for value in values:
        total += value
    return total / len(values)


def _product(factors: Sequence[float]) -> float:
    mantissa, exponent = 1.0, 0
    for start in range(0, len(factors), _FACTORS_AT_ONCE):
        mantissa, shift = frexp(prod(factors[start : start + _FACTORS_AT_ONCE], start=mantissa))
        exponent += shift
    return ldexp(mantissa, min(exponent, _LARGEST_EXPONENT))
