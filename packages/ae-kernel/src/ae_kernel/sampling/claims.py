"""Each gate as the claim that some amount, summed over all tasks, reaches a total. Users pin a digest of this source."""

from bisect import bisect_left
from collections.abc import Sequence
from math import fsum

from msgspec import Struct

from ae_kernel.costing.metrics import p95_rank
from ae_kernel.numeric.rounding import rounded
from ae_kernel.sampling.betting import mean, wealth_by_stake
from ae_kernel.sampling.sample import Sample

_JUDGE_WEIGHTS = (0.0, 0.5, 0.75)
_STATISTICS = 4  # that can fail, and so share alpha: the rate, the unit cost, the net value and the p95


class Claim(Struct, frozen=True, kw_only=True):
    """That `size` amounts, each from 0 to `most`, add up to at least `total`. The first of them are `values`."""

    values: Sequence[float]
    size: int
    most: float
    total: float
    alpha: float
    acceptable_adds: float = 0.0
    """The most that being acceptable adds to an amount, which is what a judge's verdict can predict."""
    verdicts: Sequence[float] = ()
    verdict_total: float | None = None

    def holds(self) -> bool | None:
        """Whether the claim is shown to hold or to fail, or `None` while neither is."""
        if self.fails():
            return False
        is_reached = fsum(self.values) >= self.total
        return True if is_reached or mean(self.bets_for()) >= self.enough_for else None

    def fails(self) -> bool:
        """Whether the claim is shown to fail."""
        seen = fsum(self.values)
        if seen >= self.total:
            return False
        is_out_of_reach = seen + self.most * (self.size - len(self.values)) < self.total
        return is_out_of_reach or mean(self.bets_against()) >= self.enough_against

    @property
    def enough_for(self) -> float:
        """A SCALE needs every gate to pass, so passes need not share alpha."""
        return 1 / self.alpha

    @property
    def enough_against(self) -> float:
        """The mean wealth at which the claim fails."""
        return _STATISTICS / self.alpha

    def bets_for(self) -> list[float]:
        """The wealth of each bet that the sum is above the total."""
        doubted = [1 - verdict for verdict in self.verdicts]
        return self._bets(self.values, self.total, doubted, self.size - (self.verdict_total or 0))

    def bets_against(self) -> list[float]:
        """The wealth of each bet that it is below."""
        shortfalls = [self.most - value for value in self.values]
        return self._bets(shortfalls, self.most * self.size - self.total, self.verdicts, self.verdict_total or 0)

    def _bets(
        self, values: Sequence[float], total: float, offsets: Sequence[float], offset_total: float
    ) -> list[float]:
        """An offset evens the values out if the judge is good. Its total is known exactly, so it can bias nothing."""
        if self.verdict_total is None:
            return wealth_by_stake(values, self.size, total)
        bets = []
        for weight in _JUDGE_WEIGHTS:
            scale = weight * self.acceptable_adds
            evened = [value + scale * offset for value, offset in zip(values, offsets, strict=True)]
            bets += wealth_by_stake(evened, self.size, total + scale * offset_total)
        return bets


def least_passing_count(rate: float, tasks: int) -> int:
    """How many of the tasks must be acceptable for a census to reach this rate."""
    return bisect_left(range(tasks + 1), rate, key=lambda count: rounded(count / tasks))


def acceptable_at_least(sample: Sample, count: int) -> Claim:
    """At least so many tasks are acceptable."""
    values = [1.0 if task.acceptable else 0.0 for task in sample.drawn]
    return _of_all_tasks(sample, values, most=1.0, total=count, acceptable_adds=1.0)


def unit_cost_at_most(sample: Sample, limit_usd: float) -> Claim:
    """All spend is at most the limit for each acceptable task."""
    ceiling_usd = sample.terms.max_outcome_cost_usd
    drawn = zip(sample.drawn, sample.outcome_costs_usd, strict=True)
    values = [(limit_usd if task.acceptable else 0.0) + ceiling_usd - cost_usd for task, cost_usd in drawn]
    total = sample.trace_cost_usd + len(sample.tasks) * ceiling_usd
    return _of_all_tasks(sample, values, most=limit_usd + ceiling_usd, total=total, acceptable_adds=limit_usd)


def net_value_at_least(sample: Sample, least_usd: float) -> Claim:
    """A task's value less its costs is, on average, at least so much."""
    ceiling_usd, value_usd = sample.terms.max_outcome_cost_usd, sample.terms.max_business_value_usd
    drawn = zip(sample.drawn, sample.outcome_costs_usd, strict=True)
    values = [task.value_usd + ceiling_usd - cost_usd for task, cost_usd in drawn]
    total = sample.trace_cost_usd + len(sample.tasks) * (least_usd + ceiling_usd)
    return _of_all_tasks(sample, values, most=value_usd + ceiling_usd, total=total, acceptable_adds=value_usd)


def p95_at_most(sample: Sample, limit_usd: float) -> Claim:
    """Enough tasks cost at most the limit. It is a claim on those whose traces leave that open."""
    affordable = [task for task in sample.tasks if task.trace_cost_usd <= limit_usd]
    undecided = [task for task in affordable if sample.could_exceed(task, limit_usd)]
    drawn = [task for task in sample.drawn if task.trace_cost_usd <= limit_usd and sample.could_exceed(task, limit_usd)]
    surely_within = len(affordable) - len(undecided)
    return Claim(
        values=[1.0 if task.effective_cost_usd <= limit_usd else 0.0 for task in drawn],
        size=len(undecided),
        most=1.0,
        total=p95_rank(len(sample.tasks)) - surely_within,
        alpha=sample.alpha,
    )


def _of_all_tasks(sample: Sample, values: list[float], *, most: float, total: float, acceptable_adds: float) -> Claim:
    return Claim(
        values=values,
        size=len(sample.tasks),
        most=most,
        total=total,
        alpha=sample.alpha,
        acceptable_adds=acceptable_adds,
        verdicts=sample.verdicts,
        verdict_total=sample.verdict_total,
    )
