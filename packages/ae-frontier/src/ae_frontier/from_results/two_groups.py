"""Compare groups that share no task, as in an A/B split. Nothing pairs up, so there is no breakage."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from math import fsum, hypot, sqrt
from statistics import NormalDist, fmean

from msgspec import Struct
from msgspec.structs import replace

from ae_frontier.case import Arm, Comparison, FrontierCase, Method
from ae_frontier.deciding.arm_sample import ArmSample
from ae_frontier.deciding.comparison import break_even_value_usd, with_comparisons
from ae_frontier.deciding.pairing import Results
from ae_frontier.stats.net import NetFinding, quantile
from ae_frontier.stats.sequential import lower_bound
from ae_kernel.numeric.figures import percent
from ae_kernel.numeric.rounding import difference, rounded
from ae_kernel.phrases import quoted

_FALSE_ALARMS = 0.01
_NO_VALUE = "(none)"


class Group(Struct, frozen=True, kw_only=True):
    """One arm by itself."""

    tasks: int
    judged: int
    rate: float
    cost_parts_usd: Sequence[Sequence[float]]
    """Each task's cost, or for a sample the calls of all tasks and the outcomes of some."""
    labels: tuple[int, int, int] | None = None
    """Of a sample: how many are acceptable, not acceptable and pending."""

    @property
    def mean_cost_usd(self) -> float:
        """Of one task."""
        return fsum(map(fmean, self.cost_parts_usd))

    def bounds(self, alpha: float, by_betting: bool) -> tuple[float, float]:
        """On the rate of the workload: by the bet that stays valid wherever labelling stops, or else Wilson's."""
        if by_betting:
            good, bad, pending = self.labels or (self.rate * self.judged, (1 - self.rate) * self.judged, 0)
            return lower_bound((bad + pending, good, 0), alpha / 2), 1 - lower_bound(
                (good + pending, bad, 0), alpha / 2
            )
        spread = quantile(alpha) ** 2 / self.judged
        reach = sqrt(spread * (self.rate * (1 - self.rate) + spread / 4))
        return (self.rate + spread / 2 - reach) / (1 + spread), (self.rate + spread / 2 + reach) / (1 + spread)


def whole_group(results: Results) -> Group:
    """An arm with a label for every task."""
    tasks = len(results.costs_usd)
    return Group(tasks=tasks, judged=tasks, rate=results.acceptable_rate, cost_parts_usd=[results.costs_usd])


def sampled_group(own: ArmSample, order: Sequence[str], is_entered: bool) -> Group:
    """Once some outcome has a cost of its own, the outcomes' costs come from the labelled tasks."""
    drawn = own.drawn(order)
    labels = Counter(own.labels[task] for task in drawn)
    return Group(
        tasks=len(order),
        judged=len(drawn),
        rate=own.rate(drawn) or 0.0,
        cost_parts_usd=own.cost_parts_usd(drawn if is_entered else []),
        labels=(labels[True], labels[False], labels["pending"]),
    )


def with_group_bounds(case: FrontierCase, groups: Mapping[str, Group], method: Method) -> FrontierCase:
    """The case with each arm's figures and each candidate's bounds."""
    reference, *others = arms = [_arm(arm, groups[arm.arm_id]) for arm in case.arms]
    costs_usd = {arm.arm_id: groups[arm.arm_id].cost_parts_usd[0] for arm in others}
    rows = [_compared(arm.arm_id, groups[reference.arm_id], groups[arm.arm_id], method) for arm in others]
    return with_comparisons(case, arms, rows, method, costs_usd)


def _arm(arm: Arm, group: Group) -> Arm:
    cost_usd = rounded(group.mean_cost_usd)
    rate = rounded(group.rate)
    return replace(
        arm, tasks_run=group.tasks, judged_tasks=group.judged, acceptable_rate=rate, mean_effective_cost_usd=cost_usd
    )


def _compared(arm: str, reference: Group, candidate: Group, method: Method) -> Comparison:
    from ae_frontier.stats.bootstrap import unpaired_lower_bound  # numpy loads only now

    lower, upper = _net_bounds(reference, candidate, float(method.alpha))
    finding = NetFinding.WORSE if upper < -method.net_margin else NetFinding.UNDECIDED
    before_usd, after_usd = reference.mean_cost_usd, candidate.mean_cost_usd
    delta = difference(candidate.rate, reference.rate)
    return Comparison(
        candidate_arm=arm,
        paired_tasks=0,
        adjusted_alpha=rounded(float(method.alpha)),
        acceptable_rate_delta=delta,
        net_change_lower=lower,
        net_change_upper=upper,
        net_finding=NetFinding.WITHIN_MARGIN if lower >= -method.net_margin else finding,
        break_even_value_usd=break_even_value_usd(before_usd, after_usd, delta),
        mean_cost_reduction_rate=rounded(1 - after_usd / before_usd),
        cost_reduction_rate_lower=unpaired_lower_bound(
            reference.cost_parts_usd, candidate.cost_parts_usd, method.alpha, method.bootstrap_samples, method.seed
        ),
    )


def _net_bounds(reference: Group, candidate: Group, alpha: float) -> tuple[float, float]:
    """Newcombe's hybrid score interval, or for samples the difference of the arms' own bounds."""
    by_betting = bool(reference.labels or candidate.labels)
    (before_low, before_high), (after_low, after_high) = (
        own.bounds(alpha, by_betting) for own in (reference, candidate)
    )
    if by_betting:
        return difference(after_low, before_high), difference(after_high, before_low)
    delta = candidate.rate - reference.rate
    down = hypot(candidate.rate - after_low, before_high - reference.rate)
    up = hypot(after_high - candidate.rate, reference.rate - before_low)
    return rounded(round(delta - down, 12)), rounded(round(delta + up, 12))


def imbalances(name: str, values: Mapping[str, Sequence[str | None]], reference: str) -> Iterator[str]:
    """For each candidate, the value of an attribute whose share differs from the reference's by more than chance."""
    counts = {arm: Counter(value or _NO_VALUE for value in own) for arm, own in values.items()}
    before = counts.pop(reference)
    for arm, after in counts.items():
        scores = {value: _score(before, after, value) for value in sorted({*before, *after})}
        value = max(scores, key=scores.__getitem__)
        if scores[value] > -NormalDist().inv_cdf(_FALSE_ALARMS / (2 * len(scores) * len(counts))):
            own, other = (percent(side[value] / side.total()) for side in (after, before))
            yield (
                f"The groups differ in {name}: {quoted(value)} is {own} of the tasks of {quoted(arm)}, and {other} of those of "
                f"{quoted(reference)}. They may not have been assigned at random, and that could make the difference."
            )


def _score(before: Counter[str], after: Counter[str], value: str) -> float:
    """By how many standard errors the two shares differ."""
    pooled = (before[value] + after[value]) / (before.total() + after.total())
    error = sqrt(pooled * (1 - pooled) * (1 / before.total() + 1 / after.total()))
    return abs(before[value] / before.total() - after[value] / after.total()) / error if error else 0.0
