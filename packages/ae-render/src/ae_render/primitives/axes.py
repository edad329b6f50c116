"""Scales and ticks for plots."""

from collections.abc import Sequence
from math import ceil, floor, log10

from msgspec import Struct


class Scale(Struct, frozen=True):
    """Maps values from `low` to `high` onto positions from `start` to `end`."""

    low: float
    high: float
    start: float
    end: float
    logarithmic: bool = False

    def __call__(self, value: float) -> float:
        """The value's position; one outside the scale sits at its edge."""
        value = min(max(value, self.low), self.high)
        low, at, high = map(log10 if self.logarithmic else float, (self.low, value, self.high))
        share = (at - low) / (high - low)
        return round(self.start + share * (self.end - self.start), 1)

    def ticks(self, most: int) -> list[float]:
        """At most about this many round values on the scale."""
        if self.logarithmic:
            decades = range(floor(log10(self.low)), ceil(log10(self.high)) + 1)
            for digits in ((1, 2, 5), (1, 3), (1,)):
                values = [
                    v for power in decades for d in digits if self.low <= (v := float(f"{d}e{power}")) <= self.high
                ]
                if len(values) <= most:
                    break
            return values[:: ceil(len(values) / most) or 1]
        least = (self.high - self.low) / most
        step = next(step for d in (1, 2, 5, 10, 20) if (step := float(f"{d}e{floor(log10(least))}")) >= least)
        return [n * step for n in range(ceil(self.low / step - 1e-9), floor(self.high / step + 1e-9) + 1)]


def linear(values: Sequence[float], start: float, end: float, least_span: float = 0.02) -> Scale:
    """A scale that holds the values with a little room."""
    room = max(max(values) - min(values), least_span) * 0.08
    return Scale(min(values) - room, max(values) + room, start, end)


def for_costs(costs: Sequence[float], start: float, end: float) -> Scale:
    """From zero, or logarithmic when the costs are far apart."""
    if min(costs) > 0 and max(costs) / min(costs) > 15:
        return Scale(min(costs) / 1.4, max(costs) * 1.4, start, end, logarithmic=True)
    return Scale(0, max(*costs, 1e-9) * 1.15, start, end)
