"""About how many more labels will decide, if they are like those so far."""

from bisect import bisect_left
from collections.abc import Sequence
from decimal import Context, Decimal
from functools import reduce
from itertools import accumulate

from msgspec.structs import replace

from ae_kernel.costing.metrics import Metrics
from ae_kernel.evidence.records import Policy
from ae_kernel.sampling import claims
from ae_kernel.sampling.claims import Claim
from ae_kernel.sampling.sample import Sample

_ARITHMETIC = Context(prec=12, traps=[])  # unlike the C library's powers, these are the same on every machine


def more_labels(sample: Sample, policy: Policy, metrics: Metrics) -> int:
    """From 1 to all that are lacking. The labels decide as soon as one gate fails, or all pass."""
    expected = _with_gaps_closed(sample)
    pairs = zip(_claims(sample, policy, metrics), _claims(expected, policy, metrics), strict=True)
    undecided = [like for claim, like in pairs if claim.holds() is None]
    to_pass = [_labels_until(claim, sample, passing=True) for claim in undecided]
    to_fail = [_labels_until(claim, sample, passing=False) for claim in undecided]
    labels = min([max([*to_pass, _last_that_could_exceed(sample, policy)]), *to_fail])
    return max(sum(task.acceptable is None for task in sample.tasks[:labels]), 1)


def _with_gaps_closed(sample: Sample) -> Sample:
    """The labels of the longest start of the order that is half labelled. New tasks leave such gaps in a sample."""
    surplus = accumulate(-1 if task.acceptable is None else 1 for task in sample.tasks)
    end = max((place for place, ahead in enumerate(surplus, 1) if ahead >= 0), default=0)
    start = sorted(sample.tasks[:end], key=lambda task: task.acceptable is None)
    return Sample(sample.terms, [*start, *sample.tasks[end:]])


def _claims(sample: Sample, policy: Policy, metrics: Metrics) -> list[Claim]:
    count = claims.least_passing_count(policy.min_acceptable_rate, len(sample.tasks))
    over_baseline_usd = policy.min_incremental_net_value_vs_baseline_usd + metrics.baseline_net_value_per_attempt_usd
    return [
        claims.acceptable_at_least(sample, count),
        claims.unit_cost_at_most(sample, policy.max_cost_per_acceptable_outcome_usd),
        claims.p95_at_most(sample, policy.max_p95_task_cost_usd),
        claims.net_value_at_least(sample, max(policy.min_expected_net_value_per_attempt_usd, over_baseline_usd)),
    ]


def _labels_until(claim: Claim, sample: Sample, passing: bool) -> int:
    """The labels in all at which the claim would pass, or fail. It is every task if the bets do not grow."""
    tasks = len(sample.tasks)
    if not claim.values:  # with nothing to go by, expect the best
        claim = replace(claim, values=[claim.most], verdict_total=None, verdicts=())
    bets, enough = (claim.bets_for(), claim.enough_for) if passing else (claim.bets_against(), claim.enough_against)
    longest = 100 * claim.size
    draws = bisect_left(range(longest), True, lo=1, key=lambda draws: _reaches(bets, draws / len(claim.values), enough))
    if draws == longest:
        return tasks
    without_replacement = draws / (1 + draws / claim.size)
    return min(round(without_replacement * tasks / claim.size), tasks)


def _reaches(bets: Sequence[float], times: float, enough: float) -> bool:
    """Whether the mean wealth would be enough, after the sample so many times over."""
    exponent = _ARITHMETIC.create_decimal_from_float(times)
    grown = [_ARITHMETIC.power(_ARITHMETIC.create_decimal_from_float(bet), exponent) for bet in bets]
    return reduce(_ARITHMETIC.add, grown) >= Decimal(enough * len(bets))


def _last_that_could_exceed(sample: Sample, policy: Policy) -> int:
    """The place in the order, from 1, of the last unlabelled task that could be above the cap on any one task."""
    cap_usd = policy.max_task_cost_usd
    if cap_usd is None:
        return 0
    places = enumerate(sample.tasks, 1)
    return max((n for n, task in places if task.acceptable is None and sample.could_exceed(task, cap_usd)), default=0)
