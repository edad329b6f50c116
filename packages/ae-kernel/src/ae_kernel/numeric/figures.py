"""Figures in words. The built-in checks call these, so an edit here changes the default contract digest."""

from collections.abc import Callable


def usd(value: float, extra_digits: int = 0) -> str:
    """Dollars and cents; an amount below $1 keeps up to three significant digits."""
    size = abs(value)
    decimals = min(2 - int(f"{size:e}".split("e")[1]), 9) if 0 < size < 1 else 2
    whole, fraction = f"{size:,.{decimals + extra_digits}f}".split(".")
    return f"{'-' if value < 0 else ''}${whole}.{fraction.rstrip('0'):0<2}"


def percent(value: float, extra_digits: int = 0) -> str:
    """A rate as a percentage with one decimal."""
    whole, fraction = f"{100 * value:.{1 + extra_digits}f}".split(".")
    return f"{whole}.{fraction.rstrip('0'):0<1}%"


def apart(observed: float, limit: float, show: Callable[[float, int], str]) -> tuple[str, str]:
    """Both figures, with as many digits as it takes for unequal ones to look unequal."""
    extra = next((extra for extra in range(12) if show(observed, extra) != show(limit, extra)), 0)
    return show(observed, extra), show(limit, extra)
