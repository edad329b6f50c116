"""Derived values have 12 significant digits, so that 0.1 + 0.2 is not above a limit of 0.3."""

from fractions import Fraction


def rounded(value: float) -> float:
    """`value` at 12 significant digits, and never minus zero."""
    return float(f"{value:.12g}") + 0.0


def exact(value: float) -> Fraction:
    """The decimal number that `value` prints as: 0.95 is exactly 19/20."""
    return Fraction(repr(value))


def difference(left: float, right: float) -> float:
    """`left - right` between the rounded values, free of the noise that subtraction magnifies."""
    return rounded(float(exact(rounded(left)) - exact(rounded(right))))
