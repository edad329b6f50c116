"""Amounts that stand side by side, written so that they can be compared."""

from collections.abc import Callable, Iterable
from math import floor, log10

_MOST_DECIMALS = 6


def alike(amounts_usd: Iterable[float | None]) -> Callable[[float], str]:
    """Writes each with the same decimals: cents, or as many as give the largest three digits."""
    sizes = [abs(amount) for amount in amounts_usd if amount]
    decimals = min(max(2 - floor(log10(max(sizes))), 2), _MOST_DECIMALS) if sizes else 2
    while decimals > 2 and all(round(size, decimals - 1) == round(size, decimals) > 0 for size in sizes):
        decimals -= 1

    def written(amount_usd: float) -> str:
        if amount_usd and not round(amount_usd, decimals):
            return f"{'above -' if amount_usd < 0 else 'under '}${10**-decimals:.{decimals}f}"
        return f"{'-' * (amount_usd < 0)}${abs(amount_usd):,.{decimals}f}"

    return written
