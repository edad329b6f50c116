"""The net rule: Tango's score bound on the change in the acceptable rate, between paired arms."""

from bisect import bisect_left
from enum import StrEnum
from functools import cache
from math import sqrt
from statistics import NormalDist
from typing import Any, NamedTuple

from ae_kernel.numeric.binomial import upper_bound
from ae_kernel.numeric.rounding import rounded

USUAL_MARGIN = 0.05
_MOST_TASKS = 10_000_000


class NetFinding(StrEnum):
    """What the bounds say of a net loss, against a margin."""

    WITHIN_MARGIN = "within_margin"
    UNDECIDED = "undecided"
    WORSE = "worse"


class Changes(NamedTuple):
    """Harmful and beneficial tasks among all. With repeated trials a task can be either in part."""

    harmful: float
    beneficial: float
    tasks: int

    def lower(self, alpha: float) -> float:
        """The lower bound on the net change."""
        low, high = -1.0, (self.beneficial - self.harmful) / self.tasks
        for _ in range(64):
            middle = (low + high) / 2
            low, high = (middle, high) if rejects(*self, middle, alpha) else (low, middle)
        return rounded(round(low, 15))

    def upper(self, alpha: float) -> float:
        """The upper bound on the net change."""
        return 0.0 - Changes(self.beneficial, self.harmful, self.tasks).lower(alpha)

    def finding(self, margin: float, alpha: float) -> NetFinding:
        """Within the margin only if so many tasks without a loss would show that exactly, too."""
        if self.lower(alpha) >= -margin and upper_bound(0, self.tasks, alpha) <= margin:
            return NetFinding.WITHIN_MARGIN
        return NetFinding.WORSE if self.upper(alpha) < -margin else NetFinding.UNDECIDED

    def tasks_to_decide(self, margin: float, alpha: float) -> int | None:
        """About how many tasks in all would give a finding at these rates; `None` if no practical number would."""

        def decides(tasks: int) -> bool:
            scaled = Changes(self.harmful * tasks / self.tasks, self.beneficial * tasks / self.tasks, tasks)
            return scaled.finding(margin, alpha) is not NetFinding.UNDECIDED

        sizes = range(self.tasks, _MOST_TASKS)
        return sizes[index] if (index := bisect_left(sizes, True, key=decides)) < len(sizes) else None


def rejects(harmful: Any, beneficial: Any, tasks: int, change: float, alpha: float, root: Any = sqrt) -> Any:
    """Whether the score test shows a net change above `change`. With numpy's `sqrt` as `root`, it takes arrays."""
    b = -(beneficial + harmful) + (2 * tasks - beneficial + harmful) * change
    c = -harmful * change * (1 - change)
    q = (root(abs(b * b - 8 * tasks * c)) - b) / (4 * tasks)  # neither root is negative but by rounding
    return beneficial - harmful - tasks * change >= quantile(alpha) * root(abs(tasks * (2 * q + change * (1 - change))))


@cache
def quantile(alpha: float) -> float:
    """Of the normal distribution. It is rounded, since its last bits may differ between platforms."""
    return rounded(-NormalDist().inv_cdf(alpha))
