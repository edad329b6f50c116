"""The guaranteed bound on the saving, after Waudby-Smith and Ramdas. It holds for any costs under the cap."""

from bisect import bisect_left
from collections.abc import Sequence
from fractions import Fraction
from math import fsum, ldexp

import numpy as np
from numpy.typing import NDArray

_STAKES = np.array([[1 / 16], [1 / 4], [1 / 2], [3 / 4], [1]])
_MILLIONTHS = range(-10_000_000, 1_000_001)


def guaranteed_lower_bound(
    reference: Sequence[float], candidate: Sequence[float], cap_usd: float, alpha: Fraction
) -> float | None:
    """The largest saving, in millionths from -10 to 1, at which a bet against it multiplies its stake by 1/alpha."""
    before, after = np.array(reference), np.array(candidate)

    def bet_loses(millionths: int) -> bool:
        with np.errstate(over="ignore"):
            gains = np.clip(((1 - millionths / 1e6) * before - after) / cap_usd, -1, 1e300)  # -1 only by rounding
        return fsum(_products(1 + _STAKES * gains)) / len(_STAKES) < 1 / alpha

    index = bisect_left(_MILLIONTHS, True, key=bet_loses)
    return _MILLIONTHS[index - 1] / 1e6 if index else None


def _products(factors: NDArray[np.float64]) -> list[float]:
    """Each row's product, by neighbouring pairs. A fixed order gives the same bits on every processor."""
    fractions, exponents = np.frexp(factors)
    powers = exponents.sum(axis=1, dtype=np.int64)
    while (width := fractions.shape[1]) > 1:
        paired, exponents = np.frexp(fractions[:, 0 : width - 1 : 2] * fractions[:, 1::2])
        fractions = np.hstack([paired, fractions[:, width - width % 2 :]])
        powers += exponents.sum(axis=1, dtype=np.int64)
    return [ldexp(fraction, min(int(power), 1000)) for fraction, power in zip(fractions[:, 0], powers, strict=True)]
